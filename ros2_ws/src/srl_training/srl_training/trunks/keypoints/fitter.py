"""Trains the keypoint trunk in stages: find the keypoints, measure them, then fit the head."""

import logging
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from srl_data.dataset.windows import Windows
from srl_training.framework import tf
from srl_training.network.fitting import Trainer, batches, compiled, one_cycle
from srl_training.network.head import DifferenceFusion, Head
from srl_training.network.network import Network, in_batches
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH
from srl_training.trunks.fitter import NarrowingFitter, Start, spread_rows
from srl_training.trunks.keypoints.layers import KeypointTrunk, Locator
from srl_training.trunks.keypoints.screening import held_out_error, telling_colors

MAX_KEYPOINTS = 4
# Keypoints that leave this share of a constant's error have lost their object.
MAX_UNEXPLAINED = 0.5
# The locator trains on this many windows at most, so that memory doesn't grow with the dataset.
LOCATOR_WINDOWS = 3000
SCREENING_WINDOWS = 800
# Steps at effort 1, for a locator that starts on its objects and one that must find them.
POLISH_STEPS, SEEK_STEPS = 100, 600
# At a gentler rate, the patches need more steps to get used to a new picture.
FINE_TUNING_RATE_SHARE, FINE_TUNING_STEPS_FACTOR = 0.2, 3

logger = logging.getLogger(__name__)


