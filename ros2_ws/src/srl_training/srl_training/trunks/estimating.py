"""What trunks share that are trained on the target directly, and give an estimate of it."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.curves import Watch
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH
from srl_training.trunks.fitter import NarrowingFitter, Start, spread_rows

MAX_ESTIMATES = 32
HEAD_WINDOWS, HEAD_WEIGHT_DECAY, HEAD_RATE = 2000, 0.5, 2e-3


@dataclass(frozen=True)
class TargetCode:
    """The form in which a trunk estimates the target: (target − `centre`) @ `matrix`."""

    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Points as keypoints are given; else the numbers, or their main axes, near unit spread."""
        labels = problem.labels
        if problem.is_points:
            camera, count = problem.window.cameras[0], problem.target_size // 2
            scale, offset = camera.frame_from_source()
            size_px = np.array([camera.width_px, camera.height_px])
            centre, gain = ((size_px - 1) / 2 - offset) / scale, 2 * scale / size_px.min()
            return cls(np.tile(centre, count), np.diag(np.tile(gain, count)))
        is_large = problem.target_size > MAX_ESTIMATES
        axes = labels.axes[:, :MAX_ESTIMATES] if is_large else np.eye(problem.target_size)
        spread = np.sqrt(labels.variance.sum() / axes.shape[1])
        return cls(labels.centre, axes / labels.scales[:, None] / spread)

    @property
    def size(self) -> int:
        return self.matrix.shape[1]

    def encode(self, targets: np.ndarray) -> np.ndarray:
        """A NaN stays with its own number."""
        unseen = np.isnan(targets) @ (self.matrix != 0)
        codes = np.nan_to_num(targets - self.centre) @ self.matrix
        return np.where(unseen, np.nan, codes).astype(np.float32)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return codes @ np.linalg.pinv(self.matrix) + self.centre


def best_share(ours: np.ndarray, theirs: np.ndarray, targets: np.ndarray) -> float:
    """How much of `ours`, beside the rest of `theirs`, comes nearest to the `targets`."""
    lead = ours - theirs
    return float(np.clip((lead * (targets - theirs)).sum() / max((lead**2).sum(), 1e-12), 0, 1))


class EstimatingFitter(NarrowingFitter):
    """Each camera's features start with its estimate, so the trunks can go on learning under a
    finished head. `config` is the Trunk, settled for the problem.
    """

    def __init__(self, problem: Problem, start: Start, config: Any) -> None:
        super().__init__(problem, start)
        self.config, self.code = config, TargetCode.of(problem)

    @cached_property
    def train(self) -> Windows:
        """Those that the head is fitted on."""
        return self.problem.train[spread_rows(len(self.problem.train), HEAD_WINDOWS)]

    @abstractmethod
    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        """Let the trunks learn from `windows`, which all have a target."""

    def refit(self, network: Network, windows: Windows) -> bool:
        self.train_further(network, windows, self.seed(0, 0))
        self.forget_features()
        return True

    def new_network(self, trunks: list[Any], config: Any = None) -> Network:
        config = config or self.config
        shape = {'sees_window': config.sees_window, 'points': self.problem.is_points}
        return Network(self.architecture(config.describe(), MAX_WIDTH, **shape), trunks)

    def estimates(self, network: Network, window_features: np.ndarray) -> list[np.ndarray]:
        """By camera, as codes."""
        starts = np.cumsum([0, *(trunk.features for trunk in network.trunks[:-1])])
        return [window_features[:, -1, start : start + self.code.size] for start in starts]

    def trunk_predictions(self, network: Network, windows: Windows) -> np.ndarray:
        """The cameras' mean estimate, with no head."""
        estimates = self.estimates(network, self.window_features(network, windows))
        return self.code.decode(np.mean(estimates, axis=0))

    def trunk_error(self, network: Network, windows: Windows) -> float:
        predictions = self.trunk_predictions(network, windows)
        return float(self.problem.scores(predictions, windows).errors.mean())

    def watch_trunk(self, network: Network, camera: int) -> Watch:
        """Of that camera's own estimate, while its trunk learns."""

        def predict(windows: Windows) -> np.ndarray:
            features = network.window_features(self.problem.dataset, windows)
            return self.code.decode(self.estimates(network, features)[camera])

        return self.watch(network, predict)

    def fit_head(self, network: Network, rng: np.random.Generator) -> None:
        """Keep what is best on validation: the estimate as it is, a linear fit, or an MLP."""
        head, train = network.head, self.train
        features = self.window_features(network, train)
        own = self.trunk_predictions(network, train)
        self.train = train = replace(
            train, targets=np.where(np.isnan(train.targets), own, train.targets)
        )
        head.adapt(features, train, self.problem.labels.scales)
        trainer = self.head_trainer(network, weight_decay=HEAD_WEIGHT_DECAY)
        trainer.fit(features, train, self.steps(self.config.schedule.head_steps), HEAD_RATE, rng)
        trained = self.validation_error(network), head.get_weights()
        head.solve(features, train)
        linear = self.validation_error(network), head.get_weights()
        head.solve(features, replace(train, targets=own), ridge=1e-9)
        # A point's estimate must hold wherever it is, also where no label has been.
        if not self.problem.is_points:
            plain = self.validation_error(network), head.get_weights()
            head.set_weights(min(plain, linear, trained, key=lambda option: option[0])[1])
