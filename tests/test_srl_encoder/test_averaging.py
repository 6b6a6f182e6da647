import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Encoder
from srl_encoder.averaging import Averager, Averaging
from srl_encoder.encoder import Status
from srl_encoder.estimate import Estimate
from srl_sim.scene import load_scene
from srl_sim.throws import draw_throw
from srl_sim.world import World
from srl_tasks.catching.generate import film

GAP_S, END_S = 0.3, 3.0
SETTINGS = Averaging(countdown='left_s', correlation=0.1, state_slopes=((2, 0), (0, 2)))


def window(point, stamp_s, sigma=(0.1, 0.1), shared=(0, 0)):
    point, sigma, shared = (np.array(each, float) for each in (point, sigma, shared))
    extras = {'left_s': np.array(END_S - stamp_s)}
    return Estimate(2 * point, point, np.array(0.9), sigma, shared, extras)


def averaged(points, stamps_s, averager=None):
    """None stands for a window without a target."""
    averager, estimates = averager or Averager(SETTINGS, GAP_S, ('x', 'y')), []
    for point, stamp_s in zip(points, stamps_s, strict=False):
        is_seen = point is not None
        averager.add(window(point if is_seen else (0, 0), stamp_s), stamp_s, is_seen, is_seen)
        estimates.append(averager.estimate(stamp_s))
    return estimates


def pairs(low, high):
    return st.tuples(st.floats(low, high), st.floats(low, high))


