"""Trains voting layers in few steps, by Muon on their kernels and Adam on the rest."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from srl_training.curves import Watch, watched
from srl_training.framework import tf
from srl_training.network.fitting import compiled

MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99
ADAM_RATE_SHARE = 0.25
WEIGHT_DECAY = 0.02


class Descent:
    """`loss` takes a batch's arrays and then the scale of a vote's likely miss."""

    def __init__(self, layer: Any, loss: Callable[..., Any], watch: Watch | None = None) -> None:
        variables = layer.trainable_variables
        means, squares = ([tf.Variable(tf.zeros(v.shape)) for v in variables] for _ in range(2))

        def step(batch: Any, schedule: Any) -> Any:
            rate, scale, count = schedule[0], schedule[1], schedule[2]
            with tf.GradientTape() as tape:
                value = loss(*batch, scale)
            gradients = tf.clip_by_global_norm(tape.gradient(value, variables), 1.0)[0]
            for each, gradient, mean, square in zip(
                variables, gradients, means, squares, strict=True
            ):
                trend = mean.assign(MOMENTUM * mean + (1 - MOMENTUM) * gradient)
                if each.name == 'kernel':
                    ahead = MOMENTUM * trend + (1 - MOMENTUM) * gradient
                    change = _orthogonal(ahead) + WEIGHT_DECAY * each
                else:
                    size = square.assign(square + (1 - SQUARE_MOMENTUM) * (gradient**2 - square))
                    spread = tf.sqrt(size / (1 - SQUARE_MOMENTUM**count)) + 1e-9
                    change = ADAM_RATE_SHARE * trend / spread
                each.assign_sub(rate * change)
            return value

        self._step, self._count, self._watch = compiled(step), 0, watch

    def run(
        self, batches: Iterator[Any], steps: int, rate: float, scales: tuple[float, float]
    ) -> None:
        """The rate rises, holds and falls to zero, while the scale shrinks between `scales`."""
        schedule = watched(np.geomspace(*scales, steps), 'Learning to vote', self._watch)
        for index, scale in enumerate(schedule):
            progress, self._count = (index + 0.5) / steps, self._count + 1
            share = min(30 * progress, 1, (1 - progress) / 0.7)
            self._step(next(batches), np.array([rate * share, scale, self._count], np.float32))


def _orthogonal(change: Any) -> Any:
    """With all its singular values near one, by Newton–Schulz iteration."""
    matrix = tf.reshape(change, (-1, change.shape[-1]))
    matrix /= tf.norm(matrix) + 1e-9
    for _ in range(4):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return tf.reshape(matrix, change.shape)
