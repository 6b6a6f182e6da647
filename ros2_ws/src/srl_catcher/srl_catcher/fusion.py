"""Combines successive landing estimates by their covariance."""

import numpy as np

# An estimate this many squared standard deviations from the fused point is an outlier.
OUTLIER = 25.0
# After this many outliers in a row it is the fused point that is wrong.
MAX_OUTLIERS = 3
# The weight kept by older estimates at each new one. Their errors are not independent.
MEMORY = 0.8
# A zero covariance means "unknown" in ROS, and must not give infinite weight.
MIN_VARIANCE = 1e-6


class Fusion:
    def __init__(self) -> None:
        self.point = np.zeros(2)
        self._information = np.zeros((2, 2))
        self._outliers = 0

    def clear(self) -> None:
        self._information = np.zeros((2, 2))

    def add(self, point: np.ndarray, covariance: np.ndarray) -> bool:
        """False if the estimate is ignored as an outlier."""
        variances, axes = np.linalg.eigh(covariance)
        covariance = axes * np.maximum(variances, MIN_VARIANCE) @ axes.T
        surprise = point - self.point
        if self._outliers >= MAX_OUTLIERS:
            self.clear()
        if self._information.any():
            expected = covariance + np.linalg.inv(self._information)
            if surprise @ np.linalg.solve(expected, surprise) > OUTLIER:
                self._outliers += 1
                return False
        weight = np.linalg.inv(covariance)
        self._information = MEMORY * self._information + weight
        self.point = self.point + np.linalg.solve(self._information, weight @ surprise)
        self._outliers = 0
        return True
