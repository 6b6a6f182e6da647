"""The trunk of a search with no labels: the coarse layout of what differs from the background."""

from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import keras, tf
from srl_training.network.head import constant

NAME = 'foreground'
FEATURES = 32
# Cosine waves along each side of the part of the picture in which things move.
WAVES = 10
# The foreground itself, and its red, green and blue.
CHANNELS = 4
SIDE_PX, LIGHT_STRIDE, CELL_PX = 128, 4, 3
# In levels of 255, summed over the colours. Less is noise or compression, however clean the video.
MIN_CONTRAST = 24.0
NOISE_FACTOR = 3.0


class Foreground(keras.layers.Layer):
    """Nothing in it is trained by gradients: `adapt` sets it, and then `projection` is assigned."""

    keypoint_columns = ()

    def __init__(self, camera: Camera, features: int = FEATURES) -> None:
        super().__init__()
        self.features = features
        self._pool = max(min(camera.shape[:2]) // SIDE_PX, 1)
        height, width = (side // self._pool for side in camera.shape[:2])
        self.background = constant(self, 'background', (height, width, 3), 0)
        self.threshold = constant(self, 'threshold', (), MIN_CONTRAST)
        self.color = constant(self, 'color', (3,), 0)
        self.down = constant(self, 'down', (height, WAVES), 0)
        self.across = constant(self, 'across', (width, WAVES), 0)
        self.projection = constant(self, 'projection', (CHANNELS * WAVES**2, FEATURES), 0)
        self.built = True

    def adapt(self, frames: np.ndarray) -> float:
        """To a sample of frames. Gives the share of the usual one that is not the background."""
        pictures = self._pooled(frames).numpy()
        light = pictures.mean(axis=(1, 2, 3), keepdims=True) + 1
        self.background.assign(np.median(pictures * (np.median(light) / light), axis=0))
        relit = self._relit(pictures)
        noise = np.median(self._contrast(relit)[::4])
        self.threshold.assign(max(NOISE_FACTOR * noise, MIN_CONTRAST))
        masks = self._mask(relit).numpy()
        self.color.assign(np.tensordot(masks, relit, 3) / max(masks.sum(), 1))
        activity = masks.var(axis=0)
        self.down.assign(_waves(activity.sum(axis=1)))
        self.across.assign(_waves(activity.sum(axis=0)))
        # Noise averages out in a cell, and a shift of the whole picture doesn't.
        cells = tf.nn.avg_pool2d(relit - self.background, CELL_PX, CELL_PX, 'VALID').numpy()
        return float(np.median((np.abs(cells).sum(axis=3) > MIN_CONTRAST).mean(axis=(1, 2))))

    def layout(self, frames: Any) -> Any:
        """How much of each wave there is in each channel of the foreground."""
        relit = self._relit(self._pooled(frames))
        mask = self._mask(relit)[..., None]
        channels = tf.concat([mask, mask * (relit - self.color) / 128], axis=3)
        height, width = self.background.shape[:2]
        rows = tf.matmul(self.down, tf.reshape(channels, (-1, height, width * CHANNELS)), True)
        waves = tf.matmul(self.across, tf.reshape(rows, (-1, width, CHANNELS)), True)
        return tf.reshape(waves, (-1, CHANNELS * WAVES**2))

    def call(self, frames: Any) -> Any:
        return self.layout(frames) @ self.projection[:, : self.features]

    def _pooled(self, frames: Any) -> Any:
        pictures = tf.cast(frames, tf.float32)
        if self._pool == 1:
            return pictures
        return tf.nn.avg_pool2d(pictures, self._pool, self._pool, 'VALID')

    def _relit(self, pictures: Any) -> Any:
        """In the background's light. The second pass leaves out what the first finds to differ."""
        seen = pictures[:, ::LIGHT_STRIDE, ::LIGHT_STRIDE] + 1
        usual = self.background[::LIGHT_STRIDE, ::LIGHT_STRIDE] + 1

        def gain(weights: Any) -> Any:
            wanted, found = (tf.reduce_sum(weights * x, (1, 2), True) for x in (usual, seen))
            return wanted / found

        misses = (seen * gain(tf.ones_like(seen)) - usual) / (self.threshold / 3)
        return pictures * gain(1 / (1 + misses**2))

    def _contrast(self, relit: Any) -> Any:
        return tf.reduce_sum(tf.abs(relit - self.background), axis=3)

    def _mask(self, relit: Any) -> Any:
        """It saturates early, so that a thing weighs the same whatever is behind it."""
        return tf.clip_by_value(self._contrast(relit) / self.threshold - 1, 0, 1)


def _waves(activity: np.ndarray) -> np.ndarray:
    """Cosines over the stretch of a side that holds nearly all the motion, fainter when finer."""
    share = np.cumsum(activity) / max(activity.sum(), 1e-9)
    first, last = share.searchsorted([0.002, 0.998])
    place = np.clip((np.arange(len(activity)) - first + 2) / (last - first + 4), 0, 1)
    orders = np.arange(WAVES)
    return np.cos(np.pi * place[:, None] * orders) / np.sqrt(1 + (orders / 2) ** 2) / SIDE_PX
