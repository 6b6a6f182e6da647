"""Finds the small things that move in a window. There is nothing to learn in this."""

from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import tf

SPOTS, PATCH_PX = 8, 14
# In cells of 2×2 pixels: a spot is a square of changed cells within a wider one that is still.
SPOT_CELLS, SURROUND_CELLS = 2, 6
# Changes of about this many levels, summed over the channels, may be noise.
NOISE_LEVELS = 10.0
RING_RADII_PX = (2.0, 3.5, 5.0, 10.0)


class SpotFinder:
    """Finds what differs from a window's median, small and alone, in frames averaged by `shrink`.

    Places run from −1 to 1 across the shorter side; `pixel` is a patch's pixel in that measure.
    """

    def __init__(self, camera: Camera, shrink: int) -> None:
        self._shrink, self._shape = shrink, camera.shape
        self._size_px = np.array([camera.width_px, camera.height_px])
        self.pixel = 2 * shrink / float(self._size_px.min())

    def __call__(self, windows: Any) -> tuple[Any, Any, Any]:
        """By window, frame and spot: a patch, its place, and how much it stands out.

        A patch has nine channels: its own frame, then two other frames at the same place.
        """
        frames = windows.shape[1]
        pixels = tf.cast(tf.reshape(windows, (-1, *self._shape)), tf.float32)
        if self._shrink > 1:
            pixels = tf.nn.avg_pool2d(pixels, self._shrink, self._shrink, 'VALID')
        height, width = pixels.shape[1:3]
        salience = _salience(_halved(pixels), frames)
        strengths, cells = tf.math.top_k(salience, SPOTS)
        rows = cells // (width // 2)
        centres = tf.stack([cells - rows * (width // 2), rows], axis=-1) * 2 + SPOT_CELLS
        corners = tf.maximum(centres - PATCH_PX // 2, 0)
        corners = tf.minimum(corners, (width - PATCH_PX, height - PATCH_PX))
        middles = tf.cast(corners, tf.float32) + (PATCH_PX - self._size_px / self._shrink) / 2
        return _cut(pixels, corners), middles * self.pixel, strengths

    def describe(self, patches: Any, places: Any, strengths: Any) -> tuple[Any, Any, Any]:
        """Each spot's rough centre, its area in pixels, and a few numbers on how it looks."""
        own, *others = tf.split(tf.reshape(patches, (-1, PATCH_PX**2, 9)), 3, axis=2)
        change = tf.reduce_sum(tf.abs(own - _median(own, *others)), axis=2)
        offsets = grid(PATCH_PX)
        ring = np.digitize(np.hypot(*offsets.T), RING_RADII_PX)
        rings = np.eye(len(RING_RADII_PX), dtype=np.float32)[ring]
        middle = change * (ring < 2)
        weights = middle**2 / (tf.reduce_sum(middle**2, axis=1, keepdims=True) + 1)
        color = tf.reduce_sum(own * weights[..., None], axis=1) / 32
        amounts = tf.math.log(change @ (rings / rings.sum(axis=0)) + NOISE_LEVELS / 2) * 2
        looks = tf.concat([color, amounts, tf.reshape(strengths, (-1, 1))], axis=1)
        covered = change > tf.reduce_max(middle, axis=1, keepdims=True) / 2
        shape = (-1, *places.shape[1:3])
        return (
            places + tf.reshape(weights @ offsets, (*shape, 2)) * self.pixel,
            tf.reshape(tf.reduce_sum(tf.cast(covered, tf.float32), axis=1), shape),
            tf.reshape(looks, (*shape, looks.shape[1])),
        )


def grid(side_px: int) -> np.ndarray:
    """The x and y of each pixel of a square, from its middle."""
    offsets = np.indices((side_px, side_px), np.float32).reshape(2, -1)[::-1].T
    return offsets - np.float32((side_px - 1) / 2)


def _median(first: Any, second: Any, third: Any) -> Any:
    return tf.maximum(tf.minimum(first, second), tf.minimum(tf.maximum(first, second), third))


def _background_frames(frames: int) -> list[int]:
    return [0, frames - 1, frames // 2]


def _halved(pixels: Any) -> Any:
    rows, columns = pixels.shape[1] // 2, pixels.shape[2] // 2
    lines = tf.reshape(pixels[:, : 2 * rows, : 2 * columns], (-1, 2, 1, columns * 6))
    pairs = tf.reshape(tf.nn.avg_pool2d(lines, (2, 1), 1, 'VALID'), (-1, 6))
    means = pairs @ np.tile(np.eye(3, dtype=np.float32) / 2, (2, 1))
    return tf.reshape(means, (-1, rows, columns, 3))


def _pooled(pool: Any, maps: Any, cells: int) -> Any:
    """Down the columns. With those as its channels, a pooling is several times quicker."""
    lines = tf.reshape(maps, (-1, maps.shape[1], 1, maps.shape[2]))
    return tf.reshape(pool(lines, (cells, 1), 1, 'SAME'), (-1, *maps.shape[1:]))


def _flipped(maps: Any) -> Any:
    return tf.transpose(maps, (0, 2, 1))


def _salience(halved: Any, frames: int) -> Any:
    """Windows × frames × cells, zero but at local peaks."""
    rows, columns = halved.shape[1:3]
    halved = tf.reshape(halved, (-1, frames, rows * columns * 3))
    background = _median(*(halved[:, at : at + 1] for at in _background_frames(frames)))
    change = tf.reshape(tf.abs(halved - background), (-1, 3)) @ np.ones((3, 1), np.float32)
    change, mean, most = tf.reshape(change, (-1, rows, columns)), tf.nn.avg_pool2d, tf.nn.max_pool2d
    spot, around = (
        _pooled(mean, _flipped(_pooled(mean, change, cells)), cells)
        for cells in (SPOT_CELLS, SURROUND_CELLS)
    )
    ratio = spot / (around + NOISE_LEVELS)
    highest, ratio = _pooled(most, _flipped(_pooled(most, ratio, 3)), 3), _flipped(ratio)
    peaks = ratio * tf.cast(ratio >= highest, tf.float32)
    return tf.reshape(peaks, (-1, frames, rows * columns))


def _cut(pixels: Any, corners: Any) -> Any:
    frames, (height, width) = corners.shape[1], pixels.shape[1:3]
    shown = [
        [own, *[other for other in _background_frames(frames) if other != own][:2]]
        for own in range(frames)
    ]
    within = np.add.outer(np.arange(PATCH_PX) * width, np.arange(PATCH_PX)).reshape(-1, 1)
    within = (within + np.array(shown)[:, None] * height * width).reshape(frames, 1, -1)
    starts = tf.range(tf.shape(corners)[0])[:, None, None] * (frames * height * width)
    firsts = starts + corners[..., 0] + corners[..., 1] * width
    indices = tf.reshape(firsts[..., None] + within.astype(np.int32), (-1,))
    patches = tf.gather(tf.reshape(pixels, (-1, 3)), indices)
    return tf.reshape(patches, (-1, frames, SPOTS, PATCH_PX**2 * 9))
