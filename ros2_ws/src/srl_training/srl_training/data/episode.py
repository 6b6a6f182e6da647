"""One throw, or one stretch of a recording: the unit that is stored and split."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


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

    Every fifth `number` of a source is kept for validation. `targets` is frames × numbers, and is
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
