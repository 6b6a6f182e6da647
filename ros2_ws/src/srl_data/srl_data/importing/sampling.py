"""From numbers that are logged at their own times to a row for each frame."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from srl_data.dataset.episode import usual_gap_s
from srl_data.importing.series import Track
from srl_data.importing.settings import ImportSettings
from srl_data.sources.stamps import longest_step_s
from srl_encoder.interpolation import interpolate

# A time that was rounded to milliseconds is at most this far from its frame's.
ROUNDING_S = 6e-4
# In steps between frames: a point is interpolated only across so many, since it may have been
# hidden or unlabelled in between; and a sample this near to a frame is that frame's.
MAX_POINT_STEPS, NEAR_STEPS = 1.5, 0.2

Sampler = Callable[[np.ndarray, Track], np.ndarray]


def targets_at(
    stamps_s: np.ndarray, tracks: list[Track], names: list[str], settings: ImportSettings
) -> np.ndarray:
    """The named numbers at each horizon, in the order of the target's names."""
    step_s = usual_gap_s([stamps_s]) or 0
    limits = (MAX_POINT_STEPS * step_s, NEAR_STEPS * step_s) if settings.points else (np.inf, 0)
    sample = partial(_interpolated, max_step_s=limits[0], near_s=max(limits[1], ROUNDING_S))
    horizons_s = settings.horizons_s or (0,)
    return np.hstack([_by_name(stamps_s + s, tracks, names, sample) for s in horizons_s])


def actions_at(stamps_s: np.ndarray, tracks: list[Track], names: list[str]) -> np.ndarray:
    """The mean of the commands from each frame to the next, or else the last one before."""
    step_s = usual_gap_s([stamps_s]) or 0
    edges_s = np.append(stamps_s, stamps_s[-1] + step_s) - NEAR_STEPS * step_s / 2

    def sample(_: np.ndarray, track: Track) -> np.ndarray:
        actions = _means(edges_s, track)
        if len(track.stamps_s) > 1:
            last = track.stamps_s.searchsorted(edges_s[1:]) - 1
            age_s = stamps_s - track.stamps_s[last]
            held = (last >= 0) & (age_s <= longest_step_s(track.stamps_s))
            held &= track.stamps_s[last] < edges_s[:-1]
            actions[held] = track.values[last[held]]
        return actions

    return _by_name(stamps_s, tracks, names, sample)


def rewards_at(stamps_s: np.ndarray, tracks: list[Track], names: list[str]) -> np.ndarray:
    """The mean of the rewards that are nearest to each frame."""
    step_s = usual_gap_s([stamps_s]) or 0
    around_s = np.concatenate([[stamps_s[0] - step_s], stamps_s, [stamps_s[-1] + step_s]])
    edges_s = (around_s[1:] + around_s[:-1]) / 2
    return _by_name(stamps_s, tracks, names, lambda _, track: _means(edges_s, track))[:, 0]


def _by_name(
    at_s: np.ndarray, tracks: Iterable[Track], names: list[str], sample: Sampler
) -> np.ndarray:
    named: dict[str, np.ndarray] = {}
    for track in tracks:
        named.update(zip(track.names, sample(at_s, track).T, strict=True))
    return np.column_stack([np.zeros((len(at_s), 0)), *(named[name] for name in names)])


def _means(edges_s: np.ndarray, track: Track) -> np.ndarray:
    """Of the samples between each two edges. NaN where there are none."""
    spans = edges_s.searchsorted(track.stamps_s, 'right')
    sums = np.zeros((len(edges_s) + 1, len(track.names)))
    np.add.at(sums, spans, track.values)
    counts = np.bincount(spans, minlength=len(sums))[:, None]
    return (sums / np.where(counts, counts, np.nan))[1:-1]


def _interpolated(at_s: np.ndarray, track: Track, max_step_s: float, near_s: float) -> np.ndarray:
    """NaN outside the track and inside its silences, unless a sample is near."""
    names, stamps_s, values = track
    result = np.full((len(at_s), len(names)), np.nan)
    if not len(stamps_s):
        return result
    if len(stamps_s) > 1:
        steps_s = np.diff(stamps_s)
        around = np.clip(stamps_s.searchsorted(at_s) - 1, 0, len(steps_s) - 1)
        spanned = steps_s[around] <= min(longest_step_s(stamps_s), max_step_s)
        result[spanned] = interpolate(at_s, stamps_s, values, names)[spanned]
    nearest = ((stamps_s[1:] + stamps_s[:-1]) / 2).searchsorted(at_s)
    is_near = np.abs(stamps_s[nearest] - at_s) <= near_s
    return np.where(np.isnan(result) & is_near[:, None], values[nearest], result)
