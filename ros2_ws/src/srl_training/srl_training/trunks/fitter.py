"""How networks on a trunk are trained: what the search asks for, and what most trunks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from srl_data.dataset.windows import Windows
from srl_encoder.estimate import Estimate
from srl_training.curves import WATCHED_WINDOWS, Watch
from srl_training.framework import keras
from srl_training.network.fitting import HeadTrainer
from srl_training.network.narrowing import narrow
from srl_training.network.network import Architecture, Network
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH

HEAD_RATE, HEAD_STEPS = 5e-3, 4000
NARROWING_WINDOWS = 2000

Start = Callable[[], Network | None]
"""Gives a new copy of the network to fine-tune, if there is one."""
GoodEnough = Callable[[np.ndarray, Windows], bool]
"""Whether training may stop, given the predictions for some validation windows."""


class Rival(NamedTuple):
    """A network on another trunk, and its mean validation error."""

    network: Network
    error: float


class Needless(Exception):
    """This trunk has nothing to add to its rivals."""


class Fitter(ABC):
    """`rivals` holds what the search has trained so far, by trunk."""

    def __init__(self, problem: Problem, start: Start) -> None:
        self.problem, self.start = problem, start
        self.rivals: dict[str, Rival] = {}

    @cached_property
    def train(self) -> Windows:
        """The training windows that are used."""
        return self.problem.train

    @abstractmethod
    def fit(self, width: int, attempt: int, good_enough: GoodEnough) -> Network:
        """Train a whole network. Each `attempt` starts differently."""

    def narrow(self, widest: Network, width: int, attempt: int) -> Network:
        """Only for a trunk that `narrows`."""
        raise NotImplementedError

    def refit(self, network: Network, windows: Windows) -> bool:
        """Let a finished network learn from `windows` too, and say whether this trunk can."""
        return False

    def window_features(self, network: Network, windows: Windows) -> np.ndarray:
        return network.window_features(self.problem.dataset, windows)

    def estimate(self, network: Network, windows: Windows) -> Estimate:
        return network.estimate(self.window_features(network, windows))

    def usual_spread(self, network: Network, validation_spreads: np.ndarray) -> float:
        """The expected error beside which an estimate may be too unsure to publish."""
        return float(np.median(validation_spreads))

    def validation_error(self, network: Network) -> float:
        windows = self.problem.validation
        scores = self.problem.scores(self.estimate(network, windows).prediction, windows)
        return float(scores.errors.mean())

    @cached_property
    def watched(self) -> Windows:
        """The validation windows whose error is shown during training."""
        validation = self.problem.validation
        return validation[spread_rows(len(validation), WATCHED_WINDOWS)]

    def watch(self, network: Network, predict: Callable[[Windows], Any] | None = None) -> Watch:
        """By default it takes the fitter's `window_features`, so those must not be out of date."""
        predict = predict or (lambda windows: self.estimate(network, windows).prediction)
        return Watch(
            network.architecture.trunk['name'],
            lambda: float(self.problem.scores(predict(self.watched), self.watched).errors.mean()),
        )

    def seed(self, width: int, attempt: int) -> np.random.Generator:
        rng = np.random.default_rng([self.problem.settings.seed, width, attempt])
        keras.utils.set_random_seed(int(rng.integers(2**30)))
        return rng

    def steps(self, steps: float) -> int:
        return max(round(steps * self.problem.settings.effort), 2)

    def architecture(self, trunk: dict[str, Any], width: int, **changes: Any) -> Architecture:
        problem = self.problem
        return Architecture(
            trunk=trunk,
            window=problem.window,
            target_size=problem.target_size,
            extras=problem.task.extras,
            width=width,
            sensor_scaling=problem.sensor_scaling,
            **changes,
        )


