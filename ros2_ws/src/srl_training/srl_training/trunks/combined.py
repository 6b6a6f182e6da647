"""A weighted mean of the voting trunk and the pretrained one, which make different mistakes."""

from typing import Any, ClassVar, Self

import numpy as np

from srl_common.task import Window
from srl_data.dataset.windows import Windows
from srl_training.framework import keras, tf
from srl_training.network.head import constant
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.estimating import EstimatingFitter, best_share
from srl_training.trunks.fitter import Fitter, Needless, Start
from srl_training.trunks.pretrained.trunk import Pretrained
from srl_training.trunks.votes.trunk import Votes

# A trunk with so many times the other's error adds too little for its time.
MAX_ERROR_RATIO = 1.4


class Combined(Trunk):
    sees_window: ClassVar[bool] = True
    needless_below: ClassVar[float] = Pretrained.needless_below

    schedule: Schedule = Schedule(head_steps=300)
    votes: Votes = Votes()
    pretrained: Pretrained = Pretrained()

    def settled_for(self, problem: Problem) -> Self:
        return self.replace(
            votes=self.votes.settled_for(problem), pretrained=self.pretrained.settled_for(problem)
        )

    def layers(self, window: Window) -> list[Any]:
        return list(map(Mean, self.votes.layers(window), self.pretrained.layers(window)))

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return _CombinedFitter(problem, start, self)


class Mean(keras.layers.Layer):
    """The features of `votes`, with `share` of their estimate and the rest from `pretrained`."""

    def __init__(self, votes: Any, pretrained: Any) -> None:
        super().__init__()
        self.votes, self.pretrained = votes, pretrained
        self.features, self.keypoint_columns = votes.features, votes.keypoint_columns
        self.share = constant(self, 'share', (), 0.5)
        self.built = True

    def call(self, windows: Any) -> Any:
        voted, other = self.votes(windows), self.pretrained(windows[:, -1])
        estimates, rest = tf.split(voted, [other.shape[1], -1], axis=1)
        return tf.concat([other + self.share * (estimates - other), rest], axis=1)


class _CombinedFitter(EstimatingFitter):
    def __init__(self, problem: Problem, start: Start, config: Combined) -> None:
        super().__init__(problem, start, config)
        self._members: dict[str, Any] = {
            trunk.name: trunk.fitter(problem, lambda: None)
            for trunk in (config.votes, config.pretrained)
        }

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        """It joins the networks that the search has trained already, if there are any."""
        if self.rivals:
            errors = [self.rivals[name].error for name in self._members if name in self.rivals]
            if len(errors) < 2 or max(errors) > MAX_ERROR_RATIO * min(errors):
                raise Needless
            networks = [self.rivals[name].network for name in self._members]
        else:
            networks = [member.fit_widest(attempt, rng) for member in self._members.values()]
        votes, pretrained = networks
        config = self.config.replace(votes=self.config.votes.restored(votes.architecture.trunk))
        network = self.new_network(list(map(Mean, votes.trunks, pretrained.trunks)), config)
        validation = self.problem.validation[:: len(self.problem.validation) // 1000 + 1]
        estimates = [
            self.estimates(each, each.window_features(self.problem.dataset, validation))
            for each in networks
        ]
        for mean, ours, theirs in zip(network.trunks, *estimates, strict=True):
            mean.share.assign(best_share(ours, theirs, self.code.encode(validation.targets)))
        self.fit_head(network, rng)
        return network

    def train_further(self, network: Network, windows: Windows, rng: np.random.Generator) -> None:
        config = self.config.restored(network.architecture.trunk)
        for name, member in self._members.items():
            trunks = [getattr(mean, name) for mean in network.trunks]
            member.train_further(member.new_network(trunks, getattr(config, name)), windows, rng)
