"""The rule alone, on simulated errors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_training.objectives.labels import LabelSpread, wild_labels
from srl_training.objectives.scores import Scores
from srl_training.search.criterion import (
    Rule,
    conclude,
    count_variables,
    judge,
    measure,
    weigh_actions,
    weigh_step,
)

RNG = np.random.default_rng(0)
TARGETS = RNG.normal(size=(2000, 4))
LABELS = LabelSpread.of(TARGETS)
ERRORS = {
    'exponential': lambda rng, size: rng.exponential(size=size),
    'lognormal': lambda rng, size: rng.lognormal(size=size),
    'narrow': lambda rng, size: rng.uniform(0.8, 1, size),
    'rare misses': lambda rng, size: np.where(
        rng.random(size) < 0.06, 1, rng.uniform(0, 0.3, size)
    ),
}


def scores(predictions, targets=TARGETS, labels=LABELS, episode=None):
    return Scores(
        predictions, targets, np.arange(len(targets)) if episode is None else episode, labels
    )


def with_errors(errors, episode=None):
    targets = TARGETS[: len(errors)]
    return scores(targets + errors[:, None] * [1, 0, 0, 0], targets, episode=episode)


def share_good(kind, statistic, episodes, true_over_tolerance, trials=100):
    rng, draw = np.random.default_rng(episodes), ERRORS[kind]
    many = draw(rng, 100_000)
    truth = many.mean() if statistic == 'mean' else np.percentile(many, 95)
    rule, good = Rule(0.01 * truth / true_over_tolerance, statistic), 0
    for _ in range(trials):
        validation, test = (with_errors(0.01 * draw(rng, episodes)) for _ in range(2))
        if judge(rule, validation, validation).passed:
            good += conclude(rule, test, validation).outcome == 'good'
    return good / trials


@pytest.mark.parametrize('statistic', ['mean', 'p95'])
@pytest.mark.parametrize('kind', ERRORS)
def test_an_error_a_tenth_over_the_tolerance_is_seldom_good_at_any_size(kind, statistic):
    for episodes in (5, 20, 40, 60, 150):
        assert share_good(kind, statistic, episodes, 1.1) <= 0.05


@pytest.mark.parametrize('statistic', ['mean', 'p95'])
def test_an_error_well_within_the_tolerance_is_good_given_episodes_enough(statistic):
    assert share_good('exponential', statistic, 150, 0.5, trials=30) > 0.9
    assert share_good('exponential', statistic, 15, 0.01, trials=3) == 0


def test_a_maximum_is_never_proven():
    fit = with_errors(np.full(500, 0.01))
    assert judge(Rule(1, 'max'), fit, fit).passed
    assert conclude(Rule(1, 'max'), fit, fit).outcome == 'unproven'


@pytest.mark.parametrize('statistic', ['mean', 'p95'])
def test_more_windows_of_the_same_episodes_give_no_more_confidence(statistic):
    errors = RNG.exponential(size=100)
    repeated = with_errors(np.repeat(errors, 10), np.arange(1000) // 10)
    assert measure(statistic, repeated).high == pytest.approx(
        measure(statistic, with_errors(errors)).high
    )


@given(st.floats(0, 0.8), st.integers(1, 3))
def test_the_default_rule_finds_the_rank_however_good_the_fit(noise, rank):
    targets = TARGETS * np.array([1, 0.5, 0.2, 0]) * (np.arange(4) < rank)
    turn = np.linalg.qr(TARGETS[:4])[0]
    predicted = targets * (1 - noise**2) + noise * targets.std(axis=0) * TARGETS[::-1] / 2
    # Traces of further directions, which a very good fit also learns.
    targets[:, rank:] = predicted[:, rank:] = 0.01 * TARGETS[:, rank:]
    labels = LabelSpread.of(targets @ turn)
    fits = [scores(predicted * (np.arange(4) < w) @ turn, targets @ turn, labels) for w in range(5)]
    passing = [w for w, fit in enumerate(fits) if judge(Rule(), fit, fits[-1]).passed]
    assert passing[0] == labels.rank == rank


def test_a_tiny_quantity_counts_where_the_numbers_are_exact_mixes():
    mix = np.linalg.qr(RNG.normal(size=(30, 4)))[0].T * [[1], [0.5], [0.3], [0.03]]
    labels = LabelSpread.of(TARGETS @ mix)
    widest, narrow = (scores(TARGETS * [1, 1, 1, n] @ mix, TARGETS @ mix, labels) for n in (1, 0))
    assert labels.rank == 4
    assert not judge(Rule(), narrow, widest).passed
    assert conclude(Rule(), narrow, narrow).outcome == 'weak'


def test_a_few_wild_misses_do_not_cost_a_dimension():
    seam = TARGETS * np.where(np.arange(2000) < 5, -1, 1)[:, None]
    assert judge(Rule(), scores(seam), scores(TARGETS)).passed


def test_a_small_number_that_the_widest_learns_must_not_be_lost():
    targets = TARGETS[:, :2] * [100, 1]
    labels = LabelSpread.of(targets)
    widest, narrow = scores(targets, targets, labels), scores(targets * [1, 0], targets, labels)
    assert not judge(Rule(), narrow, widest).passed


def test_a_number_or_a_mix_of_numbers_that_is_not_learned_makes_the_verdict_weak():
    lacking = TARGETS * [1, 1, 0, 1]
    fit = scores(lacking)
    assert conclude(Rule(), fit, fit)[::2] == ('weak', (2,))
    mix = np.linalg.qr(RNG.normal(size=(30, 4)))[0].T * [[1], [0.9], [0.3], [0.8]]
    fit = scores(lacking @ mix, TARGETS @ mix, LabelSpread.of(TARGETS @ mix))
    assert conclude(Rule(), fit, fit).outcome == 'weak'


def test_a_test_part_that_is_predicted_worse_than_by_its_mean_is_a_failure():
    assert conclude(Rule(), scores(TARGETS * 0.3 + 1), scores(TARGETS)).outcome == 'nothing learned'


def test_few_episodes_and_parts_at_rest_prove_nothing():
    exact, few = scores(TARGETS), scores(TARGETS, episode=np.arange(2000) // 500)
    resting = scores(np.ones((99, 4)) + 1e-7, np.ones((99, 4)))
    assert conclude(Rule(), exact, exact).outcome == 'good'
    for test, validation in ((few, exact), (resting, exact), (exact, resting)):
        assert conclude(Rule(), test, validation).outcome == 'unproven'


def test_only_a_number_that_is_tiny_and_jitters_is_idle():
    smooth = np.sin(np.arange(2000) / [[9], [14]]).T
    labels = LabelSpread.of(np.c_[smooth * [1e3, 1e-3], 5 + 1e-4 * TARGETS[:, 0]], standardise=True)
    np.testing.assert_allclose(labels.variance, [1, 1, 0])
    assert labels.rank == 2


@given(st.integers(30, 2000), st.sampled_from([9999, -9999, 1e30]))
def test_two_wild_labels_are_found_and_rare_real_ones_are_not(count, value):
    targets = np.c_[TARGETS[:count, :2], np.exp(TARGETS[:count, 2]), np.arange(count) == 7]
    assert not wild_labels(targets).any()
    targets[[3, 20], 1] = value
    assert np.flatnonzero(wild_labels(targets)).tolist() == [3, 20]


def foreseen(missed_share):
    noise = np.random.default_rng(1).normal(size=TARGETS.shape)
    return scores(TARGETS + missed_share**0.5 * noise)


def test_a_state_must_foresee_nearly_as_much_as_the_widest_and_have_no_seam():
    rule, widest = Rule(of_future=True), foreseen(0.001)
    assert judge(rule, foreseen(0.005), widest).passed
    assert not judge(rule, foreseen(0.03), widest).passed
    assert not judge(rule, with_errors(np.where(np.arange(2000) % 20, 0, 0.6)), widest).passed
    assert not judge(rule, scores(0 * TARGETS), None).passed


@pytest.mark.parametrize(
    ('missed_share', 'outcome'), [(0.02, 'good'), (0.3, 'weak'), (1, 'nothing learned')]
)
def test_a_future_that_is_hardly_predicted_is_never_good(missed_share, outcome):
    fit = foreseen(missed_share)
    assert conclude(Rule(of_future=True), fit, fit).outcome == outcome


def test_actions_that_give_the_future_away_and_widths_that_do_not_stand_out_are_doubted():
    widest = foreseen(0.01)
    assert weigh_actions(foreseen(0.9), widest) is None
    assert weigh_actions(foreseen(0.2), widest).outcome == 'weak'
    assert weigh_actions(foreseen(0.012), widest).outcome == 'nothing learned'
    assert [weigh_step(foreseen(s), widest).outcome for s in (0.015, 0.05)] == ['weak', 'good']


@pytest.mark.parametrize(
    ('width', 'own', 'widest', 'count', 'outcome'),
    [
        (4, 3.8, 4.2, 4, None),
        (3, 2.1, 2.2, 2, None),
        (2, 2.6, 2.6, 2, None),
        (2, 2.0, 3.1, 2, 'weak'),
        (16, 9.0, 9.0, 9, 'weak'),
        (5, 2.0, 2.0, 2, 'unproven'),
        (4, 3.45, 3.5, 3, 'unproven'),
        (2, np.nan, np.nan, 2, 'unproven'),
    ],
)
def test_a_count_of_variables_must_agree_with_the_width(width, own, widest, count, outcome):
    found, doubt = count_variables(width, 16, own, own, widest)
    assert (found, doubt and doubt.outcome) == (count, outcome)


def test_a_state_that_fills_its_numbers_is_not_taken_for_a_curved_one():
    found, doubt = count_variables(8, 16, own=7.0, filled=7.8, widest=7.0)
    assert (found, doubt.outcome) == (8, 'unproven')
