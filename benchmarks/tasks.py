"""The smallest state of tasks whose answer is known, beside what dimension estimators say.

Usage: tasks.py [TASK...]. SRL_SAMPLES names the folder that holds video/redapple_480p.mov.
"""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from common import RUNS, dataset, srl, table

from srl import Dataset
from srl_common.parallel import run_jobs
from srl_experiments.baselines import pixel_spectrum
from srl_training.objectives.problem import Problem
from srl_training.search.results import RESULT, SearchFailed, SearchResult
from srl_training.settings import SearchSettings

SEEDS = (0, 1, 2)
THROWS, MIXED, ESTIMATED_WINDOWS = 2000, 32, 1000
FOLDER = RUNS / 'tasks'
VIDEO = Path(os.environ.get('SRL_SAMPLES', RUNS.parents[1] / 'shared' / 'samples'), 'video')
# Three quarters of the video. Training ends a second before, where its last horizon reaches it.
SPLIT_S = 16.25


def throws(target):
    return dataset('distractor', f'distractor-{target}', THROWS, 1, '--target', target)


def episodes(name, count, *options):
    return dataset(f'gym:{name}', name, count, 1, *options)


def mixed(plain):
    """The standardised observation, mixed into more numbers by a fixed random matrix."""
    path, source = plain.with_name(f'{plain.name}-mixed'), Dataset(plain)
    if not (path / 'dataset.json').is_file():
        centre, spread = source.targets.mean(axis=0), source.targets.std(axis=0)
        mix = np.random.default_rng(0).normal(size=(len(centre), MIXED)) / np.sqrt(MIXED)
        parts = ((s, frames, (t - centre) / spread @ mix) for s, frames, t in source.episodes())
        Dataset.from_episodes(parts, path, gap_s=source.task.window.gap_s)
    return path


def apple(name, *span):
    path = RUNS / 'data' / f'apple-{name}'
    horizons = ','.join(str(step / 10) for step in range(1, 11))
    labels = ('--values', VIDEO / 'redapple_track.csv', '--target', 'x_px', '--unit', 'px')
    window = ('--horizons-s', horizons, '--gap-s', 0.1)
    srl('import', VIDEO / 'redapple_480p.mov', '-o', path, *labels, *window, *span)
    return path


def cart_pole():
    return episodes('CartPole-v1', 400, '--gap-s', 0.04)


# By name: the width to expect, and what makes the dataset.
TASKS = {
    'landing': (2, lambda: throws('landing')),
    'landing-time': (3, lambda: throws('landing-time')),
    'path': (6, lambda: throws('path')),
    'MountainCar': (
        2,
        lambda: mixed(episodes('MountainCar-v0', 100, '--steps', 100, '--gap-s', 0.1)),
    ),
    'Pendulum': (3, lambda: mixed(episodes('Pendulum-v1', 150))),
    'Pendulum-mlp': (2, lambda: mixed(episodes('Pendulum-v1', 150))),
    'CartPole': (4, lambda: mixed(cart_pole())),
    'apple': (2, lambda: apple('train', '--end-s', SPLIT_S - 1)),
    'apple-8px': (2, lambda: apple('train', '--end-s', SPLIT_S - 1)),
}
# The rest have every setting at its default. 8 px at each of ten horizons is a distance of 8 √10.
SETTINGS = {
    'Pendulum-mlp': {'decoder': 'mlp'},
    'apple-8px': {'statistic': 'mean', 'tolerance': 8 * 10**0.5},
}


def searched(name, path, seed):
    """A finished search is not run again."""
    from srl_training.search.run import search

    out = FOLDER / f'{name}-{seed}'
    if not (out / RESULT).is_file():
        with suppress(SearchFailed):
            search(Dataset(path), out, SearchSettings(seed=seed, **SETTINGS.get(name, {})))
    return SearchResult.read(out / RESULT).figures()


def estimates(path):
    """Of the windows that the search learns from, as vectors of pixels."""
    import skdim

    problem = Problem(Dataset(path), SearchSettings())
    windows = problem.train[problem.train.present]
    windows = windows[
        np.sort(np.random.default_rng(0).permutation(len(windows))[:ESTIMATED_WINDOWS])
    ]
    values, vectors, _ = pixel_spectrum((problem.dataset, windows), (problem.dataset, windows[:1]))
    # Coordinates with the windows' own distances. The estimators cannot take equal points.
    points = vectors * np.sqrt(values)
    points = points[np.unique(points[:, :10].round(1), axis=0, return_index=True)[1]]
    return {
        'PCA, 95%': int(np.searchsorted(values.cumsum(), 0.95 * values.sum()) + 1),
        'MLE': float(skdim.id.MLE().fit(points).dimension_),
        'TwoNN': float(skdim.id.TwoNN().fit(points).dimension_),
    }


def row(name, searches, unit):
    def error(search, less):
        width = (search['dimension'] or 0) - less
        return next((p['errors']['mean'] for p in search['probes'] if p['width'] == width), np.nan)

    return {
        'task': name,
        'expected': TASKS[name][0],
        'found': ', '.join(str(search['dimension'] or search['outcome']) for search in searches),
        'verdict': ', '.join(dict.fromkeys(str(search['verdict']) for search in searches)),
        "labels' rank": searches[0]['label_rank'],
        'test R²': np.mean([search['test']['r2'] for search in searches if search['test']]),
        'unit': unit,
        'mean error': np.mean([error(search, 0) for search in searches]),
        'with one less': np.mean([error(search, 1) for search in searches]),
        'a constant': searches[0]['constant_error'],
    }


def main(names):
    paths = {name: TASKS[name][1]() for name in names}
    jobs = [partial(searched, name, paths[name], seed) for name in names for seed in SEEDS]
    searches = iter(run_jobs(jobs, 'Searching'))
    distinct = list(dict.fromkeys(paths.values()))
    estimated = dict(
        zip(
            distinct, run_jobs([partial(estimates, p) for p in distinct], 'Estimating'), strict=True
        )
    )
    rows = []
    for name in names:
        own = [next(searches) for _ in SEEDS]
        rows.append(row(name, own, own[0]['unit']) | estimated[paths[name]])
    whole = len(names) == len(TASKS)
    table(rows, 'tasks' if whole else None)
    if 'apple-8px' in names:
        test = apple('test', '--start-s', SPLIT_S)
        table(
            [
                {'seed': seed} | srl('evaluate', FOLDER / f'apple-8px-{seed}', test)['rms']
                for seed in SEEDS
            ]
        )


if __name__ == '__main__':
    main(sys.argv[1:] or list(TASKS))
