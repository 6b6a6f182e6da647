"""The fast preset beside the paper's: the search, and frame to prediction in one process.

The paper preset's search takes over an hour. It is kept in runs/bench/paper, and not repeated.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from common import RUNS, dataset, flight_frames, srl, table, timed

from srl import Encoder
from srl_experiments.reproduce.lab import TEST_SEED, TRAIN_SEED
from srl_training.results import RESULT, SearchResult

PAPER = RUNS / 'bench' / 'paper'


def search_rows():
    train = dataset('distractor', 'distractor-train', 4000, TRAIN_SEED)
    test = dataset('distractor', 'distractor-test', 2000, TEST_SEED)
    if not (PAPER / RESULT).is_file():
        srl('search', train, '-o', PAPER, '--tolerance', 3, '--preset', 'paper')
    rows = []
    with tempfile.TemporaryDirectory() as fast:
        timed('search', train, '-o', fast, '--tolerance', 3)
        for preset, model in (('paper', PAPER), ('fast', Path(fast))):
            result = SearchResult.read(model / RESULT)
            rows.append(
                {
                    'preset': preset,
                    'width': result.dimension,
                    'mean test error (u)': srl('evaluate', model, test)['mean'],
                    'search (s)': result.seconds,
                    'its first fit (s)': result.probes[0].seconds,
                    'processor time (s)': result.cpu_seconds,
                }
            )
    ratios = {key: f'{rows[0][key] / rows[1][key]:.3g}×' for key in list(rows[0])[2:]}
    return [*rows, {'preset': 'ratio', 'width': ''} | ratios]


def median_ms(call, inputs):
    times_s = []
    for each in inputs:
        started_s = time.perf_counter()
        call(*each)
        times_s.append(time.perf_counter() - started_s)
    return 1e3 * statistics.median(times_s)


def prediction_rows():
    from srl_training.framework import tf
    from srl_training.network import Network

    frames = flight_frames(30, throws=2)
    stream = [(frame, number / 30) for number, frame in enumerate(frames)]
    windows = [(np.array(frames[end - 18 : end + 1 : 9]),) for end in range(18, len(frames))]
    network = Network.load(PAPER / 'weights.npz')
    graph = tf.function(lambda window: network.head(network.trunk(window)[None]))
    times_ms = {
        'paper, a window under `tf.function`': median_ms(lambda w: graph(w).numpy(), windows),
        'paper, `Encoder.push`': median_ms(Encoder.load(PAPER).push, stream),
        'shipped model, `Encoder.push`': median_ms(Encoder.load().push, stream),
    }
    ours = times_ms['shipped model, `Encoder.push`']
    return [
        {'network': name, 'ms': ms, 'ratio': f'{ms / ours:.3g}×'} for name, ms in times_ms.items()
    ]


if __name__ == '__main__':
    table(search_rows(), 'search')
    table(prediction_rows(), 'prediction')
