"""Record 300 throws over ROS, import, search and catch; then hold `predict` against the node."""

import tempfile
from pathlib import Path

from common import RUNS, launch, node_against_predict, rate, srl

with tempfile.TemporaryDirectory() as scratch:
    bag = RUNS / 'recorded-bag'
    data, model, live = (Path(scratch, name) for name in 'dml')
    launch('record', f'bag:={bag}', 'throws:=300', 'seed:=31')
    print('Imported:', srl('import', bag, '-o', data)['sources'][str(bag)])
    found = srl('search', data, '-o', model)
    print(f'Width {found["dimension"]} in {found["seconds"]:.0f} s.')
    loop = srl('catch', '--model', model, '--throws', 200, '--seed', 32, '--no-baselines')
    print(f'Caught {rate(loop)} of 200; mean error {loop["error"]["mean"]:.3f} u.')

    launch('catch_sim', f'model:={model}', 'throws:=10', f'record:={live}')
    print(node_against_predict(model, live, live))
