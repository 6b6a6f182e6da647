"""Trains votes on any target: a short trial, and more only if that shows promise."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from srl_data.dataset.episode import Label
from srl_data.dataset.windows import Windows
from srl_training.curves import Watch
from srl_training.network.network import Network, window_pictures
from srl_training.trunks.estimating import EstimatingFitter
from srl_training.trunks.fitter import spread_rows
from srl_training.trunks.votes import augmentation
from srl_training.trunks.votes.descent import Descent
from srl_training.trunks.votes.slopes import starting_slopes

# Shares of the steps: the trial, and training further on windows that were held out.
TRIAL_SHARE, FURTHER_SHARE = 0.2, 0.25
MAX_EPOCHS, MIN_STEPS = 24, 300
# Where the trial doesn't overfit, more steps still lower the error.
UNDERFITTED_STEPS_FACTOR = 2
# The likely miss of a vote, in standard deviations: at the start, after the trial, at the end.
FIRST_SCALE, TRIAL_SCALE, LAST_SCALE = 0.5, 0.05, 0.02
# Full training divides a trial's error by at most about this much.
USUAL_GAIN, OVERFITTED_GAIN = 3.0, 1.5
MAX_TRIAL_SHARE_OF_CONSTANT = 0.9
# A trial overfits if its validation error is so many times that in training, and not small.
OVERFIT_RATIO, SMALL_SHARE_OF_CONSTANT = 1.25, 0.15
SLOPE_WINDOWS, CHECKED_WINDOWS = 400, 200
MAX_POOL_BYTES, POOL_EPOCHS = 6e8, 2


class NumberFitter(EstimatingFitter):
    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        problem, config = self.problem, self.config
        train, steps = problem.train[problem.train.present], self._steps(problem.train)
        start = self.start() if attempt == 0 else None
        network = self.new_network(start.trunks if start else config.layers(problem.window))
        descents = [
            _descent(reader, self.watch_trunk(network, camera))
            for camera, reader in enumerate(network.trunks)
        ]
        for camera, reader in enumerate(network.trunks):
            if not start:
                reader.votes.slopes.assign(self._slopes(train, camera))
            batches = self._batches(train, camera, bool(config.shifts), rng)
            trial_steps = math.ceil(TRIAL_SHARE * steps)
            descents[camera].run(
                batches, trial_steps, config.schedule.rate, (FIRST_SCALE, TRIAL_SCALE)
            )

        is_promising, overfits = self._judge_trial(network, train)
        if is_promising:
            config = config.replace(shifts=overfits) if config.shifts is None else config
            steps = steps if overfits else self._steps(problem.train, UNDERFITTED_STEPS_FACTOR)
            scales = 2 * TRIAL_SCALE, LAST_SCALE
            for camera, descent in enumerate(descents):
                batches = self._batches(train, camera, config.shifts, rng)
                descent.run(batches, steps - trial_steps, config.schedule.rate, scales)
            self.forget_features()
        network = self.new_network(network.trunks, config)
        self.fit_head(network, rng)
        return network

    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        shifts = self.config.restored(network.architecture.trunk).shifts
        steps, rate = math.ceil(FURTHER_SHARE * self._steps(windows)), self.config.schedule.rate / 2
        for camera, reader in enumerate(network.trunks):
            batches = self._batches(windows, camera, bool(shifts), rng)
            _descent(reader).run(batches, steps, rate, (TRIAL_SCALE, LAST_SCALE))

    def _judge_trial(self, network: Network, train: Windows) -> tuple[bool, bool]:
        """Whether more training may beat the rivals, and whether the trial overfits."""
        problem = self.problem
        error = self.trunk_error(network, problem.validation)
        fitted = self.trunk_error(network, train[spread_rows(len(train), CHECKED_WINDOWS)])
        constant = problem.scores(problem.labels.centre, problem.validation).errors.mean()
        overfits = bool(error > max(OVERFIT_RATIO * fitted, SMALL_SHARE_OF_CONSTANT * constant))
        gain = OVERFITTED_GAIN if overfits else USUAL_GAIN
        bars = [gain * rival.error for rival in self.rivals.values()]
        return not bars or error < min(*bars, MAX_TRIAL_SHARE_OF_CONSTANT * constant), overfits

    def _steps(self, windows: Windows, factor: float = 1) -> int:
        """For each camera. They share the time."""
        schedule, cameras = self.config.schedule, len(self.problem.window.cameras)
        enough = max(MAX_EPOCHS * len(windows) / schedule.batch_windows, MIN_STEPS)
        return self.steps(min(factor * schedule.steps / cameras, enough))

    def _slopes(self, train: Windows, camera: int) -> np.ndarray:
        dataset = self.problem.dataset
        sample = train[np.unique(np.linspace(0, len(train) - 1, SLOPE_WINDOWS).astype(int))]
        earlier, targets = sample.nearest[:, -2:][:, 0], self.code.encode(sample.targets)
        is_known = dataset.labels[earlier, None] >= Label.PRESENT
        changes = targets - self.code.encode(np.where(is_known, dataset.targets[earlier], np.nan))
        return starting_slopes(self._pictures(sample, camera), targets, changes)

    def _batches(
        self, windows: Windows, camera: int, shifts: bool, rng: np.random.Generator
    ) -> Iterator[list[np.ndarray]]:
        """Endless. Of more windows than fit in memory, a new sample is read now and then."""
        window, size = self.problem.window, self.config.schedule.batch_windows
        room = max(int(MAX_POOL_BYTES / window.frames / np.prod(window.cameras[camera].shape)), 1)
        pool = None
        while True:
            if pool is None or len(windows) > room:
                sample, pool = windows[np.sort(rng.permutation(len(windows))[:room])], None
                pool, targets = self._pictures(sample, camera), self.code.encode(sample.targets)
            order = np.concatenate([rng.permutation(len(pool)) for _ in range(POOL_EPOCHS)])
            for rows in np.resize(order, (math.ceil(len(order) / size), size)):
                batch = pool[rows]
                for pictures in batch if shifts else ():
                    pictures[:] = augmentation.shifted(pictures, rng)
                    augmentation.paste_patch(pictures, pool[rng.integers(len(pool)), -1], rng)
                    pictures[:] = augmentation.sometimes_compressed(pictures, rng)
                yield [batch, augmentation.random_lights(size, rng), targets[rows]]

    def _pictures(self, windows: Windows, camera: int) -> np.ndarray:
        shape = (self.problem.window.frames, *self.problem.window.cameras[camera].shape)
        parts = window_pictures(self.problem.dataset, windows, camera)
        return np.fromiter(
            (each for part in parts for each in part), (np.uint8, shape), len(windows)
        )


def _descent(reader: Any, watch: Watch | None = None) -> Descent:
    channels = augmentation.in_light(reader.channels)
    return Descent(
        reader,
        lambda pictures, lights, *rest: reader.loss(channels(pictures, lights), *rest),
        watch,
    )
