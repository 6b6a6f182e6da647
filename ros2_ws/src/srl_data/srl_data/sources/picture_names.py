"""The order of a folder's pictures, and the times that their names give."""

import re
from collections.abc import Sequence

import numpy as np

from srl_data.sources.time_units import UNITS_S, UNIX_TIMES_S, in_seconds, unix_unit

# Decimals that step by less are a counter's, and those that step by more are hardly seconds.
MIN_STEP_S, MAX_STEP_S = 0.0015, 2.0
_NUMBER = re.compile(r'\d+(?:\.\d+)?')
_WITH_UNIT = re.compile(rf'({_NUMBER.pattern})[ _]?({"|".join(UNITS_S)})(?![^\W_])')
_SECONDS_AND_NANOSECONDS = re.compile(r'(?<!\d)(\d{10})[._-](\d{1,9})(?!\d)')
# In `take2.001`, the dot only parts two counters.
_DECIMAL = re.compile(r'(?:^|[^a-z\d.]|\bt)(\d+\.\d+)(?![\d.])', re.IGNORECASE)


def pattern(name: str) -> str:
    """What the names of one series share."""
    return _NUMBER.sub('#', name)


def natural_key(name: str) -> str:
    """Sorts `frame2` before `frame10`."""
    return re.sub(r'\d+', lambda digits: digits[0].zfill(20), name)


def named_times_s(names: Sequence[str]) -> np.ndarray | None:
    """The time in each of these names, or None if they hold none."""
    if len(set(map(pattern, names))) > 1:
        return None
    for read in (_with_unit, _seconds_and_nanoseconds, _unix_time, _decimal_seconds):
        times_s = read(names)
        # A time that all share is that of the recording's start.
        if times_s is not None and (len(names) == 1 or np.ptp(times_s) > 0):
            return times_s
    return None


def frame_numbers(names: Sequence[str]) -> np.ndarray:
    """From 0, for names in natural order. Where a counter skips, a picture is missing."""
    columns = zip(*(re.findall(r'\d+', name) for name in names), strict=False)
    counters = [np.array(column, float) for column in columns if len(set(column)) > 1]
    if len(counters) == 1 and counters[0].max() < UNIX_TIMES_S[0]:
        steps = np.diff(counters[0])
        if steps.min() == np.median(steps) == 1:
            return counters[0] - counters[0][0]
    return np.arange(len(names), dtype=float)


def _with_unit(names: Sequence[str]) -> np.ndarray | None:
    matches = [match for name in names if (match := _WITH_UNIT.search(name))]
    if len(matches) < len(names):
        return None
    return np.array([float(match[1]) * UNITS_S[match[2]] for match in matches])


def _seconds_and_nanoseconds(names: Sequence[str]) -> np.ndarray | None:
    """The two fields of a ROS stamp, the second often without its leading zeros."""
    pairs = [match.groups() for name in names if (match := _SECONDS_AND_NANOSECONDS.search(name))]
    short = [fraction for _, fraction in pairs if len(fraction) < 9]
    if len(pairs) < len(names) or len(short) == len(pairs):
        return None
    # Decimals lose their last zeros, and whole numbers their first.
    if any(fraction.startswith('0') and int(fraction) for fraction in short):
        return None
    return np.array([int(seconds) + int(fraction) / 1e9 for seconds, fraction in pairs])


def _unix_time(names: Sequence[str]) -> np.ndarray | None:
    columns = np.array([_NUMBER.findall(name) for name in names], float).T
    for column in sorted(columns, key=lambda column: -len(set(column))):
        if unit := unix_unit(column):
            return in_seconds(column, unit)
    return None


def _decimal_seconds(names: Sequence[str]) -> np.ndarray | None:
    found = [_DECIMAL.findall(name) for name in names]
    if len(names) < 2 or any(len(each) != 1 for each in found):
        return None
    times_s = np.array(found, float)[:, 0]
    step_s = np.median(np.diff(np.sort(times_s)))
    is_camera = MIN_STEP_S < step_s <= MAX_STEP_S and (times_s % 1).any()
    return times_s if is_camera else None
