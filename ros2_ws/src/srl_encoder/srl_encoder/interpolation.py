"""Numbers between their samples: on a straight line, but angles and rotations the short way."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

TURNS = (2 * math.pi, 360.0)
# A step across the end of a turn is a wrap if it goes on as the step before did, to within this
# share of a turn. A number that merely jumps doesn't.
WRAP_TOLERANCE = 0.1


def interpolate(
    at_s: np.ndarray, stamps_s: np.ndarray, values: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """A row for each of `at_s`, from two or more rows of `values`. NaN outside their stamps."""
    before = np.clip(stamps_s.searchsorted(at_s, 'right') - 1, 0, len(stamps_s) - 2)
    weights = ((at_s - stamps_s[before]) / (stamps_s[before + 1] - stamps_s[before]))[:, None]
    first, second = values[before], values[before + 1]
    result = first + weights * (second - first)
    step_before = first - values[np.maximum(before - 1, 0)]
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    for turn in TURNS:
        # Rounding may put a sample just past the end of the turn.
        start, slack = np.where(lowest < -1e-3 * turn, -turn / 2, 0), 1e-3 * turn
        wraps = (lowest >= start - slack) & (highest <= start + turn + slack)
        wraps = wraps & (np.abs(second - first) > turn / 2) & (weights > 0) & (weights < 1)
        if wraps.any():
            step = _shortest(second - first, turn)
            wraps &= np.abs(step - _shortest(step_before, turn)) < WRAP_TOLERANCE * turn
            result = np.where(wraps, (first + weights * step - start) % turn + start, result)
    for columns in _quaternion_columns(tuple(names)):
        one, other = first[:, columns], second[:, columns]
        is_unit = np.isclose(np.linalg.norm([one, other], axis=2), 1, atol=0.01).all(axis=0)
        signs = np.where((one * other).sum(axis=1, keepdims=True) < 0, -1, 1)
        # It takes the sign of the nearer sample.
        blend = (one + weights * (signs * other - one)) * np.where(weights > 0.5, signs, 1)
        rotations = blend[is_unit] / np.linalg.norm(blend[is_unit], axis=1, keepdims=True)
        result[np.ix_(is_unit, columns)] = rotations
    result[(at_s < stamps_s[0]) | (at_s > stamps_s[-1])] = np.nan
    return result


def _shortest(step: np.ndarray, turn: float) -> np.ndarray:
    return (step + turn / 2) % turn - turn / 2


@cache
def _quaternion_columns(names: tuple[str, ...]) -> list[list[int]]:
    """Names that differ only in their last sign: x, y, z and w; a planar z and w; or 0 to 3."""
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        bare = name.rstrip(']').lower()
        groups[bare[:-1]][bare[-1:]] = column
    endings = (set('xyzw'), set('zw'), set('0123'), set('1234'))
    return [list(group.values()) for group in groups.values() if set(group) in endings]
