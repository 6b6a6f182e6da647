"""Lens distortion in ROS's plumb_bob model, on points at unit depth."""

import numpy as np

Distortion = tuple[float, float, float, float, float]
"""k1, k2, p1, p2 and k3."""


def distort(points: np.ndarray, distortion: Distortion) -> np.ndarray:
    gain, shift = _terms(points, distortion)
    return points * gain + shift


def undistort(seen: np.ndarray, distortion: Distortion) -> np.ndarray:
    """The inverse of `distort`, where it has one."""
    points = seen
    with np.errstate(all='ignore'):
        for _ in range(100):
            gain, shift = _terms(points, distortion)
            points, last = (seen - shift) / gain, points
            if np.abs(points - last).max() < 1e-6:
                break
    return points


def outline(half_width: float, half_height: float) -> np.ndarray:
    """Points along the edge of a picture."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 17)] * 2), axis=-1)
    return grid[np.abs(grid).max(axis=-1) == 1] * (half_width, half_height)


def _terms(points: np.ndarray, distortion: Distortion) -> tuple[np.ndarray, np.ndarray]:
    k1, k2, p1, p2, k3 = distortion
    x, y = points[..., 0], points[..., 1]
    square = x * x + y * y
    gain = 1 + square * (k1 + square * (k2 + square * k3))
    shift = [
        2 * p1 * x * y + p2 * (square + 2 * x * x),
        2 * p2 * x * y + p1 * (square + 2 * y * y),
    ]
    return gain[..., None], np.stack(shift, axis=-1)
