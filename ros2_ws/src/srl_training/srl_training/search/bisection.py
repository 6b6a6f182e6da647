"""The smallest width that passes."""

from collections.abc import Callable, Mapping
from itertools import combinations

# A wider state counts as worse when its error exceeds a narrower one's by this share.
NOISE = 0.05


def smallest_passing(passes: Callable[[int], bool], widest: int) -> int:
    """Bisect widths 1 to `widest`, which is known to pass."""
    failing, passing = 0, widest
    while passing - failing > 1:
        middle = (failing + passing) // 2
        if passes(middle):
            passing = middle
        else:
            failing = middle
    return passing


def next_if_passing(failing: int, passing: int) -> list[int]:
    """The widths that bisection goes on to try between these two, as long as each passes."""
    middle = (failing + passing) // 2
    return [middle, *next_if_passing(failing, middle)] if middle > failing else []


def rises(errors: Mapping[int, float]) -> list[tuple[int, int]]:
    """The (narrower, wider) pairs against bisection's assumption that error falls with width."""
    pairs = combinations(sorted(errors), 2)
    return [(narrow, wide) for narrow, wide in pairs if errors[wide] > errors[narrow] * (1 + NOISE)]