@given(pairs(-100, 100), pairs(0.01, 3), pairs(-3, 3))
def test_the_first_window_is_answered_as_it_is(point, sigma, shared):
    averager, first = Averager(SETTINGS, GAP_S, ('x', 'y')), window(point, 1, sigma, shared)
    averager.add(first, 1, True, True)
    estimate = averager.estimate(1)
    np.testing.assert_allclose(estimate.prediction, point)
    np.testing.assert_allclose(estimate.covariance, first.covariance, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize(('step_s', 'answers'), [(0.03, [False, True]), (GAP_S, [True, True])])
def test_a_lone_window_of_little_confidence_waits_if_the_next_comes_soon(step_s, answers):
    averager, answered = Averager(SETTINGS, GAP_S, ('x', 'y')), []
    averager.add(window((0, 0), 1), 1, False, False)
    for stamp_s in (1 + step_s, 1 + 2 * step_s):
        doubtful = replace(window((1, 2), stamp_s), confidence=np.array(0.6))
        averager.add(doubtful, stamp_s, True, True)
        answered.append(averager.estimate(stamp_s) is not None)
    assert answered == answers


@given(st.integers(0, 2**30), st.floats(10, 240))
def test_at_any_rate_the_error_that_windows_share_stays_in_the_covariance(seed, rate_hz):
    rng = np.random.default_rng(seed)
    stamps_s = np.cumsum(rng.uniform(0.5, 1.5, round(rate_hz)) / rate_hz)
    noise = rng.normal(0, 0.1, (len(stamps_s), 2))
    last = averaged(list(noise * 0.9**0.5 / noise.std() / 10), stamps_s)[-1]
    assert 0.08 * 0.1**2 < last.covariance[0, 0] < 0.5 * 0.1**2
    assert np.linalg.norm(last.prediction) < 0.15
    np.testing.assert_allclose(last.latent, 2 * last.prediction, atol=1e-5)
    assert last.extras['left_s'] == pytest.approx(END_S - stamps_s[-1])


def test_a_few_wild_windows_are_outvoted_and_a_lasting_change_is_followed():
    points = [(0, 0)] * 20 + [(5, 0)] * 3 + [(0, 0)] * 10 + [(0, 5)] * 12
    estimates = averaged(points, np.arange(99) / 30)
    assert not np.any([each.prediction for each in estimates[:33]])
    assert estimates[-1].prediction.tolist() == [0, 5]


@pytest.mark.parametrize(('seen', 'published'), [(1, 1), (3, 3), (5, 19), (20, 86)])
def test_it_outlasts_its_windows_as_far_as_they_earned_and_never_its_end(seen, published):
    estimates = averaged([(1, 1)] * seen + [None] * 99, np.arange(99) / 28.5)
    assert sum(map(bool, estimates)) == published


@pytest.mark.parametrize(('offset', 'is_doubted'), [(0.1, False), (0.4, True)])
def test_windows_that_disagree_far_more_than_they_claim_are_doubted(offset, is_doubted):
    averager = Averager(SETTINGS, GAP_S, ('x', 'y'))
    averaged([(offset, 0), (-offset, 0)] * 10, np.arange(20) / 30, averager)
    assert (averager.doubt() > 1) == is_doubted


def test_a_clock_that_goes_back_leaves_nothing_of_the_event():
    averager = Averager(SETTINGS, GAP_S, ('x', 'y'))
    averaged([(0, 0)] * 30, 1 + np.arange(30) / 30, averager)
    assert averager.coast(1.5) is None
    assert averaged([(0.2, 0)], [1.5], averager)[0].prediction.tolist() == [0.2, 0]


def test_a_countdown_in_the_target_goes_on_while_the_point_stays():
    averager = Averager(SETTINGS, GAP_S, ('x', 'y', 'left_s'))
    for stamp_s in (0, 0.3, 0.6):
        each = window((1, 2, END_S - stamp_s), stamp_s, (0.1, 0.1, 0.03), (0, 0, 0.04))
        each.latent, each.extras = each.latent[:2], {}
        averager.add(each, stamp_s, True, True)
    estimate = averager.coast(1)
    np.testing.assert_allclose(estimate.prediction, [1, 2, END_S - 1])
    assert estimate.covariance[2, 2] == pytest.approx(0.05**2)


@pytest.fixture(scope='module')
def flights():
    """Stamps at a wandering rate, frames and the landing point, up to a second before it."""
    scene, made = load_scene('empty'), []
    with World(scene) as world:
        for rng in map(np.random.default_rng, range(8)):
            throw = draw_throw(scene, rng)
            stamps_s = np.cumsum(rng.uniform(0.02, 0.05, 99))
            stamps_s = stamps_s[stamps_s < throw.flight.duration_s - 1]
            frames = [rgb for rgb, _ in film(world, throw, stamps_s, rng)]
            made.append((stamps_s, frames, throw.flight.landing[:2]))
    return made


def test_the_whole_flight_beats_its_last_window_and_no_throw_leaks_into_the_next(flights):
    encoder, errors, start_s = Encoder.load(), [], 0
    for stamps_s, frames, landing in flights:
        estimates = list(map(encoder.push, frames, start_s + stamps_s))
        fresh = list(map(Encoder.load().push, frames, stamps_s))
        np.testing.assert_allclose(estimates[-1].prediction, fresh[-1].prediction, atol=1e-4)
        first = int(np.argmax(stamps_s >= stamps_s[-1] - 0.6)) - 1
        alone = list(map(Encoder.load().push, frames[first:], stamps_s[first:]))
        errors.append([math.dist(each[-1].prediction, landing) for each in (estimates, alone)])
        # The next throw comes before this one has landed.
        start_s += stamps_s[-1]
    whole, last = np.mean(errors, axis=0)
    assert whole < min(0.09, 0.7 * last)


@pytest.mark.parametrize('cover', ['the ball', 'the lens'])
def test_it_rides_out_a_hidden_ball(flight, cover):
    stamps_s, frames, landing = flight
    encoder = Encoder.load()
    hidden = frames[0] if cover == 'the ball' else np.zeros_like(frames[0])
    estimates = list(map(encoder.push, [*frames[:52], *[hidden] * 8, *frames[60:]], stamps_s))
    if cover == 'the lens':
        assert not any(estimates[52:60])
        del estimates[52:60]
    assert max(math.dist(each.prediction, landing) for each in estimates[50:-2]) < 0.4
    assert encoder.push(frames[0], stamps_s[-1] + 0.2) is None
    assert encoder.status is Status.NO_TARGET


def test_a_format_1_model_has_no_memory(flight):
    model = Path(__file__).parents[1] / 'released' / 'format-1' / 'model'
    stamps_s, frames, _ = flight
    whole, alone = (
        list(map(Encoder.load(model).push, frames[rows], stamps_s[rows]))[-1]
        for rows in (slice(71), slice(52, 71, 9))
    )
    np.testing.assert_allclose(whole.prediction, alone.prediction, atol=1e-6)
