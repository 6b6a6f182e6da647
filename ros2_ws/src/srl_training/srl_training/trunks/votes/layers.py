"""The convolutions that see shape and motion, and the votes that are read from their cells."""

import math
from typing import Any

import numpy as np

from srl_common.task import Camera
from srl_training.framework import keras, tf

STRIDE, COARSE_STRIDE = 8, 16
# Of the places that the votes come from, this many are passed on.
MAX_PLACES = 4
# Votes this near the best one, in working pixels, are for the same point.
AGREEMENT_PX = 4.0


class Convolution(keras.layers.Layer):
    """With no `gain`, it starts at zero and is a readout, which Descent trains by Adam."""

    def __init__(
        self, inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = 1
    ) -> None:
        super().__init__()
        start = keras.initializers.RandomNormal(0, gain * math.sqrt(2 / (side * side * inputs)))
        name = 'kernel' if gain else 'readout'
        self.kernel = self.add_weight((side, side, inputs, outputs), start, name=name)
        self.bias = self.add_weight((outputs,), 'zeros', name='bias')
        self._stride, self.built = stride, True

    def call(self, maps: Any) -> Any:
        return tf.nn.bias_add(tf.nn.conv2d(maps, self.kernel, self._stride, 'SAME'), self.bias)


class Residual(Convolution):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, gain=0.5)

    def call(self, maps: Any) -> Any:
        return maps + tf.nn.relu(super().call(maps))


