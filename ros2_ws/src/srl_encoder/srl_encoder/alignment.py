"""Brings cameras and sensors onto the stamps of the first camera, in imports and live alike."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from srl_common.task import Sensor, Window
from srl_encoder.interpolation import interpolate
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

    A picture may be anything that stands for one, so that none is decoded unless it is used. A
    sensor's sample is a dict of numbers by name, and may hold only some of them.
    `dropped` counts the first camera's frames that gave no moment, by the stream at fault.
    """

    def __init__(self, window: Window) -> None:
        self._first, *others = (camera.name for camera in window.cameras)
        max_skew_s = max(MAX_HOLE * window.gap_s / 2, MIN_SKEW_S)
        max_silence_s = max(window.gap_s, MIN_SILENCE_S)
        self._cameras = {name: _CameraStream(max_skew_s) for name in others}
        self._sensors = {each.name: _SensorStream(each, max_silence_s) for each in window.sensors}
        self._streams: dict[str, _CameraStream | _SensorStream] = {**self._cameras, **self._sensors}
        self._waiting: deque[tuple[float, Any]] = deque()
        self.dropped: Counter[str] = Counter()

    def add(self, name: str, stamp_s: float, value: Any) -> list[Moment]:
        """The moments that this sample completes."""
        if not self._streams:
            return [Moment(stamp_s, {name: value}, {})]
        if name == self._first:
            self._waiting.append((stamp_s, value))
        else:
            needed_s = min(stamp_s - MAX_WAIT_S, self._waiting[0][0] if self._waiting else stamp_s)
            self._streams[name].add(stamp_s, value, needed_s)
        return list(self._release(last=False))

    def finish(self) -> list[Moment]:
        """The moments that the samples so far allow, at the end of a recording."""
        return list(self._release(last=True))

    def _release(self, last: bool) -> Iterator[Moment]:
        while self._waiting:
            at_s, picture = self._waiting[0]
            reached = all(stream.has_reached(at_s) for stream in self._streams.values())
            if not (reached or last or self._is_overdue(at_s)):
                return
            self._waiting.popleft()
            pictures = {name: stream.at(at_s) for name, stream in self._cameras.items()}
            sensors = {name: stream.at(at_s) for name, stream in self._sensors.items()}
            if lacking := [name for name, value in (pictures | sensors).items() if value is None]:
                self.dropped[lacking[0]] += 1
            else:
                yield Moment(at_s, {self._first: picture} | pictures, sensors)

    def _is_overdue(self, at_s: float) -> bool:
        """By the two latest frames, since one alone may be wrongly stamped."""
        return len(self._waiting) > 2 and not any(
            0 <= self._waiting[-back][0] - at_s <= MAX_WAIT_S for back in (1, 2)
        )


class _Samples:
    """The latest samples of one publisher. A stamp that jumps counts only if the next follows."""

    def __init__(self) -> None:
        self.stamps_s: list[float] = []
        self.values: list[Any] = []
        self._stray: tuple[float, Any] | None = None

    def add(self, stamp_s: float, value: Any, needed_s: float) -> None:
        stamps_s, values = self.stamps_s, self.values
        stray, self._stray = self._stray, None
        if stamps_s and not 0 < stamp_s - stamps_s[-1] <= MAX_WAIT_S:
            if stray is None or stamp_s <= stray[0]:
                self._stray = stamp_s, value
                return
            kept = bisect_left(stamps_s, stray[0])
            stamps_s[kept:], values[kept:] = [stray[0]], [stray[1]]
        stamps_s.append(stamp_s)
        values.append(value)
        # Interpolation looks two samples back.
        stale = max(bisect_left(stamps_s, needed_s) - 2, len(stamps_s) - MAX_SAMPLES, 0)
        del stamps_s[:stale], values[:stale]

    def has_reached(self, at_s: float) -> bool:
        return bool(self.stamps_s) and self.stamps_s[-1] >= at_s - ON_INSTANT_S


class _CameraStream(_Samples):
    def __init__(self, max_skew_s: float) -> None:
        super().__init__()
        self._max_skew_s = max_skew_s

    def at(self, at_s: float) -> Any:
        """The nearest picture, or None."""
        after = bisect_left(self.stamps_s, at_s)
        around = range(max(after - 1, 0), min(after + 1, len(self.stamps_s)))
        skews_s = ((abs(self.stamps_s[index] - at_s), index) for index in around)
        skew_s, index = min(skews_s, default=(np.inf, 0))
        return self.values[index] if skew_s <= self._max_skew_s else None


class _SensorStream:
    """Samples are kept apart by the numbers they hold, as each publisher may have only some."""

    def __init__(self, sensor: Sensor, max_silence_s: float) -> None:
        self._names, self._max_silence_s = sensor.names, max_silence_s
        self._parts: dict[tuple[str, ...], _Samples] = {}

    def add(self, stamp_s: float, numbers: Mapping[str, float], needed_s: float) -> None:
        if names := tuple(name for name in self._names if name in numbers):
            part = self._parts.setdefault(names, _Samples())
            part.add(stamp_s, [numbers[name] for name in names], needed_s)

    def has_reached(self, at_s: float) -> bool:
        reached = (names for names, part in self._parts.items() if part.has_reached(at_s))
        return len(set().union(*reached)) == len(self._names)

    def at(self, at_s: float) -> Any:
        """All the numbers, or None if one is not known then."""
        numbers: dict[str, float] = {}
        for names, part in self._parts.items():
            numbers.update(zip(names, self._row(part, names, at_s), strict=False))
        row = np.array([numbers.get(name, np.nan) for name in self._names])
        return row if np.isfinite(row).all() else None

    def _row(self, part: _Samples, names: tuple[str, ...], at_s: float) -> Any:
        stamps_s = part.stamps_s
        after = bisect_left(stamps_s, at_s - ON_INSTANT_S)
        if after == len(stamps_s):
            return ()
        if stamps_s[after] - at_s <= ON_INSTANT_S:
            return part.values[after]
        if after == 0 or stamps_s[after] - stamps_s[after - 1] > self._max_silence_s:
            return ()
        near = slice(max(after - 2, 0), after + 1)
        values = np.array(part.values[near], float)
        return interpolate(np.array([at_s]), np.array(stamps_s[near]), values, names)[0]
