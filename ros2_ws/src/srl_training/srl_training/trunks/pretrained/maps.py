"""The early stages of an ImageNet EfficientNet-B0, frozen, for their maps at strides 8 and 16."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Camera
from srl_training.framework import keras, tf
from srl_training.trunks.efficientnet import IMAGENET_DEVIATION, IMAGENET_MEAN

# By stage: its blocks, their kernel's side, the first one's stride, and their output channels.
STAGES = ((1, 3, 1, 16), (2, 3, 2, 24), (2, 5, 2, 40), (3, 3, 2, 80))
READ_STAGES = (2, 3)
STEM_CHANNELS, EXPANSION = 32, 6
# Frames are resized to about this many pixels. More gain nothing, and cost time on the robot.
PIXELS, COARSEST_STRIDE = 96 * 128, 16
WEIGHTS_FILE = 'model.safetensors'


class Unavailable(SrlError):
    """The pretrained weights can't be had."""


def fetch_weights(place: str) -> dict[str, np.ndarray]:
    """`place` is a model hub address (`hf://...`) or a folder that holds a copy of one."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    logging.getLogger('huggingface_hub').setLevel(logging.ERROR)
    try:
        if place.startswith('hf://'):
            return load_file(hf_hub_download(place.removeprefix('hf://'), WEIGHTS_FILE))
        return load_file(Path(place, WEIGHTS_FILE))
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise Unavailable(
            f'could not load EfficientNet weights from {place} ({cause}): pass --weights a folder '
            f'with the {WEIGHTS_FILE} of timm/efficientnet_b0.ra_in1k'
        ) from error


class Convolution(keras.layers.Layer):
    """With its batch normalisation folded in. `keys` name the two in the published weights."""

    def __init__(
        self,
        keys: tuple[str, ...],
        inputs: int,
        outputs: int | None,
        side: int = 1,
        stride: int = 1,
    ) -> None:
        super().__init__()
        self._keys, self._stride, self._depthwise = keys, stride, outputs is None
        self.kernel = self.add_weight((side, side, inputs, outputs or 1), 'zeros', name='kernel')
        self.bias = self.add_weight((outputs or inputs,), 'zeros', name='bias')
        self.built = True

    def fill(self, published: dict[str, np.ndarray]) -> None:
        convolution, *normalisation = self._keys
        kernel, bias = published[f'{convolution}.weight'], published.get(f'{convolution}.bias')
        for key in normalisation:
            gain = published[f'{key}.weight'] / np.sqrt(published[f'{key}.running_var'] + 1e-5)
            kernel = kernel * gain[:, None, None, None]
            bias = published[f'{key}.bias'] - gain * published[f'{key}.running_mean']
        self.kernel.assign(kernel.transpose((2, 3, 0, 1) if self._depthwise else (2, 3, 1, 0)))
        self.bias.assign(bias)

    def call(self, maps: Any) -> Any:
        # The weights were trained with equal padding on each side, which "same" isn't at stride 2.
        border, strides = self.kernel.shape[0] // 2, (1, self._stride, self._stride, 1)
        if self._stride > 1:
            maps = tf.pad(maps, [(0, 0), (border, border), (border, border), (0, 0)])
        convolve = tf.nn.depthwise_conv2d if self._depthwise else tf.nn.conv2d
        padding = 'VALID' if self._stride > 1 else 'SAME'
        return tf.nn.bias_add(convolve(maps, self.kernel, strides, padding), self.bias)


class Block(keras.layers.Layer):
    """Expand, filter each channel, weigh the channels by their means, and project."""

    def __init__(self, key: str, inputs: int, outputs: int, side: int, stride: int) -> None:
        super().__init__()
        expands = inputs != STEM_CHANNELS
        wide = inputs * EXPANSION if expands else inputs
        names = ['conv_pw', 'conv_dw', 'conv_pwl'] if expands else ['conv_dw', 'conv_pw']
        keys = [(f'{key}.{name}', f'{key}.bn{index}') for index, name in enumerate(names, 1)]
        self.widening = [Convolution(keys[0], inputs, wide)] if expands else []
        self.filter = Convolution(keys[-2], wide, None, side, stride)
        self.squeeze = Convolution((f'{key}.se.conv_reduce',), wide, inputs // 4)
        self.excite = Convolution((f'{key}.se.conv_expand',), inputs // 4, wide)
        self.projection = Convolution(keys[-1], wide, outputs)
        self._is_residual = inputs == outputs and stride == 1
        self.built = True

    def call(self, maps: Any) -> Any:
        wide = maps
        for layer in (*self.widening, self.filter):
            wide = _swish(layer(wide))
        means = tf.reduce_mean(wide, axis=(1, 2), keepdims=True)
        projected = self.projection(wide * tf.sigmoid(self.excite(_swish(self.squeeze(means)))))
        return projected + maps if self._is_residual else projected


class Maps(keras.layers.Layer):
    """From 8-bit frames to a list of maps."""

    def __init__(self, camera: Camera) -> None:
        super().__init__()
        scale = math.sqrt(PIXELS / (camera.width_px * camera.height_px))
        cells = (max(round(side * scale / COARSEST_STRIDE), 2) for side in camera.shape[:2])
        self._size_px = tuple(COARSEST_STRIDE * count for count in cells)
        self._shrink = max(int(1 / scale), 1)
        self.stem = Convolution(('conv_stem', 'bn1'), 3, STEM_CHANNELS, side=3, stride=2)
        self.blocks, self._read, inputs = [], [], STEM_CHANNELS
        for stage, (count, side, stride, outputs) in enumerate(STAGES):
            for index in range(count):
                key = f'blocks.{stage}.{index}'
                self.blocks.append(Block(key, inputs, outputs, side, 1 if index else stride))
                self._read.append(stage in READ_STAGES and index == count - 1)
                inputs = outputs
        self.built = True

    def fill(self, published: dict[str, np.ndarray]) -> None:
        self.stem.fill(published)
        for block in self.blocks:
            for layer in (*block.widening, block.filter, block.squeeze, block.excite):
                layer.fill(published)
            block.projection.fill(published)

    def call(self, frames: Any) -> list[Any]:
        pixels = tf.cast(frames, tf.float32)
        if self._shrink > 1:
            pixels = tf.nn.avg_pool2d(pixels, self._shrink, self._shrink, 'VALID')
        pixels = (tf.image.resize(pixels, self._size_px) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        maps, read = _swish(self.stem(pixels)), []
        for block, is_read in zip(self.blocks, self._read, strict=True):
            maps = block(maps)
            read += [maps] * is_read
        return read


def _swish(values: Any) -> Any:
    return values * tf.sigmoid(values)