class KeypointFitter(NarrowingFitter):
    """`config` is a Keypoints that is settled for the problem."""

    def __init__(self, problem: Problem, start: Start, config: Any) -> None:
        super().__init__(problem, start)
        self._config, self.head_steps = config, config.schedule.head_steps
        self._patches: dict[int, tuple[KeypointTrunk, list[np.ndarray]]] = {}

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        schedule = self._config.schedule
        start, network = self.start() if attempt == 0 else None, None
        if start is None or self._unexplained(start) > MAX_UNEXPLAINED:
            network = self._new_network(attempt, rng)
        if start and network:
            logger.info('The model to start from hardly sees the object: finding it anew.')
            start = self._with_trunks(start, network)
        rate, steps = schedule.rate, schedule.steps
        if start:
            network = self.carry_over(start)
            found = start.architecture.trunk['config']
            config = self._config.replace(
                compact=found['compact'], deep_patches=found['deep_patches']
            )
            network.architecture = network.architecture.replace(trunk=config.describe())
            rate, steps = rate * FINE_TUNING_RATE_SHARE, steps * FINE_TUNING_STEPS_FACTOR
        assert network
        self._train_patches_and_head(network, rate, steps, rng)
        return network

    def steps(self, steps: float) -> int:
        return super().steps(steps * self._config.step_share)

    def window_features(self, network: Network, windows: Windows) -> np.ndarray:
        frames, windows = windows.compact()
        pieces = np.array_split(frames, len(frames) // 2000 + 1)
        measured = [_measure(network, *self._inputs(network, piece)) for piece in pieces]
        return windows.blend(np.concatenate(measured))

    def _new_network(self, attempt: int, rng: np.random.Generator) -> Network:
        """Later attempts add keypoints that start at random; the last trusts no colour."""
        cameras = self.problem.window.cameras
        colors: list[Any] = self._colors if attempt < 2 else [[] for _ in cameras]
        locators = []
        for camera, own in zip(cameras, colors, strict=True):
            count = len(own) if own and attempt == 0 else min(len(own) + 2, MAX_KEYPOINTS)
            locators.append(Locator(count, camera))
            for index, color in enumerate(own):
                locators[-1].detector.seek(index, color)
        compact = self._train_locators(locators, rng)
        config = self._config.replace(compact=compact)
        trunks = [
            KeypointTrunk(locator, each, config.deep_patches)
            for locator, each in zip(locators, compact, strict=True)
        ]
        for number, (trunk, own) in enumerate(zip(trunks, colors, strict=True)):
            patches = self._cut(trunk, number)[::2]
            indices = np.flatnonzero(compact[number]).tolist()
            for detector, patch, index in zip(
                trunk.patch_detectors, patches, indices, strict=False
            ):
                middle, corner = (np.median(patch[:, at, at], 0) for at in (len(patch[0]) // 2, 0))
                # The screened colour, or else that at the middle of the keypoint's patches.
                detector.seek(0, own[index] if index < len(own) else middle, background=corner)
        network, train = (
            Network(self.architecture(config.describe(), MAX_WIDTH), trunks),
            self.train,
        )
        network.head.adapt(self.window_features(network, train), train, self.problem.labels.scales)
        return network

    def _with_trunks(self, start: Network, fresh: Network) -> Network | None:
        """The head of `start` on the new keypoints, unless those are of another kind."""
        kinds = [each.architecture.trunk['config']['compact'] for each in (start, fresh)]
        if kinds[0] != kinds[1]:
            return None
        start.trunks = fresh.trunks
        start.architecture = start.architecture.replace(trunk=fresh.architecture.trunk)
        return start

    def _unexplained(self, network: Network) -> float:
        """The error of a linear fit on the features, as a share of a constant's."""
        train = self.train[self.train.present]
        sample = train[spread_rows(len(train), SCREENING_WINDOWS)]
        ones, targets = np.ones((len(sample), 1)), self._scaled(sample)
        inputs = np.hstack([ones, self.window_features(network, sample).reshape(len(sample), -1)])
        return held_out_error(inputs, targets) / held_out_error(ones, targets)

    def _train_locators(
        self, locators: list[Locator], rng: np.random.Generator
    ) -> list[tuple[bool, ...]]:
        """Train with a head of their own; return which keypoints came out compact."""
        _, halved, readings, windows = self._locator_sample
        frames, sample = windows[spread_rows(len(windows), 300)].compact()
        encoders = [compiled(locator) for locator in locators]

        def describe() -> list[np.ndarray]:
            return [
                np.concatenate([encode(part) for part in in_batches(pictures[frames, None])])
                for encode, pictures in zip(encoders, halved, strict=True)
            ]

        def encode(pictures: list[Any], readings: Any) -> Any:
            seen = [locator(each) for locator, each in zip(locators, pictures, strict=True)]
            return tf.concat([*seen, readings], axis=1)

        described = describe()
        features, problem = np.hstack([*described, readings[frames]]), self.problem
        fusion = DifferenceFusion(problem.window.frames, features.shape[1])
        head = Head(fusion, MAX_WIDTH, problem.target_size, 'linear', problem.task.extras)
        head.adapt(sample.blend(features), sample, problem.labels.scales)
        found = all(map(all, map(Locator.compact, locators, described)))
        variables = [weight for locator in locators for weight in locator.trainable_variables]
        trainer = Trainer(
            lambda rows: [[each[rows] for each in halved], readings[rows]], encode, variables, head
        )
        rate = self._config.schedule.rate
        rate, steps = (rate / 5, POLISH_STEPS) if found else (rate, SEEK_STEPS)
        trainer.run(
            batches(windows, 24, rng), one_cycle(rate, self.steps(steps)), 'Finding keypoints'
        )
        return list(map(Locator.compact, locators, describe()))

    def _train_patches_and_head(
        self, network: Network, rate: float, patch_steps: int, rng: np.random.Generator
    ) -> None:
        config, train = self._config, self.train
        head_trainer = self.head_trainer(network, weight_decay=config.weight_decay)
        detectors = [each for trunk in network.trunks for each in trunk.patch_detectors]
        if detectors:
            steps = self.steps(self.head_steps // 5)
            head_trainer.fit(self.window_features(network, train), train, steps, rate, rng)
            trainer = Trainer(
                lambda frames: self._inputs(network, frames),
                lambda *inputs: _measure(network, *inputs),
                [weight for each in detectors for weight in each.trainable_variables],
                network.head,
            )
            source = batches(train, config.schedule.batch_windows, rng)
            rates = one_cycle(rate, self.steps(patch_steps))
            trainer.run(source, rates, 'Measuring keypoints', self.watch(network))
        features = self.window_features(network, train)
        if detectors and config.occluded_share:
            rows = rng.integers(len(train), size=int(len(train) * config.occluded_share))
            features = np.concatenate([features, network.trunks[0].half_hide(features[rows], rng)])
            train = train[np.concatenate([np.arange(len(train)), rows])]
        head_trainer.fit(features, train, self.steps(self.head_steps), rate, rng)

    def _inputs(self, network: Network, frames: np.ndarray) -> list[Any]:
        """What `_measure` takes, for these frames of the dataset."""
        rows = self.frames.searchsorted(frames)
        cuts = [self._cut(trunk, camera) for camera, trunk in enumerate(network.trunks)]
        patches = [[part[rows] for part in parts] for parts in cuts]
        return [patches, network.readings(self.problem.dataset, frames)]

    def _cut(self, trunk: KeypointTrunk, camera: int) -> list[np.ndarray]:
        """The patches of every frame in use: the one pass over the dataset for each trunk."""
        if camera not in self._patches or self._patches[camera][0] is not trunk:
            cut, parts = compiled(trunk.cut), []
            with tqdm(desc='Reading frames', total=len(self.frames), disable=None) as bar:
                for batch in in_batches(self.problem.dataset.iter_frames(self.frames, camera)):
                    parts.append([part.numpy() for part in cut(batch)])
                    bar.update(len(batch))
            columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
            self._patches[camera] = trunk, columns
        return self._patches[camera][1]

    def _scaled(self, windows: Windows) -> np.ndarray:
        return (windows.targets - self.problem.labels.centre) / self.problem.labels.scales

    @cached_property
    def _colors(self) -> list[list[np.ndarray]]:
        """At half size a tiny object blends into its background, so full frames are tried next."""
        frames, halved, readings, windows = self._locator_sample
        rows, sample = windows[spread_rows(len(windows), SCREENING_WINDOWS)].compact()
        rest = (readings[rows], sample, self._scaled(sample), MAX_KEYPOINTS)
        colors = telling_colors([each[rows] for each in halved], *rest)
        if any(colors):
            return colors
        whole = [self.problem.dataset.frames(frames[rows], n) for n in range(len(halved))]
        return telling_colors(whole, *rest)

    @cached_property
    def _locator_sample(self) -> tuple[np.ndarray, list[np.ndarray], np.ndarray, Windows]:
        """Some frames: their indices, each camera's at half size, the readings and the windows."""
        problem, train = self.problem, self.train[self.train.present]
        frames, windows = train[spread_rows(len(train), LOCATOR_WINDOWS)].compact()
        halved = [
            np.array([_halve(f) for part in problem.dataset.iter_frames(frames, n) for f in part])
            for n in range(len(problem.window.cameras))
        ]
        return frames, halved, problem.sensor_scaling(problem.dataset.sensors[frames]), windows


def _measure(network: Network, patches: list[list[Any]], readings: Any) -> Any:
    seen = [trunk.measure(*parts) for trunk, parts in zip(network.trunks, patches, strict=True)]
    return tf.concat([*seen, readings], axis=1)


def _halve(frame: np.ndarray) -> np.ndarray:
    height, width = (side // 2 for side in frame.shape[:2])
    even = frame[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
