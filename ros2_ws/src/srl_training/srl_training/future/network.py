"""The network of a search with no labels. Its decoder also takes the actions that follow."""

from typing import Any, Self

import numpy as np

from srl_training.framework import keras, tf
from srl_training.future.foreground import NAME
from srl_training.future.problem import FutureProblem
from srl_training.network.head import Head, Parts, constant, mlp, through
from srl_training.network.network import Architecture, Network

UNITS, FUSION_LAYERS, DECODER_LAYERS = 96, 2, 3
# The length of the features' mean and first difference. Further differences are noisier.
INPUT_LENGTH, FURTHER_LENGTH = 4, 2
TARGET_SCALE = 0.1


class WeighedFusion(keras.layers.Layer):
    """An MLP over the features' mean and differences in time. Faint features stay faint."""

    def __init__(self, frames: int, features: int) -> None:
        super().__init__()
        self.centre = constant(self, 'centre', (features,), 0)
        self.mixing = constant(self, 'mixing', (frames, frames), 0)
        self.hidden = mlp(UNITS, FUSION_LAYERS)

    def adapt(self, windows: np.ndarray) -> None:
        frames, centre = windows.shape[1], windows.mean(axis=(0, 1))
        orders = np.array([np.diff(np.eye(frames), n, axis=0).mean(axis=0) for n in range(frames)])
        lengths = np.sqrt((orders @ windows).var(axis=0).sum(axis=1)) + 1e-9
        wanted = np.where(np.arange(frames) < 2, INPUT_LENGTH, FURTHER_LENGTH)
        self.centre.assign(centre)
        self.mixing.assign(orders * (wanted / lengths)[:, None])

    def call(self, windows: Any) -> Any:
        mixed = tf.matmul(self.mixing, windows - self.centre)
        joined = tf.reshape(mixed, (-1, windows.shape[1] * windows.shape[2]))
        return tf.concat([joined, through(self.hidden, joined)], axis=1)


class FutureHead(Head):
    """As exported, it predicts for the usual action, and always has an estimate."""

    def __init__(self, fusion: WeighedFusion, width: int, targets: int, actions: int) -> None:
        super().__init__(fusion, width, targets)
        self.decoder_mlp, self.side = mlp(UNITS, DECODER_LAYERS), []
        self.target_scale.assign(np.full(targets, TARGET_SCALE))
        self._action_size = actions
        self.built = True

    @property
    def dense_layers(self) -> list[Any]:
        return [*self.fusion.hidden, self.state, *self.decoder_mlp, self.decoder]

    def encode(self, windows: Any) -> Any:
        return self.state(self.fusion(windows))

    def decode(self, given: Any) -> Any:
        """From the state and then the actions, to the target in units of `target_scale`."""
        return self.decoder(tf.concat([given, through(self.decoder_mlp, given)], axis=1))

    def parts(self, windows: Any) -> Parts:
        state = self.encode(windows)
        prediction = self.decode(tf.pad(state, [(0, 0), (0, self._action_size)]))
        ones = tf.ones_like(prediction)
        return Parts(state, prediction, 20 * ones[:, 0], ones[:, :0], ones, 0 * ones)


class FutureNetwork(Network):
    head: FutureHead

    def __init__(self, problem: FutureProblem, width: int) -> None:
        architecture = Architecture(
            trunk={'name': NAME, 'strong': problem.footage.strong_counts},
            window=problem.window,
            target_size=problem.target_size,
            width=width,
            decoder='mlp',
            sensor_scaling=problem.sensor_scaling,
        )
        super().__init__(architecture, problem.footage.trunks)
        self._problem = problem
        fusion = WeighedFusion(problem.window.frames, self.feature_count)
        self.head = FutureHead(fusion, width, problem.target_size, problem.action_size)
        self.head(problem.features(problem.train[:1]))
        self.head.target_centre = problem.labels.centre

    def states(self, window_features: np.ndarray) -> np.ndarray:
        return self.head.encode(window_features).numpy()

    def predict(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        decoded = self.head.decode(np.hstack([states, actions], dtype=np.float32)).numpy()
        return TARGET_SCALE * decoded + self.head.target_centre

    def narrowed(self, width: int) -> Self:
        """A copy with the first numbers of this state, turned and scaled.

        Over the training windows they have a mean of 0, a spread of 1 and no correlation, and the
        first tells most of the future.
        """
        problem = self._problem
        states = self.states(problem.features(problem.train))[:, :width].astype(float)
        centre = states.mean(axis=0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
        whitening = axes / np.sqrt(np.maximum(variances, 1e-6))
        told = ((states - centre) @ whitening).T @ problem.train.targets
        turn = whitening @ np.linalg.eigh(told @ told.T)[1][:, ::-1]

        narrow = type(self)(problem, width)
        old, new = self.head, narrow.head
        new.fusion.set_weights(old.fusion.get_weights())
        kernel, bias = old.state.get_weights()
        new.state.set_weights([kernel[:, :width] @ turn, (bias[:width] - centre) @ turn])
        for source, layer in zip(
            [*old.decoder_mlp, old.decoder], [*new.decoder_mlp, new.decoder], strict=True
        ):
            kernel, bias = source.get_weights()
            if source in (old.decoder_mlp[0], old.decoder):
                bias = bias + centre @ kernel[:width]
                kernel = np.vstack(
                    [np.linalg.solve(turn, kernel[:width]), kernel[old.state.units :]]
                )
            layer.set_weights([kernel, bias])
        return narrow
