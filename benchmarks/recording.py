"""Record 300 throws over ROS, import, search and catch; then hold `predict` against the node."""

import tempfile
from pathlib import Path

import numpy as np
from common import RUNS, launch, rate, srl

from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag

with tempfile.TemporaryDirectory() as scratch:
    bag = RUNS / 'recorded-bag'
    data, model, live, table = (Path(scratch, name) for name in 'dmlt')
    launch('record', f'bag:={bag}', 'throws:=300', 'seed:=31')
    print('Imported:', srl('import', bag, '-o', data)['sources'][str(bag)])
    found = srl('search', data, '-o', model)
    print(f'Width {found["dimension"]} in {found["seconds"]:.0f} s.')
    loop = srl('catch', '--model', model, '--throws', 200, '--seed', 32, '--no-baselines')
    print(f'Caught {rate(loop)} of 200; mean error {loop["error"]["mean"]:.3f} u.')

    launch('catch_sim', f'model:={model}', 'throws:=10', f'record:={live}')
    srl('predict', model, live, '-o', table)
    rows = np.genfromtxt(table, delimiter=',', skip_header=1)
    with Bag(live) as recorded:
        published = [
            [to_seconds(state.header.stamp), *state.position, *prediction.position]
            for (*_, state), (*_, prediction) in zip(
                recorded.messages(['/latent']), recorded.messages(['/prediction']), strict=True
            )
        ]
    difference = np.abs(rows[np.isfinite(rows[:, 1])] - published).max()
    print(f'predict and the node differ by at most {difference:.1e} on {len(published)} frames.')
