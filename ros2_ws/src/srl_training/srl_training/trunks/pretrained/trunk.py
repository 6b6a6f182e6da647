"""Frozen ImageNet maps that keep their positions, read for the target of each single frame."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field
from tqdm import tqdm

from srl_common.task import Window
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import Windows
from srl_training.curves import Watch
from srl_training.network.fitting import compiled
from srl_training.network.network import Network, in_batches
from srl_training.objectives.labels import wild_labels
from srl_training.objectives.problem import Problem
from srl_training.settings import IMAGENET_WEIGHTS
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.estimating import EstimatingFitter, TargetCode, best_share
from srl_training.trunks.fitter import Fitter, Start
from srl_training.trunks.pretrained.layers import MapReader
from srl_training.trunks.pretrained.maps import fetch_weights
from srl_training.trunks.pretrained.ridge import fit_ridge
from srl_training.trunks.votes.augmentation import paste_patch
from srl_training.trunks.votes.descent import Descent

# The linear reading sees the cells blurred by one of them, at this spacing. Sharper ones overfit.
BLURRED_SPACING = 1.5
DROPPED_CHANNEL_SHARE = 0.1
VOTE_SCALES = (0.5, 0.1)
MAX_EPOCHS, MIN_STEPS = 20, 200
VALIDATION_FRAMES = 1000
# Only the trunk that was chosen is refitted, so that may take longer than its trial.
REFIT_STEPS_FACTOR = 1.5


class Pretrained(Trunk):
    """`weights` is a model hub address or a folder."""

    needless_below: ClassVar[float] = 0.1

    schedule: Schedule = Schedule(steps=2000, rate=0.02, head_steps=600)
    weights: str = IMAGENET_WEIGHTS
    max_frames: int = Field(8000, ge=10, description='The most that it is fitted on.')
    numbers: int = Field(1, ge=1, description='Set by the dataset: how many are estimated.')

    def settled_for(self, problem: Problem) -> Self:
        return self.replace(numbers=TargetCode.of(problem).size)

    def restored(self, saved: dict[str, Any]) -> Self:
        return super().restored(saved).replace(weights=self.weights)

    def layers(self, window: Window) -> list[Any]:
        return [MapReader(camera, self.numbers) for camera in window.cameras]

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return _PretrainedFitter(problem, start, self)


class _PretrainedFitter(EstimatingFitter):
    @cached_property
    def train(self) -> Windows:
        """As many windows, from all over, as there is room for the frames of."""
        windows = self.problem.train
        order = np.random.default_rng(0).permutation(len(windows))
        while len((sample := windows[np.sort(order)]).compact()[0]) > self.config.max_frames:
            order = order[: int(0.9 * len(order))]
        return sample

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        problem, published = self.problem, fetch_weights(self.config.weights)
        network = self.new_network(self.config.layers(problem.window))
        frames, seen = self.train.compact()[0], []
        validation = problem.validation[:: len(problem.validation) // VALIDATION_FRAMES + 1]
        for camera, reader in enumerate(network.trunks):
            reader.maps.fill(published)
            cells = self._cells(reader, camera, frames)
            centre, gain = cells.mean(axis=(0, 1, 2)), 1 / (cells.std(axis=(0, 1, 2)) + 1e-3)
            reader.centre.assign(centre)
            reader.gain.assign(gain)
            cells -= centre
            cells *= gain
            watch = self._watch_votes(network, camera)
            known, held_out = self._fit_reader(reader, cells, frames, 1, rng, watch)
            voted, linear = np.array(reader.readings(self._cells(reader, camera, validation.end)))
            share = best_share(voted, linear, self.code.encode(validation.targets))
            reader.share.assign(share)
            parts = np.array_split(cells, math.ceil(len(cells) / VALIDATION_FRAMES))
            voted, linear = np.concatenate([reader.readings(part) for part in parts], axis=1)
            # As if each frame were unseen, so that the head learns how far to trust them.
            linear[known] = held_out
            seen.append(linear + share * (voted - linear))
        readings = network.readings(problem.dataset, frames)
        self.remember(network, frames, np.hstack([*seen, readings]))
        self.fit_head(network, rng)
        return network

    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        frames = windows.compact()[0]
        frames = np.sort(rng.permutation(frames)[: self.config.max_frames])
        for camera, reader in enumerate(network.trunks):
            self._fit_reader(
                reader, self._cells(reader, camera, frames), frames, REFIT_STEPS_FACTOR, rng
            )

    def _watch_votes(self, network: Network, camera: int) -> Watch:
        reader = network.trunks[camera]
        cells = self._cells(reader, camera, self.watched.end)
        return self.watch(network, lambda _: self.code.decode(reader.readings(cells)[0].numpy()))

    def _cells(self, reader: MapReader, camera: int, frames: np.ndarray) -> np.ndarray:
        cells, filled = np.empty((len(frames), *reader.shape), np.float32), 0
        see = compiled(lambda batch: (reader.raw_cells(batch) - reader.centre) * reader.gain)
        with tqdm(
            desc='Reading pretrained maps', total=len(frames), disable=None, leave=False
        ) as bar:
            for batch in in_batches(self.problem.dataset.iter_frames(frames, camera)):
                cells[filled : (filled := filled + len(batch))] = see(batch)
                bar.update(len(batch))
        return cells

    def _fit_reader(
        self,
        reader: MapReader,
        cells: np.ndarray,
        frames: np.ndarray,
        steps_factor: float,
        rng: np.random.Generator,
        watch: Watch | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return which frames have a label, and their held-out linear estimates."""
        dataset, schedule = self.problem.dataset, self.config.schedule
        known = dataset.labels[frames] == Label.PRESENT
        known[known] = ~wild_labels(dataset.targets[frames[known]])
        cells, targets = cells[known], self.code.encode(dataset.targets[frames[known]])

        blur = np.kron(*map(_blur, reader.shape[:2]))
        blurred = blur @ cells.reshape(len(cells), blur.shape[1], -1)
        gain = 1 / (blurred.std(axis=0).mean(axis=0) + 1e-3)
        ridge = fit_ridge((blurred * gain).reshape(len(cells), -1), targets)
        weights = ridge.weights.reshape(len(blur), len(gain), -1) * gain[:, None]
        reader.reading.assign(np.tensordot(blur.T, weights, 1).reshape(reader.reading.shape))
        reader.offset.assign(ridge.bias)

        enough = max(MAX_EPOCHS * len(cells) / schedule.batch_windows, MIN_STEPS)
        steps = self.steps(steps_factor * min(schedule.steps, enough))
        batches = _batches(cells, targets, schedule.batch_windows, rng)
        descent = Descent(reader.voters, reader.voters.loss, watch)
        descent.run(batches, steps, schedule.rate, VOTE_SCALES)
        return known, ridge.held_out


def _blur(cells: int) -> np.ndarray:
    """A Gaussian's weights on a line of that many cells, for each of fewer places along it."""
    count = math.ceil(cells / BLURRED_SPACING)
    places = (np.arange(count) + 0.5) * cells / count - 0.5
    weights = np.exp(-((places[:, None] - np.arange(cells)) ** 2) / 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _batches(
    cells: np.ndarray, targets: np.ndarray, size: int, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    while True:
        rows, others = rng.integers(len(cells), size=(2, size))
        batch = cells[rows]
        for each, other in zip(batch, others, strict=True):
            paste_patch(each, cells[other], rng)
        kept = rng.random((size, 1, 1, cells.shape[3])) > DROPPED_CHANNEL_SHARE
        yield [batch * kept / np.float32(1 - DROPPED_CHANNEL_SHARE), targets[rows]]
