"""Two readings of the frozen maps: a linear one, and votes."""

from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import keras, tf
from srl_training.network.head import constant
from srl_training.trunks.pretrained.maps import Maps
from srl_training.trunks.votes.layers import Convolution, NumberVotes, Residual, cell_centres

VOTER_CHANNELS = 48


class Voters(keras.layers.Layer):
    """From cells of `shape` to what NumberVotes gives."""

    def __init__(self, shape: tuple[int, int, int], numbers: int) -> None:
        super().__init__()
        places = cell_centres(*shape[:2])
        places = (places - places.mean(axis=(0, 1))) / (np.ptp(places, axis=(0, 1)).min() / 2)
        self.narrowing = Convolution(shape[2], VOTER_CHANNELS, side=1)
        self.first, self.second = Residual(VOTER_CHANNELS), Residual(VOTER_CHANNELS)
        self.votes = NumberVotes(VOTER_CHANNELS, numbers, places)
        self.built = True

    def loss(self, cells: Any, targets: Any, scale: Any) -> Any:
        return self.votes.loss(self._hidden(cells), targets, scale)

    def call(self, cells: Any) -> Any:
        return self.votes(self._hidden(cells))

    def _hidden(self, cells: Any) -> Any:
        return self.second(self.first(tf.nn.relu(self.narrowing(cells)) + self.votes.placing))


class MapReader(keras.layers.Layer):
    """From 8-bit frames to an estimate: `share` of the votes', and the rest of the linear one."""

    keypoint_columns = ()

    def __init__(self, camera: Camera, features: int) -> None:
        super().__init__()
        self.maps, self.features = Maps(camera), features
        self.shape = tuple(self.raw_cells(tf.zeros((1, *camera.shape))).shape[1:])
        self.centre = constant(self, 'centre', self.shape[2:], 0)
        self.gain = constant(self, 'gain', self.shape[2:], 1)
        self.reading = constant(self, 'reading', (int(np.prod(self.shape)), features), 0)
        self.offset = constant(self, 'offset', (features,), 0)
        self.share = constant(self, 'share', (), 0)
        self.voters = Voters(self.shape, features)
        self.built = True

    def raw_cells(self, frames: Any) -> Any:
        fine, coarse = self.maps(frames)
        return tf.concat([tf.nn.avg_pool2d(fine, 2, 2, 'SAME'), coarse], axis=-1)

    def readings(self, cells: Any) -> tuple[Any, Any]:
        """Of scaled cells: the votes' estimate, and the linear one."""
        flat = tf.reshape(cells, (-1, self.reading.shape[0]))
        return self.voters(cells)[:, : self.features], flat @ self.reading + self.offset

    def call(self, frames: Any) -> Any:
        voted, linear = self.readings((self.raw_cells(frames) - self.centre) * self.gain)
        return linear + self.share * (voted - linear)
