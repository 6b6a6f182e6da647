"""The layers that find a few keypoints at half resolution, then measure each in a small patch."""

from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import keras, tf
from srl_training.network.head import mlp, through

PATCH_PX = 12
PATCH_CHANNELS, DEEP_PATCH_CHANNELS = 12, 24
# Heat-map logits are multiplied by this, so that a small object can outweigh its background.
SHARPNESS = 8.0
ROUGH_FEATURES, EXACT_FEATURES = 6, 3


class Detector(keras.layers.Layer):
    """A 3×3 and a 1×1 convolution, from images to images × maps × pixels less their border.

    A `deep` one adds a branch with one more hidden layer, which starts silent.
    """

    def __init__(self, channels: int, maps: int, deep: bool = False) -> None:
        super().__init__()
        self.kernel = self.add_weight((3, 3, 3, channels), 'he_normal', name='filter')
        self.bias = self.add_weight((channels,), 'zeros', name='threshold')
        self.mix = self.add_weight(
            (channels, maps), keras.initializers.RandomNormal(0, 0.03), name='mix'
        )
        self.offset = self.add_weight((maps,), 'zeros', name='offset')
        self.branch = mlp(channels, 1, maps, 'relu') if deep else []
        through(self.branch, tf.zeros((1, channels)))
        self.built = True

    def seek(self, index: int, color: np.ndarray, background: np.ndarray | None = None) -> None:
        """Start map `index` as one less the city-block distance from `color`, on six channels.

        It falls more steeply if it must, to reach −1 at the `background`.
        """
        contrast = 2 if background is None else np.abs(_centred(color) - _centred(background)).sum()
        kernel, bias, mix, offset, *branch = self.get_weights()
        channels = slice(6 * index, 6 * index + 6)
        signs = np.hstack([np.eye(3), -np.eye(3)])
        kernel[..., channels] = 0
        kernel[1, 1, :, channels] = signs
        bias[channels] = -_centred(color) @ signs
        mix[channels, index], offset[index] = -2 / np.clip(contrast, 0.4, 2), 1
        self.set_weights([kernel, bias, mix, offset, *branch])

    def call(self, pixels: Any) -> Any:
        hidden = tf.nn.bias_add(tf.nn.conv2d(_centred(pixels), self.kernel, 1, 'VALID'), self.bias)
        channels, maps = self.mix.shape
        flat = tf.reshape(tf.nn.relu(hidden), (-1, channels))
        logits = flat @ self.mix + self.offset
        if self.branch:
            logits += through(self.branch, flat)
        logits = tf.reshape(logits, (-1, hidden.shape[1] * hidden.shape[2], maps))
        return tf.transpose(logits, (0, 2, 1))


