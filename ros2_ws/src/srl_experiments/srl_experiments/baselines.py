"""States that are learned without the target, each under the same single-layer decoder."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_training.objectives.metrics import distances

Sample = tuple[Dataset, Windows]


def one_window_each(windows: Windows, lead_s: float) -> Windows:
    """From each throw, the window nearest the scored lead time.

    That keeps a fit on raw pixels tractable, and favours the baselines: they need not cover the
    whole flight, as the networks must.
    """
    windows = windows[windows.present]
    order = np.lexsort([np.abs(windows.extras[:, 0] - lead_s), windows.episode])
    return windows[order[np.flatnonzero(np.diff(windows.episode[order], prepend=-1))]]


def decode_linearly(states: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    centre = states.mean(axis=0)
    weights = np.linalg.lstsq(states - centre, targets - targets.mean(axis=0), rcond=None)[0]
    return (queries - centre) @ weights + targets.mean(axis=0)


def pixel_spectrum(train: Sample, test: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Gram matrix of the training windows' centred pixels, as falling eigenvalues and their
    vectors; and the products of the test windows with the training ones.
    """
    gram, cross = np.zeros(()), np.zeros(())
    for instant in range(train[1].after.shape[1]):
        ours, theirs = (
            dataset.frames(windows.after[:, instant]).reshape(len(windows), -1).astype(np.float32)
            for dataset, windows in (train, test)
        )
        centre = ours.mean(axis=0)
        ours -= centre
        theirs -= centre
        gram, cross = gram + (ours @ ours.T).astype(float), cross + (theirs @ ours.T).astype(float)
    values, vectors = linalg.eigh(gram, driver='evd')
    return np.maximum(values[::-1], 0), vectors[:, ::-1], cross


def pixel_predictions(train: Sample, test: Sample, widths: Sequence[int]) -> dict[str, np.ndarray]:
    """Ridge regression on raw pixels, and PCA at each width, all from one Gram matrix."""
    values, vectors, cross = pixel_spectrum(train, test)
    targets = train[1].targets
    centred = targets - targets.mean(axis=0)

    def left_out_error(ridge: float) -> float:
        kept = values / (values + ridge)
        leverage = (vectors**2 @ kept + 1 / len(values))[:, None]
        misses = (centred - vectors * kept @ (vectors.T @ centred)) / (1 - leverage)
        return float(distances(misses, 0 * misses).mean())

    ridge = min(values.mean() * np.logspace(-3, 4, 15), key=left_out_error)
    weights = vectors / (values + ridge) @ (vectors.T @ centred)
    predictions = {'raw pixels': cross @ weights + targets.mean(axis=0)}
    for width in widths:
        top = vectors[:, :width]
        predictions[f'PCA {width}'] = decode_linearly(top * values[:width], targets, cross @ top)
    return predictions
