"""Brings cameras and sensors onto the stamps of the first camera, in imports and live alike."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from srl_common.task import Window
from srl_encoder.window import MAX_HOLE, ON_INSTANT_S

# However short the gap, cameras at 10 Hz and sensors at 5 Hz can be aligned.
MIN_SKEW_S, MIN_SILENCE_S = 0.05, 0.25
# A frame waits this long, by its camera's clock, for the other streams to reach its stamp.
MAX_WAIT_S = 1.0
MAX_SAMPLES = 10_000


class Moment(NamedTuple):
    """A stamp of the first camera, with each camera's nearest picture and each sensor's numbers."""

    stamp_s: float
    pictures: dict[str, Any]
    sensors: dict[str, np.ndarray]


class Aligner:
    """Takes each stream's samples in the order of their stamps, and the streams in any order.

    A picture may be anything that stands for one, so that none is decoded unless it is used.
    `dropped` counts the first camera's frames that gave no moment, by the stream at fault.
    """

    def __init__(self, window: Window) -> None:
        self._first, *self._cameras = (camera.name for camera in window.cameras)
        self._sensors = [sensor.name for sensor in window.sensors]
        self._max_skew_s = max(MAX_HOLE * window.gap_s / 2, MIN_SKEW_S)
        self._max_silence_s = max(window.gap_s, MIN_SILENCE_S)
        self._waiting: deque[tuple[float, Any]] = deque()
        self._stamps_s: dict[str, list[float]] = {n: [] for n in self._cameras + self._sensors}
        self._values: dict[str, list[Any]] = {name: [] for name in self._stamps_s}
        self.dropped: Counter[str] = Counter()

    def add(self, name: str, stamp_s: float, value: Any) -> list[Moment]:
        """The moments that this sample completes."""
        if name == self._first:
            self._waiting.append((stamp_s, value))
            return list(self._release(last=False))
        stamps_s, values = self._stamps_s[name], self._values[name]
        # Samples from after this one are from before a restart of the clock, or wrongly stamped.
        kept = bisect_left(stamps_s, stamp_s)
        stamps_s[kept:], values[kept:] = [stamp_s], [value]
        needed_s = min(self._waiting[0][0] if self._waiting else stamp_s, stamp_s - MAX_WAIT_S)
        stale = max(bisect_left(stamps_s, needed_s) - 1, len(stamps_s) - MAX_SAMPLES, 0)
        del stamps_s[:stale], values[:stale]
        return list(self._release(last=False))

    def finish(self) -> list[Moment]:
        """The moments that the samples so far allow, at the end of a recording."""
        return list(self._release(last=True))

    def _release(self, last: bool) -> Iterator[Moment]:
        while self._waiting:
            at_s, picture = self._waiting[0]
            reached = all(s and s[-1] >= at_s - ON_INSTANT_S for s in self._stamps_s.values())
            if not (reached or last or abs(self._waiting[-1][0] - at_s) > MAX_WAIT_S):
                return
            self._waiting.popleft()
            pictures = {name: self._nearest(name, at_s) for name in self._cameras}
            sensors = {name: self._interpolated(name, at_s) for name in self._sensors}
            if lacking := [name for name, value in (pictures | sensors).items() if value is None]:
                self.dropped[lacking[0]] += 1
            else:
                yield Moment(at_s, {self._first: picture} | pictures, sensors)

    def _nearest(self, name: str, at_s: float) -> Any:
        stamps_s = self._stamps_s[name]
        after = bisect_left(stamps_s, at_s)
        around = range(max(after - 1, 0), min(after + 1, len(stamps_s)))
        skew_s, index = min(((abs(stamps_s[i] - at_s), i) for i in around), default=(np.inf, 0))
        return self._values[name][index] if skew_s <= self._max_skew_s else None

    def _interpolated(self, name: str, at_s: float) -> Any:
        stamps_s, values = self._stamps_s[name], self._values[name]
        after = bisect_left(stamps_s, at_s - ON_INSTANT_S)
        if after < len(stamps_s) and stamps_s[after] - at_s <= ON_INSTANT_S:
            return np.asarray(values[after], float)
        if not 0 < after < len(stamps_s):
            return None
        silence_s = stamps_s[after] - stamps_s[after - 1]
        if silence_s > self._max_silence_s:
            return None
        first, second = np.array(values[after - 1 : after + 1], float)
        return first + (second - first) * (at_s - stamps_s[after - 1]) / silence_s
