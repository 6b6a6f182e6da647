import numpy as np
import pytest
from scipy import stats

from srl_data.dataset.windows import find_windows
from srl_experiments import baselines
from srl_experiments.reproduce.dependence import across_states, across_widths
from srl_experiments.tracker import Tracker
from srl_sim.scene import load_scene
from srl_training.objectives.metrics import distances


def test_the_tracker_is_a_strong_baseline(throws):
    tracker, windows = Tracker(load_scene('distractor')), find_windows(throws)
    windows = windows[windows.scored][:60]
    points = [
        tracker.landing_point(
            throws.stamps_s[rows], np.array([tracker.measure(rgb) for rgb in throws.frames(rows)])
        )
        for rows in windows.after
    ]
    assert np.median(distances(np.array(points), windows.targets)) < 0.25


def test_pca_from_the_gram_matrix_is_pca(throws):
    windows = find_windows(throws)
    train, test = windows[windows.scored][:30], windows[windows.scored][30:35]
    found = baselines.pixel_predictions((throws, train), (throws, test), [3])['PCA 3']
    ours, theirs = (
        np.array([throws.frames(rows).ravel() for rows in part.after], float)
        for part in (train, test)
    )
    axes = np.linalg.svd(ours - ours.mean(axis=0), full_matrices=False)[2][:3].T
    expected = baselines.decode_linearly(ours @ axes, train.targets, theirs @ axes)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_test_across_widths_is_friedmans_and_ignores_rounding():
    rng = np.random.default_rng(0)
    targets = rng.uniform(-10, 10, (200, 2))
    predictions = targets + rng.normal(size=(3, 200, 2)) * np.array([1, 1, 1.5])[:, None, None]
    error = across_widths(predictions, targets)[0]
    assert error['p'] == pytest.approx(stats.friedmanchisquare(*distances(predictions, targets))[1])
    assert error['p'] < 1e-3
    alike = predictions[0] + 1e-6 * np.arange(3)[:, None, None]
    assert [row['p'] for row in across_widths(alike, targets)] == [1, 1, 1]


def test_an_error_that_grows_with_the_state_is_found_and_an_even_one_is_not():
    rng = np.random.default_rng(0)
    states, noise = rng.uniform(-1, 1, (900, 2)), rng.normal(size=(900, 2))
    assert across_states(states, states + noise, states)[0]['p'] > 0.05
    assert (
        across_states(states, states + noise * (1.2 + states[:, :1]), states)[0]['effect size']
        > 0.2
    )
