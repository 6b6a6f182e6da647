import numpy as np
import pytest

from srl import Dataset, Episode, SrlError
from srl_common.task import FUTURE
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from support.recordings import shade

NAN = np.nan


def episode(count=4, **streams):
    return Episode(np.arange(count) / 20, [shade(n) for n in range(count)], **streams)


def test_episodes_without_targets_are_about_their_future(tmp_path):
    dataset = Dataset.from_episodes([episode()] * 5, tmp_path / 'free', size_px=32)
    task = dataset.task
    assert (task.target.role, task.target.names, dataset.targets.shape) == (FUTURE, (), (20, 0))
    assert (task.window.gap_s, task.gap_is_given, task.has_rewards) == (0.05, False, False)
    assert (dataset.labels == Label.PRESENT).all() and len(find_windows(dataset)) == 10
    assert dataset.actions.shape == (20, 0) and np.isnan(dataset.rewards).all()
    assert next(dataset.episodes()).targets is None
    task = Dataset.from_episodes([episode()] * 5, tmp_path / 'given', gap_s=0.1).task
    assert (task.window.gap_s, task.gap_is_given) == (0.1, True)


def test_actions_lead_from_a_frame_and_rewards_come_with_one(tmp_path):
    episodes = [episode(actions=[1, 2, 3], rewards=[4, 5, 6])] * 5
    first = Dataset.from_episodes(episodes, tmp_path / 'first', size_px=32)
    for dataset in (first, Dataset.from_episodes(first.episodes(), tmp_path / 'copy', size_px=32)):
        assert (dataset.task.action_names, dataset.task.has_rewards) == (('action_0',), True)
        np.testing.assert_array_equal(dataset.actions[4:8], [[1], [2], [3], [NAN]])
        np.testing.assert_array_equal(dataset.rewards[4:8], [NAN, 4, 5, 6])


@pytest.mark.parametrize(
    ('episodes', 'named'),
    [
        ([episode(1)] * 5, 'no future'),
        ([episode(actions=[1, 2])], '2 rows for 4 frames'),
        ([episode(rewards=np.zeros((4, 2)))], 'rewards of 2 numbers'),
        ([episode(actions=[1, 2, 3]), episode()], 'episode 1 has no actions'),
        ([episode(targets=[1, 2]), episode()], 'episode 1 has no targets'),
        ([episode(), episode(targets=[1, 2])], 'episode 1 has targets'),
    ],
)
def test_streams_that_do_not_fit_are_refused(tmp_path, episodes, named):
    with pytest.raises(SrlError, match=named):
        Dataset.from_episodes(episodes, tmp_path, size_px=32)
