"""SAC on DeepMind Control, from the learned and from the true state. Usage: control.py [SEED...]

Each run is kept in runs/control, and the table shows all that are there.
"""

import json
import subprocess
import sys

from common import ROOT, RUNS, table

TASKS = ('cup-catch', 'cartpole-swingup', 'reacher-easy')
FOLDER = RUNS / 'control'


def listed(task, state, key, form='.0f'):
    runs = (json.loads(path.read_bytes()) for path in sorted(FOLDER.glob(f'{task}/{state}-*.json')))
    return ', '.join(f'{run[key]:{form}}' for run in runs)


for seed in sys.argv[1:] or '012':
    for task in TASKS:
        (folder := FOLDER / task).mkdir(parents=True, exist_ok=True)
        for state in ('learned', 'true'):
            if not (result := folder / f'{state}-{seed}.json').is_file():
                example = [sys.executable, ROOT / 'examples' / 'control_with_sac.py']
                command = [*example, task, state, folder, '--seed', seed]
                result.write_bytes(subprocess.check_output(command).splitlines()[-1])
table(
    [
        {
            'task': task,
            'width': listed(task, 'learned', 'width'),
            'return, learned state': listed(task, 'learned', 'return'),
            'return, true state': listed(task, 'true', 'return'),
            'processor minutes, learned': listed(task, 'learned', 'processor minutes', '.1f'),
            'processor minutes, true': listed(task, 'true', 'processor minutes', '.1f'),
        }
        for task in TASKS
    ],
    'control',
)
