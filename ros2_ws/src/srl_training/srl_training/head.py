"""Everything after the trunk: fusion, state, decoder and side head."""

from typing import Any, NamedTuple

import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.framework import keras, tf
from srl_training.settings import DecoderName

FUSION_UNITS = 96
SIDE_UNITS = 64
DECODER_UNITS = 64
# In standard deviations. A frame without a ball would otherwise swamp the fusion.
INPUT_LIMIT = 6.0
# A feature that hardly varies must not be scaled up until its rounding counts.
MIN_SPREAD = 1e-3


def constant(layer: Any, shape: tuple[int, ...], value: float) -> Any:
    """A weight that is set from data, not by gradients."""
    return layer.add_weight(shape, keras.initializers.Constant(value), trainable=False)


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
        self._differences = np.kron(np.transpose(orders), np.eye(features)).astype(np.float32)
        self.centre = constant(self, (frames * features,), 0)
        self.gain = constant(self, (frames * features,), 1)
        self.hidden = mlp(FUSION_UNITS, 3)

    def adapt(self, windows: np.ndarray) -> None:
        values = windows.reshape(len(windows), -1) @ self._differences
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
        return (joined @ self._differences - self.centre) * self.gain


class Parts(NamedTuple):
    """The head's results, with targets centred and scaled."""

    state: Any
    prediction: Any
    presence_logit: Any
    lead_s: Any
    sigma: Any
    shared: Any


class Head(keras.layers.Layer):
    """Maps windows × frames × features to the vector that `srl_encoder.model.Estimate` reads."""

    def __init__(self, fusion: Any, width: int, decoder: DecoderName, target_size: int) -> None:
        super().__init__()
        self.fusion = fusion
        self.side_shapes_fusion = True
        self.state = keras.layers.Dense(width)
        self.decoder = keras.layers.Dense(target_size)
        self.decoder_mlp = mlp(DECODER_UNITS, 2, target_size) if decoder == 'mlp' else []
        self.side = mlp(SIDE_UNITS, 2, 2 + 2 * target_size)
        self.target_centre = constant(self, (target_size,), 0)
        self.target_scale = constant(self, (), 1)
        self.calibration = constant(self, (), 1)

    def adapt(self, window_features: np.ndarray, windows: Windows) -> None:
        """Scale a new head to the data, and give it the best linear start."""
        features = window_features[windows.present]
        self.scale_to(windows)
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
        targets = windows.targets[windows.present] - self.target_centre.numpy()
        targets /= self.target_scale.numpy()
        penalty = np.where(np.arange(fused.shape[1]) < joined.shape[1], ridge, 0.1) * len(fused)
        fit = np.linalg.solve(fused.T @ fused + np.diag(penalty), fused.T @ targets)
        axes = np.linalg.svd(fit, full_matrices=False)[2][: self.state.units]
        kernel = self.state.kernel.numpy()
        kernel[:, : len(axes)] = fit @ axes.T
        self.state.set_weights([kernel, -centre @ kernel])
        self.decoder.set_weights([np.eye(self.state.units, len(axes)) @ axes, targets.mean(axis=0)])

    def scale_to(self, windows: Windows) -> None:
        targets = windows.targets[windows.present]
        self.target_centre.assign(targets.mean(axis=0))
        self.target_scale.assign(np.sqrt(targets.var(axis=0).mean()))

    def parts(self, windows: Any) -> Parts:
        fused = self.fusion(_joined(windows))
        state = self.state(fused)
        prediction = self.decoder(state)
        if self.decoder_mlp:
            prediction += through(self.decoder_mlp, state)
        side = through(self.side, fused if self.side_shapes_fusion else tf.stop_gradient(fused))
        sigma, shared = tf.split(side[:, 2:], 2, axis=1)
        sigma = tf.nn.softplus(sigma - 2) + 1e-3
        # The offset keeps `shared` off zero, where its gradient vanishes.
        return Parts(state, prediction, 4 * side[:, 0], side[:, 1], sigma, (shared + 0.2) * 0.1)

    def call(self, windows: Any) -> Any:
        parts = self.parts(windows)
        spread = self.target_scale * self.calibration
        if isinstance(self.fusion, DifferenceFusion):
            # The side head can't see what was clipped, and has met too few such windows to judge.
            spread *= 1 + self.fusion.overshoot(_joined(windows))
        columns = [
            tf.sigmoid(parts.presence_logit)[:, None],
            tf.nn.relu(parts.lead_s)[:, None],
            parts.prediction * self.target_scale + self.target_centre,
            parts.sigma * spread,
            parts.shared * spread,
            parts.state,
        ]
        return tf.concat(columns, axis=1)

    def loss(self, windows: Any, targets: Any, lead_s: Any, present: Any) -> Any:
        """Mostly the distance to the target; a little for each answer of the side head."""
        parts = self.parts(windows)
        miss = parts.prediction - (targets - self.target_centre) / self.target_scale
        size = miss.shape[1]
        distance = tf.sqrt(tf.reduce_sum(miss**2, axis=1) * (2 / size) + 1e-6)
        surprise = _student_t_loss(tf.stop_gradient(miss), parts.sigma, parts.shared) / size
        with_target = distance + 0.1 * tf.abs(parts.lead_s - lead_s) + 0.01 * surprise
        presence = tf.nn.sigmoid_cross_entropy_with_logits(present, parts.presence_logit)
        return tf.reduce_mean(present * with_target + 0.2 * presence)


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
