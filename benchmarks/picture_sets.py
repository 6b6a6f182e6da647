"""The drawn and the real sets of pictures, each as a dataset to search on and one to test on.

SRL_FOOTAGE names the folder that holds g1, droid, donkey and mouse, and SRL_SHUTTLECOCK the one
that holds raw_data and raw_data2. Reacher needs MuJoCo, and MUJOCO_GL=osmesa without a screen.
"""

import json
import os
import sys
from functools import partial
from pathlib import Path

import cv2
import gymnasium
import numpy as np
from common import ROOT, RUNS, SEED
from common import srl as command
from PIL import Image

import srl

sys.path.append(str(ROOT / 'tests'))
from support import drawn

FOOTAGE = Path(os.environ.get('SRL_FOOTAGE', ROOT.parent / 'shared' / 'footage'))
SHUTTLECOCK = Path(os.environ.get('SRL_SHUTTLECOCK', FOOTAGE / 'shuttlecock'))
FOLDER = RUNS / 'footage'
SHUTTLECOCK_PX = (512, 288)
G1_TARGET = ('--target', 'observation.state[7:14]', '--unit', 'rad')


def stored(name, train, test, **settings):
    paths = FOLDER / f'{name}-train', FOLDER / f'{name}-test'
    for path, episodes in zip(paths, (train, test), strict=True):
        if not (path / 'dataset.json').is_file():
            srl.Dataset.from_episodes(episodes, path, **settings)
    return paths


def imported(name, test_episodes, *options):
    paths = FOLDER / f'{name}-train', FOLDER / f'{name}-test'
    for path, episodes in zip(paths, ('--skip-episodes', '--episodes'), strict=True):
        command('import', FOOTAGE / name, *options, episodes, test_episodes, '-o', path)
    return paths


def drawn_task(kind):
    train, test = drawn.episodes(kind, 1000, SEED), drawn.episodes(kind, 200, SEED + 1)
    return stored(kind, train, test, gap_s=drawn.GAP_S, unit='px')


def droid(name='droid', cameras=1):
    def episode(number):
        folder = FOOTAGE / 'droid'
        states = json.loads((folder / f'annotation/val/{number:04}.json').read_bytes())['states']
        videos = {str(n): folder / f'videos/val/{number:04}/{n}.mp4' for n in range(cameras)}
        frames = {
            camera: [rgb for _, rgb in srl.read_frames(video)][: len(states)]
            for camera, video in videos.items()
        }
        return np.arange(len(states)) / 4, frames, np.array(states)[:, :3]

    train = (number for number in range(1, 14) if number % 4)
    return stored(name, map(episode, train), map(episode, (4, 8, 12)), gap_s=0.25, unit='m')


def donkey():
    def episode(start, stop):
        lines = (FOOTAGE / 'donkey/catalog_0.catalog').read_text().splitlines()
        rows = [json.loads(line) for line in lines[start:stop]]
        paths = (FOOTAGE / 'donkey/images' / row['cam/image_array'] for row in rows)
        frames = [np.asarray(Image.open(path)) for path in paths]
        return np.arange(len(rows)) / 20, frames, [row['user/angle'] for row in rows]

    return stored('donkey', [episode(0, 750)], [episode(770, 1000)])


def shuttlecock():
    def episode(video):
        rows = np.loadtxt(video.with_suffix('.csv'), delimiter=',', skiprows=1)
        frames = [
            cv2.resize(rgb, SHUTTLECOCK_PX, interpolation=cv2.INTER_AREA)
            for _, rgb in srl.read_frames(video)
        ][: len(rows)]
        points = np.where(rows[:, 1:2] > 0, rows[:, 2:] * SHUTTLECOCK_PX - 0.5, np.nan)
        return np.arange(len(frames)) / 30, frames, points[: len(frames)]

    parts = (sorted((SHUTTLECOCK / name).glob('*.mp4')) for name in ('raw_data', 'raw_data2'))
    return stored('shuttlecock', *(map(episode, videos) for videos in parts), points=True)


def reacher():
    """The joints' cosines and sines and the goal's position, under random actions."""

    def episodes(count, seed):
        with gymnasium.make('Reacher-v5', render_mode='rgb_array', width=128, height=128) as env:
            env.action_space.seed(seed)
            for number in range(count):
                rows, frames = [env.reset(seed=seed + number)[0]], [env.render()]
                for _ in range(env.spec.max_episode_steps):
                    rows.append(env.step(env.action_space.sample())[0])
                    frames.append(env.render())
                yield np.arange(len(rows)) * 0.02, frames, np.array(rows)[:, :6]

    settings = {'gap_s': 0.02, 'units': ['', '', '', '', 'm', 'm']}
    return stored('reacher', episodes(200, SEED), episodes(40, 2 * SEED), **settings)


SETS = {kind: partial(drawn_task, kind) for kind in drawn.KINDS} | {
    'g1': partial(imported, 'g1', '::5', *G1_TARGET),
    'droid': droid,
    'droid, 3 cameras': partial(droid, 'droid, 3 cameras', 3),
    'donkey': donkey,
    'mouse': partial(imported, 'mouse', '4::5'),
    'shuttlecock': shuttlecock,
    'reacher': reacher,
}
