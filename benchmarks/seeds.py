"""Whether the search works for ten seeds in a row."""

import tempfile
from pathlib import Path

from common import dataset, srl, table

from srl_experiments.reproduce.lab import TEST_SEED, TRAIN_SEED

train = dataset('distractor', 'distractor-train', 4000, TRAIN_SEED)
test = dataset('distractor', 'distractor-test', 2000, TEST_SEED)

with tempfile.TemporaryDirectory() as scratch:
    rows = []
    for seed in range(10):
        model = Path(scratch, str(seed))
        found = srl('search', train, '-o', model, '--tolerance', 3, '--seed', seed)
        errors = srl('evaluate', model, test)
        rows.append(
            {'seed': seed, 'width': found['dimension'], 'fits': found['probes'][0]['attempts']}
            | {name: errors[name] for name in ('mean', 'p99', 'max', 'under_threshold')}
            | {'seconds': found['seconds']}
        )
    table(rows)
