"""Renders a dataset from any Gymnasium environment that gives RGB pictures."""

import os
import pkgutil
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from srl_common.errors import SrlError
from srl_common.task import FUTURE, MAX_TARGET_SIZE, Camera, Target, Task, Window
from srl_data.dataset.episode import StoredEpisode, labels_of
from srl_data.dataset.rendering import render_pieces
from srl_data.dataset.store import Source, writing
from srl_encoder.frames import prepare_frame
from srl_tasks.gym.camera import check_gap, picture_of, require_pictures, step_s

PIECE_EPISODES = 20
SIZE_PX = 128
# Each episode repeats its last action with a probability of its own, up to this. Fresh actions at
# every step cancel out, and would leave a car or an arm near where it started.
MAX_STICKINESS = 0.95
# The target that stores actions and rewards in place of a label.
NO_TARGET = 'none'

Policy = Callable[[Any], Any]


def generate(
    name: str,
    out: Path,
    episodes: int,
    steps: int,
    seed: int,
    target: str,
    window: dict[str, Any],
    append: bool = False,
    overwrite: bool = False,
    policy: str | None = None,
) -> None:
    """Record random actions, or those of `policy`: MODULE:NAME, a function of the observation.

    Unless `window` says otherwise, its frames are one step apart.
    """
    with _make(name) as env:
        observation, _ = env.reset(seed=seed)
        height, width = picture_of(env).shape[:2]
        timing: dict[str, Any] = {'gap_s': step_s(env)} | window
        camera = Camera.of_source(width, height, timing.pop('size_px', SIZE_PX))
        shape = Window.parse(timing | {'cameras': [camera]}, 'window')
        check_gap(shape.gap_s, env)
        # Whole steps exactly, since a gap typed to a few digits would drift off the frames.
        shape = shape.replace(gap_s=round(shape.gap_s / step_s(env)) * step_s(env))
        if steps < round(shape.span_s / step_s(env)):
            raise SrlError(f'{steps} steps are too few for one window: raise --steps')
        observation, reward, _, _, info = env.step(_policy(policy, env, seed)(observation))
        size = len(_numbers(target, env, observation, reward, info))
        if target == NO_TARGET:
            task = Task(
                window=shape,
                target=Target(names=(), role=FUTURE),
                action_names=_names('action', gymnasium.spaces.flatdim(env.action_space)),
                has_rewards=True,
                gap_is_given='gap_s' in window,
            )
        else:
            labels = Target(names=_names(target, size), units=('',) * size * (size > 1))
            task = Task(window=shape, target=labels)
    title = f'{name}, seed {seed}' + (f', {policy}' if policy else '')
    source = Source(
        key=title,
        name=title,
        recipe={'episodes': episodes, 'steps': steps},
        simulated=True,
    )
    render = partial(_record, name, target, task, policy, steps, seed)
    with writing(out, task, [source], append, overwrite) as writer:
        render_pieces(writer, source, render, episodes, PIECE_EPISODES)


def _make(name: str) -> gymnasium.Env[Any, Any]:
    # Pygame looks for a screen even when it only draws into memory.
    os.environ.setdefault('SDL_VIDEODRIVER', 'dummy')
    # Shimmy registers DeepMind Control's tasks when it is imported.
    module = 'shimmy:' * name.startswith('dm_control/')
    try:
        # Importing dm_control would turn on a warning that it then gives at every step.
        with warnings.catch_warnings():
            env = gymnasium.make(module + name, render_mode='rgb_array', disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise SrlError(f'cannot make {name}: {str(error).splitlines()[0]}') from None
    require_pictures(env)
    return env


def _names(stem: str, size: int) -> tuple[str, ...]:
    return tuple(f'{stem}[{index}]' for index in range(size)) if size > 1 else (stem,)


def _policy(name: str | None, env: gymnasium.Env[Any, Any], seed: Any) -> Policy:
    """For one episode."""
    if name is None:
        return _random_policy(env, np.random.default_rng(seed))
    try:
        policy = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SrlError(
            f'cannot load the policy {name} ({error}): give MODULE:NAME, of a module on PYTHONPATH'
        ) from None
    if not callable(policy):
        raise SrlError(f'the policy {name} must be a function from an observation to an action')
    return policy


def _random_policy(env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> Policy:
    def actions() -> Iterator[Any]:
        stickiness, action = rng.uniform(0, MAX_STICKINESS), env.action_space.sample()
        while True:
            yield action
            action = action if rng.random() < stickiness else env.action_space.sample()

    stream = actions()
    return lambda _: next(stream)


def _record(
    name: str, target: str, task: Task, policy: str | None, steps: int, seed: int, numbers: range
) -> Iterator[StoredEpisode]:
    camera, size = task.window.cameras[0], len(task.target.names)
    with _make(name) as env:
        for number in numbers:
            rng = np.random.default_rng([seed, number])
            env.action_space.seed(int(rng.integers(2**31)))
            observation, info = env.reset(seed=int(rng.integers(2**31)))
            act, actions, rewards = _policy(policy, env, rng), [], [np.nan]
            frames = [prepare_frame(picture_of(env), camera).copy()]
            rows = [_numbers(target, env, observation, np.nan, info, size)]
            for _ in range(steps):
                action = act(observation)
                if target == NO_TARGET:
                    actions.append(np.array(gymnasium.spaces.flatten(env.action_space, action)))
                observation, reward, terminated, truncated, info = env.step(action)
                frames.append(prepare_frame(picture_of(env), camera).copy())
                rows.append(_numbers(target, env, observation, reward, info, size))
                rewards.append(float(reward))
                if terminated or truncated:
                    break
            targets, stamps_s = np.array(rows), np.arange(len(frames)) * step_s(env)
            labels = labels_of(targets, task.target.role)
            episode = StoredEpisode(number, stamps_s, [np.array(frames)], targets, labels)
            if target == NO_TARGET:
                episode.actions = np.vstack([*actions, np.full(len(task.action_names), np.nan)])
                episode.rewards = np.array(rewards)
            yield episode


def _numbers(
    target: str,
    env: gymnasium.Env[Any, Any],
    observation: Any,
    reward: Any,
    info: dict[str, Any],
    size: int = 0,
) -> np.ndarray:
    """The target, flattened. Once its `size` is known, a step without it is just unlabelled."""
    if target == NO_TARGET:
        return np.zeros(0)
    choices: dict[str, Any] = {'observation': None, 'reward': reward}
    if isinstance(env.observation_space, gymnasium.spaces.Dict):
        choices |= {f'observation.{key}': value for key, value in observation.items()}
    choices |= {f'info.{key}': value for key, value in info.items()}
    if target not in choices and size:
        return np.full(size, np.nan)
    if target not in choices:
        raise SrlError(f'a step gave no {target}: choose --target from {", ".join(choices)}')
    try:
        if target == 'observation':
            choices[target] = gymnasium.spaces.flatten(env.observation_space, observation)
        numbers = np.array(choices[target], float).ravel()
    except (TypeError, ValueError, NotImplementedError):
        raise SrlError(f'{target} is not made of numbers: choose another --target') from None
    if size and len(numbers) != size:
        raise SrlError(f'{target} changes from {size} to {len(numbers)} numbers: choose another')
    if not 0 < len(numbers) <= MAX_TARGET_SIZE:
        raise SrlError(
            f'{target} has {len(numbers)} numbers, and a target has 1 to {MAX_TARGET_SIZE}: '
            f'choose --target from {", ".join(choices)}'
        )
    return numbers
