"""The probes of a search: fit a width, judge it, and keep it in the model folder."""

import logging
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl_common.files import atomic_write
from srl_common.parallel import executor, run_jobs
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_training.curves import Curve, recording
from srl_training.network.network import Network
from srl_training.objectives.metrics import ellipse_sizes, r_squared, summarize
from srl_training.objectives.problem import Problem
from srl_training.objectives.scores import Scores
from srl_training.search.bisection import next_if_passing, smallest_passing
from srl_training.search.criterion import Judgement, Rule, judge
from srl_training.search.results import Probe, probe_path
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.trunks.base import Trunk
from srl_training.trunks.fitter import Needless, Rival, spread_rows
from srl_training.trunks.loading import load_network, starting_network
from srl_training.trunks.pretrained.maps import Unavailable

ATTEMPTS = 3
TRAINING_SAMPLE = 400

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """All that another process needs to run probes."""

    dataset: Path
    settings: SearchSettings
    trunks: tuple[Trunk, ...]
    folder: Path

    @property
    def narrows(self) -> bool:
        return self.trunks[0].narrows

    def trunk(self, name: str) -> Trunk:
        return next(trunk for trunk in self.trunks if trunk.name == name)

    def network(self, probe: Probe) -> Network:
        return load_network(probe_path(self.folder, probe.width), self.trunk(probe.trunk))


class _TrainingFailed(Exception):
    """A width that cannot be too small did not pass."""


class _Fit(NamedTuple):
    network: Network
    scores: Scores
    judgement: Judgement
    is_start: bool

    @property
    def trunk(self) -> str:
        return self.network.architecture.trunk['name']

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """The best is the least. A gain that is only rounding doesn't displace the start."""
        error = self.scores.errors.mean() * (1 - 1e-4 * self.is_start)
        return not self.judgement.learned, not self.judgement.passed, error


def _best(fits: list[_Fit]) -> _Fit:
    return min(fits, key=lambda fit: fit.rank)


def _rivals(fits: list[_Fit]) -> dict[str, Rival]:
    """The best of each trunk."""
    best = (_best([fit for fit in fits if fit.trunk == each.trunk]) for each in fits)
    return {fit.trunk: Rival(fit.network, float(fit.scores.errors.mean())) for fit in best}


def bisect(job: Job, problem: Problem | None = None) -> list[Probe]:
    """The probes of a whole search, in order. `problem` saves reading the dataset again."""
    prober = Prober(job, problem)
    with suppress(_TrainingFailed):
        if prober.probe(job.settings.width or MAX_WIDTH).passed and not job.settings.width:
            smallest_passing(prober.passes, MAX_WIDTH)
    return prober.probes


def _fit_elsewhere(job: Job, width: int, widest: Scores | None) -> None:
    Prober(job).fit(width, widest)


def read_probe(folder: Path, width: int) -> tuple[Probe, np.ndarray] | None:
    """With its validation predictions. None if it is missing or damaged, and so to be run."""
    path = probe_path(folder, width)
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        if archive.testzip() is None:
            with np.load(path, allow_pickle=False) as saved:
                return Probe.model_validate_json(saved['probe'].item()), saved['predictions']
    return None


