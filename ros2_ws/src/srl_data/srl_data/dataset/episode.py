"""One throw, or one stretch of a recording: the unit that is stored and split."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from srl_common.task import Window

MAX_STRETCH_S = 10.0


class Label(IntEnum):
    """What is known of the target at a frame."""

    UNKNOWN = -1
    ABSENT = 0
    PRESENT = 1
    SCORING_ONLY = 2
    """Present, on a frame placed for the scored window. Training on it would flatter the score."""


@dataclass
class Episode:
    """Prepared frames with strictly rising stamps, and their labels. No window spans two.

    `number` is the throw's within its source. `targets` is frames × numbers, and is
    read only where the label says present. `touchdown_s` is on the clock of the stamps. `truth`
    holds one column for each of the source's `truth_names`; only reports read it.
    """

    number: int
    stamps_s: np.ndarray
    frames: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    touchdown_s: float = np.nan
    truth: np.ndarray | None = None

    def __getitem__(self, part: slice) -> 'Episode':
        by_frame = (self.stamps_s, self.frames, self.targets, self.labels)
        stamps_s, frames, targets, labels = (column[part] for column in by_frame)
        return Episode(self.number, stamps_s, frames, targets, labels, self.touchdown_s)


def stretches(stamps_s: np.ndarray, window: Window) -> list[slice]:
    """Cuts an unbroken recording into episodes: ten, unless that makes them too long or short."""
    duration_s = stamps_s[-1] - stamps_s[0]
    length_s = max(min(duration_s / 10, MAX_STRETCH_S), 2 * window.frames * window.gap_s)
    count = max(round(duration_s / length_s), 1)
    cuts = stamps_s.searchsorted(stamps_s[0] + duration_s * np.arange(count) / count)
    return [slice(*ends) for ends in pairwise([*np.unique(cuts).tolist(), len(stamps_s)])]
