"""An episode, as users give it and as it is stored."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

from srl_common.task import MAX_GAP_S, MIN_GAP_S, POINTS, Window

MAX_STRETCH_S = 10.0


@dataclass
class Episode:
    """A run of frames, with a stamp and a target for each. It unpacks as these three.

    `frames` are RGB images, or a dict of them by camera. `sensors` is a dict by name, with a row
    of numbers for each frame. `actions` has the one taken at each frame, and `rewards` the one
    that came with it. Either may be one short: the last action or the first reward is then unknown.
    """

    stamps_s: Any
    frames: Any
    targets: Any = None
    _: KW_ONLY
    actions: Any = None
    rewards: Any = None
    sensors: Any = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.stamps_s, self.frames, self.targets))

    def __getitem__(self, index: Any) -> Any:
        return tuple(iter(self))[index]


class Label(IntEnum):
    """What is known of the target at a frame."""

    UNKNOWN = -1
    ABSENT = 0
    PRESENT = 1
    SCORING_ONLY = 2
    """Present, on a frame placed for the scored window. Training on it would flatter the score."""


@dataclass
class StoredEpisode:
    """Prepared frames with strictly rising stamps, and their labels. No window spans two.

    `number` is its place in its source, and `frames` has an array for each camera. The rest have
    a row for each frame. `targets` is read only where the label says present. `truth` holds a
    column for each of the source's `truth_names`; only reports read it. `actions` and
    `rewards` are given if the task has them, with NaN where they are unknown. `backdrops`
    says which of its piece's backdrops each frame of the first camera is drawn over.
    """

    number: int
    stamps_s: np.ndarray
    frames: list[np.ndarray]
    targets: np.ndarray
    labels: np.ndarray
    _: KW_ONLY
    actions: np.ndarray | None = None
    rewards: np.ndarray | None = None
    sensors: np.ndarray | None = None
    extras: np.ndarray | None = None
    truth: np.ndarray | None = None
    backdrops: np.ndarray | None = None

    def __getitem__(self, part: slice) -> 'StoredEpisode':
        columns = {
            name: rows[part] for name, rows in vars(self).items() if isinstance(rows, np.ndarray)
        }
        return StoredEpisode(self.number, frames=[each[part] for each in self.frames], **columns)


def labels_of(targets: np.ndarray, role: str) -> np.ndarray:
    """A row is a label if it is whole. Of points, one that is seen is enough."""
    finite = np.isfinite(targets)
    known = finite.any(axis=1) if role == POINTS else finite.all(axis=1)
    return np.where(known, Label.PRESENT, Label.UNKNOWN)


def usual_gap_s(episodes_s: Iterable[np.ndarray]) -> float | None:
    """The median step between the stamps of these episodes; None if each has one frame."""
    steps_s = np.concatenate([np.diff(stamps_s) for stamps_s in episodes_s])
    if not len(steps_s):
        return None
    return round(float(np.clip(np.median(steps_s), MIN_GAP_S, MAX_GAP_S)), 9)


def stretches(stamps_s: np.ndarray, window: Window) -> list[slice]:
    """Cuts an unbroken recording into episodes: ten, unless that makes them too long or short."""
    duration_s = stamps_s[-1] - stamps_s[0]
    length_s = max(min(duration_s / 10, MAX_STRETCH_S), 2 * window.frames * window.gap_s)
    count = max(round(duration_s / length_s), 1)
    cuts = stamps_s.searchsorted(stamps_s[0] + duration_s * np.arange(count) / count)
    return [slice(*ends) for ends in pairwise([*np.unique(cuts).tolist(), len(stamps_s)])]
