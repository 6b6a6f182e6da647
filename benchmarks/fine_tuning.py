"""Fine-tuning against training from nothing, on a few throws of an unfamiliar scene."""

import tempfile
from pathlib import Path
from typing import Any

from common import dataset, launch, srl, table
from matplotlib.figure import Figure

HERE = Path(__file__).parent
COUNTS = (25, 50, 100, 200)

unlike = HERE / 'unlike.yaml'
test = dataset(unlike, 'unlike-test', 1000, 63)
untouched = srl('evaluate', 'default', test)['mean']

rows = []
with tempfile.TemporaryDirectory() as scratch:
    bag = Path(scratch, 'bag')
    for count in COUNTS:
        # As in a lab, the throws are recorded and imported. Each recording extends the last.
        launch('record', f'bag:={bag}', f'scene:={unlike}', f'throws:={count}', 'seed:=80')
        data = Path(scratch, str(count))
        srl('import', bag, '-o', data)
        row: dict[str, Any] = {'throws': count}
        for name, start in (('from nothing', ()), ('fine-tuned', ('--from', 'default'))):
            model = Path(scratch, f'{name}-{count}')
            srl('search', data, '-o', model, '--width', 2, *start)
            row[name] = srl('evaluate', model, test)['mean']
        rows.append(row | {'ratio': row['fine-tuned'] / row['from nothing']})
table(rows)
print(f'The shipped model as it is: {untouched:.3g} u.')

figure = Figure((6, 3.6), layout='constrained')
axes = figure.subplots()
for name in ('from nothing', 'fine-tuned'):
    axes.plot(COUNTS, [row[name] for row in rows], 'o-', label=name)
axes.axhline(untouched, color='grey', linestyle='--', label='not fine-tuned')
axes.set(
    xscale='log', xlabel='throws in the new scene', ylabel='mean test error (u)', ylim=(0, None)
)
axes.set_xticks(COUNTS, map(str, COUNTS))
axes.minorticks_off()
axes.legend()
figure.savefig(HERE.parent / 'docs' / 'fine-tuning.png', dpi=100)
