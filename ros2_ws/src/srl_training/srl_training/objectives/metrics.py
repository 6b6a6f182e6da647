"""Figures of how far predictions lie from their targets."""

from typing import Any

import numpy as np
from scipy import special

from srl_common.task import POINTS, Target
from srl_encoder.estimate import Estimate


def distances(
    predictions: np.ndarray, targets: np.ndarray, scales: Any = 1.0, seen: np.ndarray | None = None
) -> np.ndarray:
    """A prediction that is not a number is as wrong as can be.

    For a target of points, it is the mean distance of those that are `seen`.
    """
    misses = (predictions - targets) / scales
    if seen is None:
        errors = np.linalg.norm(misses, axis=-1)
    else:
        errors = np.hypot(misses[:, ::2], misses[:, 1::2]).mean(axis=1, where=seen)
    return np.nan_to_num(errors, nan=1e30, posinf=1e30)


def fill_unseen(
    predictions: np.ndarray, targets: np.ndarray, target: Target
) -> tuple[np.ndarray, np.ndarray | None]:
    """The targets with each unseen point where it is predicted, and which points are seen."""
    if target.role != POINTS:
        return targets, None
    return np.where(np.isnan(targets), predictions, targets), np.isfinite(targets[:, ::2])


def summarize(errors: np.ndarray) -> dict[str, float]:
    p95, p99 = np.percentile(errors, [95, 99]).tolist()
    return {'mean': float(errors.mean()), 'p95': p95, 'p99': p99, 'max': float(errors.max())}


def rms(misses: np.ndarray) -> list[float]:
    """Of each number."""
    return np.sqrt((misses**2).mean(axis=0)).tolist()


def r_squared(predictions: np.ndarray, targets: np.ndarray) -> float | None:
    """The share of the targets' variance that is explained, pooled; None if they don't vary."""
    if not np.ptp(targets, axis=0).any():
        return None
    return float(1 - ((predictions - targets) ** 2).mean(axis=0).sum() / targets.var(axis=0).sum())


def r_squared_by_number(predictions: np.ndarray, targets: np.ndarray) -> list[float | None]:
    return list(map(r_squared, predictions.T, targets.T))


def ellipse_sizes(estimate: Estimate, targets: np.ndarray) -> np.ndarray:
    """How far out each target lies, in units of its estimate's 95% ellipse."""
    miss = (estimate.prediction - targets) / estimate.sigma
    shared = estimate.shared / estimate.sigma
    along = (miss * shared).sum(axis=1) ** 2 / (1 + (shared**2).sum(axis=1))
    squared = (miss**2).sum(axis=1) - along
    return np.sqrt(np.abs(squared) / special.chdtri(targets.shape[1], 0.05))
