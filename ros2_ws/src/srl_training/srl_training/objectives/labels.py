"""What the labels say on their own, before any network is trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# A share of the target's variance that is not worth a number of the state.
NEGLIGIBLE_SHARE = 0.0025
# With no direction between these two shares, the small ones are only rounding.
MIN_EXACT_SHARE, ROUNDING_SHARE = 1e-4, 1e-10
# A label is wild if it is among so few, and so many times the range of all the rest away.
MAX_WILD_SHARE, MIN_WILD_COUNT, WILD_RANGES = 0.02, 2, 20
# A number is idle if it only jitters, by under this share of the largest number's spread.
IDLE_SHARE = 0.005
MAX_AXES_LABELS = 2000


@dataclass(frozen=True)
class LabelSpread:
    """Of the training labels. Dividing by `scales` gives the unit that errors are measured in.

    `variance` is each number's in that unit, and zero for an idle one. `axes` holds the principal
    directions as columns, and `shares` the part of the variance along each.
    """

    centre: np.ndarray
    scales: np.ndarray
    variance: np.ndarray
    axes: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, targets: np.ndarray, standardise: bool = False) -> Self:
        """`targets` are in the order of time."""
        centre, spread = targets.mean(axis=0), targets.std(axis=0)
        # From one frame to the next, noise changes by twice its variance, and motion by little.
        jitters = (np.diff(targets, axis=0) ** 2).mean(axis=0) > spread**2
        idle = (np.ptp(targets, axis=0) == 0) | (jitters & (spread < IDLE_SHARE * spread.max()))
        scales = np.where(idle, spread.max(), spread) if standardise else np.ones(len(spread))
        sample = targets[:: len(targets) // MAX_AXES_LABELS + 1]
        _, sizes, axes = np.linalg.svd((sample - centre) / scales * ~idle, full_matrices=False)
        variance = np.where(idle, 0, spread / scales) ** 2
        return cls(centre, scales, variance, axes.T, sizes**2 / max((sizes**2).sum(), 1e-300))

    @property
    def rank(self) -> int:
        """The exact one, or else how many directions hold all but a negligible share."""
        return self.exact_rank or int((1 - self.shares.cumsum() > NEGLIGIBLE_SHARE).sum()) + 1

    @property
    def exact_rank(self) -> int:
        """If the numbers are mixes of fewer quantities and nothing else, how many; else 0."""
        shares = self.shares[: np.count_nonzero(self.variance)]
        count = np.count_nonzero(shares > MIN_EXACT_SHARE)
        return int(count) if count < len(shares) and shares[count] < ROUNDING_SHARE else 0


def wild_labels(targets: np.ndarray) -> np.ndarray:
    """Which rows hold a value far from all others, as a logger's 9999 for "no reading" is."""
    count = len(targets)
    few = min(max(round(MAX_WILD_SHARE * count), MIN_WILD_COUNT), count // 10)
    wild = np.zeros(count, bool)
    for values in targets.T:
        rising = np.sort(values)
        reach = WILD_RANGES * (rising[count - 1 - few] - rising[few])
        # A number that is nearly always the same, such as a sparse reward, has no usual range.
        if reach:
            sides = rising[np.flatnonzero(np.diff(rising) > reach) + 1].searchsorted(
                values, 'right'
            )
            wild |= sides != np.median(sides)
    return wild
