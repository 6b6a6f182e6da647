import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Dataset, SrlError
from support.recordings import shade


def episode(count, first=0, size=2):
    numbers = first + np.arange(count)
    return numbers * 0.1, [shade(n) for n in numbers], np.repeat(numbers[:, None], size, axis=1)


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
