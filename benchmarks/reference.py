"""A model on the reference task, beside the tracker and the true landing point.

Whole flights take 0.15 s each to render. They are kept, so a run that is stopped resumes, and one
with more throws renders only the new ones.
"""

import argparse
from functools import partial

import numpy as np
from common import RUNS, SEED, rate, srl, table

from srl import Encoder
from srl_common.parallel import run_jobs
from srl_experiments import flights
from srl_experiments.reproduce.lab import CATCH_SEED, Lab, Plan
from srl_sim.scene import REFERENCE_SCENES, load_scene
from srl_tasks.catching import non_flights
from srl_training.evaluation import evaluate
from srl_training.replay import replayed

LAB = Lab(RUNS, Plan())
# The limit on withholding was chosen on the eclipses of the usual seed.
ECLIPSE_SEED = SEED + 1


def report(rows, name, options):
    is_usual = options.model == 'default' and options.scenes == REFERENCE_SCENES
    table(rows, name if is_usual else None)


def tails(summary):
    return {name: summary[name] for name in ('p95', 'p99', 'max')} | {
        'largest published': summary['max_published'],
        'withheld': f'{summary["withheld"]:.2%}',
        'inside the 95% ellipse': f'{summary["inside_95_ellipse"]:.1%}',
    }


def alone_and_live(model, dataset):
    alone = evaluate(Encoder.load(model), dataset)
    return alone, replayed(alone, dataset) or alone


def tracked(scene, dataset, first):
    episodes = range(first, first + flights.PIECE_THROWS)
    name = f'tracker on flights of {scene.name}, seed {SEED}, from {first}'
    return LAB.kept(name, partial(flights.tracker_errors, scene, dataset, episodes))


def whole_flights(options):
    means, spreads = [], []
    for name in options.scenes:
        scene = load_scene(name)
        dataset = flights.flight_set(scene, RUNS / 'data' / f'{name}-flights', options.throws, SEED)
        alone, live = alone_and_live(options.model, dataset)
        firsts = range(0, len(dataset), flights.PIECE_THROWS)
        jobs = [partial(tracked, scene, dataset, first) for first in firsts]
        tracker = np.concatenate(run_jobs(jobs, 'Tracking'))[live.published].mean(axis=0)
        mean = live.errors[live.published].mean()
        means.append(
            {
                'scene': name,
                'throws': len(dataset),
                'srl, 3 frames': alone.errors[live.published].mean(),
                'tracker, 3 frames': tracker[0],
                'tracker, the last 0.6 s': tracker[1],
                'srl, whole flight': mean,
                'tracker, whole flight': tracker[2],
                'ratio': mean / tracker[2],
            }
        )
        summary = live.summary(None)
        spreads.append({'scene': name, 'mean': summary['mean']} | tails(summary))
    report(means, 'flights', options)
    report(spreads, 'flight errors', options)


def eclipses(options):
    """The large errors of `distractor` come from these few of its throws."""
    scene, out = load_scene('distractor'), RUNS / 'data' / 'eclipses-flights'
    dataset = flights.flight_set(
        scene, out, options.eclipses_among, ECLIPSE_SEED, only_eclipses=True
    )
    rows = [
        {
            'from': name,
            'throws': options.eclipses_among,
            'eclipses': len(dataset),
            'withheld': int((~each.published).sum()),
            'mean published': each.errors[each.published].mean(),
            'largest published': each.errors[each.published].max(),
            'over 1.5 u': int((each.errors[each.published] > 1.5).sum()),
        }
        for name, each in zip(
            ('3 frames', 'the whole flight'), alone_and_live(options.model, dataset), strict=True
        )
    ]
    report(rows, 'eclipses', options)


def windows(options):
    rows = []
    for scene in options.scenes:
        offline = srl('evaluate', options.model, LAB.test_set(scene).path)
        tracker = LAB.tracker_errors(scene, all_frames=False).mean()
        rows.append({'scene': scene, 'mean': offline['mean'], 'tracker': tracker} | tails(offline))
    report(rows, 'errors', options)


def catches(options):
    rows, catch = [], partial(srl, 'catch', '--model', options.model, '--scene')
    for scene in options.scenes:
        loop = catch(scene, '--throws', options.throws, '--seed', CATCH_SEED)
        rows.append(
            {'scene': scene, 'caught': rate(loop)}
            | {name.replace('_', ' '): rate(figures) for name, figures in loop['baselines'].items()}
            | {
                'mean error': loop['error']['mean'],
                'throws without one': loop['unpredicted_throws'],
                'stray estimates': f'{loop["stray_estimates"] / loop["estimates"]:.2%}',
            }
        )
    report(rows, 'catches', options)
    blue_only = RUNS / 'blue-only.yaml'
    blue_only.write_text('base: distractor\nball: {visible: false}\n')
    loop = catch(blue_only, '--throws', 100, '--no-baselines')
    print(f'With the red ball left out: {loop["estimates"]} estimates in 100 throws.')


def look_alikes(options):
    share = partial(non_flights.share_with_estimate, options.model)
    shares = run_jobs(
        [
            partial(share, load_scene(scene), kind, 250, SEED)
            for scene in ('empty', 'distractor')
            for kind in non_flights.PATHS
        ],
        'Balls that are not in flight',
    )
    rows = [
        {'scene': scene} | {kind: f'{shares.pop(0):.1%}' for kind in non_flights.PATHS}
        for scene in ('empty', 'distractor')
    ]
    report(rows, 'non-flights', options)


PARTS = {
    'flights': whole_flights,
    'eclipses': eclipses,
    'windows': windows,
    'catches': catches,
    'non-flights': look_alikes,
}

if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model', nargs='?', default='default')
    parser.add_argument('--parts', nargs='+', choices=PARTS, default=PARTS)
    parser.add_argument('--scenes', nargs='+', choices=REFERENCE_SCENES, default=REFERENCE_SCENES)
    parser.add_argument('--throws', type=int, default=2000, help='flights or catches a scene')
    parser.add_argument('--eclipses-among', type=int, default=20_000, metavar='THROWS')
    given = parser.parse_args()
    for part in given.parts:
        PARTS[part](given)
