"""The units that times are written in."""

import numpy as np

UNITS_S = {'s': 1.0, 'ms': 1e-3, 'us': 1e-6, 'µs': 1e-6, 'ns': 1e-9}
# From 2001 to 2096. No number is in this range in two units.
UNIX_TIMES_S = (1e9, 4e9)


def in_seconds(times: np.ndarray, unit: str) -> np.ndarray:
    return times / round(1 / UNITS_S[unit])


def unix_unit(times: np.ndarray) -> str | None:
    """The unit in which these are all times since 1970, if there is one."""
    for unit in UNITS_S:
        times_s = in_seconds(times, unit)
        if UNIX_TIMES_S[0] <= times_s.min() and times_s.max() < UNIX_TIMES_S[1]:
            return unit
    return None
