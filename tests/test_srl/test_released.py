"""What earlier releases stored. The files in tests/released are never made anew."""

import math
import shutil
from pathlib import Path

import numpy as np

import srl
from srl_data.dataset.windows import find_windows
from srl_training.evaluation import evaluate
from srl_training.network import Network
from support import cli

RELEASED = Path(__file__).parents[1] / 'released' / 'format-1'


def test_a_format_1_model_predicts_from_its_graphs_and_from_its_weights(flight):
    stamps_s, frames, landing = flight
    encoder = srl.Encoder.load(RELEASED / 'model')
    estimates = list(map(encoder.push, frames, stamps_s))
    assert math.dist(estimates[-15].prediction, landing) < 0.5

    dataset = srl.Dataset(RELEASED / 'data')
    exported = evaluate(encoder, dataset)
    assert len(exported.errors) == 3 and exported.errors.max() < 1
    network, windows = Network.load(RELEASED / 'model' / 'weights.npz'), find_windows(dataset)
    trained = network.estimate(network.window_features(dataset, windows[windows.scored]))
    np.testing.assert_allclose(trained.prediction, exported.estimate.prediction, atol=1e-3)


def test_the_command_that_made_a_format_1_dataset_still_finds_it_finished(tmp_path):
    folder = shutil.copytree(RELEASED / 'data', tmp_path / 'data')
    figures = cli.figures('generate', 'distractor', '-o', folder, '--throws', 3, '--seed', 77)
    assert figures['episodes'] == 3
    assert srl.Dataset(folder).fingerprint == srl.Dataset(RELEASED / 'data').fingerprint
