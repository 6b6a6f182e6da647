"""The default search on drawn and real pictures, beside its rivals.

Each run is kept in runs/footage, and the tables show all that are there.
"""

import argparse
import json

import numpy as np
from common import table, timed
from picture_sets import FOLDER, SETS, drawn
from rivals import RIVALS

import srl
from srl_data.dataset.windows import find_windows
from srl_training.evaluation import evaluate
from srl_training.objectives.metrics import r_squared

NEAR_PX = 4
IN_PIXELS = [*drawn.KINDS, 'mouse']


def score(name, predictions, targets):
    """Reacher's numbers are standardised, or its goal would hardly count."""
    if name == 'reacher':
        return r_squared(predictions / targets.std(axis=0), targets / targets.std(axis=0))
    if name not in [*IN_PIXELS, 'shuttlecock']:
        return r_squared(predictions, targets)
    misses_px = np.linalg.norm((predictions - targets).reshape(-1, 2), axis=1)
    return float(misses_px.mean() if name in IN_PIXELS else np.mean(misses_px <= NEAR_PX))


def published_measure(encoder, dataset):
    """The share of all frames that are right: a shuttle within 4 px, or none and no estimate."""
    right = []
    for stamps_s, frames, points in dataset.episodes():
        encoder.reset()
        for estimate, point in zip(map(encoder.push, frames, stamps_s), points, strict=True):
            miss_px = np.linalg.norm(estimate.prediction - point) if estimate else np.nan
            right.append(miss_px <= NEAR_PX or (not estimate and np.isnan(point).any()))
    return float(np.mean(right))


def predicted(encoder, train, test):
    """A window that gets no estimate counts as the training mean."""
    scored, mean = evaluate(encoder, srl.Dataset(test)), np.nanmean(srl.Dataset(train).targets, 0)
    return np.where(scored.published[:, None], scored.estimate.prediction, mean), scored


def search(name, seed):
    (train, test), model = SETS[name](), FOLDER / f'{name}-model-{seed}'
    seconds, megabytes = timed('search', train, '-o', model, '--seed', seed)
    # A search that was resumed has counted its earlier probes.
    seconds = max(seconds, json.loads((model / 'search.json').read_bytes())['seconds'])
    encoder = srl.Encoder.load(model)
    predictions, scored = predicted(encoder, train, test)
    figures = {
        'score': score(name, predictions, scored.windows.targets),
        'trunk': encoder.card.trunk['name'],
        'width': encoder.card.dimension,
        'verdict': encoder.card.verdict,
        'estimates': float(scored.published.mean()),
        'seconds': seconds,
        'megabytes': megabytes,
    }
    if name == 'shuttlecock':
        figures['published measure'] = published_measure(encoder, srl.Dataset(test))
    return figures


def rival(name, method):
    train, test = map(srl.Dataset, SETS[name]())
    predictions = RIVALS[method](train, test, kept(name, 'srl 0')[0]['seconds'])
    return {'score': score(name, predictions, find_windows(test).targets)}


def kept(name, pattern):
    return [
        json.loads(path.read_bytes()) for path in sorted(FOLDER.glob(f'{name}; {pattern}.json'))
    ]


def rows(name):
    runs = kept(name, 'srl *')

    def listed(key):
        return ', '.join(dict.fromkeys(str(run[key]) for run in runs))

    def scores(pattern):
        form = '.2f' if name in IN_PIXELS else '.3f'
        return ', '.join(f'{run["score"]:{form}}' for run in kept(name, pattern)) or None

    measure = 'px' if name in IN_PIXELS else 'within 4 px' if name == 'shuttlecock' else 'R²'
    errors = {'set': name, 'measure': measure, 'srl, by seed': scores('srl *')}
    return errors | {method: scores(method) for method in RIVALS}, {
        'set': name,
        **{key: listed(key) for key in ('trunk', 'width', 'verdict')},
        'with an estimate': f'{min(run["estimates"] for run in runs):.1%}',
        'search (s)': round(max(run['seconds'] for run in runs)),
        'memory (MB)': max(run['megabytes'] for run in runs),
    }


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('sets', nargs='*', default=list(SETS))
    parser.add_argument('--seeds', nargs='*', type=int, default=[0, 1, 2])
    parser.add_argument('--rivals', nargs='*', choices=RIVALS, default=list(RIVALS))
    options = parser.parse_args()
    for name in options.sets:
        jobs = [(f'srl {seed}', search, seed) for seed in options.seeds]
        for label, run, argument in jobs + [(each, rival, each) for each in options.rivals]:
            if not kept(name, label):
                print(name, label, figures := run(name, argument), flush=True)
                (FOLDER / f'{name}; {label}.json').write_text(json.dumps(figures))
    errors, searches = zip(*(rows(name) for name in SETS if kept(name, 'srl *')), strict=True)
    table(errors, 'footage')
    table(searches, 'footage searches')
