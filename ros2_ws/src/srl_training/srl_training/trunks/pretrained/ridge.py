"""Ridge regression, with its penalty chosen on held-out stretches."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

FOLDS = 5
# As shares of a row's mean squared length.
PENALTIES = (0.002, 0.02, 0.1, 0.5)


class Ridge(NamedTuple):
    """`held_out` is each row's prediction by a fit that had none of the rows of its fold."""

    weights: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray


def fit_ridge(inputs: np.ndarray, targets: np.ndarray) -> Ridge:
    """The rows are in the order of time, so neighbours share a fold."""
    centre, mean = inputs.mean(axis=0), targets.mean(axis=0)
    # In 32 bits, the rounding of thousands of like rows would outweigh the smaller penalties.
    inputs, targets = np.subtract(inputs, centre, dtype=np.float64), targets - mean
    usual = max(float((inputs**2).sum()) / len(inputs), 1e-12)
    # A constant input stands for the mean, which a fold could otherwise read off the other rows.
    inputs = np.insert(inputs, 0, np.sqrt(usual), axis=1)
    held_out = np.empty((len(PENALTIES), *targets.shape))
    for rows in np.array_split(np.arange(len(inputs)), min(FOLDS, len(inputs))):
        others = np.delete(inputs, rows, axis=0), np.delete(targets, rows, axis=0)
        held_out[:, rows] = inputs[rows] @ _solve(*others, usual * np.array(PENALTIES))
    best = ((held_out - targets) ** 2).mean(axis=(1, 2)).argmin()
    constant, *weights = _solve(inputs, targets, np.array([usual * PENALTIES[best]]))[0]
    bias = mean + np.sqrt(usual) * constant - centre @ weights
    return Ridge(np.array(weights), bias, held_out[best] + mean)


def _solve(inputs: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The weights at each penalty, through the smaller of the two Gram matrices."""
    is_wide = len(inputs) < inputs.shape[1]
    gram, right = (
        (inputs @ inputs.T, targets) if is_wide else (inputs.T @ inputs, inputs.T @ targets)
    )
    diagonal, solutions = gram.diagonal().copy(), []
    for penalty in penalties:
        np.fill_diagonal(gram, diagonal + penalty)
        solutions.append(linalg.cho_solve(linalg.cho_factor(gram), right))
    return inputs.T @ np.array(solutions) if is_wide else np.array(solutions)
