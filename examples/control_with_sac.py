"""Teach Stable-Baselines3's SAC a task of DeepMind Control, from the learned state or the true one.

    python examples/control_with_sac.py cartpole-swingup learned runs/cartpole
    python examples/control_with_sac.py cartpole-swingup true runs/cartpole

Each gets 100,000 of the task's steps. For the learned state, a fifth of them are random, and srl
searches their pictures, actions and rewards. Each prints JSON: the mean return on new episodes.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import gymnasium
import numpy as np
import torch._dynamo  # It loads Triton, which crashes if OSMesa has loaded its own LLVM first.
from control_tasks import TASKS
from stable_baselines3 import SAC

import srl.gym

STEPS, RANDOM_STEPS, RANDOM_EPISODE_STEPS = 100_000, 20_000, 25
UPDATES, TEST_SEED, TEST_EPISODES = 20_000, 10**6, 10


def learn_state(task, folder, repeats, seed):
    """In processes of their own, which keeps TensorFlow and PyTorch apart."""
    data, model = folder / f'data-{seed}', folder / f'model-{seed}'
    episodes = RANDOM_STEPS // repeats // RANDOM_EPISODE_STEPS
    size = ['--episodes', episodes, '--steps', RANDOM_EPISODE_STEPS]
    environment = os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)}
    for command in (
        ['generate', f'gym:control_tasks:{task}', '-o', data, '--target', 'none', *size],
        ['search', data, '-o', model],
    ):
        arguments = [sys.executable, '-P', '-m', 'srl', *map(str, command), '--seed', str(seed)]
        subprocess.run(arguments, env=environment, stdout=sys.stderr, check=True)
    return srl.Dataset(data), model


def remember(learner, dataset, encoder):
    """The random episodes are experience too."""
    for episode in dataset.episodes():
        encoder.reset()
        estimates = list(map(encoder.push, episode.frames, episode.stamps_s))
        for step, (before, after) in enumerate(pairwise(estimates)):
            if before and after:
                states = (np.append(each.latent, 1) for each in (before, after))
                outcome = episode.actions[step], episode.rewards[step + 1], False, [{}]
                learner.replay_buffer.add(*states, *outcome)


def mean_return(learner, env):
    total = 0
    for episode in range(TEST_EPISODES):
        observation, done = env.reset(seed=TEST_SEED + episode)[0], False
        while not done:
            action, _ = learner.predict(observation, deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, done = total + reward, terminated or truncated
    return total / TEST_EPISODES


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('task', choices=TASKS)
    parser.add_argument('state', choices=['learned', 'true'])
    parser.add_argument('folder', type=Path, help='for the dataset and the model')
    parser.add_argument('--seed', type=int, default=0)
    options = parser.parse_args()
    is_learned = options.state == 'learned'

    env = gymnasium.make(options.task, render_mode='rgb_array' if is_learned else None)
    repeats, figures = env.get_wrapper_attr('repeats'), {}
    if is_learned:
        dataset, model = learn_state(options.task, options.folder, repeats, options.seed)
        env = srl.gym.LearnedState(env, model)
        figures['width'] = env.encoder.card.dimension
    steps = (STEPS - RANDOM_STEPS * is_learned) // repeats

    torch.set_num_threads(1)
    learner = SAC(
        'MlpPolicy',
        env,
        learning_rate=lambda left: 3e-4 + 1.2e-3 * left,
        learning_starts=0 if is_learned else 500,
        batch_size=128,
        tau=0.02,
        gamma=0.97,
        train_freq=50,
        gradient_steps=round(50 * UPDATES / steps),
        policy_kwargs={'net_arch': [128, 128], 'optimizer_kwargs': {'fused': True}},
        seed=options.seed,
        device='cpu',
    )
    if is_learned:
        remember(learner, dataset, env.encoder)
    learner.learn(steps)
    figures['return'] = mean_return(learner, env)
    figures['processor minutes'] = (time.process_time() + sum(os.times()[2:4])) / 60
    print(json.dumps(figures))


if __name__ == '__main__':
    main()
