"""The paper's preset: every probe fine-tunes a pretrained EfficientNet anew."""

import itertools
import logging
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from tqdm import tqdm

from srl_common.task import Window
from srl_data.dataset.windows import Windows
from srl_training.curves import record
from srl_training.framework import keras
from srl_training.network.fitting import HeadTrainer, Trainer, batches
from srl_training.network.network import Network
from srl_training.objectives.metrics import distances
from srl_training.objectives.problem import Problem
from srl_training.settings import IMAGENET_WEIGHTS
from srl_training.trunks.base import Trunk
from srl_training.trunks.efficientnet import EfficientNetTrunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.fitter import Fitter, GoodEnough, Start

WARM_UP_STEPS, WARM_UP_FRAMES = 120, 16
# Batch normalisation needs several scenes in each batch, so windows come only in pairs.
RUN_WINDOWS = 2
CHECK_WINDOWS = 150
# A check that doesn't beat the best by this share halves the rate; the last halving is a stall.
PROGRESS, HALVINGS = 0.03, 5
FROZEN_WINDOWS = 6000
FROZEN_RIDGES = (1e-5, 1e-4, 1e-3, 1e-2)

logger = logging.getLogger(__name__)


class Paper(Trunk):
    """`weights` is a model hub address or a folder. Training stops by itself, so the schedule's
    `steps` are those between two checks of the error.
    """

    narrows: ClassVar[bool] = False

    schedule: Schedule = Schedule(steps=100, rate=1.5e-3, batch_windows=12, head_steps=500)
    weights: str = IMAGENET_WEIGHTS
    frozen: bool = False

    def layers(self, window: Window) -> list[Any]:
        return [EfficientNetTrunk(self.weights, camera.shape) for camera in window.cameras]

    def restored(self, saved: dict[str, Any]) -> Self:
        """The place to fetch weights from is the user's to name, never a file's."""
        return self

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return PaperFitter(problem, start, self)


