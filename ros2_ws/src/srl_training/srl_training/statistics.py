"""Error figures, and how far they can be trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from srl_common.task import Target
from srl_encoder.model import Estimate
from srl_training.settings import Statistic

MIN_BOOTSTRAP_THROWS = 60
RESAMPLES = 1000
_STATISTICS = {'mean': np.mean, 'p95': partial(np.percentile, q=95), 'max': np.max}


def distances(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A prediction that is not a number is as wrong as can be."""
    errors = np.linalg.norm(predictions - targets, axis=-1)
    return np.nan_to_num(errors, nan=1e30, posinf=1e30)


def scaled(values: np.ndarray, target: Target) -> np.ndarray:
    """Targets or predictions in the unit that errors are measured in."""
    return values / (target.scales or 1)


def rms_by_number(misses: np.ndarray, target: Target) -> dict[str, float]:
    return dict(zip(target.labels, np.sqrt((misses**2).mean(axis=0)).tolist(), strict=True))


def ellipse_sizes(estimate: Estimate, targets: np.ndarray) -> np.ndarray:
    """How far out each target lies, in units of its estimate's 95% ellipse."""
    miss, shared = (
        (estimate.prediction - targets) / estimate.sigma,
        estimate.shared / estimate.sigma,
    )
    squared = (miss**2).sum(axis=1) - (miss * shared).sum(axis=1) ** 2 / (
        1 + (shared**2).sum(axis=1)
    )
    return np.sqrt(np.abs(squared) / special.chdtri(targets.shape[1], 0.05))


def summarize(errors: np.ndarray) -> dict[str, float]:
    p95, p99 = np.percentile(errors, [95, 99]).tolist()
    return {'mean': float(errors.mean()), 'p95': p95, 'p99': p99, 'max': float(errors.max())}


@dataclass(frozen=True)
class Judge:
    """Turns validation errors into the figure that is held against the tolerance.

    `episode` is the throw of each error, rising. Throws are resampled whole, because the windows of
    one throw are not independent.
    """

    statistic: Statistic
    episode: np.ndarray

    @property
    def throws(self) -> int:
        return len(np.unique(self.episode))

    @property
    def bootstraps(self) -> bool:
        return self.statistic != 'max' and self.throws >= MIN_BOOTSTRAP_THROWS

    def value(self, errors: np.ndarray) -> float:
        return float(_STATISTICS[self.statistic](errors))  # type: ignore[operator]

    def bound(self, errors: np.ndarray) -> float:
        """The one-sided 95% upper bound, or the plain figure where there is no bootstrap."""
        if not self.bootstraps:
            return self.value(errors)
        throw = np.unique(self.episode, return_inverse=True)[1]
        throws = throw[-1] + 1
        # The same resamples for every probe, so that equal errors get equal bounds.
        rng = np.random.default_rng(0)
        order = np.argsort(errors)
        errors, throw = errors[order], throw[order]
        values = []
        for _ in range(RESAMPLES):
            copies = np.bincount(rng.integers(throws, size=throws), minlength=throws)[throw]
            if self.statistic == 'mean':
                values.append(copies @ errors / copies.sum())
            else:
                ranks = copies.cumsum()
                values.append(errors[ranks.searchsorted(0.95 * ranks[-1])])
        return float(np.percentile(values, 95))
