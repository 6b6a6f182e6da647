import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Dataset, Episode, SrlError
from support import cli
from support.recordings import shade


def episode(count, first=0, size=2):
    numbers = first + np.arange(count)
    return numbers * 0.1, [shade(n) for n in numbers], np.repeat(numbers[:, None], size, axis=1)


@pytest.mark.slow
@given(st.lists(st.integers(1, 40), min_size=5, max_size=9), st.integers(0, 99))
def test_any_frames_read_back_with_their_own_labels(tmp_path_factory, counts, seed):
    episodes = map(episode, counts, np.cumsum([0, *counts]))
    dataset = Dataset.from_episodes(episodes, tmp_path_factory.mktemp('data'), size_px=32)
    assert np.diff(dataset.starts).tolist() == counts
    wanted = np.flatnonzero(np.random.default_rng(seed).random(sum(counts)) < 0.5)
    np.testing.assert_array_equal(dataset.frames(wanted)[:, 0, 0, 0], wanted % 256)
    np.testing.assert_array_equal(dataset.targets[wanted, 1], wanted)


@pytest.mark.parametrize(
    ('episodes', 'named'),
    [
        ([], 'no episodes'),
        ([([0, 0], *episode(2)[1:])], 'must rise'),
        ([([0, 1, 2], *episode(2)[1:])], 'one stamp'),
        ([(np.arange(3) * 33e6, *episode(3)[1:])], 'nanoseconds'),
        ([([1.7e18], *episode(1)[1:])], 'nanoseconds'),
        ([episode(3), ([0], [shade(0, (32, 64))], [[0, 0]])], 'mode of that shape'),
        ([*[episode(9)] * 60, episode(9, size=3)], 'episode 60 has targets of 3'),
    ],
)
def test_bad_episodes_are_refused_and_the_old_dataset_stays(tmp_path, episodes, named):
    Dataset.from_episodes([episode(7)] * 5, tmp_path, size_px=32)
    with pytest.raises(SrlError, match=named):
        Dataset.from_episodes(episodes, tmp_path, size_px=32, overwrite=True)
    assert len(Dataset(tmp_path).stamps_s) == 35


def test_an_existing_dataset_is_not_replaced_unasked(tmp_path):
    Dataset.from_episodes([episode(7)] * 5, tmp_path)
    with pytest.raises(SrlError, match='overwrite'):
        Dataset.from_episodes([episode(7)] * 6, tmp_path)


def test_a_damaged_or_missing_piece_is_an_error_and_not_a_smaller_dataset(tmp_path):
    Dataset.from_episodes([episode(2)] * 60, tmp_path, size_px=32)
    piece = max(tmp_path.glob('piece-*'))
    piece.write_bytes(piece.read_bytes()[:-50])
    with pytest.raises(SrlError, match=piece.name):
        Dataset(tmp_path)
    piece.unlink()
    with pytest.raises(SrlError, match=piece.name):
        Dataset(tmp_path)


@pytest.mark.slow
@given(st.floats(0, 0.999), st.integers(1, 255))
def test_a_changed_byte_in_a_piece_is_an_error_or_does_no_harm(tmp_path_factory, place, change):
    whole = Dataset.from_episodes([episode(2)] * 5, tmp_path_factory.mktemp('data'), size_px=32)
    frames, (piece,) = whole.frames(np.arange(10)), whole.path.glob('piece-*')
    content = bytearray(piece.read_bytes())
    content[int(place * len(content))] ^= change
    piece.write_bytes(content)
    try:
        damaged = Dataset(whole.path)
        np.testing.assert_array_equal(damaged.frames(np.arange(10)), frames)
        np.testing.assert_array_equal(damaged.targets, whole.targets)
    except SrlError as error:
        assert piece.name in str(error)


def test_cameras_of_any_shape_and_sensors_read_back_by_name(tmp_path):
    stamps_s, frames, targets = episode(4)
    pictures = {'top': frames, 'side': [shade(9, (90, 160))] * 4}
    given = Episode(stamps_s, pictures, targets, sensors={'joints': targets * 2, 'grip': stamps_s})
    dataset = Dataset.from_episodes([given] * 5, tmp_path, size_px=36)
    for each in Dataset.from_episodes(
        dataset.episodes(), tmp_path / 'again', size_px=36
    ).episodes():
        _, read, _ = each
        assert (read['top'].shape, read['side'].shape) == ((4, 36, 36, 3), (4, 36, 64, 3))
        assert read['side'][..., 0].min() == 9
        np.testing.assert_array_equal(each.sensors['joints'], targets * 2)
        np.testing.assert_array_equal(each.sensors['grip'][:, 0], stamps_s)
    with pytest.raises(SrlError, match='the camera side is missing'):
        Dataset.from_episodes([given, Episode(stamps_s, {'top': frames}, targets)], tmp_path / 'x')


@pytest.mark.slow
def test_datasets_of_one_view_at_two_resolutions_are_combined(tmp_path):
    for name, size in (('small', (48, 64)), ('large', (96, 128)), ('wide', (48, 96))):
        given = ([0], [shade(1, size)], [[1, 2]])
        Dataset.from_episodes([given] * 5, tmp_path / name, size_px=(64, 48))
    command = ('import', '-o', tmp_path / 'both', tmp_path / 'small')
    assert 'squeezed from 2.00:1' in cli.refusal(*command, tmp_path / 'wide')
    assert cli.figures(*command, tmp_path / 'large')['episodes'] == 10
