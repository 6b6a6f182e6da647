"""Trains any trunk with the head, by gradient descent on whole frames."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from srl_common.config import Config
from srl_training.network.fitting import Trainer, batches, one_cycle
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH
from srl_training.trunks.fitter import HEAD_RATE, NarrowingFitter, Start

# Frames beyond this are read from the dataset for each batch.
MAX_CACHED_BYTES = 1.5e9


class Schedule(Config):
    """At effort 1: the steps of trunk and head together, then of the head alone."""

    steps: int = Field(1500, ge=1)
    rate: float = Field(3e-3, gt=0)
    batch_windows: int = Field(32, ge=1)
    head_steps: int = Field(1000, ge=1)


class EndToEndFitter(NarrowingFitter):
    def __init__(
        self,
        problem: Problem,
        start: Start,
        layers: Callable[[], list[Any]],
        trunk: dict[str, Any],
        schedule: Schedule,
    ) -> None:
        super().__init__(problem, start)
        self._layers, self._trunk, self._schedule = layers, trunk, schedule

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        problem, schedule = self.problem, self._schedule
        if start := self.start() if attempt == 0 else None:
            network, rate = self.carry_over(start), schedule.rate / 5
        else:
            network = Network(self.architecture(self._trunk, MAX_WIDTH), self._layers())
            network.head.scale_to(problem.train, problem.labels.scales)
            rate = schedule.rate
        trainer = Trainer.on_frames(network, problem.dataset, self._pictures)
        source = batches(problem.train, schedule.batch_windows, rng)
        watch = self.watch(
            network,
            lambda some: (
                network.estimate(network.window_features(problem.dataset, some)).prediction
            ),
        )
        trainer.run(
            source, one_cycle(rate, self.steps(schedule.steps)), 'Training the trunk', watch
        )
        self._encoded = None

        together, error = network.head.get_weights(), self.validation_error(network)
        features, steps = self.window_features(network, problem.train), schedule.head_steps
        self.head_trainer(network).fit(
            features, problem.train, self.steps(steps), HEAD_RATE / 5, rng
        )
        if self.validation_error(network) > error:
            network.head.set_weights(together)
        return network

    def _pictures(self, frames: np.ndarray, camera: int) -> np.ndarray:
        if self._cached is None:
            return self.problem.dataset.frames(frames, camera)
        return self._cached[camera][self.frames.searchsorted(frames)]

    @cached_property
    def _cached(self) -> list[np.ndarray] | None:
        cameras = self.problem.window.cameras
        if len(self.frames) * sum(np.prod(camera.shape) for camera in cameras) > MAX_CACHED_BYTES:
            return None
        return [self.problem.dataset.frames(self.frames, index) for index in range(len(cameras))]