class Prober:
    def __init__(self, job: Job, problem: Problem | None = None) -> None:
        self._job = job
        self._problem = problem = problem or Problem(Dataset(job.dataset), job.settings)
        self._rule = Rule(job.settings.tolerance, job.settings.statistic)
        self._fitters = {
            trunk.name: trunk.fitter(problem, partial(starting_network, problem, trunk))
            for trunk in job.trunks
        }
        self._widest: Scores | None = None
        self._widest_network: Network | None = None
        self._start: tuple[Network, np.ndarray] | None = None
        self.probes: list[Probe] = []

    def probe(self, width: int) -> Probe:
        folder = self._job.folder
        if not (found := read_probe(folder, width)):
            if self._job.narrows:
                self.fit(width, self._widest)
            else:
                jobs = [
                    partial(_fit_elsewhere, self._job, each, self._widest)
                    for each in self._side_by_side(width)
                ]
                run_jobs(jobs, 'Probing', heavy=True)
            found = read_probe(folder, width)
        assert found
        probe, predictions = found
        if not self.probes:
            self._widest = self._problem.scores(predictions, self._problem.validation)
        self.probes.append(probe)
        return probe

    def passes(self, width: int) -> bool:
        passed = self.probe(width).passed
        if not passed and self._problem.fits_whole_target(width):
            raise _TrainingFailed
        return passed

    def fit(self, width: int, widest: Scores | None) -> None:
        """Keep the best attempt of the trunks that are worth one.

        A width as large as the target can't be too small, so a failed fit of one is tried again.
        """
        with recording() as curves:
            self._fit(width, widest, curves)

    def _fit(self, width: int, widest: Scores | None, curves: list[Curve]) -> None:
        started_s, holds_target = time.perf_counter(), self._problem.fits_whole_target(width)
        start = self._starting_fit(widest, holds_target)
        fits = [start] if start and start.network.architecture.width <= width else []
        chosen = self.probes[0].trunk if self.probes else None
        trunks = [trunk for trunk in self._job.trunks if chosen in (None, trunk.name)]
        trials = self._try_trunks(trunks, width, widest, fits)
        attempts = 1
        while attempts < ATTEMPTS and not (
            (best := _best(fits)).judgement.passed or (best.judgement.learned and not holds_target)
        ):
            logger.info('Width %d: restarting the %s trunk.', width, trunks[0].name)
            fits.append(self._attempt(trunks[0].name, width, attempts, widest))
            attempts += 1
        best = _best(fits)
        trials |= {name: rival.error for name, rival in _rivals(fits).items()}
        # Fine-tuning must not give a model that is worse than its start, however small.
        chosen_width = self._job.settings.width
        worse = start and not chosen_width and not best.is_start and start.rank < best.rank
        seconds = time.perf_counter() - started_s
        facts = {'attempts': attempts, 'trials': trials, 'seconds': seconds, 'curves': curves}
        self._save(width, best, not worse, **facts)
        if widest is None:
            self._widest_network = best.network

    def _try_trunks(
        self, trunks: list[Trunk], width: int, widest: Scores | None, fits: list[_Fit]
    ) -> dict[str, float | str]:
        """Add a fit of each to `fits`, unless an earlier one leaves it little to gain.

        Return why any could not be tried.
        """
        refusals: dict[str, float | str] = {}
        for trunk in trunks:
            if trunk is not trunks[0]:
                if self._leaves_little(fits, trunk):
                    continue
                self._fitters[trunk.name].rivals = _rivals(fits)
            try:
                with suppress(Needless):
                    fits.append(fit := self._attempt(trunk.name, width, 0, widest))
                    if len(trunks) > 1:
                        error = fit.scores.errors.mean()
                        logger.info(
                            'The %s trunk has a validation error of %.3g.', fit.trunk, error
                        )
            except Unavailable as refusal:
                if len(trunks) == 1:
                    raise
                refusals[trunk.name] = str(refusal)
        return refusals

    def _leaves_little(self, fits: list[_Fit], trunk: Trunk) -> bool:
        fit = _best(fits)
        if self._rule.tolerance is not None:
            return fit.judgement.passed
        if any(each.judgement.learned and self._job.trunk(each.trunk).ends_trials for each in fits):
            return True
        # The few wild misses that sway a mean are the ones that such a task withholds.
        usual: Any = np.median if self._problem.task.withholds_unsure else np.mean
        error, constant = usual(fit.scores.errors), usual(fit.scores.constant_errors)
        return bool(error < trunk.needless_below * constant)

    def _attempt(self, name: str, width: int, attempt: int, widest: Scores | None) -> _Fit:
        problem, fitter = self._problem, self._fitters[name]

        def judged(predictions: np.ndarray, windows: Windows) -> tuple[Scores, Judgement]:
            scores = problem.scores(predictions, windows)
            return scores, judge(self._rule, scores, widest, problem.fits_whole_target(width))

        if widest and self._job.narrows:
            network = fitter.narrow(self._network_to_narrow(), width, attempt)
        else:
            network = fitter.fit(width, attempt, lambda *pair: judged(*pair)[1].settled)
        predictions = fitter.estimate(network, problem.validation).prediction
        return _Fit(network, *judged(predictions, problem.validation), is_start=False)

    def _starting_fit(self, widest: Scores | None, holds_target: bool) -> _Fit | None:
        problem = self._problem
        if self._start is None and (network := starting_network(problem, self._job.trunks[0])):
            features = network.window_features(problem.dataset, problem.validation)
            self._start = network, network.estimate(features).prediction
        if self._start is None:
            return None
        scores = problem.scores(self._start[1], problem.validation)
        return _Fit(self._start[0], scores, judge(self._rule, scores, widest, holds_target), True)

    def _save(self, width: int, fit: _Fit, allowed: bool, **facts: Any) -> None:
        problem, network, figure = self._problem, fit.network, fit.judgement.figure
        fitter = self._fitters[fit.trunk]
        estimate = fitter.estimate(network, problem.validation)
        # The 95% ellipse is to hold 95% of the validation targets.
        sizes = ellipse_sizes(estimate, fit.scores.targets)
        factor = float(np.clip(np.nan_to_num(np.percentile(sizes, 95, method='higher')), 1e-3, 1e6))
        network.head.calibration.assign(network.head.calibration * factor)
        train, scales = fitter.train[fitter.train.present], problem.labels.scales
        training_r2 = None
        if not fit.judgement.learned or not self.probes:
            train = train[spread_rows(len(train), TRAINING_SAMPLE)]
            trained = problem.scores(
                np.nan_to_num(fitter.estimate(network, train).prediction), train
            )
            training_r2 = r_squared(trained.predictions / scales, trained.targets / scales)
        probe = Probe(
            width=width,
            passed=fit.judgement.passed and allowed,
            learned=fit.judgement.learned,
            bound=figure.high if np.isfinite(figure.high) else figure.value,
            errors=summarize(fit.scores.errors),
            r2=r_squared(np.nan_to_num(estimate.prediction) / scales, fit.scores.targets / scales),
            training_r2=training_r2,
            trunk=fit.trunk,
            **facts,
            is_start=fit.is_start,
        )
        with atomic_write(probe_path(self._job.folder, width)) as file:
            network.save(
                file,
                probe=probe.model_dump_json(),
                predictions=fit.scores.predictions,
                usual_spread=fitter.usual_spread(network, factor * estimate.spread(scales)),
            )

    def _network_to_narrow(self) -> Network:
        if self._widest_network is None:
            self._widest_network = self._job.network(self.probes[0])
        return self._widest_network

    def _side_by_side(self, width: int) -> list[int]:
        """`width` and, for idle machines, the probes that would follow if all passed."""
        settings = self._job.settings
        if settings.width or not (settings.tolerance or self.probes):
            return [width]
        failing = max((probe.width for probe in self.probes if not probe.passed), default=0)
        widths = [width, *next_if_passing(failing, width)][: executor().machines()]
        return [each for each in widths if not read_probe(self._job.folder, each)]
