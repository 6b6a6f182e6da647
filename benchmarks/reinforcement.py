"""PPO's catch rate from the learned state and from pixels. Usage: reinforcement.py MINUTES

Each run has a core to itself, and is given that much time.
"""

import json
import subprocess
import sys
from functools import partial

from common import ROOT, RUNS, dataset, srl, table

from srl_common.parallel import run_jobs

ENCODER_THROWS = 500

model = RUNS / 'reinforcement-encoder'
data = dataset('distractor', 'reinforcement', ENCODER_THROWS, 2)
srl('search', data, '-o', model, '--width', 2)
example = [sys.executable, '-P', ROOT / 'examples' / 'catch_with_ppo.py', '--minutes', sys.argv[1]]
learners = (['pixels', '--extra-episodes', str(ENCODER_THROWS)], ['state', '--model', model])
commands = [[*example, *learner, '--seed', seed] for learner in learners for seed in '012']
outputs = run_jobs([partial(subprocess.check_output, each) for each in commands], 'Learning')
table(
    [
        {name: run[name] for name in ('sees', 'seed', 'minutes', 'episodes', 'steps')}
        | {'caught': f'{run["catch_rate"]:.1%}'}
        for run in map(json.loads, outputs)
    ],
    'reinforcement',
)
