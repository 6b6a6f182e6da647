"""The fast preset: train one small network in stages, then refit only its head for each probe."""

import logging
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from srl_data.dataset.windows import Windows
from srl_training.fitting import WEIGHT_DECAY, HeadTrainer, Trainer, batches, compiled, one_cycle
from srl_training.head import DifferenceFusion, Head
from srl_training.keypoints import KeypointTrunk, Locator
from srl_training.narrowing import narrow
from srl_training.network import Network, in_batches
from srl_training.preset import Preset
from srl_training.screening import held_out_error, telling_colors
from srl_training.settings import MAX_WIDTH

MAX_KEYPOINTS = 4
MAX_BLINDNESS = 0.5
MANY_THROWS = 2000
DEEP_GAUGE_THROWS = 10_000
# The locator trains on this many windows at most, so that memory doesn't grow with the dataset.
LOCATOR_WINDOWS = 3000
SCREENING_WINDOWS = 800
# Steps at effort 1: a locator that starts on its objects, one that must find them, the patches
# and the head together, the head alone.
POLISH_STEPS, SEEK_STEPS, PATCH_STEPS, HEAD_STEPS = 100, 600, 700, 4000
RATE = 5e-3
# At a gentler rate, the patches need more steps to get used to a new picture.
FINE_TUNING = (RATE / 5, 3 * PATCH_STEPS)

logger = logging.getLogger(__name__)


