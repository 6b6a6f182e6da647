"""Everything after the trunk: fusion, state, decoder and side head."""

from typing import Any, NamedTuple

import numpy as np

from srl_common.task import Extra
from srl_data.dataset.windows import Windows
from srl_training.framework import keras, tf
from srl_training.settings import DecoderName

FUSION_UNITS = 96
SIDE_UNITS = 64
DECODER_UNITS = 64
# In standard deviations. A frame without the object would otherwise swamp the fusion.
INPUT_LIMIT = 6.0
# A feature that hardly varies must not be scaled up until its rounding counts.
MIN_SPREAD = 1e-3
# If no point is as likely as this, there is no target.
MIN_POINT_PROBABILITY = 0.01


def constant(layer: Any, name: str, shape: tuple[int, ...], value: float) -> Any:
    """A weight that is set from data, not by gradients."""
    return layer.add_weight(shape, keras.initializers.Constant(value), trainable=False, name=name)


def mlp(units: int, depth: int, outputs: int = 0, activation: str = 'silu') -> list[Any]:
    """Hidden layers and, with `outputs`, a linear one that starts at zero."""
    layers = [
        keras.layers.Dense(units, activation, kernel_initializer='he_normal') for _ in range(depth)
    ]
    return [*layers, keras.layers.Dense(outputs, kernel_initializer='zeros')] if outputs else layers


def through(layers: list[Any], values: Any) -> Any:
    for layer in layers:
        values = layer(values)
    return values


class DifferenceFusion(keras.layers.Layer):
    """An MLP over the features' mean and their differences in time, each scaled to unit spread.

    The motion lies in differences that are tiny beside the values themselves.
    """

    def __init__(self, frames: int, features: int) -> None:
        super().__init__()
        orders = [np.diff(np.eye(frames), order, axis=0).mean(axis=0) for order in range(frames)]
        self._differences = np.array(orders, np.float32)
        self.centre = constant(self, 'centre', (frames * features,), 0)
        self.gain = constant(self, 'gain', (frames * features,), 1)
        self.hidden = mlp(FUSION_UNITS, 3)

    def build(self, input_shape: Any) -> None:
        """Without this, Keras traces each new layer once only to build its parts."""

    def adapt(self, windows: np.ndarray) -> None:
        values = (self._differences @ windows).reshape(len(windows), -1)
        low, centre, high = np.percentile(values, [5, 50, 95], axis=0)
        self.centre.assign(centre)
        self.gain.assign(1 / np.maximum((high - low) / 3.3, 0.1 * values.std(axis=0) + MIN_SPREAD))

    def call(self, joined: Any) -> Any:
        scaled = tf.clip_by_value(self._scaled(joined), -INPUT_LIMIT, INPUT_LIMIT)
        return tf.concat([scaled, through(self.hidden, scaled)], axis=1)

    def overshoot(self, joined: Any) -> Any:
        """By how many standard deviations each window's furthest input is clipped."""
        furthest = tf.reduce_max(tf.abs(self._scaled(joined)), axis=1, keepdims=True)
        return tf.nn.relu(furthest - INPUT_LIMIT)

    def _scaled(self, joined: Any) -> Any:
        frames = tf.split(joined, len(self._differences), axis=1)
        orders = [sum(map(tf.multiply, frames, row)) for row in self._differences]
        return (tf.concat(orders, axis=1) - self.centre) * self.gain


class Parts(NamedTuple):
    """The head's results, with targets centred and scaled."""

    state: Any
    prediction: Any
    presence_logit: Any
    extras: Any
    sigma: Any
    shared: Any


