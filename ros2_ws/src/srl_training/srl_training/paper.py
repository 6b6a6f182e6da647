"""The paper's preset: every probe fine-tunes a pretrained EfficientNet anew."""

import itertools
import logging
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from srl_data.dataset.windows import Windows
from srl_training.fitting import HeadTrainer, Trainer, batches
from srl_training.framework import keras
from srl_training.network import Network
from srl_training.preset import Preset
from srl_training.statistics import distances

RATE = 1.5e-3
WARM_UP_STEPS, WARM_UP_FRAMES = 120, 16
# Batch normalisation needs several scenes in each batch, so windows come only in pairs.
BATCH_WINDOWS, RUN_WINDOWS = 12, 2
CHECK_STEPS, CHECK_WINDOWS = 100, 150
# A check that doesn't beat the best by this share halves the rate; the last halving is a stall.
PROGRESS, HALVINGS = 0.03, 5
FROZEN_WINDOWS, FROZEN_STEPS = 6000, 500
FROZEN_RIDGES = (1e-5, 1e-4, 1e-3, 1e-2)

logger = logging.getLogger(__name__)


class PaperPreset(Preset):
    _validated: tuple[Network, np.ndarray] | None = None

    def check(self) -> None:
        if self.starting_network() is None:
            Network(self.architecture(1), pretrained=self.problem.settings.weights)

    def fit(self, width: int, attempt: int) -> Network:
        settings, rng = self.problem.settings, self.seed(width, attempt)
        start = self.starting_network()
        continues = start is not None and start.architecture == self.architecture(width)
        if start and continues:
            network = start
        else:
            network = Network(self.architecture(width), start and start.trunk, settings.weights)
            network.head.scale_to(self.problem.train)
        if settings.freeze_trunk:
            self._fit_head(network, rng)
            return network
        trainer = Trainer(
            lambda frames: [self.problem.dataset.frames(frames)],
            lambda frames: network.trunk(frames, training=True),
            network.trunk.trainable_variables,
            network.head,
        )
        if not continues:
            self._warm_up(network, trainer, rng)
        self._fine_tune(network, trainer, RATE / 2 if continues else RATE, rng)
        return network

    def validation_features(self, network: Network) -> np.ndarray:
        if self._validated is None or self._validated[0] is not network:
            self._validated = network, super().validation_features(network)
        return self._validated[1]

    def _warm_up(self, network: Network, trainer: Trainer, rng: np.random.Generator) -> None:
        """Learn to find the object on single late frames, then fit how to weigh the instants.

        A step on single frames sees three times as many throws. From random weights on whole
        windows, the network spends several times as long predicting the centre.
        """
        head, frames = network.head, self.problem.window.frames
        train = self.problem.train[self.problem.train.present]
        late = train[train.lead_s <= np.median(train.lead_s)]
        last = np.repeat(late.after[:, -1:], frames, axis=1)
        stills = replace(late, before=last, after=last)
        shape = (network.trunk.features, network.architecture.width)
        block = rng.normal(0, 0.0045 / head.fusion.scale, shape).astype(np.float32)
        head.state.kernel.assign(np.tile(block, (frames, 1)))
        head.decoder.kernel.assign(keras.initializers.Orthogonal()(head.decoder.kernel.shape))
        for step in tqdm(
            range(self._steps(WARM_UP_STEPS)), 'Warming up', disable=None, leave=False
        ):
            batch = stills[rng.integers(len(stills), size=WARM_UP_FRAMES)]
            trainer.step(batch, RATE * min((step + 1) / 10, 1))

        sample = train[np.sort(rng.permutation(len(train))[: self._steps(CHECK_WINDOWS)])]
        block = head.state.kernel.numpy().reshape(frames, *shape).sum(axis=0)
        states = network.window_features(self.problem.dataset, sample) @ block * head.fusion.scale
        decoder = head.decoder.kernel.numpy()
        votes = (states - states.mean(axis=0)) @ decoder
        targets = (sample.targets - head.target_centre.numpy()) / head.target_scale.numpy()
        weights = np.linalg.lstsq(votes.swapaxes(1, 2).reshape(-1, frames), targets.ravel(), None)[
            0
        ]
        bias = -weights @ states.mean(axis=0)
        head.state.set_weights([np.kron(weights[:, None], block), bias])

    def _fine_tune(
        self, network: Network, trainer: Trainer, rate: float, rng: np.random.Generator
    ) -> None:
        """Train until the tolerance is met or the error stalls; keep the best weights seen."""
        problem, width = self.problem, network.architecture.width
        source = batches(problem.train, BATCH_WINDOWS, rng, RUN_WINDOWS)
        watched = problem.validation[: self._steps(CHECK_WINDOWS)]
        best, best_weights, halvings = np.inf, [], 0
        for check in itertools.count(1):
            steps = self._steps(CHECK_STEPS)
            for _ in tqdm(range(steps), f'Width {width}', disable=None, leave=False):
                trainer.step(next(source), rate / 2**halvings)
            errors = self._errors(network, watched)
            logger.info('Width %d, step %d: mean error %.3g', width, check * steps, errors.mean())
            if self._meets_tolerance(network, errors):
                return
            halvings += errors.mean() > best * (1 - PROGRESS)
            if errors.mean() < best:
                best, best_weights = errors.mean(), [weight.numpy() for weight in network.weights]
            if halvings == HALVINGS:
                break
        for weight, value in zip(network.weights, best_weights, strict=True):
            weight.assign(value)
        self._validated = None

    def _meets_tolerance(self, network: Network, watched_errors: np.ndarray) -> bool:
        """The whole validation set is costly, so it runs only once the watched part passes."""
        judge = self.problem.judge
        if self.tolerance is None or judge.value(watched_errors) > self.tolerance:
            return False
        self._validated = None
        estimate = network.estimate(self.validation_features(network))
        return judge.bound(self.problem.errors(estimate.prediction)) <= self.tolerance

    def _fit_head(self, network: Network, rng: np.random.Generator) -> None:
        """Descent would learn thousands of features by heart, so it serves only the side head."""
        train, head = self.problem.train[: self._steps(FROZEN_WINDOWS)], network.head
        features = network.window_features(self.problem.dataset, train)
        HeadTrainer(head).fit(features, train, self._steps(FROZEN_STEPS), 1e-2, rng)
        late = train.episode >= np.percentile(train.episode[train.present], 80)
        tried = late & train.present

        def held_out_error(ridge: float) -> float:
            head.solve(features[~late], train[~late], ridge)
            predictions = network.estimate(features[tried]).prediction
            return float(distances(predictions, train.targets[tried]).mean())

        head.solve(features, train, min(FROZEN_RIDGES, key=held_out_error))

    def _errors(self, network: Network, windows: Windows) -> np.ndarray:
        estimate = network.estimate(network.window_features(self.problem.dataset, windows))
        return distances(estimate.prediction, windows.targets)

    def _steps(self, steps: int) -> int:
        return max(round(steps * self.problem.settings.effort), 2)
