import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.utils.env_checker import check_env

import srl
from srl.gym import LearnedState
from srl_tasks.gym.generate import generate
from support import cli

pytestmark = pytest.mark.filterwarnings('ignore:.*(infinity|unwrapped)')


def test_the_catching_task_keeps_gymnasiums_contract():
    with gymnasium.make('srl/Catch-v0', scene='objects') as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize('chasing', [True, False])
def test_the_state_leads_to_the_ball_and_only_a_catch_is_rewarded(chasing):
    rewards, first_steps = [], []
    with LearnedState(gymnasium.make('srl/Catch-v0', shaped=False), keep=['odometry']) as env:
        played = [play(env, seed, lambda _: np.zeros(2)) for seed in range(4)]
        states = np.array([seen[-12][:3] for seen, _, _ in played])
        decoder = np.linalg.lstsq(states, [info['landing'] for _, _, info in played], None)[0]

        def steer(seen):
            return (seen[:3] @ decoder / 10 - seen[3:5]) * 3 - seen[5:] / 2 if chasing else [0, 0]

        for seed in range(10, 15):
            seen, reward, info = play(env, seed, steer)
            first_steps.append(np.array(seen)[:, :3].any(axis=1).argmax())
            assert seen[first_steps[-1]][2] == 1
            assert reward == info['is_success']
            rewards.append(reward)
    assert rewards == [chasing] * 5
    # The first window, at step 6, reaches back to the very release, and may be withheld as unsure.
    assert min(first_steps) == 6 and max(first_steps) <= 7


def play(env, seed, policy):
    seen, total, done = [env.reset(seed=seed)[0]], 0, False
    while not done:
        observation, reward, done, _, info = env.step(np.array(policy(seen[-1])))
        seen.append(observation)
        total += reward
    return seen, total, info


@pytest.mark.slow
def test_a_pendulums_state_is_learned_from_its_pictures_and_handed_on(tmp_path):
    command = ('generate', 'gym:Pendulum-v1', '--episodes', 40, '--steps', 25, '--size', 64)
    assert cli.figures(*command, '-o', tmp_path / 'data')['frames'] == 40 * 26
    result = srl.search(tmp_path / 'data', out=tmp_path / 'model', effort=0.5, trunk='keypoints')
    assert (result.dimension, result.unit) == (3, 'sd')
    with LearnedState(gymnasium.make('Pendulum-v1', render_mode='rgb_array'), result.model) as env:
        env.reset(seed=5)
        steps = [(env.step([0.0])[0], env.unwrapped._get_obs()) for _ in range(40)]
    states, truths = map(np.array, zip(*steps[1:], strict=True))
    misses = states @ np.linalg.lstsq(states, truths, None)[0] - truths
    assert (misses.std(axis=0) < 0.3 * truths.std(axis=0)).all()


def test_a_seed_repeats_an_environments_dataset(tmp_path):
    for name in 'ab':
        generate('CartPole-v1', tmp_path / name, 3, 20, 7, 'reward', {'gap_s': 0.04})
    files = [[path.read_bytes() for path in sorted((tmp_path / name).iterdir())] for name in 'ab']
    assert files[0] == files[1]
    assert srl.Dataset(tmp_path / 'a').labels[:2].tolist() == [-1, 1]


@pytest.mark.parametrize(
    ('name', 'target', 'window', 'named'),
    [
        ('Pendulom-v1', 'observation', {}, 'Did you mean: `Pendulum`'),
        ('CartPole-v1', 'observation', {'gap_s': 0.03}, 'a multiple of 0.02 s'),
        ('CartPole-v1', 'observation', {'gap_s': 1}, 'raise --steps'),
        ('CartPole-v1', 'info.speed', {}, 'choose --target from observation, reward'),
        ('srl/Catch-v0', 'observation', {}, r'49156 numbers.*info\.landing'),
    ],
)
def test_what_cannot_be_recorded_is_refused(tmp_path, name, target, window, named):
    with pytest.raises(srl.SrlError, match=named):
        generate(name, tmp_path, 1, 20, 0, target, window)


def test_the_wrapper_refuses_what_it_cannot_serve():
    with pytest.raises(srl.SrlError, match='render_mode'):
        LearnedState(gymnasium.make('CartPole-v1'))
    with pytest.raises(srl.SrlError, match="no entry 'odom'"):
        LearnedState(gymnasium.make('CartPole-v1', render_mode='rgb_array'), keep=['odom'])


def test_an_environment_that_renders_nothing_says_so(tmp_path):
    class Blind(CartPoleEnv):
        def render(self):
            return None

    gymnasium.register('Blind-v0', Blind)
    with pytest.raises(srl.SrlError, match=r'render\(\) returns None'):
        generate('Blind-v0', tmp_path, 1, 20, 0, 'observation', {})


def test_with_no_target_a_policys_actions_and_rewards_are_stored(tmp_path, monkeypatch):
    (tmp_path / 'leaning.py').write_text('def push(observation): return int(observation[2] > 0)')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv('PYTHONPATH', str(tmp_path), prepend=':')
    command = ('generate', 'gym:CartPole-v1', '--episodes', 2, '--steps', 8, '--target', 'none')
    cli.figures(*command, '--policy', 'leaning:push', '-o', tmp_path / 'data')
    dataset = srl.Dataset(tmp_path / 'data')
    assert (dataset.targets.shape, dataset.task.gap_is_given) == ((18, 0), False)
    np.testing.assert_array_equal(dataset.actions[:9].sum(axis=1), [1] * 8 + [np.nan])
    np.testing.assert_array_equal(dataset.rewards[:9], [np.nan] + [1] * 8)
    with pytest.raises(srl.SrlError, match='cannot load the policy leaning:pull'):
        generate('CartPole-v1', tmp_path / 'other', 2, 8, 0, 'none', {}, policy='leaning:pull')