class Head(keras.layers.Layer):
    """Maps windows × frames × features to the outputs that an Estimate is made of.

    Its prediction is less `target_centre`, which stays outside the network, in 64 bits.
    """

    def __init__(
        self,
        fusion: Any,
        width: int,
        target_size: int,
        decoder: DecoderName = 'linear',
        extras: tuple[Extra, ...] = (),
    ) -> None:
        super().__init__()
        self.fusion = fusion
        self.side_shapes_fusion = True
        self._minima = [extra.minimum for extra in extras]
        self.state = keras.layers.Dense(width)
        self.decoder = keras.layers.Dense(target_size)
        self.decoder_mlp = mlp(DECODER_UNITS, 2, target_size) if decoder == 'mlp' else []
        self.side = mlp(SIDE_UNITS, 2, 1 + len(extras) + 2 * target_size)
        self.target_centre = np.zeros(target_size)
        self.target_scale = constant(self, 'target_scale', (target_size,), 1)
        self.calibration = constant(self, 'calibration', (), 1)

    def build(self, input_shape: Any) -> None:
        """Without this, Keras traces each new layer once only to build its parts."""

    def adapt(self, window_features: np.ndarray, windows: Windows, scales: np.ndarray) -> None:
        """Scale a new head to the data, and give it the best linear start."""
        features = window_features[windows.present]
        self.scale_to(windows, scales)
        self(features[:1])
        self.fusion.adapt(features)
        self.solve(window_features, windows)

    def solve(self, window_features: np.ndarray, windows: Windows, ridge: float = 1e-3) -> None:
        """Set the state and the decoder to a ridge regression on the fusion as it stands.

        The penalty falls on the fusion's hidden units, so the fit leans on the features themselves.
        """
        joined = window_features[windows.present].reshape(windows.present.sum(), -1)
        fused = self.fusion(joined).numpy().astype(np.float64)
        centre = fused.mean(axis=0)
        fused -= centre
        targets = self.normalised(windows.targets[windows.present])
        penalty = np.where(np.arange(fused.shape[1]) < joined.shape[1], ridge, 0.1) * len(fused)
        fit = np.linalg.solve(fused.T @ fused + np.diag(penalty), fused.T @ targets)
        axes = np.linalg.svd(fit, full_matrices=False)[2][: self.state.units]
        kernel = self.state.kernel.numpy()
        kernel[:, : len(axes)] = fit @ axes.T
        self.state.set_weights([kernel, -centre @ kernel])
        self.decoder.set_weights([np.eye(self.state.units, len(axes)) @ axes, targets.mean(axis=0)])

    def scale_to(self, windows: Windows, scales: np.ndarray) -> None:
        """Each number's miss is to count in units of its `scales`."""
        targets = windows.targets[windows.present]
        self.target_centre = targets.mean(axis=0)
        self.target_scale.assign(scales * np.sqrt((targets / scales).var(axis=0).mean()))

    def normalised(self, targets: np.ndarray) -> np.ndarray:
        return (targets - self.target_centre) / self.target_scale.numpy()

    def labels(self, windows: Windows) -> list[np.ndarray]:
        """What `loss` takes beside the features."""
        targets = self.normalised(windows.targets) * windows.present[:, None]
        return [part.astype(np.float32) for part in (targets, windows.extras, windows.present)]

    def parts(self, windows: Any) -> Parts:
        fused = self.fusion(_joined(windows))
        state = self.state(fused)
        prediction = self.decoder(state)
        if self.decoder_mlp:
            prediction += through(self.decoder_mlp, state)
        side = through(self.side, fused if self.side_shapes_fusion else tf.stop_gradient(fused))
        size = prediction.shape[1]
        presence, extras, sigma, shared = tf.split(side, [1, len(self._minima), size, size], 1)
        sigma = tf.nn.softplus(sigma - 2) + 1e-3
        # The offset keeps `shared` off zero, where its gradient vanishes.
        return Parts(state, prediction, 4 * presence[:, 0], extras, sigma, (shared + 0.2) * 0.1)

    def call(self, windows: Any) -> Any:
        parts = self.parts(windows)
        spread = self.target_scale * self.calibration
        if isinstance(self.fusion, DifferenceFusion):
            # The side head can't see what was clipped, and has met too few such windows to judge.
            spread = spread * (1 + self.fusion.overshoot(_joined(windows)))
        outputs = {
            'confidence': tf.sigmoid(parts.presence_logit)[:, None],
            'prediction': parts.prediction * self.target_scale,
            'sigma': parts.sigma * spread,
            'shared': parts.shared * spread,
            'state': parts.state,
        }
        for index, minimum in enumerate(self._minima):
            extra = parts.extras[:, index : index + 1]
            outputs[f'extra_{index}'] = extra if minimum is None else tf.maximum(extra, minimum)
        return outputs

    def loss(self, windows: Any, targets: Any, extras: Any, present: Any) -> Any:
        """Mostly the distance to the target; a little for each answer of the side head."""
        parts = self.parts(windows)
        miss = parts.prediction - targets
        size = miss.shape[1]
        distance = tf.sqrt(tf.reduce_sum(miss**2, axis=1) * (2 / size) + 1e-6)
        surprise = _student_t_loss(tf.stop_gradient(miss), parts.sigma, parts.shared) / size
        with_target = (
            distance + 0.1 * tf.reduce_sum(tf.abs(parts.extras - extras), axis=1) + 0.01 * surprise
        )
        presence = tf.nn.sigmoid_cross_entropy_with_logits(present, parts.presence_logit)
        return tf.reduce_mean(present * with_target + 0.2 * presence)


class PointHead(Head):
    """Over points' places and then their probabilities. An unlikely point gets a wide spread."""

    def adapt(self, window_features: np.ndarray, windows: Windows, scales: np.ndarray) -> None:
        """The fusion stays unscaled, or it would clip a point that lies far from all labels."""
        self.scale_to(windows, scales)
        self.solve(window_features, windows)

    def call(self, windows: Any) -> Any:
        outputs, size = super().call(windows), self.decoder.units
        probabilities = windows[:, -1, size : size + size // 2]
        doubt = tf.repeat(1 / (probabilities + MIN_POINT_PROBABILITY), 2, axis=1)
        likeliest = tf.reduce_max(probabilities, axis=1, keepdims=True)
        return outputs | {
            'confidence': likeliest / (likeliest + MIN_POINT_PROBABILITY),
            'sigma': outputs['sigma'] * doubt,
            'shared': outputs['shared'] * doubt,
        }


def _joined(windows: Any) -> Any:
    return tf.reshape(windows, (-1, windows.shape[1] * windows.shape[2]))


def _student_t_loss(miss: Any, sigma: Any, shared: Any, freedom: float = 8.0) -> Any:
    """Negative log likelihood under the scale matrix diag(sigma²) + shared sharedᵀ.

    Student's t, because a few wild misses must not widen every other estimate.
    """
    miss, shared = miss / sigma, shared / sigma
    stretch = 1 + tf.reduce_sum(shared**2, axis=1)
    squared = tf.reduce_sum(miss**2, axis=1) - tf.reduce_sum(miss * shared, axis=1) ** 2 / stretch
    log_volume = tf.reduce_sum(tf.math.log(sigma), axis=1) + tf.math.log(stretch) / 2
    return log_volume + (freedom + miss.shape[1]) / 2 * tf.math.log1p(tf.nn.relu(squared) / freedom)
