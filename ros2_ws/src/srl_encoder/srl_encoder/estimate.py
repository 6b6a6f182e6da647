"""What a model says of a window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from srl_encoder.landing import TIME_TO_TOUCHDOWN


@dataclass
class Estimate:
    """For one window, or for many along the first axis.

    `confidence` is the probability that there is a target. The prediction's covariance is
    diag(`sigma`²) + `shared` `shared`ᵀ. `extras` are the task's further outputs, by name.
    """

    latent: np.ndarray
    prediction: np.ndarray
    confidence: np.ndarray
    sigma: np.ndarray
    shared: np.ndarray
    extras: dict[str, np.ndarray]

    @classmethod
    def of(cls, outputs: Mapping[str, Any], offsets: np.ndarray, extras: Sequence[str]) -> Self:
        """From a head's outputs. In 32 bits, a large offset would swallow the prediction."""
        return cls(
            latent=outputs['state'],
            prediction=outputs['prediction'] + offsets,
            confidence=outputs['confidence'][..., 0],
            sigma=outputs['sigma'],
            shared=outputs['shared'],
            extras={name: outputs[f'extra_{index}'][..., 0] for index, name in enumerate(extras)},
        )

    @classmethod
    def stacked(cls, estimates: Sequence[Self]) -> Self:
        """Those of single windows, as one for many."""
        names = vars(estimates[0]).keys() - {'extras'}
        parts = {name: np.array([getattr(each, name) for each in estimates]) for name in names}
        extras = {n: np.array([each.extras[n] for each in estimates]) for n in estimates[0].extras}
        return cls(**parts, extras=extras)

    def at(self, rows: Any) -> Self:
        """Of those of its windows."""
        parts = {name: values[rows] for name, values in vars(self).items() if name != 'extras'}
        return replace(self, **parts, extras={n: each[rows] for n, each in self.extras.items()})

    @property
    def lead_s(self) -> np.ndarray:
        """Of a landing model."""
        return self.extras[TIME_TO_TOUCHDOWN]

    @property
    def covariance(self) -> np.ndarray:
        sigma, shared = self.sigma[..., None], self.shared[..., None]
        return sigma**2 * np.eye(sigma.shape[-2]) + shared * np.swapaxes(shared, -1, -2)

    def spread(self, scales: Any = 1.0) -> np.ndarray:
        """The root mean square of the error that the covariance expects, in units of `scales`."""
        return np.hypot.reduce(np.hypot(self.sigma, self.shared) / scales, axis=-1)
