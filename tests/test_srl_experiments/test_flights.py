import numpy as np
import pytest

from srl import Encoder
from srl_experiments.flights import flight_set, tracker_errors
from srl_sim.scene import load_scene
from srl_training.evaluation import evaluate
from srl_training.replay import replayed

pytestmark = pytest.mark.slow
SCENE = load_scene('distractor')


@pytest.fixture(scope='module')
def eclipses(tmp_path_factory):
    """Rendered in two goes."""
    folder = tmp_path_factory.mktemp('eclipses')
    first = flight_set(SCENE, folder, 1, seed=5, only_eclipses=True)
    dataset = flight_set(SCENE, folder, 200, seed=5, only_eclipses=True)
    assert first.number.tolist() == dataset.number[dataset.number < 100].tolist()
    assert len(first) < len(dataset) < 20
    return dataset


def test_a_replay_gives_what_the_encoder_publishes_and_beats_single_windows(eclipses):
    alone = evaluate(Encoder.load(), eclipses)
    live = replayed(alone, eclipses)
    assert len(live.errors) == len(eclipses)
    for row, (stamps_s, frames, _) in enumerate(eclipses.episodes()):
        *_, last = map(Encoder.load().push, frames, stamps_s)
        assert live.published[row] == bool(last)
        expected = last or alone.estimate.at(row)
        np.testing.assert_allclose(live.estimate.prediction[row], expected.prediction)
        np.testing.assert_allclose(live.estimate.covariance[row], expected.covariance, rtol=1e-5)
    assert live.published.sum() >= alone.published.sum()
    assert live.errors[live.published].mean() < 0.6 * alone.errors[live.published].mean()


def test_a_generated_dataset_has_too_few_frames_to_replay(throws):
    assert replayed(evaluate(Encoder.load(), throws), throws) is None


def test_the_tracker_gains_from_the_whole_flight_too(eclipses):
    three, _, whole = np.median(tracker_errors(SCENE, eclipses, range(len(eclipses))), axis=0)
    assert whole < min(three, 0.3)
