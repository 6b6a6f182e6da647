"""Which frames form a window. Training and the live encoder both ask `locate`."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Window

# A frame this close to an instant is on it. Stamps since 1970 resolve 0.2 µs as floats.
ON_INSTANT_S = 1e-4
# The widest hole to interpolate across, as a share of the gap.
MAX_HOLE = 0.4
# Where frames are too far apart to interpolate, one this near an instant stands for it.
MAX_JITTER_S, MAX_JITTER_SHARE = 0.005, 0.25
# The year 5138.
MAX_STAMP_S = 1e11

Blend = tuple[int, int, float]
"""The frames before and after an instant, and the weight of the one after."""


def longest_step_s(window: Window) -> float:
    """After a longer silence, old frames could land on an instant by chance."""
    return window.gap_s * (1 + MAX_HOLE)


def check_stamp(stamp_s: float) -> None:
    if not abs(stamp_s) < MAX_STAMP_S:
        raise SrlError(
            f'a stamp of {stamp_s:g} is no time in seconds: divide nanoseconds by 1e9, and '
            'milliseconds by 1e3'
        )


def locate(stamps_s: Sequence[float], end: int, window: Window) -> list[Blend] | None:
    """The window that ends at frame `end`, oldest instant first, or None if none forms there."""
    blends, near_s = [], max(window.jitter_s, ON_INSTANT_S)
    for back in range(window.frames - 1, -1, -1):
        instant_s = stamps_s[end] - back * window.gap_s
        after = bisect_left(stamps_s, instant_s - near_s, 0, end) if back else end
        if stamps_s[after] - instant_s <= near_s:
            blends.append((after, after, 0.0))
            continue
        before = max(after - 1, 0)
        hole_s = stamps_s[min(before + 1, end)] - stamps_s[before]
        if hole_s <= MAX_HOLE * window.gap_s + ON_INSTANT_S:
            if after == 0:
                return None
            blends.append((before, after, (instant_s - stamps_s[before]) / hole_s))
            continue
        miss_s, nearest = min((abs(stamps_s[at] - instant_s), at) for at in (before, after))
        if miss_s > min(MAX_JITTER_S, MAX_JITTER_SHARE * window.gap_s):
            return None
        blends.append((nearest, nearest, 0.0))
    return blends


class FeatureHistory:
    """The trunk features of the latest frames, from which live windows are formed.

    Without `interpolates`, an instant gets the features of the nearest frame.
    """

    def __init__(self, window: Window, interpolates: bool = True) -> None:
        self._interpolates = interpolates
        self._window, self._longest_step_s = window, longest_step_s(window)
        self._stamps_s: list[float] = []
        self._features: list[np.ndarray] = []
        self._stray: tuple[float, np.ndarray] | None = None

    def clear(self) -> None:
        self._stamps_s, self._features, self._stray = [], [], None

    def push(self, features: np.ndarray, stamp_s: float) -> np.ndarray | None:
        """Add a frame; return the window that ends with it, as frames × features.

        A frame with a repeated stamp is dropped. So is one whose stamp jumps, unless the next
        frame follows it: then the stream starts again there.
        """
        if self._window.frames == 1:
            return features[None]
        stray, self._stray = self._stray, None
        if stray and self._follows(stray[0], stamp_s):
            self._stamps_s, self._features = [stray[0]], [stray[1]]
        stamps_s, kept = self._stamps_s, self._features
        if stamps_s and not self._follows(stamps_s[-1], stamp_s):
            self._stray = None if stamp_s == stamps_s[-1] else (stamp_s, features)
            return None
        stamps_s.append(stamp_s)
        kept.append(features)
        stale = bisect_left(stamps_s, stamp_s - self._window.span_s - ON_INSTANT_S) - 1
        if stale > 0:
            del stamps_s[:stale], kept[:stale]
        blends = locate(stamps_s, len(stamps_s) - 1, self._window)
        if blends is None:
            return None
        if not self._interpolates:
            return np.array([kept[a if w < 0.5 else b] for a, b, w in blends])
        return np.array([kept[a] + w * (kept[b] - kept[a]) if w else kept[a] for a, b, w in blends])

    def _follows(self, earlier_s: float, later_s: float) -> bool:
        return 0 < later_s - earlier_s <= self._longest_step_s
