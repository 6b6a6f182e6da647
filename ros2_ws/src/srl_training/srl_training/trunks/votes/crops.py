"""Batches of small crops, around labelled points and around what could be mistaken for them."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_training.framework import tf
from srl_training.network.fitting import compiled
from srl_training.network.network import window_pictures
from srl_training.trunks.votes import augmentation
from srl_training.trunks.votes.layers import STRIDE, PointReader, motion_channels

# In working pixels.
CROP_PX = 96
# Reading and mining a window costs more than training on its crops, so they are used again.
POOL_CROPS, POOL_EPOCHS = 4800, 3
# Of a window's crops, the first is around the worst mistake, and every third is not around a point.
CROPS_EACH = 6
# The windows of a run share the blocks that their frames are stored in.
RUN_WINDOWS = 10
ZOOM_SPREAD, TURN_SPREAD_DEG = 0.08, 8.0


class Crops:
    """`points` is windows × points × (x, y) in working pixels."""

    def __init__(
        self, dataset: Dataset, windows: Windows, points: np.ndarray, reader: PointReader
    ) -> None:
        self._dataset, self._windows, self._points = dataset, windows, points
        self._shrink, self._unused = reader.shrink, np.zeros(0, int)
        self._ballots = compiled(
            lambda each: reader.ballots(motion_channels(tf.cast(each, 'float32')))
        )

    def batches(
        self, size: int, steps: int, mining_start: float, rng: np.random.Generator
    ) -> Iterator[list[np.ndarray]]:
        done = 0
        while True:
            count = min(POOL_CROPS, math.ceil((steps - done) * size / POOL_EPOCHS) + size)
            crops, targets = self._pool(count, done >= mining_start * steps, rng)
            order = np.concatenate([rng.permutation(len(crops)) for _ in range(POOL_EPOCHS)])
            for rows in np.resize(order, (math.ceil(len(order) / size), size)):
                done += 1
                yield [crops[rows], augmentation.random_lights(size, rng), targets[rows]]

    def _pool(
        self, count: int, mines: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        total, rows = len(self._windows), self._next_rows(math.ceil(count / CROPS_EACH), rng)
        each, crops, targets = math.ceil(count / len(rows)), [], []
        parts, remaining = window_pictures(self._dataset, self._windows[rows], 0), iter(rows)
        for part in map(self._shrunk, parts):
            ballots = [array.numpy() for array in self._ballots(part)] if mines else None
            for index, (window, row) in enumerate(zip(part, remaining, strict=False)):
                points = self._points[row]
                seen = points[np.isfinite(points[:, 0])]
                for number in range(each):
                    if number % 3 and len(seen):
                        centre = seen[rng.integers(len(seen))]
                    elif ballots and number % CROPS_EACH == 0:
                        centre = _worst_vote(ballots[0][index], ballots[1][index], points)
                    else:
                        centre = _moving_place(window, rng)
                    other = self._points[rng.integers(total)]
                    crop, moved = cut_crop(window, points, other, centre, rng)
                    crop = augmentation.sometimes_stained(crop, rng)
                    crops.append(augmentation.sometimes_compressed(crop, rng))
                    targets.append(moved)
        return np.array(crops), np.array(targets, np.float32)

    def _next_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rising. Every window has its turn before any has another."""
        if len(self._unused) < count:
            run = np.arange(len(self._windows)) // RUN_WINDOWS
            shuffled = np.argsort(rng.random(run[-1] + 1)[run], kind='stable')
            self._unused = np.concatenate([self._unused, shuffled])
        rows, self._unused = np.split(self._unused, [count])
        return np.unique(rows)

    def _shrunk(self, windows: np.ndarray) -> np.ndarray:
        if (shrink := self._shrink) == 1:
            return windows
        height, width = (side // shrink for side in windows.shape[2:4])
        whole = windows[:, :, : height * shrink, : width * shrink]
        area = cv2.INTER_AREA
        return np.array(
            [[cv2.resize(frame, (width, height), interpolation=area) for frame in w] for w in whole]
        )


def cut_crop(
    window: np.ndarray,
    points: np.ndarray,
    other: np.ndarray,
    centre: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A crop that holds `centre`, and the points in it.

    It is turned as the points are in an `other` picture, so an upright thing stays so.
    """
    turn_deg = _turn_deg(points, other) + rng.normal(0, TURN_SPREAD_DEG)
    zoom = math.exp(rng.normal(0, ZOOM_SPREAD))
    matrix = cv2.getRotationMatrix2D(centre.tolist(), turn_deg, zoom)
    matrix[:, 2] += rng.uniform(0.15, 0.85, 2) * CROP_PX - centre
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    moved[(np.abs(moved - CROP_PX / 2) > CROP_PX / 2 + 1).any(axis=1)] = np.nan
    return augmentation.warped(window, matrix, (CROP_PX, CROP_PX)), moved


def _turn_deg(points: np.ndarray, other: np.ndarray) -> float:
    """Anticlockwise in the picture, to bring `points` nearest to `other`."""
    shared = np.isfinite(points[:, 0] + other[:, 0])
    if shared.sum() < 2:
        return 0.0
    ours, theirs = (each[shared] @ (1, -1j) for each in (points, other))
    return float(np.angle(np.vdot(ours - ours.mean(), theirs - theirs.mean()), deg=True))


def _moving_place(window: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Anywhere, but more likely where the picture changes."""
    first, last = (window[at, ::STRIDE, ::STRIDE, 1].astype(float) for at in (0, -1))
    weights = (last - first) ** 2 + 10
    row, column = divmod(rng.choice(weights.size, p=weights.ravel() / weights.sum()), len(last[0]))
    return STRIDE * np.array([column, row], float)


def _worst_vote(logits: np.ndarray, votes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The place of the strongest vote that is far from its point."""
    is_near = np.linalg.norm(votes - points, axis=-1) < 2 * STRIDE
    return votes.reshape(-1, 2)[np.where(is_near, -np.inf, logits).argmax()].astype(float)
