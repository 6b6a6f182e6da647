"""A model on the reference task, beside the tracker and the true landing point.

Usage: reference.py [MODEL]
"""

import sys
from functools import partial

from common import RUNS, SEED, rate, srl, table

from srl_common.parallel import run_jobs
from srl_experiments.reproduce.lab import CATCH_SEED, Lab, Plan
from srl_sim.scene import REFERENCE_SCENES, load_scene
from srl_tasks.catching import non_flights

model = sys.argv[1] if len(sys.argv) > 1 else 'default'
lab, errors, catches = Lab(RUNS, Plan()), [], []
for scene in REFERENCE_SCENES:
    offline = srl('evaluate', model, lab.test_set(scene).path)
    tracker = lab.tracker_errors(scene, all_frames=False).mean()
    errors.append(
        {'scene': scene, 'mean': offline['mean'], 'tracker': tracker}
        | {name: offline[name] for name in ('p95', 'p99', 'max')}
        | {
            'largest published': offline['max_published'],
            'withheld': f'{offline["withheld"]:.2%}',
            'inside the 95% ellipse': f'{offline["inside_95_ellipse"]:.1%}',
        }
    )
    loop = srl('catch', '--model', model, '--scene', scene, '--throws', 1000, '--seed', CATCH_SEED)
    catches.append(
        {'scene': scene, 'caught': rate(loop)}
        | {name.replace('_', ' '): rate(figures) for name, figures in loop['baselines'].items()}
        | {
            'mean error': loop['error']['mean'],
            'throws without one': loop['unpredicted_throws'],
            'stray estimates': f'{loop["stray_estimates"] / loop["estimates"]:.2%}',
        }
    )
table(errors, 'errors' if model == 'default' else None)
table(catches, 'catches' if model == 'default' else None)

shares = run_jobs(
    [
        partial(non_flights.share_with_estimate, model, load_scene(scene), kind, 250, SEED)
        for scene in ('empty', 'distractor')
        for kind in non_flights.PATHS
    ],
    'Balls that are not in flight',
)
rows = [
    {'scene': scene} | {kind: f'{shares.pop(0):.1%}' for kind in non_flights.PATHS}
    for scene in ('empty', 'distractor')
]
table(rows, 'non-flights' if model == 'default' else None)

blue_only = RUNS / 'blue-only.yaml'
blue_only.write_text('base: distractor\nball: {visible: false}\n')
loop = srl('catch', '--model', model, '--scene', blue_only, '--throws', 100, '--no-baselines')
print(f'With the red ball left out: {loop["estimates"]} estimates in 100 throws.')
