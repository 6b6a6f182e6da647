"""The layers that choose one spot in each frame of a window, and measure it."""

from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import keras, tf
from srl_training.network.head import constant, through
from srl_training.trunks.motion.spots import PATCH_PX, SPOTS, SpotFinder, grid

MAX_LOGIT = 6.0
# In logits, the most that a spot gains by lying on a path that bends as usual.
MAX_PATH_GAIN = 5.0
# x, y, size, how poorly a disc explains the patch, and the logit of showing the thing.
FEATURES = 5
# About as much as each of those is off; the first three are in pixels.
NOISE = (0.04, 0.04, 0.03, 0.2, 0.5)


class _OnPatches(keras.layers.Layer):
    def __init__(self, *layers: Any) -> None:
        super().__init__()
        self.stack = list(layers)
        self.apply(tf.zeros((1, PATCH_PX**2 * 9)))
        self.built = True

    def apply(self, patches: Any) -> Any:
        """The stack sees the frame and its two changes, in an order that is blind to time."""
        pixels = tf.reshape(tf.cast(patches, tf.float32), (-1, PATCH_PX, PATCH_PX, 9)) / 64
        own, one, other = tf.split(pixels, 3, axis=3)
        changes = [own - tf.minimum(one, other), own - tf.maximum(one, other)]
        return through(self.stack, tf.concat([own / 2 - 1, *changes], axis=3))


class Judge(_OnPatches):
    """From patches to the logit that each shows the thing, while there is a target."""

    def __init__(self) -> None:
        dense = keras.layers.Dense
        ends = keras.layers.Reshape((256,)), dense(24, 'relu'), dense(1)
        super().__init__(_convolution(16, 4, 2), _convolution(16, 3), *ends)

    def call(self, patches: Any) -> Any:
        return tf.reshape(self.apply(patches), (-1, SPOTS))


class Measurer(_OnPatches):
    """From patches to x and y in pixels, and the logarithms of the radius and of the misfit.

    Each pixel near the middle votes for them.
    """

    def __init__(self) -> None:
        votes = keras.layers.Conv2D(5, 1, kernel_initializer='zeros')
        super().__init__(_convolution(16, 3), _convolution(16, 3), _convolution(16, 1), votes)
        offsets = grid(PATCH_PX - 4)
        self._places = np.pad(offsets, ((0, 0), (0, 2)))
        self._nearness = -np.square(offsets).sum(axis=1) / 8

    def call(self, patches: Any) -> Any:
        votes = tf.reshape(self.apply(patches), (-1, len(self._places), 5))
        weights = tf.nn.softmax(3 * votes[..., 4] + self._nearness)
        return tf.reduce_sum(weights[..., None] * (votes[..., :4] + self._places), axis=1)


class MotionTrunk(keras.layers.Layer):
    """From windows to windows × frames × features.

    A path's bend is its second difference. `whitening` takes its miss of the `usual_bend` to
    standard deviations.
    """

    features, keypoint_columns = FEATURES, (0,)

    def __init__(self, camera: Camera, shrink: int) -> None:
        super().__init__()
        self.finder, self.judge, self.measurer = SpotFinder(camera, shrink), Judge(), Measurer()
        self.noise = np.multiply(NOISE, [self.finder.pixel] * 2 + [1] * 3)
        self.usual_bend = constant(self, 'usual_bend', (2,), 0)
        self.whitening = constant(self, 'whitening', (2, 2), 0)
        self.built = True

    def call(self, windows: Any) -> Any:
        return self.read(*self.finder(windows)[:2])

    def read(self, patches: Any, places: Any) -> Any:
        """The features of the likeliest spot of each frame."""
        frames = places.shape[1]
        logits = tf.reshape(self.judge(patches), (-1, frames, SPOTS))
        scores = tf.reshape(logits + self._support(logits, places), (-1, SPOTS))
        best = tf.argmax(scores, 1, tf.int32) + SPOTS * tf.range(tf.shape(scores)[0])
        patch, place, logit = (
            tf.gather(tf.reshape(each, (-1, size)), best)
            for each, size in ((patches, patches.shape[-1]), (places, 2), (logits, 1))
        )
        offset, log_radius, misfit = tf.split(self.measurer(patch), [2, 1, 1], axis=1)
        presence = MAX_LOGIT * tf.tanh(logit / MAX_LOGIT)
        features = [place + offset * self.finder.pixel, tf.exp(log_radius), misfit, presence]
        return tf.reshape(tf.concat(features, axis=1), (-1, frames, FEATURES))

    def _support(self, logits: Any, places: Any) -> Any:
        """For each spot, what the best path through it adds to its own logit."""
        frames = places.shape[1]
        flat = tf.reshape(places, (-1, 2))
        whitened = tf.reshape(flat @ self.whitening, (-1, frames, SPOTS, 2))
        usual = tf.unstack((self.usual_bend[None] @ self.whitening)[0])
        support: list[Any] = [0.0] * frames
        for first in range(frames - 2):
            squared = 0.0
            for axis in range(2):
                before, middle, after = _crossed(whitened[:, first : first + 3, :, axis])
                squared += tf.square(before - 2 * middle + after - usual[axis])
            total = sum(_crossed(logits[:, first : first + 3]))
            total -= tf.minimum(squared / 2, MAX_PATH_GAIN)
            for step, others in enumerate(((2, 3), (1, 3), (1, 2))):
                support[first + step] += tf.reduce_max(total, others) - logits[:, first + step]
        return tf.stack(support, axis=1)


def _crossed(values: Any) -> list[Any]:
    """The spots of three frames, each along an axis of its own."""
    shapes = np.where(np.eye(3), SPOTS, 1).tolist()
    return [tf.reshape(values[:, step], (-1, *shape)) for step, shape in enumerate(shapes)]


def _convolution(channels: int, side: int, stride: int = 1) -> Any:
    return keras.layers.Conv2D(
        channels, side, stride, activation='relu', kernel_initializer='he_normal'
    )
