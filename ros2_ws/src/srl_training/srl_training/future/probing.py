"""The probes of a search with no labels."""

import time
from functools import cached_property
from typing import NamedTuple

import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.curves import Curve, recording
from srl_training.future.fitting import WIDEST, FutureTrainer
from srl_training.future.footage import principal_axes
from srl_training.future.foreground import NAME
from srl_training.future.geometry import chart, intrinsic_dimension
from srl_training.future.network import FutureNetwork
from srl_training.future.problem import FutureProblem
from srl_training.objectives.metrics import r_squared, summarize
from srl_training.objectives.scores import Scores
from srl_training.search.criterion import MAX_EXCESS_COUNT, Judgement, Rule, judge
from srl_training.search.results import Probe

CLOUD_ACTIONS, CLOUD_COMPONENTS = 6, 20
CLOUD_WINDOWS_PER_STRIDE = 4
SPARE_COORDINATES = 2


class Fit(NamedTuple):
    network: FutureNetwork
    scores: Scores
    judgement: Judgement


class FutureProber:
    """It fits the widest state at once. `probes` are in the order they ran."""

    def __init__(self, problem: FutureProblem) -> None:
        self.problem, settings = problem, problem.settings
        self.rule = Rule(settings.tolerance, settings.statistic, of_future=True)
        self._trainer = FutureTrainer(problem)
        self.fits: dict[int, Fit] = {}
        self.probes: list[Probe] = []
        self.passes(WIDEST)

    def passes(self, width: int) -> bool:
        """A width that seems to have room for all the variables gets a second, longer try.

        That starts from a chart of the narrowest state that passed, in case the first was folded.
        """
        with recording() as curves:
            return self._passes(width, curves)

    def _passes(self, width: int, curves: list[Curve]) -> bool:
        started_s, train = time.perf_counter(), self.problem.train
        fits = [self._judged(self._trainer.fit(width, self._chart if self.fits else None))]
        if self.fits and not fits[0].judgement.passed:
            narrowest = min(probe.width for probe in self.probes if probe.passed)
            if width + MAX_EXCESS_COUNT > self.variables(narrowest):
                states = self.fits[narrowest].network.states(self.problem.features(train))
                fits.append(self._judged(self._trainer.fit(width, chart(states, self._charted), 1)))
        fit = min(fits, key=lambda fit: (not fit.judgement.passed, fit.scores.errors.mean()))
        self.fits[width], figure = fit, fit.judgement.figure
        probe = Probe(
            width=width,
            trunk=NAME,
            passed=fit.judgement.passed,
            learned=fit.judgement.learned,
            bound=figure.high if np.isfinite(figure.high) else figure.value,
            errors=summarize(fit.scores.errors),
            r2=r_squared(fit.scores.predictions, fit.scores.targets),
            training_r2=r_squared(self._predict(fit.network, train), train.targets),
            attempts=len(fits),
            seconds=time.perf_counter() - started_s,
            curves=tuple(curves),
        )
        self.probes.append(probe)
        return probe.passed

    def without_state(self) -> Fit:
        """What the actions alone predict."""
        return self._judged(self._trainer.fit(0))

    def variables(self, width: int) -> float:
        """In how many independent ways the futures differ that this width predicts."""
        problem = self.problem
        steps = problem.footage.pace.stride_s / problem.footage.timeline.step_s
        parts = [
            part[:: max(round(steps / CLOUD_WINDOWS_PER_STRIDE), 1)]
            for part in (problem.train, problem.validation)
        ]
        return intrinsic_dimension(
            self._cloud(width, *parts), np.concatenate([part.episode for part in parts])
        )

    @cached_property
    def _charted(self) -> int:
        """How many coordinates of a chart are used. Further ones are only noise."""
        return round(np.fmin(self.variables(WIDEST) + SPARE_COORDINATES, WIDEST))

    @cached_property
    def _chart(self) -> np.ndarray:
        return chart(self._cloud(WIDEST, self.problem.train), self._charted)

    def _cloud(self, width: int, *parts: Windows) -> np.ndarray:
        """Each state's futures under the same few actions, so that only the state tells them apart.

        One action would not do: a goal to the left may pay as much as one to the right.
        """
        problem, network = self.problem, self.fits[width].network
        states = np.vstack([network.states(problem.features(part)) for part in parts])
        count = CLOUD_ACTIONS if problem.action_size else 1
        plans = np.random.default_rng(0).choice(problem.actions(problem.train), count)
        futures = np.hstack([network.predict(states, np.tile(p, (len(states), 1))) for p in plans])
        return futures @ principal_axes(futures)[0][:, :CLOUD_COMPONENTS]

    def _judged(self, network: FutureNetwork) -> Fit:
        windows = self.problem.validation
        scores = self.problem.scores(self._predict(network, windows), windows)
        widest = self.fits[WIDEST].scores if self.fits else None
        return Fit(network, scores, judge(self.rule, scores, widest))

    def _predict(self, network: FutureNetwork, windows: Windows) -> np.ndarray:
        states = network.states(self.problem.features(windows))
        return network.predict(states, self.problem.actions(windows))
