"""Reads an unlabelled dataset once, and finds the features of it that are worth predicting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from tqdm import tqdm

from srl_common.errors import SrlError
from srl_common.task import Window
from srl_data.dataset.dataset import Dataset
from srl_encoder.model import SensorScaling
from srl_training.future.foreground import FEATURES, SIDE_PX, Foreground
from srl_training.future.timeline import Pace, Timeline
from srl_training.network.fitting import compiled
from srl_training.network.network import in_batches

BACKGROUND_FRAMES = 150
# If more of the usual frame differs from the background, there is no background.
MAX_UNSTEADY_SHARE = 0.35
# Less change is noise: in whole pixels of foreground, and as a share of the layouts' variance.
MIN_CHANGE_PX, MIN_CHANGE_SHARE = 1.0, 0.01
MAIN_COMPONENTS = 8
# Of the largest feature's variance.
FAINT_SHARE = 1e-3
# A direction with under this share of the largest one's variance is not scaled up.
RIDGE = 0.015
# A feature weighs its correlation over one stride to this power. So places lead, and what is
# quicker, such as the finer waves of the same motion, or noise, fades.
POWER, MIN_CORRELATION = 4, 0.2
# What stays put for a whole episode is slow in every wave, and would crowd out what moves.
STILL_SHARE, MAX_STILL_FEATURES = 0.005, 6
# All the sensors together weigh at most as much as this many features of a picture.
SENSOR_FEATURES = 3


@dataclass(frozen=True)
class Footage:
    """`features` has a row for each frame: what the `trunks` give, then the scaled sensors."""

    dataset: Dataset
    trunks: list[Foreground]
    sensor_scaling: SensorScaling
    features: np.ndarray
    timeline: Timeline
    pace: Pace

    @classmethod
    def of(cls, dataset: Dataset, window: Window) -> Self:
        trunks = [Foreground(camera) for camera in window.cameras]
        layouts = [_layouts(dataset, index, trunk) for index, trunk in enumerate(trunks)]
        joined = np.hstack(layouts)
        main = joined @ principal_axes(joined)[0][:, :MAIN_COMPONENTS]
        timeline = Timeline(dataset, main)
        change_by_lag = timeline.change_by_lag(main)
        if not _moves(max(change_by_lag.values()), main):
            raise SrlError(
                f'nothing moves in {dataset.path}, so there is no future to predict: record '
                'something in motion, large enough to see'
            )
        pace = timeline.pace(change_by_lag, window)
        features = []
        for trunk, layout in zip(trunks, layouts, strict=True):
            trunk.projection.assign(slow_features(layout, timeline.changes(layout, pace.stride_s)))
            features.append(layout @ trunk.projection.numpy())
        scaling = _sensor_scaling(dataset.sensors, timeline, pace.stride_s)
        features.append(scaling(dataset.sensors))
        return cls(dataset, trunks, scaling, np.hstack(features), timeline, pace)

    @property
    def strong_counts(self) -> list[int]:
        """For each camera, how many of its first features are not faint."""
        variances = self.features[:, : len(self.trunks) * FEATURES].var(axis=0)
        strong = variances.reshape(-1, FEATURES) > FAINT_SHARE * variances.max()
        return np.maximum(strong.sum(axis=1), 1).tolist()


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As columns, the largest first, and the variance along each."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows.T)))
    return axes[:, ::-1], variances[::-1]


def slow_features(layouts: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The projection on the mixes that change least in a stride, for their spread.

    A small thing that moves then counts about as much as a large one.
    """
    spread, change = np.cov(layouts.T), changes.T @ changes / (2 * len(changes))
    ridge = RIDGE * max(np.linalg.eigvalsh(spread)[-1], (MIN_CHANGE_PX / SIDE_PX**2) ** 2 / RIDGE)
    correlations, axes = linalg.eigh(spread - change, spread + ridge * np.eye(len(spread)))
    correlations, axes = correlations[::-1], axes[:, ::-1]
    still = (axes * (change @ axes)).sum(axis=0) < STILL_SHARE * (axes * (spread @ axes)).sum(
        axis=0
    )
    order = np.argsort(still & (still.cumsum() > MAX_STILL_FEATURES), kind='stable')[:FEATURES]
    return axes[:, order] * _weights(correlations[order])


def _weights(correlations: np.ndarray) -> np.ndarray:
    return np.clip(correlations, MIN_CORRELATION, 1) ** POWER


def _layouts(dataset: Dataset, camera: int, trunk: Foreground) -> np.ndarray:
    count = len(dataset.stamps_s)
    # At random, because even steps could keep time with the motion.
    sample = np.random.default_rng(0).permutation(count)[:BACKGROUND_FRAMES]
    if (share := trunk.adapt(dataset.frames(np.sort(sample), camera))) > MAX_UNSTEADY_SHARE:
        raise SrlError(
            f'{share:.0%} of the picture from {dataset.task.window.cameras[camera].name} keeps '
            f'changing in {dataset.path}, as when the camera moves: a search with no labels needs '
            'a still camera and one background, so fix the camera, or give a target'
        )
    layout, batches = (
        compiled(trunk.layout),
        in_batches(dataset.iter_frames(np.arange(count), camera)),
    )
    progress = tqdm(batches, 'Reading the frames', disable=None, leave=False)
    return np.concatenate([layout(batch) for batch in progress], dtype=float)


def _moves(change: float, layouts: np.ndarray) -> bool:
    floor = (MIN_CHANGE_PX / SIDE_PX**2) ** 2
    return change > max(floor, MIN_CHANGE_SHARE * layouts.var(axis=0).sum())


def _sensor_scaling(readings: np.ndarray, timeline: Timeline, stride_s: float) -> SensorScaling:
    """Each number is weighed like a feature of a picture."""
    known = readings[np.isfinite(readings).all(axis=1)]
    if not known.size:
        return SensorScaling(centre=(0,) * readings.shape[1], spread=(1,) * readings.shape[1])
    spread = np.where(np.ptp(known, axis=0), known.std(axis=0), 1)
    change = np.nanmean(timeline.changes(readings / spread, stride_s) ** 2, axis=0) / 2
    weights = _weights(1 - change) * min(SENSOR_FEATURES / len(spread), 1) ** 0.5
    return SensorScaling(centre=known.mean(axis=0).tolist(), spread=(spread / weights).tolist())
