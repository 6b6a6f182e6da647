"""Combines successive landing estimates by their covariance."""

import numpy as np

# An estimate this many squared standard deviations from the fused point is an outlier.
OUTLIER = 25.0
# After this many outliers in a row it is the fused point that is wrong.
MAX_OUTLIERS = 3
# The weight kept by older estimates at each new one. Their errors are not independent.
MEMORY = 0.8
# An average with over this many times the variance of the last does not take its place.
LESS_SURE = 4.0
# Variances are kept between these, so that no weight overflows.
MIN_VARIANCE, MAX_VARIANCE = 1e-6, 1e8


def is_covariance(matrix: np.ndarray) -> bool:
    """Whether it is symmetric and positive definite. In ROS, zero means "unknown"."""
    least, most = np.linalg.eigvalsh(matrix)
    return bool(least > 1e-12 * max(most, 1) and abs(matrix[0, 1] - matrix[1, 0]) <= 1e-3 * most)


class Fusion:
    """An estimate with no valid covariance gets `unknown_sigma` as its standard deviation.

    Of estimates that are `averaged` over the flight already, the newest is the best.
    """

    def __init__(self, unknown_sigma: float = 1.0, averaged: bool = False) -> None:
        self._averaged = averaged
        self.point = np.zeros(2)
        self._unknown = unknown_sigma**2 * np.eye(2)
        self._information = np.zeros((2, 2))
        self._last_covariance = self._unknown
        self._outliers = 0

    def clear(self) -> None:
        self._information = np.zeros((2, 2))

    def add(self, point: np.ndarray, covariance: np.ndarray) -> bool:
        """False if the estimate is ignored as an outlier."""
        variances, axes = np.linalg.eigh(covariance if is_covariance(covariance) else self._unknown)
        covariance = axes * variances.clip(MIN_VARIANCE, MAX_VARIANCE) @ axes.T
        if self._outliers >= MAX_OUTLIERS or not self._information.any():
            self.point, self._information = point, np.linalg.inv(covariance)
        else:
            surprise = point - self.point
            # An encoder's estimates may be averages already, and then their mean is no surer.
            expected = covariance + self._last_covariance
            with np.errstate(over='ignore', invalid='ignore'):
                fits = surprise @ np.linalg.solve(expected, surprise) <= OUTLIER
            if not fits:
                self._outliers += 1
                return False
            weight = np.linalg.inv(covariance)
            is_as_sure = np.trace(covariance @ self._information) <= 2 * LESS_SURE
            memory = 0.0 if self._averaged and is_as_sure else MEMORY
            self._information = memory * self._information + weight
            self.point = self.point + np.linalg.solve(self._information, weight @ surprise)
        self._last_covariance, self._outliers = covariance, 0
        return True
