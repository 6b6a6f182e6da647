"""The search with no labels, where the answer is known. Usage: unlabelled.py [VIDEO TRACK.csv]

The video is of a real pendulum, and the track has its place in a column `x_px`. True states are
used only to score.
"""

import dataclasses
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import gymnasium
import numpy as np
from common import ROOT, RUNS, SEED, table
from common import srl as command
from scipy.ndimage import gaussian_filter1d

import srl
from srl_encoder.frames import prepare_frame
from srl_tasks.gym.camera import picture_of, step_s

sys.path.append(str(ROOT / 'tests'))
from support import systems

FOLDER = RUNS / 'unlabelled'
DRAWN = {'pendulum': 2, 'ball in a bowl': 4, 'double pendulum': 4, 'three sliders': 6}
DRAWN_EPISODES, GYM_EPISODES, GYM_STEPS = 600, 100, 50


def row(name: str, variables: int, dataset: srl.Dataset, scored: Any) -> dict[str, Any]:
    """`scored` yields episodes of stamps, frames and true states."""
    started_s = time.process_time()
    result = srl.search(dataset, out=FOLDER / 'models' / name, overwrite=True)
    seconds = time.process_time() - started_s
    print(name, result.table(), sep='\n', file=sys.stderr, flush=True)
    r2 = systems.probe_r2(*systems.encoded(srl.Encoder.load(result.model), scored))
    return {
        'system': name,
        'true variables': variables,
        '`state_variables`': result.state_variables,
        '`dimension`': result.dimension,
        'verdict': result.verdict,
        'R² of the future': result.test.r2,
        'R² of the worst true variable': float(r2.min()),
        'processor seconds': round(seconds),
    }


def stored(name: str, episodes: Any) -> srl.Dataset:
    return srl.Dataset.from_episodes(episodes, FOLDER / name, overwrite=True)


def drawn() -> Iterator[dict[str, Any]]:
    for name, variables in DRAWN.items():
        episodes = (srl.Episode(*each[:2]) for each in systems.episodes(name, DRAWN_EPISODES, SEED))
        yield row(name, variables, stored(name, episodes), systems.episodes(name, 200, SEED + 1))


def filmed(video: Path, track: Path) -> Iterator[dict[str, Any]]:
    command('import', video, '-o', FOLDER / 'video', '--overwrite')
    colour = srl.Dataset(FOLDER / 'video')
    stamps_s, frames = colour.stamps_s, colour.frames(np.arange(len(colour.stamps_s)))
    x_px = np.genfromtxt(track, delimiter=',', names=True)['x_px'][: len(frames)]
    truths = np.column_stack([x_px, gaussian_filter1d(x_px, 2, order=1)])
    yield row('real pendulum', 2, colour, [(stamps_s, frames, truths)])
    frames = [np.dstack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)] * 3) for frame in frames]
    grey = stored('grey video', [srl.Episode(stamps_s, frames)])
    yield row('real pendulum, grey', 2, grey, [(stamps_s, frames, truths)])


def played(name: str, dataset: srl.Dataset) -> list[Any]:
    """Episodes that no search has seen, with the environment's own observations."""
    episodes, camera = [], dataset.task.window.cameras[0]
    with gymnasium.make(name, render_mode='rgb_array') as env:
        env.action_space.seed(SEED)
        for number in range(30):
            env.reset(seed=SEED + number)
            steps = [
                (env.step(env.action_space.sample())[0], prepare_frame(picture_of(env), camera))
                for _ in range(GYM_STEPS)
            ]
            truths, frames = zip(*steps, strict=True)
            episodes.append((np.arange(GYM_STEPS) * step_s(env), frames, truths))
    return episodes


def acted() -> Iterator[dict[str, Any]]:
    for name, variables in (('Acrobot-v1', 4), ('Pendulum-v1', 2)):
        size = ('--episodes', GYM_EPISODES, '--steps', GYM_STEPS, '--seed', SEED)
        command('generate', f'gym:{name}', '-o', FOLDER / name, '--target', 'none', *size)
        dataset = srl.Dataset(FOLDER / name)
        yield row(name, variables, dataset, scored := played(name, dataset))
    rng = np.random.default_rng(SEED)
    episodes = (
        dataclasses.replace(each, frames=systems.with_a_bystander(each.frames, rng))
        for each in dataset.episodes()
    )
    scored = [(s, systems.with_a_bystander(frames, rng), truths) for s, frames, truths in scored]
    yield row(f'{name} and a bystander', variables, stored('bystander', episodes), scored)


real = filmed(*map(Path, sys.argv[1:])) if sys.argv[1:] else ()
table([*drawn(), *real, *acted()], 'unlabelled')
