"""Changes to a window's pictures that training is to get used to. Each holds for all its frames."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from srl_training.framework import tf

LIGHT_SPREAD, STAINED_SHARE = 0.1, 0.25
COMPRESSED_SHARE, JPEG_QUALITIES = 0.2, (30, 90)


def warped(window: np.ndarray, matrix: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    border = cv2.BORDER_REPLICATE
    return np.array([cv2.warpAffine(each, matrix, size_px, borderMode=border) for each in window])


def shifted(window: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As by a camera that was nudged."""
    height, width = window.shape[1:3]
    matrix = np.array(
        cv2.getRotationMatrix2D((width / 2, height / 2), 0, rng.normal(1, 0.02)), float
    )
    matrix[:, 2] += rng.normal(0, min(height, width) / 64, 2)
    return warped(window, matrix, (width, height))


def paste_patch(pictures: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> None:
    """Cover up to a quarter of `pictures` with a piece of another, as clutter would."""
    sides = np.array(other.shape[:2])
    height, width = rng.integers(1, sides // 2 + 1)
    (top, left), (row, column) = rng.integers(sides - (height, width) + 1, size=(2, 2))
    patch = other[row : row + height, column : column + width]
    pictures[..., top : top + height, left : left + width, :] = patch


def sometimes_stained(window: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a soft blot of any colour, such as a shadow or a stray thing that no label has shown."""
    if rng.random() > STAINED_SHARE:
        return window
    rows, columns = (
        np.exp(-(((np.arange(side) - rng.uniform(0, side)) / rng.uniform(3, 20)) ** 2))
        for side in window.shape[1:3]
    )
    cover = np.minimum(rng.uniform(0.3, 2) * np.outer(rows, columns), 1)[..., None]
    color = (rng.uniform(0, 255) + rng.normal(0, 20, 3)).clip(0, 255)
    return (window * np.float32(1 - cover) + np.float32(cover * color)).astype(np.uint8)


def sometimes_compressed(window: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() > COMPRESSED_SHARE:
        return window
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*JPEG_QUALITIES)))
    files = (cv2.imencode('.jpg', frame, quality)[1] for frame in window)
    return np.array([cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files])


def random_lights(count: int, rng: np.random.Generator) -> np.ndarray:
    """For each window, a gain for each colour and then a level to add."""
    gains = rng.normal(size=(count, 1)) + 0.3 * rng.normal(size=(count, 3))
    levels = 60 * rng.normal(size=(count, 1))
    return np.hstack([np.exp(LIGHT_SPREAD * gains), LIGHT_SPREAD * levels], dtype=np.float32)


def in_light(prepare: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    """`prepare` after `random_lights`, fused into one pass over the pixels."""

    def lit(windows: Any, lights: Any) -> Any:
        lights = lights[:, None, None, None]
        return prepare(tf.cast(windows, tf.float32) * lights[..., :3] + lights[..., 3:])

    return tf.function(lit, jit_compile=True, autograph=False)
