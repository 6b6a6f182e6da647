"""Trains votes on points in the picture, on small crops around them and around what misleads."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.framework import tf
from srl_training.network.fitting import compiled
from srl_training.network.network import Network, window_pictures
from srl_training.trunks.estimating import EstimatingFitter
from srl_training.trunks.fitter import spread_rows
from srl_training.trunks.votes import augmentation
from srl_training.trunks.votes.descent import Descent
from srl_training.trunks.votes.layers import STRIDE, PointReader, motion_channels

# In working pixels: a crop's side, and the likely miss of a vote at the start and at the end.
CROP_PX, FIRST_SCALE_PX, LAST_SCALE_PX = 96, 6.0, 1.0
POOL_CROPS, POOL_EPOCHS = 4800, 2
# Of a window's three crops, two are around a point and one is around something else.
CROPS_EACH = 3
# The schedule's steps suit this many labelled pixels. More get more, up to a limit.
USUAL_PIXELS, MAX_STEPS_FACTOR = 1e8, 5
FURTHER_SHARE = 0.3
# From this share of the steps on, the other crops lie where the network is most mistaken.
MINING_START = 0.4
ZOOM_SPREAD, TURN_SPREAD_DEG = 0.08, 8.0


class PointFitter(EstimatingFitter):
    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        start, problem = self.start() if attempt == 0 else None, self.problem
        network = self.new_network(start.trunks if start else self.config.layers(problem.window))
        self._train(network.trunks[0], problem.train[problem.train.present], 1, rng)
        self.fit_head(network, rng)
        return network

    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        self._train(network.trunks[0], windows, FURTHER_SHARE, rng)

    def _train(
        self, reader: PointReader, windows: Windows, share: float, rng: np.random.Generator
    ) -> None:
        schedule, camera = self.config.schedule, self.problem.window.cameras[0]
        pixels = len(windows) * camera.width_px * camera.height_px / reader.shrink**2
        steps = self.steps(
            schedule.steps * share * np.clip(pixels / USUAL_PIXELS, 1, MAX_STEPS_FACTOR)
        )
        scale, offset = camera.frame_from_source()
        points = windows.targets.reshape(len(windows), -1, 2) * scale + offset
        crops = _Crops(self.problem.dataset, windows, (points + 0.5) / reader.shrink - 0.5, reader)
        channels, is_new = augmentation.in_light(motion_channels), share == 1
        descent = Descent(
            reader, lambda pictures, lights, *rest: reader.loss(channels(pictures, lights), *rest)
        )
        descent.run(
            crops.batches(2 * schedule.batch_windows, steps, MINING_START * is_new, rng),
            steps,
            schedule.rate if is_new else schedule.rate / 2,
            (FIRST_SCALE_PX if is_new else 2 * LAST_SCALE_PX, LAST_SCALE_PX),
        )


class _Crops:
    """`points` is windows × points × (x, y) in working pixels."""

    def __init__(
        self, dataset: Any, windows: Windows, points: np.ndarray, reader: PointReader
    ) -> None:
        self._dataset, self._windows, self._points = dataset, windows, points
        self._shrink = reader.shrink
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
        total = len(self._windows)
        # Runs of windows share the blocks that their frames are stored in.
        rows = np.sort((spread_rows(total, count // CROPS_EACH + 4) + rng.integers(total)) % total)
        each, crops, targets = math.ceil(count / len(rows)), [], []
        parts, remaining = window_pictures(self._dataset, self._windows[rows], 0), iter(rows)
        for part in map(self._shrunk, parts):
            ballots = [array.numpy() for array in self._ballots(part)] if mines else None
            for index, (window, row) in enumerate(zip(part, remaining, strict=False)):
                points = self._points[row]
                seen = points[np.isfinite(points[:, 0])]
                for number in range(each):
                    if number % CROPS_EACH and len(seen):
                        centre = seen[rng.integers(len(seen))]
                    elif ballots and number % (2 * CROPS_EACH) == 0:
                        centre = _worst_vote(ballots[0][index], ballots[1][index], points)
                    else:
                        centre = _moving_place(window, rng)
                    crop, moved = self._crop(window, points, centre, rng)
                    crops.append(crop)
                    targets.append(moved)
        return np.array(crops), np.array(targets, np.float32)

    def _crop(
        self, window: np.ndarray, points: np.ndarray, centre: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turned by as much as the points are in another picture, so an upright thing stays so."""
        other = self._points[rng.integers(len(self._points))]
        turn_deg = _turn_deg(points, other) + rng.normal(0, TURN_SPREAD_DEG)
        zoom = math.exp(rng.normal(0, ZOOM_SPREAD))
        matrix = cv2.getRotationMatrix2D(centre.tolist(), turn_deg, zoom)
        matrix[:, 2] += rng.uniform(0.15, 0.85, 2) * CROP_PX - centre
        crop = augmentation.warped(window, matrix, (CROP_PX, CROP_PX))
        moved = points @ matrix[:, :2].T + matrix[:, 2]
        moved[(np.abs(moved - CROP_PX / 2) > CROP_PX / 2 + 1).any(axis=1)] = np.nan
        return augmentation.sometimes_compressed(crop, rng), moved

    def _shrunk(self, windows: np.ndarray) -> np.ndarray:
        if (shrink := self._shrink) == 1:
            return windows
        height, width = (side // shrink for side in windows.shape[2:4])
        whole = windows[:, :, : height * shrink, : width * shrink]
        area = cv2.INTER_AREA
        return np.array(
            [[cv2.resize(frame, (width, height), interpolation=area) for frame in w] for w in whole]
        )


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
