"""PPO's catch rate from the learned state and from pixels.

Usage: reinforcement.py MINUTES [SEED...]. The runs go side by side, so give each a core.
"""

import json
import subprocess
import sys

from common import ROOT, RUNS, dataset, srl, table

ENCODER_THROWS = 600

minutes, seeds = sys.argv[1], sys.argv[2:] or ['0', '1', '2']
model = RUNS / 'reinforcement-encoder'
data = dataset('distractor', 'reinforcement', ENCODER_THROWS, 2)
srl('search', data, '-o', model, '--width', 2)
example = [sys.executable, '-P', ROOT / 'examples' / 'catch_with_ppo.py', '--minutes', minutes]
learners = (['state', '--model', model], ['pixels', '--extra-episodes', str(ENCODER_THROWS)])
runs = [
    subprocess.Popen([*example, *learner, '--seed', seed], stdout=subprocess.PIPE)
    for learner in learners
    for seed in seeds
]
columns = ('sees', 'seed', 'device', 'episodes', 'steps', 'catch_rate')
figures = [json.loads(run.communicate()[0]) for run in runs]
table([{name: each[name] for name in columns} for each in figures])
