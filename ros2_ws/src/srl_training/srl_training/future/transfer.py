"""Starts a search with labels from a model that had none, by taking over its trunk."""

import io
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Window
from srl_encoder.model import WEIGHTS, ModelFolder
from srl_training.future.foreground import NAME, Foreground
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.trunks.base import Trunk
from srl_training.trunks.estimating import HEAD_RATE, HEAD_WEIGHT_DECAY
from srl_training.trunks.fitter import Fitter, NarrowingFitter, Start


class Transferred(Trunk):
    """The strong features of the model in `source`, frozen. Only a head is trained on them."""

    name: ClassVar[str] = NAME
    competes: ClassVar[bool] = True

    source: str
    sha256: str
    features: tuple[int, ...]

    @classmethod
    def of(cls, model: ModelFolder, settings: SearchSettings, out: Path) -> Self:
        if model.path.resolve() == out.resolve():
            raise SrlError(f'{out} is the model to start from: write the new one elsewhere')
        if settings.trunk or settings.preset == 'paper':
            raise SrlError(f'{model.path} brings its own trunk: leave out --trunk and --preset')
        card, source = model.card, str(model.path.resolve())
        return cls(source=source, sha256=card.sha256[WEIGHTS], features=card.trunk['strong'])

    def settled_for(self, problem: Problem) -> Self:
        ours, theirs = (
            [(camera.shape[:2], camera.view) for camera in task.window.cameras]
            for task in (problem.task, ModelFolder(self.source).card.task)
        )
        if ours != theirs:
            raise SrlError(
                f'{self.source} does not suit this search (its frames are {theirs} against '
                f'{ours}): start from another model, or from none'
            )
        return self

    def layers(self, window: Window) -> list[Any]:
        return list(map(Foreground, window.cameras, self.features))

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return _TransferFitter(problem, start, self)


class _TransferFitter(NarrowingFitter):
    def __init__(self, problem: Problem, start: Start, trunk: Transferred) -> None:
        super().__init__(problem, start)
        self._trunk = trunk

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        trunk, train = self._trunk, self.train
        shape = self.architecture(trunk.describe(), MAX_WIDTH)
        network = Network(shape, trunk.layers(shape.window))
        with np.load(io.BytesIO(ModelFolder(trunk.source).read(WEIGHTS))) as saved:
            for name, weight in network.weights.items():
                if name.startswith('trunk'):
                    weight.assign(saved[name])
        head, features = network.head, self.window_features(network, train)
        head.adapt(features, train, self.problem.labels.scales)
        trainer = self.head_trainer(network, weight_decay=HEAD_WEIGHT_DECAY)
        trainer.fit(features, train, self.steps(trunk.schedule.head_steps), HEAD_RATE, rng)
        trained, error = head.get_weights(), self.validation_error(network)
        head.solve(features, train)
        if self.validation_error(network) > error:
            head.set_weights(trained)
        return network