def motion_channels(windows: Any) -> Any:
    """The last frame, how far three frames lie from their median, and how the brightness changed.

    The median is mostly background, so what moves stands out where it is in each frame. The
    sides are padded to whole coarse cells, so that a crop's cells are laid out like a frame's.
    """
    count, height, width = windows.shape[1:4]
    border = [(0, 0), (0, -height % COARSE_STRIDE), (0, -width % COARSE_STRIDE), (0, 0)]
    if count == 1:
        return tf.pad(windows[:, 0] / 64 - 2, border)
    # With each colour as a plane, this is several times as fast, in training and on the robot.
    planes = tf.transpose(windows, (0, 1, 4, 2, 3))
    first, middle, last = (planes[:, index] for index in (0, (count - 1) // 2, count - 1))
    median = tf.maximum(tf.minimum(first, middle), tf.minimum(tf.maximum(first, middle), last))
    distances = [_summed(tf.abs(frame - median)) / 48 for frame in (first, middle, last)]
    changes = [(_summed(last) - _summed(frame)) / 96 for frame in (first, middle)]
    channels = tf.concat([last / 64 - 2, *distances, *changes], axis=1)
    return tf.pad(tf.transpose(channels, (0, 2, 3, 1)), border)


def _summed(planes: Any) -> Any:
    return planes[:, :1] + planes[:, 1:2] + planes[:, 2:]


class Backbone(keras.layers.Layer):
    """From `motion_channels` to cells at STRIDE, each of which sees about 90 pixels across."""

    def __init__(self, frames: int, channels: int) -> None:
        super().__init__()
        sizes = (3 if frames == 1 else 8, channels, 2 * channels, wide := 4 * channels)
        self.down = [Convolution(sizes[n], sizes[n + 1], stride=2) for n in range(3)]
        self.near, self.far = Residual(wide), Residual(wide)
        self.coarser = Convolution(wide, wide, stride=2)
        self.finer = Convolution(wide, wide, side=1, gain=0.5)
        self.joined = Residual(wide)
        self.built = True

    def call(self, maps: Any, placing: Any = 0.0) -> Any:
        """`placing` is added to the cells, to tell them where they are."""
        for layer in self.down:
            maps = tf.nn.relu(layer(maps))
        maps = self.near(maps) + placing
        context = self.finer(self.far(tf.nn.relu(self.coarser(maps))))
        return self.joined(maps + tf.image.resize(context, maps.shape[1:3], 'nearest'))


class NumberVotes(keras.layers.Layer):
    """For each number, each cell gives a weight and a vote: a slope on its place, plus an offset.

    `places` is rows × columns × (x, y).
    """

    def __init__(self, channels: int, numbers: int, places: np.ndarray) -> None:
        super().__init__()
        self._places, self._numbers = places.astype(np.float32), numbers
        self.readout = Convolution(channels, 2 * numbers, side=1, gain=0)
        start = keras.initializers.RandomNormal(0, 0.2)
        self.embedding = self.add_weight((2, channels), start, name='embedding')
        self.slopes = self.add_weight((3, numbers), 'zeros', name='slopes')
        self.built = True

    @property
    def placing(self) -> Any:
        return tf.tensordot(self._places, self.embedding, 1)

    def loss(self, cells: Any, targets: Any, scale: Any) -> Any:
        """The target's surprise under the mixture of the votes, and the miss of their mean.

        The mixture rewards any one cell that is right, and so finds small things.
        """
        log_weights, votes = self._ballots(cells)
        surprise = -tf.reduce_logsumexp(log_weights - tf.abs(votes - targets[:, None]) / scale, 1)
        miss = tf.abs(tf.reduce_sum(tf.exp(log_weights) * votes, axis=1) - targets)
        return tf.reduce_mean(surprise + miss / tf.maximum(scale, 0.1))

    def call(self, cells: Any) -> Any:
        """The estimates, the places that the first come from, and how far the votes disagree."""
        log_weights, votes = self._ballots(cells)
        weights = tf.exp(log_weights)
        estimates = tf.reduce_sum(weights * votes, axis=1)
        dissent = tf.reduce_sum(weights * tf.abs(votes - estimates[:, None]), axis=1)
        first = weights[:, :, :MAX_PLACES, None]
        places = tf.reduce_sum(first * self._places.reshape(-1, 1, 2), axis=1)
        places = tf.reshape(places, (-1, 2 * first.shape[2]))
        return tf.concat([estimates, places, tf.reduce_mean(dissent, 1, keepdims=True)], axis=1)

    def _ballots(self, cells: Any) -> tuple[Any, Any]:
        places = self._places.reshape(-1, 2)
        outputs = tf.reshape(self.readout(cells), (-1, len(places), 2 * self._numbers))
        logits, offsets = tf.split(outputs, 2, axis=-1)
        line = tf.matmul(np.insert(places, 2, 1, axis=1), self.slopes)
        return logits - tf.reduce_logsumexp(logits, 1, keepdims=True), line + 0.1 * offsets


class WindowReader(keras.layers.Layer):
    """What the two trunks share. Frames are averaged down by `shrink` to working pixels."""

    def __init__(self, camera: Camera, frames: int, channels: int, shrink: int) -> None:
        super().__init__()
        self.backbone, self.shrink = Backbone(frames, channels), shrink
        self._size_px = np.array([camera.width_px, camera.height_px])

    def places(self, working_px: Any) -> Any:
        """As keypoints are given: from −1 to 1 across the frame's shorter side."""
        frame_px = (working_px + 0.5) * self.shrink
        return (2 * frame_px - self._size_px.astype(np.float32)) / float(self._size_px.min())

    def channels(self, windows: Any) -> Any:
        pixels = tf.cast(windows, tf.float32)
        if self.shrink > 1:
            frames = tf.reshape(pixels, (-1, *pixels.shape[2:]))
            frames = tf.nn.avg_pool2d(frames, self.shrink, self.shrink, 'VALID')
            pixels = tf.reshape(frames, (-1, pixels.shape[1], *frames.shape[1:]))
        return motion_channels(pixels)


class NumberReader(WindowReader):
    """From windows of 8-bit frames to what NumberVotes gives."""

    def __init__(
        self, camera: Camera, frames: int, channels: int, shrink: int, numbers: int
    ) -> None:
        super().__init__(camera, frames, channels, shrink)
        rows, columns = (2 * math.ceil(side // shrink / COARSE_STRIDE) for side in camera.shape[:2])
        self.votes = NumberVotes(4 * channels, numbers, self.places(cell_centres(rows, columns)))
        self.features = numbers + 2 * min(numbers, MAX_PLACES) + 1
        self.keypoint_columns = tuple(range(numbers, self.features - 1, 2))
        self.built = True

    def loss(self, channels: Any, targets: Any, scale: Any) -> Any:
        return self.votes.loss(self.backbone(channels, placing=self.votes.placing), targets, scale)

    def call(self, windows: Any) -> Any:
        return self.votes(self.backbone(self.channels(windows), placing=self.votes.placing))


class PointReader(WindowReader):
    """From windows of 8-bit frames to each point's place, then each one's probability.

    Each cell votes for a place near itself. The cells compete with each other, and with a logit of
    zero for "not in this picture", which makes crops and whole frames comparable.
    """

    def __init__(
        self, camera: Camera, frames: int, channels: int, shrink: int, numbers: int
    ) -> None:
        super().__init__(camera, frames, channels, shrink)
        self._points = numbers // 2
        self.readout = Convolution(4 * channels, 3 * self._points, side=1, gain=0)
        self.features, self.keypoint_columns = 3 * self._points, tuple(range(0, numbers, 2))
        self.built = True

    def loss(self, channels: Any, targets: Any, scale: Any) -> Any:
        """`targets` is crops × points × (x, y) in working pixels, and NaN for one not there."""
        logits, votes = self.ballots(channels)
        is_seen = tf.math.is_finite(targets[..., 0])
        targets = tf.where(is_seen[..., None], targets, 0)
        distances = tf.sqrt(tf.reduce_sum((votes - targets[:, None]) ** 2, axis=-1) + 1e-2)
        right = tf.where(is_seen, tf.reduce_logsumexp(logits - distances / scale, axis=1), 0)
        return tf.reduce_mean(tf.nn.softplus(tf.reduce_logsumexp(logits, axis=1)) - right)

    def ballots(self, channels: Any) -> tuple[Any, Any]:
        """Logits as windows × cells × points, and votes with x and y on a further axis."""
        outputs = self.readout(self.backbone(channels))
        centres = cell_centres(*outputs.shape[1:3]).reshape(-1, 1, 2)
        outputs = tf.reshape(outputs, (-1, len(centres), self._points, 3))
        return outputs[..., 0] - 5, centres + outputs[..., 1:] * (STRIDE / 4)

    def call(self, windows: Any) -> Any:
        logits, votes = self.ballots(self.channels(windows))
        logits, votes = tf.transpose(logits, (0, 2, 1)), tf.transpose(votes, (0, 2, 1, 3))
        peak = tf.reduce_max(logits, axis=2, keepdims=True)
        is_best = tf.one_hot(tf.argmax(logits, axis=2, output_type=tf.int32), logits.shape[2])
        best = tf.reduce_sum(is_best[..., None] * votes, axis=2, keepdims=True)
        agreement = tf.exp(-tf.reduce_sum((votes - best) ** 2, axis=-1) / (2 * AGREEMENT_PX**2))
        odds = tf.exp(logits - peak)
        weights = odds * agreement
        support = tf.reduce_sum(weights, axis=2)
        places = self.places(tf.reduce_sum(weights[..., None] * votes, 2) / support[..., None])
        nowhere = tf.exp(tf.minimum(-peak[..., 0], 50))
        probabilities = support / (tf.reduce_sum(odds, axis=2) + nowhere)
        return tf.concat([tf.reshape(places, (-1, 2 * self._points)), probabilities], axis=1)


def cell_centres(rows: int, columns: int) -> np.ndarray:
    """Rows × columns × (x, y), in working pixels. Each halving is centred on the odd pixels."""
    return STRIDE * (np.indices((rows, columns), np.float32)[::-1].transpose(1, 2, 0) + 1) - 1
