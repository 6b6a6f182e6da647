"""SOAP (Vyas et al., 2024): Adam in the eigenvectors of each layer's gradients.

On a small dense network, it fits in a few hundred steps as closely as Adam does in thousands.
"""

from typing import Any

import numpy as np

from srl_training.framework import tf

MOMENTUM, MEMORY, WEIGHT_DECAY = 0.9, 0.98, 0.3


class Soap:
    """For one dense layer, whose bias counts as a last row of its kernel."""

    def __init__(self, layer: Any) -> None:
        self.variables = [layer.kernel.value, layer.bias.value]
        sides = (layer.kernel.shape[0] + 1, layer.units)
        self._mean, self._square = (tf.Variable(tf.zeros(sides)) for _ in range(2))
        self._moments, self._axes = ([tf.Variable(tf.eye(n)) for n in sides] for _ in range(2))

    def reset(self) -> None:
        for variable in (self._mean, self._square, *self._moments):
            variable.assign(tf.zeros_like(variable))
        for axes in self._axes:
            axes.assign(tf.eye(axes.shape[0]))

    def step(self, gradients: list[Any], rate: Any, count: Any) -> None:
        """`count` is that of the steps since `reset`, with this one."""
        gradient = tf.concat([gradients[0], gradients[1][None]], axis=0)
        (inputs, outputs), (left, right) = self._moments, self._axes
        inputs.assign(MEMORY * inputs + tf.matmul(gradient, gradient, transpose_b=True))
        outputs.assign(MEMORY * outputs + tf.matmul(gradient, gradient, transpose_a=True))
        self._mean.assign(MOMENTUM * self._mean + (1 - MOMENTUM) * gradient)
        mean, turned = (tf.matmul(left, each, True) @ right for each in (self._mean, gradient))
        self._square.assign(MEMORY * self._square + (1 - MEMORY) * turned**2)
        size = tf.sqrt(self._square / (1 - MEMORY**count)) + 1e-8
        change = tf.matmul(left @ (mean / (1 - MOMENTUM**count) / size), right, transpose_b=True)
        for variable, part in zip(self.variables, (change[:-1], change[-1]), strict=True):
            variable.assign_sub(rate * (part + WEIGHT_DECAY * variable))

    def turn(self) -> None:
        """Find the eigenvectors anew, which is too slow to do at every step."""
        for moments, axes in zip(self._moments, self._axes, strict=True):
            axes.assign(np.linalg.eigh(moments.numpy())[1])
