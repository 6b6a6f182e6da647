"""Teaches the measurer with no labels: a disc that is drawn where it says must match the frame."""

from typing import Any

import numpy as np

from srl_training.framework import keras, tf
from srl_training.trunks.motion.spots import PATCH_PX, grid

# Where a disc is drawn along its smear, in exposures.
SMEAR_TIMES = np.array([-1 / 3, 0, 1 / 3], np.float32)
# A patch's light is held to the usual as firmly as by this much of a white pixel.
LIGHT_PRIOR = 0.05
# Of full brightness. A pixel that is further off counts for less and less.
ROBUST_MISS = 0.04


class Disc(keras.layers.Layer):
    """Its colour and shading, its edge's softness and the exposure are learned along the way."""

    def __init__(self, color: np.ndarray, radius_px: float) -> None:
        super().__init__()
        self.shading = self.add_weight((6, 3), 'zeros')
        self.softness, self.exposure = self.add_weight((), 'zeros'), self.add_weight((), 'zeros')
        self._color, self.log_radius = (color / 255).astype(np.float32), float(np.log(radius_px))
        self._x, self._y = grid(PATCH_PX).T[:, None]
        self.built = True

    def loss(self, measured: Any, patches: Any, steps_px: Any) -> Any:
        """`steps_px` is how far each disc moves in a gap."""
        x, y, log_radius, misfit = tf.split(measured, 4, axis=1)
        pixels = tf.reshape(tf.cast(patches, tf.float32) / 255, (-1, PATCH_PX**2, 9))
        own, one, other = tf.split(tf.transpose(pixels, (0, 2, 1)), 3, axis=1)
        cover, paint = self._draw(self._x - x, self._y - y, tf.exp(log_radius), steps_px)
        costs = []
        # Another frame may have something in the way, such as the same disc.
        for background in (one, other, (one + other) / 2):
            rest = own - (1 - cover) * background
            light = (tf.reduce_sum(paint * rest, 2, keepdims=True) + LIGHT_PRIOR) / (
                tf.reduce_sum(paint**2, 2, keepdims=True) + LIGHT_PRIOR
            )
            costs.append(_cost(rest - paint * tf.clip_by_value(light, 0.7, 1.4)))
        cost = tf.reduce_min(costs, axis=0)
        # Without this, dim discs would teach next to nothing beside bright ones.
        undrawn = tf.maximum(_cost(own - one), _cost(own - other)) + 1
        share = cost / undrawn
        surprise = tf.abs(misfit[:, 0] - tf.stop_gradient(tf.math.log(share + 0.02)))
        return tf.reduce_mean(share + 0.01 * surprise)

    def _draw(self, x: Any, y: Any, radius: Any, steps_px: Any) -> tuple[Any, Any]:
        """By patch, channel and pixel: how much is covered, and the light that comes from there."""
        smear = steps_px[:, :, None, None] * (0.1 * (1 + 3 * self.exposure) * SMEAR_TIMES[:, None])
        squared = (x[:, None] - smear[:, 0]) ** 2 + (y[:, None] - smear[:, 1]) ** 2
        inside = (radius[:, None] - tf.sqrt(squared + 1e-2)) / (0.25 * tf.exp(3 * self.softness))
        cover = tf.reduce_mean(tf.sigmoid(inside), axis=1, keepdims=True)
        reach = tf.sqrt(radius**2 + (x * x + y * y) / 2)
        u, v = x / reach, y / reach
        terms = tf.stack([tf.ones_like(u), u, v, u * u, v * v, u * v], axis=1)
        color = tf.einsum('ntp,tc->ncp', terms, self.shading) + self._color[:, None]
        return cover, cover * color


def _cost(misses: Any) -> Any:
    squared = tf.reduce_mean(misses**2, axis=1) / ROBUST_MISS**2
    return tf.reduce_sum(tf.sqrt(1 + squared) - 1, axis=1)
