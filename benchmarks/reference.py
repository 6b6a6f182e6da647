"""A model on the reference task: test errors and catch rates. Usage: reference.py [MODEL]"""

import sys

from common import RUNS, dataset, rate, srl, table

from srl_experiments.reproduce.lab import CATCH_SEED, TEST_SEED
from srl_sim.scene import REFERENCE_SCENES

model = sys.argv[1] if len(sys.argv) > 1 else 'default'
errors, catches = [], []
for scene in REFERENCE_SCENES:
    offline = srl('evaluate', model, dataset(scene, f'{scene}-test', 2000, TEST_SEED))
    shares = ('under_threshold', 'withheld', 'inside_95_ellipse')
    errors.append(
        {'scene': scene}
        | {name: offline[name] for name in ('mean', 'p95', 'p99', 'max')}
        | {name: f'{offline[name]:.2%}' for name in shares}
    )
    loop = srl('catch', '--model', model, '--scene', scene, '--throws', 500, '--seed', CATCH_SEED)
    catches.append(
        {'scene': scene, 'model': rate(loop)}
        | {name: rate(figures) for name, figures in loop['baselines'].items()}
        | {
            'mean error': loop['error']['mean'],
            'against offline': loop['error']['mean'] / offline['mean'],
            'unpredicted throws': loop['unpredicted_throws'],
            'stray estimates': f'{loop["stray_estimates"] / loop["estimates"]:.2%}',
        }
    )
table(errors)
table(catches)

blue_only = RUNS / 'blue-only.yaml'
blue_only.write_text('base: distractor\nball: {visible: false}\n')
loop = srl('catch', '--model', model, '--scene', blue_only, '--throws', 100, '--no-baselines')
print(f'With the red ball left out: {loop["estimates"]} estimates in 100 throws.')
