"""Teach Stable-Baselines3's PPO to catch, from the learned state or from pixels.

    python examples/catch_with_ppo.py state --minutes 5
    python examples/catch_with_ppo.py pixels --minutes 5 --extra-episodes 1000

Both also see the odometry. Each prints JSON: the catch rate on throws that it never trained on.
"""

import argparse
import json
import time
from collections import deque

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import srl.gym

TEST_SEED = 10**6


class FrameWindow(gymnasium.ObservationWrapper):
    """The encoder's own input: three frames 0.3 s apart, here as the channels of one picture."""

    def __init__(self, env):
        super().__init__(env)
        self.frames = deque(maxlen=7)
        spaces = dict(env.observation_space)
        spaces['camera'] = gymnasium.spaces.Box(0, 255, (9, *spaces['camera'].shape[:2]), np.uint8)
        self.observation_space = gymnasium.spaces.Dict(spaces)

    def reset(self, **options):
        self.frames.clear()
        return super().reset(**options)

    def observation(self, observation):
        self.frames.extend([observation['camera'].transpose(2, 0, 1)] * (1 if self.frames else 7))
        return observation | {'camera': np.concatenate(list(self.frames)[::3])}


class Budget(BaseCallback):
    """Ends training `minutes` after the first `extra_episodes` have been played."""

    def __init__(self, minutes, extra_episodes):
        super().__init__()
        self.minutes, self.extra_episodes = minutes, extra_episodes
        self.episodes, self.start_s = 0, time.monotonic()

    def _on_step(self):
        if self.episodes < self.extra_episodes:
            self.start_s = time.monotonic()
        self.episodes += int(self.locals['dones'].sum())
        return self.used() < 1

    def used(self):
        return (time.monotonic() - self.start_s) / (60 * self.minutes)


def catch_rate(policy, env, throws):
    caught = 0
    for throw in range(throws):
        observation, _ = env.reset(seed=TEST_SEED + throw)
        done = False
        while not done:
            action, _ = policy.predict(observation, deterministic=True)
            observation, _, done, _, info = env.step(action)
        caught += info['is_success']
    return caught / throws


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('sees', choices=['state', 'pixels'])
    parser.add_argument('--model', default='default', help='the model that gives the state')
    parser.add_argument('--minutes', type=float, default=5)
    parser.add_argument('--extra-episodes', type=int, default=0, help='played off the clock')
    parser.add_argument('--test-throws', type=int, default=200)
    parser.add_argument('--seed', type=int, default=0)
    options = parser.parse_args()
    from_state = options.sees == 'state'

    def make_env():
        env = gymnasium.make('srl/Catch-v0', scene='distractor')
        if from_state:
            return srl.gym.LearnedState(env, options.model, keep=['odometry'])
        return FrameWindow(env)

    torch.set_num_threads(1)
    budget = Budget(options.minutes, options.extra_episodes)
    policy = PPO(
        'MlpPolicy' if from_state else 'MultiInputPolicy',
        make_vec_env(make_env, n_envs=4, seed=4 * options.seed),
        learning_rate=lambda _: (1e-3 if from_state else 3e-4) * max(1 - budget.used(), 0.05),
        n_steps=256,
        batch_size=128,
        n_epochs=10 if from_state else 4,
        gamma=0.9,
        gae_lambda=0.8,
        policy_kwargs={'log_std_init': -0.7},
        seed=options.seed,
        device='cpu' if from_state else 'auto',
    )
    policy.learn(10**12, callback=budget)
    figures = {'episodes': budget.episodes, 'steps': policy.num_timesteps}
    figures['catch_rate'] = catch_rate(policy, make_env(), options.test_throws)
    print(json.dumps(vars(options) | figures | {'device': str(policy.device)}))


if __name__ == '__main__':
    main()
