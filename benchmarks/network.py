"""Where the search's speed comes from, and frame to prediction beside the paper's network.

The paper preset's own search takes over an hour: reproduction.py runs it, on the same throws.
With --cpu-time, only frame to prediction is timed, in a way that suits one core of a busy machine.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import dataset, flight_frames, table

import srl
from srl_encoder.familiarity import UsualPicture
from srl_encoder.model import ModelFolder
from srl_experiments.reproduce.lab import TEST_SEED, TOLERANCE, TRAIN_SEED
from srl_training.evaluation import evaluate
from srl_training.export.model import Export
from srl_training.framework import tf
from srl_training.objectives.problem import Problem
from srl_training.settings import SearchSettings
from srl_training.trunks.keypoints.trunk import Keypoints
from srl_training.trunks.paper import Paper

ROUNDS = 7


class Anew(Keypoints):
    narrows = False


def search_rows(train, folder):
    test, rows = srl.Dataset(dataset('distractor', 'distractor-test', 2000, TEST_SEED)), []
    for probes, trunk in (('refit the head', Keypoints()), ('train anew, as in the paper', Anew())):
        result = srl.search(train, TOLERANCE, folder / trunk.name, trunk=trunk)
        rows.append(
            {
                'the probes': probes,
                'width': result.dimension,
                'mean test error (u)': evaluate(srl.Encoder.load(result.model), test).errors.mean(),
                'search (s)': result.seconds,
            }
        )
    return [row | {'ratio': f'{row["search (s)"] / rows[0]["search (s)"]:.3g}×'} for row in rows]


def times_ms(call, inputs, clock=time.perf_counter):
    times_s = []
    for each in inputs:
        started_s = clock()
        call(*each)
        times_s.append(clock() - started_s)
    return 1e3 * np.array(times_s)


def median_ms(call, inputs):
    return np.median(times_ms(call, inputs))


def prediction_rows(train, folder, clock):
    """The paper's network is as pretrained: further training would not change its speed."""
    problem = Problem(train, SearchSettings(preset='paper'))
    network = Paper().fitter(problem, start=lambda: None).new_network(2)
    Export(network, problem, usual_spread=1).write(folder)
    frames = flight_frames(30, throws=4)
    stream = [(frame, number / 30) for number, frame in enumerate(frames)]
    windows = [(np.array(frames[end - 18 : end + 1 : 9]),) for end in range(18, len(frames))]
    graph = tf.function(lambda window: network.head(network.see([window])[None])['prediction'])
    shipped, with_histograms = srl.Encoder.load(), ModelFolder()
    usual = (UsualPicture.of(frames),)
    with_histograms.card = with_histograms.card.replace(usual_pictures=usual)
    calls = {
        'paper, a window under `tf.function`': (lambda w: graph(w).numpy(), windows[::8]),
        'paper, `Encoder.push`': (srl.Encoder.load(folder).push, stream[:40]),
        'shipped model, `Encoder.push`': (shipped.push, stream),
        "the same, with a new model's check for unfamiliar pictures": (
            srl.Encoder(with_histograms).push,
            stream,
        ),
    }
    # They take turns, so that other work on the machine slows all alike.
    rounds = [[times_ms(*each, clock) for each in calls.values()] for _ in range(1 + ROUNDS)]
    # The first round traces the graph.
    timed = [np.concatenate(each) for each in zip(*rounds[1:], strict=True)]
    return [
        {
            'network': name,
            'median (ms)': np.median(each),
            'mean (ms)': each.mean(),
            'times as fast, by the median': np.median(timed[0]) / np.median(each),
            'by the mean': timed[0].mean() / each.mean(),
        }
        for name, each in zip(calls, timed, strict=True)
    ]


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ['--cpu-time']:
            throws = srl.Dataset(dataset('distractor', 'distractor-few', 30, TRAIN_SEED))
            table(prediction_rows(throws, Path(scratch), time.process_time), 'prediction')
        else:
            throws = srl.Dataset(dataset('distractor', 'distractor-train', 4000, TRAIN_SEED))
            table(search_rows(throws, Path(scratch)), 'search')
            table(prediction_rows(throws, Path(scratch), time.perf_counter), 'prediction')
