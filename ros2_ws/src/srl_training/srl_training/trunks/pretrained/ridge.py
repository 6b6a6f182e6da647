"""Ridge regression on more inputs than rows, with its penalty chosen on held-out stretches."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

FOLDS = 10
# As shares of a row's mean squared length.
PENALTIES = np.logspace(-4, 1, 11)


class Ridge(NamedTuple):
    """`held_out` is each row's prediction by a fit that had none of the rows of its fold."""

    weights: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray


def fit_ridge(inputs: np.ndarray, targets: np.ndarray) -> Ridge:
    """The rows are in the order of time, so neighbours share a fold. `inputs` is overwritten."""
    centre, mean = inputs.mean(axis=0), targets.mean(axis=0)
    inputs -= centre
    gram = inputs @ inputs.T
    usual = max(float(np.trace(gram)) / len(gram), 1e-12)
    # A constant input stands for the mean, which a fold could otherwise read off the other rows.
    values, vectors = linalg.eigh(gram + usual, driver='evd', overwrite_a=True)
    along = vectors.T @ (targets - mean).astype(np.float32)
    folds = np.array_split(np.arange(len(inputs)), min(FOLDS, len(inputs)))
    fits = []
    for penalty in PENALTIES * usual:
        inverse = (1 / (np.maximum(values, 0) + penalty)).astype(np.float32)
        dual = vectors @ (along * inverse[:, None])
        misses = np.concatenate(
            [
                np.linalg.solve(vectors[rows] * inverse @ vectors[rows].T, dual[rows])
                for rows in folds
            ]
        )
        fits.append((float((misses**2).mean()), dual, misses))
    _, dual, misses = min(fits, key=lambda fit: fit[0])
    weights = inputs.T @ dual
    return Ridge(weights, mean + usual * dual.sum(axis=0) - centre @ weights, targets - misses)
