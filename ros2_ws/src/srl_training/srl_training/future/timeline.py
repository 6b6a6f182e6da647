"""A dataset's frames as runs of unbroken time, and how far apart in it to look."""

from copy import copy
from typing import NamedTuple

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import MAX_GAP_S, Window
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import usual_gap_s
from srl_data.dataset.windows import Windows, find_windows
from srl_encoder.window import MAX_HOLE, ON_INSTANT_S

HORIZONS, MIN_HORIZONS = 4, 2
# The future is not followed across a longer silence, in usual steps between frames.
MAX_STEPS = 2.5
# Episodes join up if the picture changes between them at most this many times as much as usual.
MAX_JUMP = 3
# In one stride, the picture makes about this share of the most change that it ever does.
STRIDE_CHANGE = 0.2
# A window and its future take up at most these shares of a run, and of all the footage.
MAX_RUN_SHARE, MAX_TOTAL_SHARE = 0.65, 0.05
LAGS, LAG_FRAMES = 24, 4000


class Pace(NamedTuple):
    """The future is predicted at `horizons` instants after a window, `stride_s` apart."""

    window: Window
    stride_s: float
    horizons: int

    @property
    def horizons_s(self) -> np.ndarray:
        return self.stride_s * np.arange(1, self.horizons + 1)


class Timeline:
    """`layouts` has a row for each frame. It tells a recording's stretches from separate events."""

    def __init__(self, dataset: Dataset, layouts: np.ndarray) -> None:
        self._dataset, firsts = dataset, dataset.starts[1:-1]
        if (step_s := usual_gap_s(np.split(dataset.stamps_s, firsts))) is None:
            raise SrlError(f'each episode of {dataset.path} is one frame, so it has no future')
        self.step_s = step_s
        elapsed_s = np.diff(dataset.stamps_s, prepend=-np.inf)
        follows = (elapsed_s > 0) & (elapsed_s <= MAX_STEPS * step_s)
        follows[firsts] &= np.diff(dataset.source) == 0
        if len(joins := firsts[follows[firsts]]):
            jumps = np.linalg.norm(np.diff(layouts, axis=0), axis=1)
            follows[joins] = np.median(jumps[joins - 1]) <= MAX_JUMP * np.median(jumps)
        self._starts = np.append(np.flatnonzero(~follows), len(follows))
        self._clock_s = np.where(follows, elapsed_s, step_s).cumsum()
        begins_s, ends_s = self._clock_s[self._starts[:-1]], self._clock_s[self._starts[1:] - 1]
        run = np.cumsum(~follows) - 1
        self._left_s = ends_s[run] - self._clock_s
        self._run_s = float(np.median((ends_s - begins_s)[run]))

    def later(self, values: np.ndarray, frames: np.ndarray, lag_s: float) -> np.ndarray:
        """From a row of `values` for each frame, those that long after `frames`; NaN past a run."""
        place = np.interp(self._clock_s[frames] + lag_s, self._clock_s, np.arange(len(values)))
        before = place.astype(int)
        first, second = values[before], values[np.minimum(before + 1, len(values) - 1)]
        result = first + (place - before)[:, None] * (second - first)
        return np.where((self._left_s[frames] >= lag_s - ON_INSTANT_S)[:, None], result, np.nan)

    def means(self, values: np.ndarray, frames: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """Frames × spells × numbers, for the spells up to each of `ends_s` after `frames`.

        A row of `values` holds from its frame to the next. A spell that meets a NaN is NaN.
        """
        held = np.hstack([np.nan_to_num(values), np.isnan(values).any(axis=1, keepdims=True)])
        areas = np.pad(
            (held[:-1] * np.diff(self._clock_s)[:, None]).cumsum(axis=0), [(1, 0), (0, 0)]
        )
        edges_s = np.append(0, ends_s)
        totals = np.stack([self.later(areas, frames, edge_s) for edge_s in edges_s], axis=1)
        means = np.diff(totals, axis=1) / np.diff(edges_s)[:, None]
        return np.where(means[..., -1:] < 0.01, means[..., :-1], np.nan)

    def changes(self, values: np.ndarray, lag_s: float) -> np.ndarray:
        """How `values` change in that time, from a sample of the frames."""
        frames = np.flatnonzero(self._left_s >= lag_s - ON_INSTANT_S)
        frames = frames[:: len(frames) // LAG_FRAMES + 1]
        return self.later(values, frames, lag_s) - values[frames]

    def change_by_lag(self, values: np.ndarray) -> dict[int, float]:
        """Half the mean squared change, up to the variance, by the count of steps."""
        longest = max(MAX_RUN_SHARE * self._run_s / self.step_s, 1)
        lags = np.unique(np.geomspace(1, longest, LAGS).astype(int)).tolist()
        changes = (self.changes(values, lag * self.step_s) for lag in lags)
        halves = [(each**2).sum() / max(2 * len(each), 1) for each in changes]
        return dict(zip(lags, np.minimum(halves, values.var(axis=0).sum()), strict=True))

    def windows(self, window: Window) -> Windows:
        """Also those that reach from one stretch of a recording into the next."""
        runs = copy(self._dataset)
        runs.starts = self._starts
        return find_windows(runs, window)

    def pace(self, change_by_lag: dict[int, float], window: Window) -> Pace:
        """Whole steps, as many as the motion calls for and the runs have room for."""
        lags, changes = np.array(list(change_by_lag.items())).T
        rising = np.maximum.accumulate(changes)
        wanted = np.interp(STRIDE_CHANGE * rising[-1], rising, lags)
        room_s = min(MAX_RUN_SHARE * self._run_s, MAX_TOTAL_SHARE * self._clock_s[-1])
        fitting = min(room_s / (window.frames - 1 + HORIZONS), MAX_GAP_S) / self.step_s
        steps = max(min(round(wanted), int(fitting)), 1)
        stride_s = steps * self.step_s
        if not self._dataset.task.gap_is_given:
            window = window.replace(gap_s=stride_s)
            # Where stamps jitter, a window forms only if its gap spans several frames.
            wider = window.replace(
                gap_s=min(max(steps, 1 // MAX_HOLE + 1) * self.step_s, MAX_GAP_S)
            )
            if wider != window and len(self.windows(window)) < 0.8 * len(self.windows(wider)):
                window = wider
        horizons = min(int((self._run_s - window.span_s + ON_INSTANT_S) / stride_s), HORIZONS)
        if horizons < MIN_HORIZONS:
            raise SrlError(
                f'the episodes of {self._dataset.path} last {self._run_s:.3g} s, and a window with '
                f'its future takes {window.span_s + MIN_HORIZONS * stride_s:.3g} s: record longer '
                'ones, or give a shorter gap'
            )
        return Pace(window, stride_s, horizons)
