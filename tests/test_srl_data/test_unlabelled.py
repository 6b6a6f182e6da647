import numpy as np
import pytest

from srl import Dataset, Episode, SrlError
from srl_common.task import FUTURE
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from support import recordings as make
from support.importing import import_as
from support.lerobot import write_lerobot
from support.recordings import EPOCH_S, shade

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


def test_a_video_with_no_labels_keeps_every_frame_and_says_what_it_became(tmp_path, caplog):
    video = make.write_video(tmp_path / 'clip.mp4', [*map(shade, range(90))], np.arange(90) / 30)
    dataset, _ = import_as([video], tmp_path / 'data')
    assert (dataset.task.target.role, dataset.task.gap_is_given) == (FUTURE, False)
    assert dataset.task.window.gap_s == pytest.approx(1 / 30)
    assert dataset.frames(np.arange(90))[:, 0, 0, 0].tolist() == list(range(90))
    assert 'predict its future' in caplog.text
    task = import_as([video], tmp_path / 'given', gap_s=0.1, horizons_s='0.2,0.5')[0].task
    assert (task.window.gap_s, task.gap_is_given, task.target.horizon_s) == (0.1, True, 0.5)
    for options in ({'points': True}, {'unit': 'm'}):
        with pytest.raises(SrlError, match='no labels for'):
            import_as([video], tmp_path / 'other', **options)


def imported_bag(tmp_path, times_s, values):
    commands = [
        ('/cmd', make.point(EPOCH_S + t, value, 0))
        for t, value in zip(times_s, values, strict=True)
    ]
    messages = [(*m, make.stamp_of(m[1])) for m in make.in_order(make.camera(2), commands)]
    bag = make.write_bag(tmp_path / 'bag', messages)
    return import_as([bag], tmp_path / 'data', action=['/cmd.point.x'], reward=['/cmd.point.x'])[0]


@pytest.mark.parametrize('latency_s', [-0.002, 0, 0.01])
def test_a_command_and_a_reward_for_each_frame_stay_with_it(tmp_path, latency_s):
    values = np.random.default_rng(0).integers(3, size=60)
    dataset = imported_bag(tmp_path, np.arange(60) / 30 + latency_s, values)
    assert dataset.task.action_names == ('/cmd.point.x',)
    assert dataset.actions[:, 0].tolist() == dataset.rewards.tolist() == values.tolist()


def test_fast_commands_are_averaged(tmp_path):
    dataset = imported_bag(tmp_path, np.arange(240) / 120, np.arange(240))
    np.testing.assert_allclose(dataset.actions[:, 0], 4 * np.arange(60) + 1.5)


def test_slow_commands_are_held_but_not_for_ever(tmp_path):
    dataset = imported_bag(tmp_path, np.arange(1, 6) / 10, np.arange(1, 6))
    np.testing.assert_array_equal(dataset.actions[:9, 0], np.repeat([NAN, 1, 2], 3))
    np.testing.assert_array_equal(dataset.rewards[:7], [NAN, NAN, NAN, 1, NAN, NAN, 2])
    assert np.isnan(dataset.actions[35:]).all()


def test_the_next_reward_of_lerobot_comes_with_the_next_frame(tmp_path):
    folder = write_lerobot(tmp_path / 'source', episodes=2)
    options = {'action': ['observation.state[elbow]'], 'reward': ['next.reward']}
    dataset, _ = import_as([folder], tmp_path / 'data', **options)
    assert (dataset.task.target.role, dataset.task.window.gap_s) == (FUTURE, 0.1)
    np.testing.assert_array_equal(dataset.actions[12:15, 0], [0, 0.5, 1])
    np.testing.assert_array_equal(dataset.rewards[12:15], [NAN, 0, 0.25])
    with pytest.raises(SrlError, match='one number'):
        import_as([folder], tmp_path / 'other', reward=['observation.state'])
