"""Picks the colours at which keypoints start, from frames and targets alone.

A soft-argmax that starts at random sometimes never finds a small object. So each region of colour
space is tried as a keypoint first, by how well its centroids predict the target linearly.
"""

import numpy as np

from srl_data.dataset.windows import Windows

LEVELS = 4
# A further colour must cut the error by this share to earn a keypoint.
MIN_GAIN = 0.15
MIN_MOTION_PX = 0.05


def telling_colors(
    frames: list[np.ndarray], readings: np.ndarray, windows: Windows, targets: np.ndarray, most: int
) -> list[list[np.ndarray]]:
    """For each camera's `frames`, up to `most` RGB colours that add to what the sensors say.

    `windows` index the frames and the `readings`, and have a row of `targets` each.
    """
    candidates = []
    for camera, pictures in enumerate(frames):
        centroids, colors = _color_centroids(pictures)
        # A background's centroid mirrors everything in front of it, but too faintly to measure.
        moves = centroids.std(axis=0).max(axis=1) * pictures.shape[1] > MIN_MOTION_PX
        for index in np.flatnonzero(moves):
            track = windows.blend(centroids[:, index]).reshape(len(windows), -1)
            candidates.append((camera, colors[index], track))
    sensed = windows.blend(readings).reshape(len(windows), -1)
    inputs = np.hstack([np.ones((len(windows), 1)), sensed])
    error = held_out_error(inputs, targets)
    chosen: list[list[np.ndarray]] = [[] for _ in frames]
    while candidates := [each for each in candidates if len(chosen[each[0]]) < most]:
        errors = [held_out_error(np.hstack([inputs, each[2]]), targets) for each in candidates]
        if min(errors) >= error * (1 - MIN_GAIN):
            break
        camera, color, track = candidates[int(np.argmin(errors))]
        chosen[camera].append(color)
        inputs, error = np.hstack([inputs, track]), min(errors)
    return chosen


def _color_centroids(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each colour lies in each frame (frames × colours × 2), and each colour's mean RGB."""
    count = LEVELS**3
    y, x = np.indices(frames.shape[1:3]).reshape(2, -1) / frames.shape[1] - 0.5
    centroids = np.zeros((len(frames), count, 2), np.float32)
    colors, seen = np.zeros((count, 3)), np.zeros(count)
    for frame, centroid in zip(frames.reshape(len(frames), -1, 3), centroids, strict=True):
        level = frame // (256 // LEVELS)
        bins = ((level[:, 0] * LEVELS + level[:, 1]) * LEVELS + level[:, 2]).astype(np.intp)
        pixels = np.bincount(bins, minlength=count)
        for axis, coordinate in enumerate((x, y)):
            centroid[:, axis] = np.bincount(bins, coordinate, count) / np.maximum(pixels, 1)
        # One pixel of each colour from each frame, so that no large patch outweighs the rest.
        sample = np.zeros(count, np.intp)
        sample[bins] = np.arange(len(bins))
        colors += frame[sample] * (pixels > 0)[:, None]
        seen += pixels > 0
    return centroids, colors / np.maximum(seen, 1)[:, None]


def held_out_error(inputs: np.ndarray, targets: np.ndarray) -> float:
    """The mean leave-one-out distance of a least-squares fit."""
    solver = np.linalg.solve(inputs.T @ inputs + 1e-6 * np.eye(inputs.shape[1]), inputs.T)
    leverage = np.einsum('ij,ji->i', inputs, solver)
    misses = np.linalg.norm(targets - inputs @ (solver @ targets), axis=1)
    return float(np.mean(misses / np.maximum(1 - leverage, 1e-6)))
