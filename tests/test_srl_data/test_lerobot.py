import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srl.inspection import describe
from srl_common.errors import SrlError
from srl_data.dataset.episode import Label
from srl_data.sources.lerobot.features import Feature, find_numbers
from srl_data.sources.recordings import read_frames
from srl_data.sources.slices import pick
from support import cli
from support.importing import import_as
from support.lerobot import FPS, FRONT, JOINTS, LENGTH, WRIST, bars, write_lerobot
from support.recordings import bar_number, encode_video

STATE = 'observation.state'
VERSIONS = ['v2.1', 'v3.0']


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return write_lerobot(tmp_path_factory.mktemp('lerobot'), episodes=7)


def imported(source, out, **options):
    return import_as([source], out, **{'target': [STATE]} | options)


def shown(dataset, camera=0):
    return [bar_number(rgb) for rgb in dataset.frames(np.arange(len(dataset.stamps_s)), camera)]


def video_of(folder, episode):
    return next(folder.rglob(f'episode_{episode:06d}.mp4'))


@pytest.mark.parametrize('version', VERSIONS)
@pytest.mark.parametrize('codec', ['libx264', 'libsvtav1', None])
def test_each_row_gets_its_own_picture(tmp_path, version, codec):
    source = write_lerobot(tmp_path / 'in', version, codec=codec)
    dataset, account = imported(source, tmp_path / 'out')
    assert dataset.number.tolist() == [0, 1, 2, 3] and not account['left_out']
    assert dataset.stamps_s.tolist() == [row / FPS for row in range(LENGTH)] * 4
    assert shown(dataset) == dataset.targets[:, 0].tolist()
    assert dataset.task.target.names == tuple(f'{STATE}[{name}]' for name in JOINTS)


@pytest.mark.parametrize('version', VERSIONS)
def test_a_short_or_long_video_shifts_nothing(tmp_path, version):
    source = write_lerobot(tmp_path / 'in', version, frames={0: LENGTH - 2, 1: LENGTH + 3})
    dataset, account = imported(source, tmp_path / 'out')
    assert shown(dataset) == dataset.targets[:, 0].tolist()
    assert account['left_out'] == {
        'rows with no picture at their time': 2,
        'video frames with no row at their time': 3,
    }


def test_episodes_with_missing_or_damaged_files_are_counted(folder, tmp_path):
    source = shutil.copytree(folder, tmp_path / 'in')
    video_of(source, 0).unlink()
    video_of(source, 1).write_text('version https://git-lfs')
    encode_video(video_of(source, 2), bars(2, LENGTH), rate=2 * FPS)
    next(source.rglob('*3.parquet')).write_bytes(b'PAR1')
    next(source.rglob('*4.parquet')).unlink()
    dataset, account = imported(source, tmp_path / 'out')
    assert dataset.number.tolist() == [5, 6]
    assert account['left_out'] == {
        'episodes without a video': 1,
        'episodes with a file that cannot be used': 3,
        'episodes without rows': 1,
    }
    assert 'plays at 20 Hz' in account['losses'][1]
    assert describe(source)['features'][FRONT]['episodes_without_video'] == 1
    with pytest.raises(SrlError, match=r'nothing in .* 1 episodes without a video'):
        imported(source, tmp_path / 'none', episodes='0')


def test_cameras_sensors_and_horizons(tmp_path):
    source = write_lerobot(tmp_path / 'in', 'v3.0', cameras=(FRONT, WRIST))
    with pytest.raises(SrlError, match=f'several cameras.*{FRONT}, {WRIST}'):
        imported(source, tmp_path / 'out')
    dataset, _ = imported(
        source,
        tmp_path / 'out',
        topic=[WRIST, FRONT],
        sensor=[f'{STATE}[:2]', 'next.reward'],
        target=[f'{STATE}[bar]'],
        horizons_s='0.25',
        gap_s=0.1,
    )
    window, now = dataset.task.window, dataset.sensors[:, 0]
    assert [camera.name for camera in window.cameras] == [WRIST, FRONT] and window.gap_s == 0.1
    assert window.sensors[1].names == ('next.reward',)
    assert shown(dataset, 0) == (now + 5).tolist() and shown(dataset, 1) == now.tolist()
    known = dataset.labels == Label.PRESENT
    assert known.tolist() == ([True] * (LENGTH - 3) + [False] * 3) * 4
    assert dataset.targets[known, 0] == pytest.approx(now[known] + 2.5)


@pytest.mark.slow
def test_a_test_set_and_the_rest_hold_each_episode_once(folder, tmp_path):
    test, rest = tmp_path / 'test', tmp_path / 'rest'
    figures = cli.figures('import', folder, '-o', test, '--target', STATE, '--episodes', '::5')
    assert figures['episodes'] == 2
    assert imported(folder, rest, skip_episodes='::5')[0].number.tolist() == [1, 2, 3, 4, 6]
    for _ in range(2):
        dataset, _ = imported(folder, rest, episodes='0,5', append=True)
        assert dataset.number.tolist() == [1, 2, 3, 4, 6, 0, 5]
    with pytest.raises(SrlError, match='already holds other results'):
        imported(folder, rest, episodes='1:3')