class FastPreset(Preset):
    narrows = True
    _cached_for: Any = None
    _parts: list[np.ndarray]

    def fit(self, width: int, attempt: int) -> Network:
        rng = self.seed(MAX_WIDTH, attempt)
        start = self.starting_network() if attempt == 0 else None
        carried = self._carried_over(start, rng) if start else None
        network = carried or self._new_network(attempt, rng)
        rate, steps = FINE_TUNING if carried else (RATE, PATCH_STEPS)
        self._train_patches_and_head(network, rate, steps, rng)
        return self.narrow(network, width, attempt)

    def narrow(self, widest: Network, width: int, attempt: int) -> Network:
        decoder = self.problem.settings.decoder
        network = self._reshape(widest, widest.architecture.replace(width=width, decoder=decoder))
        # A state as wide as the target already carries all that the widest model predicts.
        if decoder == 'linear' or width >= self.problem.target_size:
            return network
        start, error = network.head.get_weights(), self._error(network)
        train = self._windows[0]
        features, rng = self._features(network.trunk, train), self.seed(width, attempt)
        HeadTrainer(network.head).fit(features, train, self._steps(HEAD_STEPS), RATE, rng)
        if self._error(network) > error:
            network.head.set_weights(start)
        return network

    def validation_features(self, network: Network) -> np.ndarray:
        return self._features(network.trunk, self._windows[1])

    def _new_network(self, attempt: int, rng: np.random.Generator) -> Network:
        """Later attempts add keypoints that start at random; the last trusts no colour."""
        colors = self._colors if attempt < 2 else []
        keypoints = len(colors) if colors and attempt == 0 else min(len(colors) + 2, MAX_KEYPOINTS)
        locator = Locator(keypoints, self.problem.window.size_px)
        for index, color in enumerate(colors):
            locator.detector.seek(index, color)
        compact = self._train_locator(locator, rng)
        deep = self._throws >= DEEP_GAUGE_THROWS
        trunk = KeypointTrunk(locator, compact, deep)
        # The screened colour, or else that at the middle of the keypoint's patches.
        patches = self._cut(trunk)[::2]
        for gauge, patch, index in zip(
            trunk.gauges, patches, np.flatnonzero(compact).tolist(), strict=False
        ):
            middle = np.median(patch[:, patch.shape[1] // 2, patch.shape[2] // 2], axis=0)
            gauge.seek(0, colors[index] if index < len(colors) else middle)
        shape = self.architecture(MAX_WIDTH).replace(
            compact=compact, deep_gauges=deep, decoder='linear'
        )
        network = Network(shape, trunk)
        train = self._windows[0]
        network.head.adapt(self._features(trunk, train), train)
        return network

    def _carried_over(self, start: Network, rng: np.random.Generator) -> Network | None:
        """The trunk and the fusion of `start`, under a state fitted to this dataset.

        None if the dataset needs keypoints of another kind.
        """
        if self._blindness(start.trunk) > MAX_BLINDNESS:
            logger.info('The model to start from hardly sees the object: finding it anew.')
            fresh = self._new_network(0, rng)
            if fresh.architecture.compact != start.architecture.compact:
                return None
            start.trunk, start.architecture = fresh.trunk, fresh.architecture
        shape = start.architecture.replace(
            width=MAX_WIDTH, decoder='linear', window=self.problem.window
        )
        network = self._reshape(start, shape)
        train = self._windows[0]
        network.head.scale_to(train)
        network.head.solve(self._features(network.trunk, train), train)
        # A few throws hold few examples of no flight, which would bend the fusion to fit them.
        network.head.side_shapes_fusion = False
        return network

    def _blindness(self, trunk: KeypointTrunk) -> float:
        """The error of a linear fit on the trunk's features, as a share of a constant's."""
        train = self._windows[0][self._windows[0].present]
        sample = train[_spread(len(train), SCREENING_WINDOWS)]
        ones = np.ones((len(sample), 1))
        inputs = np.hstack([ones, self._features(trunk, sample).reshape(len(sample), -1)])
        return held_out_error(inputs, sample.targets) / held_out_error(ones, sample.targets)

    def _train_locator(self, locator: Locator, rng: np.random.Generator) -> tuple[bool, ...]:
        """Train with a head of its own; return which keypoints came out compact."""
        _, halved, windows = self._locator_sample
        frames, sample = windows[_spread(len(windows), 300)].compact()
        encode = compiled(locator)

        def describe() -> np.ndarray:
            return np.concatenate([encode(part) for part in in_batches(halved[frames, None])])

        features = describe()
        fusion = DifferenceFusion(self.problem.window.frames, locator.features)
        head = Head(fusion, MAX_WIDTH, 'linear', self.problem.target_size)
        head.adapt(sample.blend(features), sample)
        found = all(locator.compact(features))
        trainer = Trainer(lambda rows: [halved[rows]], locator, locator.trainable_variables, head)
        rates = one_cycle(
            RATE / 5 if found else RATE, self._steps(POLISH_STEPS if found else SEEK_STEPS)
        )
        _run(trainer, batches(windows, 24, rng), rates, 'Finding keypoints')
        return locator.compact(describe())

    def _train_patches_and_head(
        self, network: Network, rate: float, patch_steps: int, rng: np.random.Generator
    ) -> None:
        trunk, train = network.trunk, self._windows[0]
        # The fewer the throws, the sooner the head learns them by heart.
        decay = float(np.clip(40 / self._throws, WEIGHT_DECAY, 0.5))
        head_trainer = HeadTrainer(network.head, decay)
        if trunk.gauges:
            steps = self._steps(HEAD_STEPS // 5)
            head_trainer.fit(self._features(trunk, train), train, steps, rate, rng)
            parts = self._cut(trunk)
            variables = [weight for gauge in trunk.gauges for weight in gauge.trainable_variables]
            trainer = Trainer(
                lambda rows: [part[rows] for part in parts], trunk.measure, variables, network.head
            )
            rates = one_cycle(rate, self._steps(patch_steps))
            _run(trainer, batches(train, 96, rng), rates, 'Measuring keypoints')
        features = self._features(trunk, train)
        if trunk.gauges and self._throws < MANY_THROWS:
            # Few throws show too few occlusions to learn from, so some are made up.
            rows = rng.integers(len(train), size=len(train) // 12)
            features = np.concatenate([features, trunk.half_hide(features[rows], rng)])
            train = train[np.concatenate([np.arange(len(train)), rows])]
        head_trainer.fit(features, train, self._steps(HEAD_STEPS), rate, rng)

    def _reshape(self, source: Network, architecture: Any) -> Network:
        train = self._windows[0]
        train = train[train.present]
        features = self._features(source.trunk, train[_spread(len(train), 2000)])
        return narrow(source, architecture, features)

    def _error(self, network: Network) -> float:
        estimate = network.estimate(self.validation_features(network))
        return self.problem.judge.value(self.problem.errors(estimate.prediction))

    def _steps(self, steps: int) -> int:
        """Small datasets are learned in fewer steps, and only overfitted in more."""
        share = np.clip(np.sqrt(max(self._throws, len(self.problem.train) / 20) / 3000), 0.3, 1)
        return max(round(steps * share * self.problem.settings.effort), 1)

    def _features(self, trunk: KeypointTrunk, windows: Windows) -> np.ndarray:
        frames, windows = windows.compact()
        parts = self._cut(trunk)
        pieces = np.array_split(frames, len(frames) // 2000 + 1)
        measured = [trunk.measure(*(part[rows] for part in parts)) for rows in pieces]
        return windows.blend(np.concatenate(measured))

    def _cut(self, trunk: KeypointTrunk) -> list[np.ndarray]:
        """The patches of every frame in use: the one pass over the dataset for each trunk."""
        if self._cached_for is not trunk:
            cut, parts = compiled(trunk.cut), []
            with tqdm(desc='Reading frames', total=len(self._frames), disable=None) as bar:
                for batch in in_batches(self.problem.dataset.iter_frames(self._frames)):
                    parts.append([part.numpy() for part in cut(batch)])
                    bar.update(len(batch))
            self._parts = [np.concatenate(column) for column in zip(*parts, strict=True)]
            self._cached_for = trunk
        return self._parts

    @cached_property
    def _colors(self) -> list[np.ndarray]:
        """At half size a tiny object blends into its background, so full frames are tried next."""
        frames, halved, windows = self._locator_sample
        rows, sample = windows[_spread(len(windows), SCREENING_WINDOWS)].compact()
        return telling_colors(halved[rows], sample, MAX_KEYPOINTS) or telling_colors(
            self.problem.dataset.frames(frames[rows]), sample, MAX_KEYPOINTS
        )

    @cached_property
    def _throws(self) -> int:
        return len(np.unique(self.problem.train.episode))

    @cached_property
    def _frames(self) -> np.ndarray:
        return np.union1d(self.problem.train.compact()[0], self.problem.validation.compact()[0])

    @cached_property
    def _windows(self) -> list[Windows]:
        """The training and the validation windows, as indices into the cached frames."""
        return [part.among(self._frames) for part in (self.problem.train, self.problem.validation)]

    @cached_property
    def _locator_sample(self) -> tuple[np.ndarray, np.ndarray, Windows]:
        """Some frames by their indices and at half size, and the windows among them."""
        train = self.problem.train[self.problem.train.present]
        frames, windows = train[_spread(len(train), LOCATOR_WINDOWS)].compact()
        half = self.problem.window.size_px // 2
        halved = [
            cv2.resize(frame[: 2 * half, : 2 * half], (half, half), interpolation=cv2.INTER_AREA)
            for part in self.problem.dataset.iter_frames(frames)
            for frame in part
        ]
        return frames, np.array(halved), windows


def _spread(count: int, most: int) -> np.ndarray:
    """Up to `most` of `count` rows, from all over, in runs of four that tend to share frames."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.linspace(0, count - 4, most // 4).astype(int)[:, None] + np.arange(4))


def _run(trainer: Trainer, source: Any, rates: np.ndarray, label: str) -> None:
    for rate in tqdm(rates, label, disable=None):
        trainer.step(next(source), rate)
