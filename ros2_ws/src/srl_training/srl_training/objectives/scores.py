"""Predictions beside their targets: all that the criterion is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from srl_training.objectives.labels import LabelSpread
from srl_training.objectives.metrics import distances


@dataclass(frozen=True)
class Scores:
    """A row for each window, in the target's own units. Windows of one `episode` depend on each
    other, and those of different ones don't. `seen` is for a target of points.
    """

    predictions: np.ndarray
    targets: np.ndarray
    episode: np.ndarray
    labels: LabelSpread
    seen: np.ndarray | None = None

    @cached_property
    def errors(self) -> np.ndarray:
        return distances(self.predictions, self.targets, self.labels.scales, self.seen)

    @property
    def constant_errors(self) -> np.ndarray:
        """Those of always predicting the training labels' mean."""
        return distances(self.labels.centre, self.targets, self.labels.scales, self.seen)

    @property
    def misses(self) -> np.ndarray:
        return np.nan_to_num((self.predictions - self.targets) / self.labels.scales, nan=1e30)

    @cached_property
    def episodes(self) -> int:
        """How many of equal length they are worth."""
        counts = np.unique(self.episode, return_counts=True)[1]
        return round(counts.sum() ** 2 / (counts**2).sum())

    def by_episode(self, values: np.ndarray) -> np.ndarray:
        """The mean of `values` in each."""
        index = np.unique(self.episode, return_inverse=True)[1]
        return np.bincount(index, values) / np.bincount(index)