class NarrowingFitter(Fitter):
    """Trains the widest network once, and makes each narrower one from its features."""

    head_steps: float = HEAD_STEPS
    _encoded: tuple[Any, np.ndarray] | None = None
    _encoded_windows: tuple[Any, dict[int, np.ndarray]] | None = None

    @abstractmethod
    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        """With a linear decoder."""

    def fit(self, width: int, attempt: int, good_enough: GoodEnough) -> Network:
        return self.narrow(self.fit_widest(attempt, self.seed(MAX_WIDTH, attempt)), width, attempt)

    def narrow(self, widest: Network, width: int, attempt: int) -> Network:
        decoder, train = self.problem.settings.decoder, self.train
        network = self.reshape(widest, widest.architecture.replace(width=width, decoder=decoder))
        # A state as wide as the target already carries all that the widest model predicts.
        if decoder == 'linear' or width >= self.problem.target_size:
            return network
        start, error = network.head.get_weights(), self.validation_error(network)
        features, steps = self.window_features(network, train), self.steps(self.head_steps)
        self.head_trainer(network).fit(features, train, steps, HEAD_RATE, self.seed(width, attempt))
        if self.validation_error(network) > error:
            network.head.set_weights(start)
        return network

    def window_features(self, network: Network, windows: Windows) -> np.ndarray:
        """The networks of a search share their trunks, so each frame is encoded once."""
        if network.architecture.sees_window:
            known = self._known_windows(network)
            if len(new := windows[~np.isin(windows.end, list(known))]):
                self.remember_windows(network, new, super().window_features(network, new))
            return np.array([known[end] for end in windows.end.tolist()])
        if self._encoded is None or self._encoded[0] is not network.trunks[0]:
            self.remember(network, self.frames[:0], np.zeros((0, network.feature_count)))
        assert self._encoded
        return windows.among(self.frames).blend(self._encoded[1])

    def remember(self, network: Network, frames: np.ndarray, features: np.ndarray) -> None:
        """Take `features` as those of these frames under its trunks, and encode the others."""
        held, given = (
            np.empty((len(self.frames), features.shape[1]), np.float32),
            np.isin(self.frames, frames),
        )
        held[given] = features
        held[~given] = network.frame_features(self.problem.dataset, self.frames[~given])
        self._encoded = network.trunks[0], held

    def remember_windows(self, network: Network, windows: Windows, features: np.ndarray) -> None:
        """For trunks that see whole windows."""
        self._known_windows(network).update(zip(windows.end.tolist(), features, strict=True))

    def forget_features(self) -> None:
        """For when the trunks have changed."""
        self._encoded = self._encoded_windows = None

    def _known_windows(self, network: Network) -> dict[int, np.ndarray]:
        """By the frame that ends each."""
        if self._encoded_windows is None or self._encoded_windows[0] is not network.trunks[0]:
            self._encoded_windows = network.trunks[0], {}
        return self._encoded_windows[1]

    def head_trainer(self, network: Network, **settings: float) -> HeadTrainer:
        return HeadTrainer(
            network.head, self.problem.task.augmentations, watch=self.watch(network), **settings
        )

    def reshape(self, source: Network, architecture: Architecture) -> Network:
        train = self.train[self.train.present]
        features = self.window_features(source, train[spread_rows(len(train), NARROWING_WINDOWS)])
        if architecture.width >= self.problem.target_size:
            return narrow(source, architecture, features)
        # A number that was only learned by heart varies like a real one, and would take up width.
        validation = self.problem.validation
        scores = self.problem.scores(self.estimate(source, validation).prediction, validation)
        constant = self.problem.scores(scores.labels.centre, validation)
        squared, bar = ((each.misses**2).mean(axis=0) for each in (scores, constant))
        kept = squared <= np.maximum(bar, scores.labels.variance / 2)
        return narrow(source, architecture, features, kept if kept.any() else True)

    def carry_over(self, start: Network) -> Network:
        """The trunks and the fusion of `start`, under the widest state fitted to this dataset."""
        train = self.train
        shape = start.architecture.replace(width=MAX_WIDTH, decoder='linear')
        network = self.reshape(start, shape)
        network.head.scale_to(train, self.problem.labels.scales)
        network.head.solve(self.window_features(network, train), train)
        # A few episodes hold few windows without a target, which would bend the fusion to them.
        network.head.side_shapes_fusion = False
        return network

    @cached_property
    def frames(self) -> np.ndarray:
        """Those of training and validation, rising."""
        return np.union1d(self.train.compact()[0], self.problem.validation.compact()[0])


def spread_rows(count: int, most: int) -> np.ndarray:
    """Up to `most` of `count` rows, from all over, in runs of four that tend to share frames."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.linspace(0, count - 4, most // 4).astype(int)[:, None] + np.arange(4))
