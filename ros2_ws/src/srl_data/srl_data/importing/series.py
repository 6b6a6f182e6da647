"""The numbers that one field of a topic holds over a recording."""

import re
from typing import Any, NamedTuple

import numpy as np

from srl_common.errors import SrlError
from srl_common.fields import MAX_CHOICES, NotInMessage, Reading, TopicField, read_field
from srl_data.sources.stamps import RESTART_S, strays

_INDEX = re.compile(r'\[\d+\]')


class Track(NamedTuple):
    """Rising stamps, and a row of the named numbers for each."""

    names: list[str]
    stamps_s: np.ndarray
    values: np.ndarray


class Part:
    """The messages that hold the same numbers, as those of one publisher do."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.stamps_s: list[float] = []
        self.values: list[list[float]] = []
        self.frames_before: list[int] = []
        self._runs = np.zeros(0, int)

    def add(self, stamp_s: float, values: list[float], frames_before: int) -> None:
        self.stamps_s.append(stamp_s)
        self.values.append(values)
        self.frames_before.append(frames_before)

    def assign_runs(self, run_of_frame: np.ndarray, drop_strays: bool) -> None:
        """A message is in the run of the frame before it, unless its own clock has restarted."""
        self._runs = runs = run_of_frame[np.maximum(np.array(self.frames_before, int) - 1, 0)]
        is_stray = strays(self.stamps_s)
        rows = np.flatnonzero(~is_stray)
        restarts = np.diff(np.take(self.stamps_s, rows)) < -RESTART_S
        for before, row, restarted in zip(rows, rows[1:], restarts, strict=False):
            runs[row] = max(runs[row], min(runs[before] + restarted, run_of_frame[-1]))
        if drop_strays:
            runs[is_stray] = -1

    def during(self, run: int) -> Track:
        rows = np.flatnonzero(self._runs == run)
        stamps_s, firsts = np.unique(np.take(self.stamps_s, rows), return_index=True)
        values = np.reshape([self.values[row] for row in rows[firsts]], (-1, len(self.names)))
        return Track(self.names, stamps_s, values)


class Series:
    """Events, unlike the samples of a track, are far apart and need not come in order."""

    def __init__(self, field: TopicField, is_events: bool = False) -> None:
        self.field, self.is_events = field, is_events
        self.frame_id = ''
        self.parts: dict[frozenset[str], Part] = {}
        self._choices: dict[str, None] = {}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts.values() for name in part.names))

    def never_known(self) -> list[str]:
        """The numbers that are always NaN, as drivers give what they don't measure."""
        known = {
            name
            for part in self.parts.values()
            for name, column in zip(part.names, np.transpose(part.values), strict=True)
            if np.isfinite(column).any()
        }
        return [name for name in self.names if name not in known]

    def add(self, message: Any, stamp_s: float, frames_before: int) -> None:
        try:
            reading: Reading = read_field(message, self.field.path)
        except NotInMessage as absence:
            self._choices |= dict.fromkeys(absence.choices)
            return
        except SrlError as error:
            raise SrlError(f'on {self.field.topic}, {error}') from None
        numbers, self.frame_id = reading.numbers, reading.frame_id
        if (key := frozenset(numbers)) not in self.parts:
            self.parts[key] = Part(list(numbers))
        part = self.parts[key]
        part.add(reading.stamp_s or stamp_s, [numbers[name] for name in part.names], frames_before)

    def finish(self, run_of_frame: np.ndarray) -> None:
        """Raise unless each number is one thing throughout."""
        topic, path = self.field
        if not self.parts:
            raise SrlError(f'on {topic}, {NotInMessage(path, list(self._choices))}')
        varying = sorted(set(self.names) - frozenset.intersection(*self.parts))
        if any(_INDEX.search(name) for name in varying):
            raise SrlError(f'the messages on {topic} change in length: name single elements')
        if varying and _INDEX.search(path):
            found = (re.findall(r'\[([^\]]+)\]', name) for name in varying)
            elements = list(dict.fromkeys(element for each in found for element in each))
            by_name = _INDEX.sub(lambda _: f'[{elements[0]}]', str(self.field), count=1)
            raise SrlError(
                f'{self.field} is one of {", ".join(elements[:MAX_CHOICES])} from message to '
                f"message: choose one by name, as in '{by_name}'"
            )
        for part in self.parts.values():
            part.assign_runs(run_of_frame, drop_strays=not self.is_events)

    def during(self, run: int, offset_s: float = 0.0) -> list[Track]:
        """Each number is in one track, with the stamps of all the messages that hold it."""
        parts = [part.during(run) for part in self.parts.values()]
        groups: dict[tuple[bool, ...], list[str]] = {}
        for name in self.names:
            groups.setdefault(tuple(name in key for key in self.parts), []).append(name)
        tracks = []
        for is_held, names in groups.items():
            holders = [part for part, held in zip(parts, is_held, strict=True) if held]
            values = np.vstack(
                [each.values[:, [*map(each.names.index, names)]] for each in holders]
            )
            stamps_s = np.concatenate([each.stamps_s for each in holders])
            stamps_s, firsts = np.unique(stamps_s, return_index=True)
            tracks.append(Track(names, stamps_s + offset_s, values[firsts]))
        return tracks
