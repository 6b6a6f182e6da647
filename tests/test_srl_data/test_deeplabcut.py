import numpy as np
import pytest
from PIL import Image

from srl import SrlError
from srl.inspection import describe
from srl_common.task import POINTS
from support.importing import import_as

NAN = np.nan
SINGLE = ['scorer@,me,me,me,me', 'bodyparts@,snout,snout,tail,tail', 'coords@,x,y,x,y']
MULTI = [SINGLE[0], 'individuals@,ann,ann,bob,bob', 'bodyparts@,snout,snout,snout,snout', SINGLE[2]]


def write_folder(project, name='take1', header=SINGLE, slash='/', count=6, shape=(48, 64), top=10):
    """Picture n has a dot at 5 + n, `top`, its first point. The second is unseen in odd ones."""
    folder = project / 'labeled-data' / name
    folder.mkdir(parents=True)
    lines = [line.replace('@', ',,' * (slash == ',')) for line in header]
    for n in range(count):
        picture = np.zeros(shape, np.uint8)
        picture[top, 5 + n] = 255
        Image.fromarray(picture).save(folder / f'img{n:03d}.png')
        second = ',' if n % 2 else '30.125,20.5'
        lines.append(f'labeled-data{slash}{name}{slash}img{n:03d}.png,{5 + n},{top},{second}')
    (folder / 'CollectedData_me.csv').write_text('\n'.join(lines) + '\n')
    return folder


def imported(source, out, **options):
    return import_as([source], out, **{'size': None} | options)


def assert_points_are_on_the_dots(dataset):
    for _, frames, targets in dataset.episodes():
        assert np.argwhere(frames[0, ..., 0]).tolist() == [targets[0, 1::-1].tolist()]


@pytest.mark.parametrize('slash', ['/', '\\', ','])
@pytest.mark.parametrize(
    ('header', 'names'), [(SINGLE, ('snout_x', 'tail_x')), (MULTI, ('ann_snout_x', 'bob_snout_x'))]
)
def test_each_layout_gives_single_pictures_with_points(tmp_path, header, names, slash):
    write_folder(tmp_path / 'project', header=header, slash=slash)
    dataset, _ = imported(tmp_path / 'project', tmp_path / 'data')
    target = dataset.task.target
    assert (target.role, target.names[::2], dataset.task.window.frames) == (POINTS, names, 1)
    np.testing.assert_array_equal(dataset.targets[:2], [[5, 10, 30.125, 20.5], [6, 10, NAN, NAN]])
    assert_points_are_on_the_dots(dataset)


def test_a_project_a_folder_or_a_file_may_be_named(tmp_path):
    folder = write_folder(tmp_path / 'project').rename(tmp_path / 'project/labeled-data/renamed')
    sources = (tmp_path / 'project', folder.parent, folder, folder / 'CollectedData_me.csv')
    for number, source in enumerate(sources):
        assert len(imported(source, tmp_path / str(number))[0]) == describe(source)['episodes'] == 6


def test_pictures_are_numbered_through_the_folders_and_never_added_twice(tmp_path):
    project, out = tmp_path / 'project', tmp_path / 'data'
    write_folder(project)
    write_folder(project, 'take2', [line.replace('tail', 'paw') for line in SINGLE], top=12)
    dataset, _ = imported(project, out, episodes='::5')
    assert dataset.number.tolist() == [0, 5, 10]
    np.testing.assert_array_equal(dataset.targets[2], [9, 12, NAN, NAN, 30.125, 20.5])
    with pytest.raises(SrlError, match='twice'):
        import_as([project], out, episodes='4:6', append=True)
    assert len(import_as([project], out, skip_episodes='::5', append=True)[0]) == 12


def test_what_cannot_be_used_is_counted(tmp_path):
    folder = write_folder(tmp_path / 'project')
    (folder / 'img000.png').unlink()
    (folder / 'img002.png').write_bytes(b'no picture')
    dataset, account = imported(folder, tmp_path / 'data', target=['tail'])
    assert dataset.task.target.names == ('tail_x', 'tail_y') and dataset.number.tolist() == [4]
    assert sorted(account['left_out'].values()) == [1, 1, 3]


def test_refusals(tmp_path):
    def refuses(message, **options):
        with pytest.raises(SrlError, match=message):
            imported(tmp_path / 'project', tmp_path / 'data', **options)

    write_folder(tmp_path / 'project')
    refuses('leave out --gap-s', gap_s=1)
    folder = write_folder(tmp_path / 'project', 'take2', shape=(64, 64))
    refuses(r'take2/img000.png \(episode 6\) is 64×64')
    (folder / 'CollectedData_you.csv').touch()
    refuses('name the files')
    for file in folder.glob('*.csv'):
        file.rename(file.with_suffix('.h5'))
    refuses('use the CSV')