def test_an_episode_is_known_in_a_converted_copy_and_in_another_dataset(tmp_path):
    old, new = (write_lerobot(tmp_path / version, version, codec=None) for version in VERSIONS)
    imported(old, tmp_path / 'one', episodes=':3')
    with pytest.raises(SrlError, match=r'episodes 1,2 of v3\.0 twice'):
        imported(new, tmp_path / 'one', episodes='1:', append=True)
    imported(new, tmp_path / 'other', episodes='2:')
    with pytest.raises(SrlError, match=r'episodes 2 of v3\.0 twice'):
        import_as([tmp_path / 'one', tmp_path / 'other'], tmp_path / 'both')


def test_an_import_resumes_but_not_with_another_camera(tmp_path):
    source, out = write_lerobot(tmp_path / 'in', cameras=(FRONT, WRIST)), tmp_path / 'out'
    _, account = imported(source, out, topic=[FRONT], crop='0,0,64,32')
    piece = next(out.glob('piece-*'))
    written = piece.read_bytes()
    piece.unlink()
    assert imported(source, out, topic=[FRONT], crop='0,0,64,32')[1] == account
    assert piece.read_bytes() == written and account['crop'] == '0,0,64,32'
    with pytest.raises(SrlError, match='already holds other results'):
        imported(source, out, topic=[WRIST], crop='0,0,64,32')
    with pytest.raises(SrlError, match='twice'):
        imported(source, out, topic=[WRIST], append=True)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'target': [], 'unit': 'm'}, 'no labels for --unit'),
        ({'target': [FRONT]}, f'no numbers in {FRONT}: choose from {STATE}'),
        ({'target': [f'{STATE}[2:9]']}, r'no \[2:9\].* 0:4, or one of bar'),
        ({'target': [f'{STATE}[knee]']}, r'no \[knee\]'),
        ({'topic': ['top']}, f'no camera top.*{FRONT}'),
        ({'sensor': [f'{STATE}[1]']}, 'both a sensor and the target'),
        ({'start_s': 1, 'rate_hz': 5}, 'leave out --start-s, --rate-hz'),
        ({'target': [], 'pose_topic': '/ball'}, 'leave out --pose-topic'),
        ({'episodes': '7'}, 'no episode 7.* 0 to 6'),
        ({'episodes': '1-3'}, 'START:STOP:STEP'),
        ({'skip_episodes': ':'}, 'leaves no episode'),
        ({'horizons_s': '9'}, 'shorter than the horizon'),
    ],
)
def test_refusals(folder, tmp_path, options, message):
    with pytest.raises(SrlError, match=message):
        imported(folder, tmp_path / 'out', **options)
    assert not (tmp_path / 'out').exists()


def test_a_folder_is_no_recording_and_a_video_has_no_episodes(folder, tmp_path):
    with pytest.raises(SrlError, match='name one of its videos'):
        next(read_frames(folder))
    with pytest.raises(SrlError, match='leave out --episodes'):
        imported(video_of(folder, 0), tmp_path / 'out', episodes='0')


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'codebase_version': 'v1.6'}, r'v1\.6, and srl reads v2 and v3'),
        ({'storage_format': 'lance'}, 'stored as lance'),
        ({'fps': 0}, 'fps'),
        ({'data_path': '{unknown}'}, 'meta is damaged'),
        ({'features': {FRONT: {'dtype': 'video', 'info': {'is_depth_map': True}}}}, 'no camera'),
    ],
)
def test_bad_metadata(folder, tmp_path, change, message):
    info = shutil.copytree(folder, tmp_path / 'in') / 'meta/info.json'
    info.write_text(json.dumps(json.loads(info.read_text()) | change))
    with pytest.raises(SrlError, match=message):
        imported(tmp_path / 'in', tmp_path / 'out')


@pytest.mark.parametrize(
    ('names', 'expected'),
    [
        (['a', 'b', 'c'], ['s[c]', 's[a]']),
        ([['a', 'b', 'c']], ['s[c]', 's[a]']),
        ({'motors': ['a', 'b', 'c']}, ['s[c]', 's[a]']),
        ({'c': 2, 'a': 0, 'b': 1}, ['s[c]', 's[a]']),
        (['state'], ['s[2]', 's[0]']),
        (None, ['s[2]', 's[0]']),
    ],
)
def test_numbers_are_named_from_the_metadata(names, expected):
    features = {'s': Feature(dtype='float32', shape=(3,), names=names)}
    assert find_numbers(features, 's[-1, :1]') == ('s', [2, 0], expected)


@settings(derandomize=True, max_examples=50)
@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 4))
def test_slices_are_pythons(start, stop, step):
    assert pick(f'{start}:{stop}:{step}', 9) == list(range(9))[start:stop:step]


def test_inspect_lists_the_features(folder):
    facts = describe(folder)
    assert (facts['kind'], facts['episodes'], facts['frames']) == ('lerobot', 7, 7 * LENGTH)
    assert facts['features'][STATE] == {'type': 'float32', 'shape': [4], 'names': JOINTS}


def test_without_pyarrow_the_extra_is_named(folder, tmp_path):
    program = "import sys; sys.modules['pyarrow'] = None; from srl.cli import main; main()"
    command = [sys.executable, '-c', program, 'import', folder, '--target', STATE, '-o', tmp_path]
    assert 'lerobot extra' in subprocess.run(command, capture_output=True, text=True).stderr
