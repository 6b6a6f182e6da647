from hypothesis import given
from hypothesis import strategies as st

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


@given(st.integers(1, 64))
def test_the_probes_run_ahead_are_those_that_bisection_asks_for(widest):
    asked = []
    smallest_passing(lambda width: asked.append(width) or True, widest)
    assert asked == next_if_passing(0, widest)
