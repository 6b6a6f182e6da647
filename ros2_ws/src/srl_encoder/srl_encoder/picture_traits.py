"""A coarse description of a frame that ordinary changes of light and compression hardly alter."""

from typing import NamedTuple

import cv2
import numpy as np

CELLS, SKETCH_PX = 16, 64
# Odd, so that zero lies in the middle of a bin, and a change of sign reverses the bins.
BINS = 9

# Each trait of a cell, with a value that is neither small nor large. Redness is against blue.
SCALES = {
    'brightness': 1.0,
    'redness': 0.15,
    'greenness': 0.1,
    'brightness across': 0.1,
    'redness across': 0.05,
    'brightness down': 0.1,
    'redness down': 0.05,
    'redness less its mean': 0.1,
    'texture': 0.15,
}
SHAPE = (len(SCALES), CELLS, CELLS, BINS)
USUAL_TEXTURE, MIN_SPREAD = 0.15, 0.02

# In logarithms, a change of light is an offset. The 16 keeps the noise of dark parts small.
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 16)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)
_SCALES = np.repeat(list(SCALES.values()), CELLS**2).astype(np.float32)
_MIDDLE_BINS = (np.arange(len(_SCALES)) * BINS + BINS / 2).astype(np.float32)
# Filters as matrices, since at this size a product is quicker than a convolution.
_DOWN = np.array(np.gradient(2 * np.eye(CELLS), axis=0), np.float32)
_ACROSS = _DOWN.T.copy()
_CURVATURE = np.diff(np.eye(2 * CELLS, dtype=np.float32)[np.r_[0, : 2 * CELLS, -1]], 2, axis=0)


class Traits(NamedTuple):
    """`bins` has a flat index into an array of `SHAPE` for each trait of each cell."""

    bins: np.ndarray
    contrast: float


def sketch(frame: np.ndarray) -> np.ndarray:
    """Sampled, not averaged, so that a large frame takes hardly longer than a small one."""
    return cv2.resize(frame, (SKETCH_PX, SKETCH_PX))


def traits_of(picture: np.ndarray) -> Traits:
    """Of a `sketch`."""
    fine = cv2.resize(picture, (2 * CELLS, 2 * CELLS))
    coarse = cv2.LUT(cv2.resize(fine, (CELLS, CELLS)), _LOGARITHMS)
    values = np.empty(SHAPE[:3], np.float32)
    np.matmul(_OPPONENTS, coarse.reshape(-1, 3).T, out=values[:3].reshape(3, -1))
    brightness, redness = values[0], values[1]
    np.matmul(values[:2], _ACROSS, out=values[3:5])
    np.matmul(_DOWN, values[:2], out=values[5:7])
    np.subtract(redness, cv2.mean(redness)[0], out=values[7])
    green = cv2.LUT(cv2.extractChannel(fine, 1), _LOGARITHMS)
    detail = np.abs(green @ _CURVATURE.T + _CURVATURE @ green)
    np.subtract(cv2.resize(detail, (CELLS, CELLS)), USUAL_TEXTURE, out=values[8])
    darkest, brightest = cv2.minMaxLoc(brightness)[:2]
    mean, spread = cv2.meanStdDev(brightness)
    brightness -= mean.item()
    brightness /= spread.item() + MIN_SPREAD
    flat = values.ravel()
    bins = flat / (np.abs(flat) + _SCALES) * (BINS / 2) + _MIDDLE_BINS
    return Traits(bins.astype(np.intp), brightest - darkest)


def negated(table: np.ndarray, *words: str) -> np.ndarray:
    """A table of `SHAPE`, as it would be if each trait with one of the words changed sign."""
    changes = [any(word in name for word in words) for name in SCALES]
    return np.where(np.reshape(changes, (-1, 1, 1, 1)), table[..., ::-1], table)