class Locator(keras.layers.Layer):
    """Soft-argmax keypoints on half-size frames. Positions run from −1 to 1 across the
    shorter side, so the weights serve frames of any shape.
    """

    def __init__(self, keypoints: int, camera: Camera) -> None:
        super().__init__()
        self.detector = Detector(6 * keypoints + 4, keypoints)
        self.width_px, self.height_px = camera.width_px, camera.height_px
        self.size_px = min(self.width_px, self.height_px)
        self.columns = self.width_px // 2 - 2
        self._powers = _grid_powers(self.height_px // 2 - 2, self.columns, 4 / self.size_px)
        self.built = True

    def heat(self, halved: Any) -> Any:
        return self.detector(tf.cast(halved, tf.float32)) * SHARPNESS

    def describe(self, heat: Any) -> Any:
        """Frames × keypoints × (x, y, three second moments, strength)."""
        peak = tf.reduce_max(heat, axis=-1, keepdims=True)
        sums = tf.tensordot(tf.exp(heat - peak), self._powers, 1)
        mass = sums[..., :1]
        x, y, xx, yy, xy = tf.split(sums[..., 1:] / mass, 5, axis=-1)
        strength = (peak + tf.math.log(mass)) / SHARPNESS
        return tf.concat([x, y, xx - x * x, yy - y * y, xy - x * y, strength], axis=-1)

    def call(self, halved: Any) -> Any:
        return tf.reshape(self.describe(self.heat(halved)), (tf.shape(halved)[0], self.features))

    @property
    def features(self) -> int:
        return self.detector.mix.shape[1] * ROUGH_FEATURES

    def compact(self, features: np.ndarray) -> tuple[bool, ...]:
        """Whether each keypoint, in most of these frames, is on something that fits in a patch."""
        rough = features.reshape(len(features), -1, ROUGH_FEATURES)
        radius_px = np.sqrt(np.abs(rough[..., 2] + rough[..., 3])) * self.size_px / 2
        return tuple((np.median(radius_px, axis=0) < PATCH_PX / 4).tolist())


class KeypointTrunk(keras.layers.Layer):
    """A compact keypoint gives its exact position and size; a wide one, the locator's description.

    `cut` is the costly part and `measure` the exact one. Kept apart, the exact part can train on
    cached patches of every frame many times over.
    """

    def __init__(self, locator: Locator, compact: tuple[bool, ...], deep: bool) -> None:
        super().__init__()
        self.locator = locator
        self._compact = tuple(np.flatnonzero(compact).tolist())
        self._wide = tuple(np.flatnonzero(np.logical_not(compact)).tolist())
        channels = DEEP_PATCH_CHANNELS if deep else PATCH_CHANNELS
        self.patch_detectors = [Detector(channels, 1, deep) for _ in self._compact]
        self.features = len(self._compact) * EXACT_FEATURES + len(self._wide) * ROUGH_FEATURES
        self._powers = _grid_powers(PATCH_PX, PATCH_PX, 2 / locator.size_px)[:, :3]
        self.built = True

    @property
    def keypoint_columns(self) -> tuple[int, ...]:
        sizes = [EXACT_FEATURES] * len(self._compact) + [ROUGH_FEATURES] * len(self._wide)
        return tuple(np.cumsum([0, *sizes[:-1]]).tolist())

    def half_hide(self, window_features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The windows as they would be with the compact keypoints partly covered in one frame."""
        hidden, count = window_features.copy(), len(window_features)
        rows, instants = np.arange(count), rng.integers(hidden.shape[1], size=count)
        for column in self.keypoint_columns[: len(self.patch_detectors)]:
            left = rng.uniform(0.15, 0.9, (count, 1))
            radius = hidden[rows, instants, column + 2, None] / self.locator.size_px
            shift = rng.normal(size=(count, 2)) * radius * (1 - left)
            hidden[rows, instants, column : column + 2] += shift
            hidden[rows, instants, column + 2] *= left[:, 0]
        return hidden

    def cut(self, frames: Any) -> list[Any]:
        """A patch and its centre for each compact keypoint, then a description of each wide one."""
        locator, side = self.locator, PATCH_PX + 2
        width, height, columns = locator.width_px, locator.height_px, locator.columns
        even = tf.cast(frames, tf.float32)
        if height % 2 or width % 2:
            even = even[:, : height - height % 2, : width - width % 2]
        # This is the mean of each 2×2 pixels, which LiteRT takes twice as long to get by pooling.
        heat = self.locator.heat(tf.image.resize(even, (height // 2, width // 2)))
        within = (np.arange(side)[:, None] * width + np.arange(side)).astype(np.int32)
        flat = tf.reshape(frames, (-1, height * width, 3))
        parts = []
        for keypoint in self._compact:
            cell = tf.argmax(heat[:, keypoint], axis=1, output_type=tf.int32)
            corner = tf.stack([cell % columns, cell // columns], axis=1) * 2 + 3 - side // 2
            corner = tf.minimum(tf.maximum(corner, 0), (width - side, height - side))
            first = corner[:, 0] + corner[:, 1] * width
            parts.append(tf.gather(flat, first[:, None, None] + within, batch_dims=1))
            centre = tf.cast(corner, tf.float32) + (side - np.array([width, height])) / 2
            parts.append(centre * (2 / locator.size_px))
        return parts + [self.locator.describe(heat[:, keypoint]) for keypoint in self._wide]

    def measure(self, *parts: Any) -> Any:
        features = []
        for index, detector in enumerate(self.patch_detectors):
            patch, centre = parts[2 * index : 2 * index + 2]
            sums = tf.sigmoid(4 * detector(tf.cast(patch, tf.float32))[:, 0]) @ self._powers
            area = sums[:, :1] + 1e-2
            features += [centre + sums[:, 1:] / area, tf.sqrt(area)]
        return tf.concat([*features, *parts[2 * len(self.patch_detectors) :]], axis=1)

    def call(self, frames: Any) -> Any:
        return self.measure(*self.cut(frames))


def _centred(pixels: Any) -> Any:
    return pixels * (2 / 255) - 1


def _grid_powers(rows: int, columns: int, step: float) -> np.ndarray:
    """1, x, y, x², y² and xy for each cell of a grid centred on zero."""
    y, x = (
        np.indices((rows, columns)).reshape(2, -1) - (np.array([[rows], [columns]]) - 1) / 2
    ) * step
    return np.stack([x**0, x, y, x * x, y * y, x * y], axis=1).astype(np.float32)
