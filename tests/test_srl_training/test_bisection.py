import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_training.objectives.metrics import Judge
from srl_training.search.bisection import next_if_passing, rises, smallest_passing


@given(st.lists(st.floats(0, 10), min_size=1, max_size=64), st.floats(0, 10))
def test_bisection_finds_what_exhaustive_search_does(errors, slack):
    errors = dict(enumerate(sorted(errors, reverse=True), 1))
    tolerance, probed = errors[len(errors)] + slack, []

    def passes(width):
        probed.append(width)
        return errors[width] <= tolerance

    exhaustive = min(width for width, error in errors.items() if error <= tolerance)
    assert smallest_passing(passes, len(errors)) == exhaustive
    assert len(set(probed)) == len(probed) <= 6
    assert not rises(errors)


@given(st.sets(st.integers(1, 63)))
def test_even_out_of_order_the_answer_passes_and_its_neighbour_fails(passing):
    width = smallest_passing(passing.__contains__, 64)
    assert width in passing | {64}
    assert width - 1 not in passing


def test_an_error_that_rises_with_width_is_reported():
    assert rises({1: 5.0, 2: 1.0, 4: 1.5, 8: 1.01}) == [(2, 4)]


@pytest.mark.parametrize(('statistic', 'truth'), [('mean', 1), ('p95', -np.log(0.05))])
def test_the_bound_covers_the_true_figure_about_95_times_in_100(statistic, truth):
    rng, judge = np.random.default_rng(0), Judge(statistic, np.arange(300))
    covered = [judge.bound(rng.exponential(size=300)) >= truth for _ in range(60)]
    assert 0.85 <= np.mean(covered) < 1


def test_more_windows_of_the_same_throws_give_no_more_confidence():
    errors = np.random.default_rng(0).exponential(size=100)
    repeated = Judge('mean', np.arange(1000) // 10).bound(np.repeat(errors, 10))
    assert repeated == pytest.approx(Judge('mean', np.arange(100)).bound(errors))


def test_few_throws_and_the_maximum_use_the_plain_figure():
    errors = np.arange(100.0)
    assert Judge('mean', np.arange(59)).bound(errors[:59]) == 29
    assert Judge('max', np.arange(100)).bound(errors) == 99


@given(st.integers(1, 64))
def test_the_probes_run_ahead_are_those_that_bisection_asks_for(widest):
    asked = []
    smallest_passing(lambda width: asked.append(width) or True, widest)
    assert asked == next_if_passing(0, widest)
