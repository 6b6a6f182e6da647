"""Cuts throws out of a motion-capture track of the ball."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter, median_filter

from srl_data.sources.stamps import longest_step_s
from srl_tasks.catching.labels.throw import LabelledThrow

GRAVITY = 9.81
# A parabola is fitted to the samples within this time of each one.
HALF_FIT_S = 0.05
# The ball is in free flight while its fall is within this share of gravity. Drag takes some.
FALL_TOLERANCE = 0.45
MIN_FLIGHT_S = 0.25
# A flight that starts this soon after another has come down is its bounce.
BOUNCE_S = 0.25
# The furthest that a flight is extrapolated past its last free sample.
MAX_REACH_S = 0.15
# A sample is a stray if it lies this far from where its neighbours lead, beyond the noise.
STRAY_M = 0.005
NOISE_SAMPLES = 21
# Stamps that came in bursts are evened out over this time.
EVEN_OUT_S = 0.5


def cut_throws(
    stamps_s: np.ndarray, positions: np.ndarray, floor_z: float | None
) -> list[LabelledThrow]:
    """Every free flight but the bounces. One that ends above `floor_z` has no touchdown.

    `floor_z` is the height of the ball's centre as it lands; by default, the lowest in the track.
    """
    if len(stamps_s) < 10:
        return []
    stamps_s = _evened_out(stamps_s)
    # Trackers report a lost marker as NaN, or as the origin.
    tracked = np.isfinite(positions).all(axis=1) & positions.any(axis=1)
    stamps_s, positions = stamps_s[tracked], positions[tracked]
    if len(stamps_s) >= 10:
        smooth = _ends_smooth_run(stamps_s, positions)
        smooth |= _ends_smooth_run(-stamps_s[::-1], positions[::-1])[::-1]
        stamps_s, positions = stamps_s[smooth], positions[smooth]
    if len(stamps_s) < 10:
        return []
    floor_z = positions[:, 2].min() if floor_z is None else floor_z
    half = max(round(HALF_FIT_S / np.median(np.diff(stamps_s))), 2)
    if len(stamps_s) <= 2 * half:
        return []
    times_s = stamps_s[half:-half]
    offsets_s = sliding_window_view(stamps_s, 2 * half + 1) - times_s[:, None]
    powers = offsets_s[:, None] ** np.arange(3)[:, None]
    samples = sliding_window_view(positions, 2 * half + 1, axis=0).swapaxes(1, 2)
    fits = np.linalg.solve(powers @ powers.swapaxes(1, 2), powers @ samples)
    falling = np.abs(2 * fits[:, 2, 2] / GRAVITY + 1) < FALL_TOLERANCE

    throws: list[LabelledThrow] = []
    down_s = -np.inf
    for first, last in _flights(times_s, fits, np.flatnonzero(falling)):
        start_s = stamps_s[first]
        is_bounce = start_s - down_s < BOUNCE_S
        # The last fit may reach into the bounce, and the one before it by half a window cannot.
        clean = max(last - half, first)
        roots = np.roots([fits[clean, 2, 2], fits[clean, 1, 2], fits[clean, 0, 2] - floor_z])
        reach_s = float(roots.real.max())
        landed = times_s[clean] + reach_s - stamps_s[last + 2 * half] <= MAX_REACH_S
        if landed or is_bounce:
            down_s = times_s[clean] + reach_s
        if not is_bounce and stamps_s[last + 2 * half] - start_s >= MIN_FLIGHT_S:
            x, y, _ = reach_s ** np.arange(3) @ fits[clean]
            throws.append(
                LabelledThrow(start_s, down_s, x, y) if landed else LabelledThrow(start_s)
            )
    return throws


def _evened_out(stamps_s: np.ndarray) -> np.ndarray:
    """A tracker samples at a steady rate, even if its samples are stamped as bursts arrive."""
    steps_s, longest_s = np.diff(stamps_s), longest_step_s(stamps_s)
    unbroken_s = steps_s[steps_s <= longest_s]
    if np.mean(unbroken_s < unbroken_s.mean() / 4) < 0.05:
        return stamps_s
    # Imported here, since it is slow to load and seldom needed.
    from scipy.signal import savgol_filter

    parts = np.split(stamps_s - stamps_s[0], np.flatnonzero(steps_s > longest_s) + 1)
    length = max(round(EVEN_OUT_S / unbroken_s.mean()), 3) | 1
    even_s = stamps_s[0] + np.concatenate(
        [savgol_filter(p, min(length, (len(p) - 2) | 1), 1) if len(p) > 3 else p for p in parts]
    )
    # The last sample of a burst is the one that waited least.
    return even_s - np.percentile(even_s - stamps_s, 90)


def _ends_smooth_run(stamps_s: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Which samples carry on from the four before. One at a bounce does so on one side."""
    steps_s = np.maximum(np.diff(stamps_s), 1e-6)[:, None]
    speeds = np.diff(positions, axis=0) / steps_s
    misses_m = np.linalg.norm(np.diff(speeds, axis=0) * steps_s[1:], axis=1)
    # Jitter in the stamps is noise too, and more of it where the ball is fast.
    noise_m = maximum_filter(median_filter(misses_m, NOISE_SAMPLES), NOISE_SAMPLES)
    fall_m = GRAVITY * (steps_s[1:] * (steps_s[1:] + steps_s[:-1]) / 2)[:, 0]
    allowed_m = STRAY_M + 4 * noise_m + 2 * fall_m
    fitting = np.concatenate([np.zeros(4, bool), misses_m < allowed_m])
    return fitting[2:] & fitting[1:-1] & fitting[:-2]


def _flights(times_s: np.ndarray, fits: np.ndarray, falling: np.ndarray) -> list[tuple[int, int]]:
    """The first and last fit of each flight. A glitch doesn't end one that then carries on."""
    lost_s = np.diff(times_s[falling])
    speed_change = np.diff(fits[falling, 1, 2])
    carries_on = (np.abs(speed_change + GRAVITY * lost_s) < 1) & (lost_s < 0.5)
    runs = np.split(falling, np.flatnonzero(~carries_on) + 1)
    return [(run[0], run[-1]) for run in runs if len(run)]
