"""Fine-tuning against training from nothing, on a few throws of an unfamiliar scene."""

import tempfile
from pathlib import Path

from common import dataset, srl, table
from matplotlib.figure import Figure

HERE = Path(__file__).parent
COUNTS = (25, 50, 100, 200, 400)
SEEDS = (0, 1, 2)

unlike = HERE / 'unlike.yaml'
test = dataset(unlike, 'unlike-test', 1000, 63)
untouched = srl('evaluate', 'default', test)['mean']

rows = []
with tempfile.TemporaryDirectory() as scratch:
    for count in COUNTS:
        for seed in SEEDS if count == 100 else SEEDS[:1]:
            data = dataset(unlike, f'unlike-{count}-{seed}', count, 80 + seed)
            row = {'throws': count, 'seed': seed}
            for name, start in (('from nothing', ()), ('fine-tuned', ('--from', 'default'))):
                model = Path(scratch, f'{name}-{count}-{seed}')
                found = srl('search', data, '-o', model, '--width', 2, '--seed', seed, *start)
                row[name] = found['dimension'] and srl('evaluate', model, test)['mean']
            rows.append(row)
table(rows)
print(f'The shipped model as it is: {untouched:.3g} u.')

figure = Figure((6, 3.6), layout='constrained')
axes = figure.subplots()
for name in ('from nothing', 'fine-tuned'):
    points = [(row['throws'], row[name]) for row in rows if row['seed'] == 0 and row[name]]
    axes.plot(*zip(*points, strict=True), 'o-', label=name)
axes.axhline(untouched, color='grey', linestyle='--', label='not fine-tuned')
axes.set(
    xscale='log', xlabel='throws in the new scene', ylabel='mean test error (u)', ylim=(0, None)
)
axes.set_xticks(COUNTS, map(str, COUNTS))
axes.minorticks_off()
axes.legend()
figure.savefig(HERE.parent / 'docs' / 'fine-tuning.png', dpi=100)
