"""The default search on real robots' cameras.

Usage: footage.py [SET...]. SRL_FOOTAGE names the folder that holds g1, droid and donkey.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from common import RUNS, table
from common import srl as command
from PIL import Image

import srl
from srl_training.evaluation import evaluate
from srl_training.objectives.metrics import r_squared

FOOTAGE = Path(os.environ.get('SRL_FOOTAGE', RUNS.parents[1] / 'shared' / 'footage'))
FOLDER = RUNS / 'footage'


def stored(name, train, test, **settings):
    paths = FOLDER / f'{name}-train', FOLDER / f'{name}-test'
    for path, episodes in zip(paths, (train, test), strict=True):
        if not (path / 'dataset.json').is_file():
            srl.Dataset.from_episodes(episodes, path, **settings)
    return paths


def g1():
    paths = FOLDER / 'g1-train', FOLDER / 'g1-test'
    target = ('--target', 'observation.state[7:14]', '--unit', 'rad')
    for path, episodes in zip(paths, ('--skip-episodes', '--episodes'), strict=True):
        command('import', FOOTAGE / 'g1', *target, episodes, '::5', '-o', path)
    return paths


def droid():
    def episode(number):
        folder = FOOTAGE / 'droid'
        states = json.loads((folder / f'annotation/val/{number:04}.json').read_bytes())['states']
        frames = [rgb for _, rgb in srl.read_frames(folder / f'videos/val/{number:04}/0.mp4')]
        return np.arange(len(states)) / 4, frames[: len(states)], np.array(states)[:, :3]

    train = (number for number in range(1, 14) if number % 4)
    return stored('droid', map(episode, train), map(episode, (4, 8, 12)), gap_s=0.25, unit='m')


def donkey():
    def episode(start, stop):
        lines = (FOOTAGE / 'donkey/catalog_0.catalog').read_text().splitlines()
        rows = [json.loads(line) for line in lines[start:stop]]
        paths = (FOOTAGE / 'donkey/images' / row['cam/image_array'] for row in rows)
        frames = [np.asarray(Image.open(path)) for path in paths]
        return np.arange(len(rows)) / 20, frames, [row['user/angle'] for row in rows]

    return stored('donkey', [episode(0, 750)], [episode(770, 1000)])


COLUMNS = ('R²', 'with an estimate', 'search (s)', 'a frame (ms)')
SETS = {'g1': g1, 'droid': droid, 'donkey': donkey}


def row(name):
    """A window that gets no estimate counts as the training mean."""
    (train, test), model = SETS[name](), FOLDER / f'{name}-model'
    found = command('search', train, '-o', model)
    if not found['dimension']:
        return {
            'set': name,
            'trunk': found['trunk'],
            'width': None,
            'verdict': found['outcome'],
        } | dict.fromkeys(COLUMNS)
    encoder, dataset = srl.Encoder.load(model), srl.Dataset(test)
    scored = evaluate(encoder, dataset)
    mean = np.nanmean(srl.Dataset(train).targets, axis=0)
    predictions = np.where(scored.published[:, None], scored.estimate.prediction, mean)
    stamps_s, frames, _ = next(dataset.episodes())
    started_s = time.perf_counter()
    list(map(encoder.push, frames, stamps_s))
    return {
        'set': name,
        'trunk': found['trunk'],
        'width': found['dimension'],
        'verdict': found['verdict'],
        'R²': r_squared(predictions, scored.windows.targets),
        'with an estimate': f'{scored.published.mean():.1%}',
        'search (s)': found['seconds'],
        'a frame (ms)': 1e3 * (time.perf_counter() - started_s) / len(frames),
    }


if __name__ == '__main__':
    table([row(name) for name in sys.argv[1:] or SETS], None if sys.argv[1:] else 'footage')
