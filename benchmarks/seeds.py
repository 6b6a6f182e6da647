"""Whether the search works for ten seeds in a row, and says so when there is nothing to learn."""

import tempfile
from pathlib import Path

import numpy as np
from common import dataset, srl, table

from srl import Dataset
from srl_data.dataset.episode import Episode
from srl_data.dataset.store import DatasetWriter, Source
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

    throws, source = Dataset(train), Source(key='shuffled', name='shuffled')
    writer = DatasetWriter(Path(scratch, 'shuffled'), throws.task, [source])

    def mislabelled(number: int, other: int) -> Episode:
        frames = np.arange(*throws.starts[number : number + 2])
        targets = np.tile(throws.targets[throws.starts[other]], (len(frames), 1))
        columns = (throws.stamps_s[frames], throws.frames(frames), targets, throws.labels[frames])
        return Episode(number, *columns, throws.touchdown_s[number])

    others = np.random.default_rng(0).permutation(1000)
    writer.write_piece(source, 0, map(mislabelled, range(1000), others))
    writer.finish(source, 1)
    found = srl('search', writer.folder, '-o', Path(scratch, 'nothing'), '--tolerance', 3)
    print(f'With the targets of 1,000 throws shuffled: {found["outcome"]}.')
