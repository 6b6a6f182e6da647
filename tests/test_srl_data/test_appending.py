"""Adding recordings to a dataset, and the frames that it keeps of them."""

import json
import shutil

import numpy as np
import pytest

from srl import Dataset, SrlError
from support import cli
from support import recordings as make
from support.importing import import_as


@pytest.fixture
def clips(tmp_path):
    """Two wide videos of one length that start black, a copy of the first, and their values."""
    for name, level in (('one', 100), ('two', 200)):
        frames = np.zeros((60, 36, 64, 3), np.uint8)
        frames[40:, :, :14] = level
        make.write_video(tmp_path / f'{name}.mkv', frames, np.arange(60) / 30)
    shutil.copy(tmp_path / 'one.mkv', tmp_path / 'copy.mkv')
    (tmp_path / 'values.csv').write_text('time,x\n0,0\n1,5\n2,10\n')

    def run(name, out='data', **settings):
        video, values = tmp_path / f'{name}.mkv', tmp_path / 'values.csv'
        return import_as([video], tmp_path / out, values=values, **settings)[0]

    return run


def last_frame(dataset):
    return dataset.frames(np.array([len(dataset.stamps_s) - 1]))[0]


def test_a_video_that_starts_alike_is_added_and_the_same_one_is_not(clips, tmp_path):
    clips('one')
    for name in ('two', 'copy', 'two'):
        dataset = clips(name, append=True)
        assert (len(dataset.sources), len(dataset.stamps_s)) == (2, 120)
    assert last_frame(dataset).max() == 200
    apart = [clips(name, name).path for name in ('one', 'two', 'copy')]
    assert len(import_as(apart[:2], tmp_path / 'both')[0].stamps_s) == 120
    with pytest.raises(SrlError, match='twice'):
        import_as([dataset.path, apart[1]], tmp_path / 'again')


def test_a_recording_that_format_1_holds_is_told_by_its_frames(clips):
    manifest = clips('one').path / 'dataset.json'
    stored = json.loads(manifest.read_text())
    # The key that format 1 gave this video, with no digest of its content.
    assert stored['sources'][0]['key'] == 'recording 20f00fe1ed379874'
    del stored['sources'][0]['recipe']['content']
    manifest.write_text(json.dumps(stored))
    assert len(clips('copy', append=True).sources) == 1
    assert len(clips('two', append=True).sources) == 2


@pytest.mark.slow
def test_two_appends_at_once_both_land(clips, tmp_path):
    command = ('--values', tmp_path / 'values.csv', '-o', tmp_path / 'data', '--append')
    processes = [cli.start('import', tmp_path / f'{n}.mkv', *command) for n in ('one', 'two')]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(Dataset(tmp_path / 'data').stamps_s) == 120


def test_append_with_overwrite_is_refused_and_nothing_is_lost(clips):
    before = clips('one').fingerprint
    with pytest.raises(SrlError, match='give only one'):
        clips('two', append=True, overwrite=True)
    assert clips('one').fingerprint == before


def test_the_whole_picture_is_kept_unless_a_crop_is_given_or_stored(clips):
    whole = last_frame(clips('one', 'whole'))
    assert (whole.shape, whole[0, 0, 0]) == ((32, 57, 3), 100)
    assert last_frame(clips('one', 'squeezed', size='40x48')).shape == (48, 40, 3)
    clips('one', crop='14,0,36,36', gap_s=0.1, frames=2)
    appended = clips('two', append=True)
    assert (last_frame(appended).shape, last_frame(appended).max()) == ((32, 32, 3), 0)
    assert appended.task.window.span_s == 0.1
    with pytest.raises(SrlError, match='width_px is 32 against'):
        clips('two', append=True, size=64)


def test_a_dataset_without_a_crop_keeps_its_central_square(clips):
    manifest = clips('one', crop='14,0,36,36').path / 'dataset.json'
    stored = json.loads(manifest.read_text())
    stored['task']['window']['cameras'][0]['crop'] = None
    manifest.write_text(json.dumps(stored))
    assert last_frame(clips('two', append=True, size=32)).max() == 0
