"""What earlier releases stored. The files in tests/released are never made anew."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import srl
from srl_data.dataset.pieces import frame_ids
from srl_sim.scene import load_scene
from srl_tasks.catching.generate import generate
from srl_tasks.catching.task import scene_task
from srl_training.evaluation import evaluate
from support import cli

RELEASED = Path(__file__).parents[1] / 'released' / 'format-1'
# As the release gave them: prediction, state, time to touchdown, and the covariance's first row.
RELEASED_ESTIMATES = [
    [-3.50681, -3.68377, 0.75302, 0.41453, 1.05278, 0.05424, 0.01541],
    [-8.31519, 5.49879, 1.24511, -1.32144, 0.92998, 0.01789, -0.0276],
    [5.51371, -8.0432, -0.60861, 1.47299, 1.02842, 0.03047, 0.02732],
]


def figures_of(estimate):
    columns = (estimate.prediction, estimate.latent, estimate.lead_s, estimate.covariance[:, 0])
    return np.column_stack(columns)


def test_a_format_1_model_predicts_what_it_did(flight):
    stamps_s, frames, landing = flight
    encoder = srl.Encoder.load(RELEASED / 'model')
    estimates = list(map(encoder.push, frames, stamps_s))
    assert math.dist(estimates[-15].prediction, landing) < 0.5
    exported = evaluate(encoder, srl.Dataset(RELEASED / 'data')).estimate
    np.testing.assert_allclose(figures_of(exported), RELEASED_ESTIMATES, atol=1e-3)


@pytest.mark.slow
def test_its_weights_predict_the_same_and_serve_a_search(throws, tmp_path):
    from srl_training.trunks.loading import load_network, trunk_named

    dataset = srl.Dataset(RELEASED / 'data')
    windows = evaluate(srl.Encoder.load(RELEASED / 'model'), dataset).windows
    weights, extras = RELEASED / 'model' / 'weights.npz', dataset.task.extras
    network = load_network(weights, trunk_named('keypoints'), extras=extras)
    trained = network.estimate(network.window_features(dataset, windows))
    np.testing.assert_allclose(figures_of(trained), RELEASED_ESTIMATES, atol=1e-3)

    tuned = srl.search(throws, out=tmp_path, width=2, start_from=RELEASED / 'model', effort=0.05)
    assert (tuned.verdict, tuned.test.errors['mean'] < 0.4) == ('good', True)
    assert 'simulator, seed 9001' in srl.Encoder.load(tmp_path).card.unlisted_sources


def test_format_1_describes_the_task_that_catching_declares():
    task = scene_task(load_scene('distractor'))
    assert srl.Dataset(RELEASED / 'data').task == srl.Encoder.load(RELEASED / 'model').card.task
    assert srl.Dataset(RELEASED / 'data').task == task


@pytest.mark.slow
def test_the_command_that_made_a_format_1_dataset_still_finds_it_finished(tmp_path):
    folder = shutil.copytree(RELEASED / 'data', tmp_path / 'data')
    figures = cli.figures('generate', 'distractor', '-o', folder, '--throws', 3, '--seed', 77)
    assert figures['episodes'] == 3
    assert srl.Dataset(folder).fingerprint == srl.Dataset(RELEASED / 'data').fingerprint


def test_a_format_1_dataset_takes_new_episodes_and_equals_one_made_today(tmp_path):
    folders = shutil.copytree(RELEASED / 'data', tmp_path / 'old'), tmp_path / 'new'
    for folder in folders:
        generate(load_scene('distractor'), folder, 3, seed=77)
        generate(load_scene('distractor'), folder, 2, seed=78, append=True)
    old, new = map(srl.Dataset, folders)
    assert len(old) == 5
    for column in ('stamps_s', 'targets', 'labels', 'extras'):
        np.testing.assert_allclose(getattr(old, column), getattr(new, column), atol=1e-9, rtol=0)
    # The release drew the basket's rim with a gap, so only its ids are made as today's are.
    rows = np.arange(len(old.stamps_s))
    np.testing.assert_array_equal(old.frame_ids, frame_ids(old.stamps_s, old.frames(rows)))