class PaperFitter(Fitter):
    def __init__(self, problem: Problem, start: Start, config: Paper) -> None:
        super().__init__(problem, start)
        self._config, self._schedule = config, config.schedule
        self._validated: tuple[Network, np.ndarray] | None = None

    def fit(self, width: int, attempt: int, good_enough: GoodEnough) -> Network:
        problem, rng, start = self.problem, self.seed(width, attempt), self.start()
        network = self.new_network(width, start)
        continues = start is not None and start.architecture == network.architecture
        network = start if start and continues else network
        if self._config.frozen:
            self._fit_head(network, rng)
            return network
        trainer = Trainer.on_frames(network, problem.dataset, problem.dataset.frames)
        if not continues:
            self._warm_up(network, trainer, rng)
        rate = self._schedule.rate / 2 if continues else self._schedule.rate
        self._fine_tune(network, trainer, rate, good_enough, rng)
        return network

    def new_network(self, width: int, start: Network | None = None) -> Network:
        problem, config = self.problem, self._config
        parts = {'fusion': 'concatenation', 'decoder': problem.settings.decoder}
        trunks = start.trunks if start else config.layers(problem.window)
        network = Network(self.architecture(config.describe(), width, **parts), trunks)
        network.head.scale_to(problem.train, problem.labels.scales)
        return network

    def window_features(self, network: Network, windows: Windows) -> np.ndarray:
        if windows is not self.problem.validation:
            return super().window_features(network, windows)
        if self._validated is None or self._validated[0] is not network:
            self._validated = network, super().window_features(network, windows)
        return self._validated[1]

    def _warm_up(self, network: Network, trainer: Trainer, rng: np.random.Generator) -> None:
        """Learn to find the object on single late frames, then fit how to weigh the instants.

        A step on single frames sees three times as many episodes. From random weights on whole
        windows, the network spends several times as long predicting the centre.
        """
        head, frames = network.head, self.problem.window.frames
        train = self.problem.train[self.problem.train.present]
        # Where windows are scored before an event, those nearest to it say the most alone.
        until_s = train.extras.sum(axis=1)
        late = train[until_s <= np.median(until_s)]
        last = np.repeat(late.after[:, -1:], frames, axis=1)
        stills = replace(late, before=last, after=last)
        shape = (network.feature_count, network.architecture.width)
        block = rng.normal(0, 0.0045 / head.fusion.scale, shape).astype(np.float32)
        head.state.kernel.assign(np.tile(block, (frames, 1)))
        head.decoder.kernel.assign(keras.initializers.Orthogonal()(head.decoder.kernel.shape))
        for step in tqdm(range(self.steps(WARM_UP_STEPS)), 'Warming up', disable=None, leave=False):
            batch = stills[rng.integers(len(stills), size=WARM_UP_FRAMES)]
            trainer.step(batch, self._schedule.rate * min((step + 1) / 10, 1))

        sample = train[np.sort(rng.permutation(len(train))[: self.steps(CHECK_WINDOWS)])]
        block = head.state.kernel.numpy().reshape(frames, *shape).sum(axis=0)
        states = network.window_features(self.problem.dataset, sample) @ block * head.fusion.scale
        decoder = head.decoder.kernel.numpy()
        votes = (states - states.mean(axis=0)) @ decoder
        targets = head.normalised(sample.targets)
        weights = np.linalg.lstsq(votes.swapaxes(1, 2).reshape(-1, frames), targets.ravel(), None)[
            0
        ]
        bias = -weights @ states.mean(axis=0)
        head.state.set_weights([np.kron(weights[:, None], block), bias])

    def _fine_tune(
        self,
        network: Network,
        trainer: Trainer,
        rate: float,
        good_enough: GoodEnough,
        rng: np.random.Generator,
    ) -> None:
        """Train until the tolerance is met or the error stalls; keep the best weights seen."""
        problem, width = self.problem, network.architecture.width
        source = batches(problem.train, self._schedule.batch_windows, rng, RUN_WINDOWS)
        watched = problem.validation[: self.steps(CHECK_WINDOWS)]
        weights = list(network.weights.values())
        best, best_weights, halvings = np.inf, [], 0
        curve: dict[int, float] = {}
        for check in itertools.count(1):
            steps = self.steps(self._schedule.steps)
            for _ in tqdm(range(steps), f'Width {width}', disable=None, leave=False):
                trainer.step(next(source), rate / 2**halvings)
            predictions = self.estimate(network, watched).prediction
            errors = problem.scores(predictions, watched).errors
            curve[check * steps] = float(errors.mean())
            logger.info('Width %d, step %d: mean error %.3g', width, check * steps, errors.mean())
            self._validated, whole = None, problem.validation
            # The whole validation part is costly, so it runs only once the watched windows pass.
            if good_enough(predictions, watched) and good_enough(
                self.estimate(network, whole).prediction, whole
            ):
                record(self._config.name, f'Width {width}', curve)
                return
            halvings += errors.mean() > best * (1 - PROGRESS)
            if errors.mean() < best:
                best, best_weights = errors.mean(), [weight.numpy() for weight in weights]
            if halvings == HALVINGS:
                break
        record(self._config.name, f'Width {width}', curve)
        for weight, value in zip(weights, best_weights, strict=True):
            weight.assign(value)
        self._validated = None

    def _fit_head(self, network: Network, rng: np.random.Generator) -> None:
        """Descent would learn thousands of features by heart, so it serves only the side head."""
        train, head = self.problem.train[: self.steps(FROZEN_WINDOWS)], network.head
        features = network.window_features(self.problem.dataset, train)
        watched = network.window_features(self.problem.dataset, self.watched)
        watch = self.watch(network, lambda _: network.estimate(watched).prediction)
        HeadTrainer(head, self.problem.task.augmentations, watch=watch).fit(
            features, train, self.steps(self._schedule.head_steps), 1e-2, rng
        )
        late = train.episode >= np.percentile(train.episode[train.present], 80)
        tried = late & train.present

        def held_out_error(ridge: float) -> float:
            head.solve(features[~late], train[~late], ridge)
            predictions = network.estimate(features[tried]).prediction
            return float(distances(predictions, train.targets[tried]).mean())

        head.solve(features, train, min(FROZEN_RIDGES, key=held_out_error))
