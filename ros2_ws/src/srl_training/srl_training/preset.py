"""What the search asks of a preset."""

import io
from abc import ABC, abstractmethod

import numpy as np

from srl_common.errors import SrlError
from srl_encoder.model import WEIGHTS, ModelFolder
from srl_training.framework import keras
from srl_training.network import Architecture, Network
from srl_training.problem import Problem


class Preset(ABC):
    """`tolerance` is the bar that a fit may stop at; the search sets it once it is known.

    A preset that `narrows` makes its probes from the widest network; any other fits each anew.
    """

    narrows = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.tolerance = problem.settings.tolerance

    def check(self) -> None:
        """Raise now if the settings name a model or weights that can't be used."""
        self.starting_network()

    @abstractmethod
    def fit(self, width: int, attempt: int) -> Network:
        """Train a whole network. Each `attempt` starts differently."""

    def narrow(self, widest: Network, width: int, attempt: int) -> Network:
        raise NotImplementedError

    def validation_features(self, network: Network) -> np.ndarray:
        return network.window_features(self.problem.dataset, self.problem.validation)

    def seed(self, width: int, attempt: int) -> np.random.Generator:
        rng = np.random.default_rng([self.problem.settings.seed, width, attempt])
        keras.utils.set_random_seed(int(rng.integers(2**30)))
        return rng

    def architecture(self, width: int) -> Architecture:
        settings = self.problem.settings
        return Architecture(
            preset=settings.preset,
            window=self.problem.window,
            target_size=self.problem.target_size,
            width=width,
            decoder=settings.decoder,
        )

    def starting_network(self) -> Network | None:
        """The model to fine-tune, if the settings name one."""
        settings, task = self.problem.settings, self.problem.task
        if settings.start_from is None:
            return None
        model = ModelFolder(settings.start_from)
        differences = model.card.task.differences(task, 'frames', 'size_px', 'names')
        if model.card.preset != settings.preset:
            differences = f'its preset is {model.card.preset}'
        if differences:
            raise SrlError(
                f'{settings.start_from} does not suit this search ({differences}): '
                'start from another model, or from none'
            )
        return Network.load(io.BytesIO(model.read(WEIGHTS)), settings.weights)
