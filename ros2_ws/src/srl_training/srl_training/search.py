"""The search: fit the widest model, bisect the width, export the smallest that passes."""

import logging
import time
from pathlib import Path

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import atomic_write, claim_folder
from srl_encoder.model import CARD, HEAD, TRUNK, WEIGHTS
from srl_training.bisection import smallest_passing
from srl_training.data.dataset import Dataset
from srl_training.export import export
from srl_training.fast import FastPreset
from srl_training.network import Network
from srl_training.paper import PaperPreset
from srl_training.problem import RELATIVE_TOLERANCE, Problem
from srl_training.results import (
    PROBES,
    RESULT,
    Outcome,
    Probe,
    SearchFailed,
    SearchResult,
    probe_path,
)
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.statistics import summarize

ATTEMPTS = 3
OWNED = (CARD, TRUNK, HEAD, WEIGHTS, RESULT, f'{PROBES}/*.npz', 'report.*')

logger = logging.getLogger(__name__)


def search(
    dataset: Dataset, out: Path, settings: SearchSettings, overwrite: bool = False
) -> SearchResult:
    """Write the model into `out`, or raise SearchFailed. Run again, it keeps finished probes."""
    run = _Search(dataset, out, settings, overwrite)
    widest = run.probe(settings.width or MAX_WIDTH)
    if not widest.learned:
        return run.finish('nothing learned')
    if not widest.passed:
        return run.finish('no width passes')
    if settings.width:
        return run.finish('found', settings.width)
    return run.finish('found', smallest_passing(run.passes, MAX_WIDTH))


class _Search:
    def __init__(
        self, dataset: Dataset, out: Path, settings: SearchSettings, overwrite: bool
    ) -> None:
        self._started = _clocks()
        self._problem = Problem(dataset, settings)
        self._preset = {'fast': FastPreset, 'paper': PaperPreset}[settings.preset](self._problem)
        if settings.start_from and Path(settings.start_from).resolve() == out.resolve():
            raise SrlError(f'{out} is the model to start from: write the new one elsewhere')
        # Whatever can be refused is refused before --overwrite removes anything.
        self._preset.check()
        recipe = {'dataset': dataset.fingerprint, 'settings': settings.model_dump()}
        claim_folder(out, recipe, overwrite, OWNED)
        (out / PROBES).mkdir(exist_ok=True)
        self._out = out
        self._probes: list[Probe] = []
        self._networks: dict[int, Network] = {}

    def probe(self, width: int) -> Probe:
        path = probe_path(self._out, width)
        if path.is_file():
            with np.load(path, allow_pickle=False) as saved:
                probe = Probe.model_validate_json(saved['probe'].item())
            self._started -= (probe.seconds, probe.cpu_seconds)
        else:
            network, probe, predictions = self._fit(width)
            with atomic_write(path) as file:
                network.save(file, probe=probe.model_dump_json(), predictions=predictions)
            self._networks[width] = network
        if self._preset.tolerance is None:
            self._preset.tolerance = probe.bound * (1 + RELATIVE_TOLERANCE)
        self._probes.append(probe)
        return probe

    def passes(self, width: int) -> bool:
        passed = self.probe(width).passed
        if not passed and self._cannot_be_too_small(width):
            self.finish('training failed')
        return passed

    def finish(self, outcome: Outcome, dimension: int | None = None) -> SearchResult:
        problem = self._problem
        if dimension:
            network = self._network(dimension)
            export(network, problem, self._preset.validation_features(network), self._out)
        seconds, cpu_seconds = _clocks() - self._started
        result = SearchResult(
            outcome=outcome,
            model=self._out,
            dimension=dimension,
            probes=tuple(self._probes),
            seconds=seconds,
            cpu_seconds=cpu_seconds,
            tolerance=self._preset.tolerance or 0,
            unit=problem.task.target.unit,
            target_size=problem.target_size,
            validation_throws=problem.judge.throws,
            constant_error=problem.constant_errors.mean(),
            settings=problem.settings,
        )
        result.write(self._out / RESULT)
        if not dimension:
            raise SearchFailed(result)
        return result

    def _fit(self, width: int) -> tuple[Network, Probe, np.ndarray]:
        """The best of the attempts. A fit is restarted whenever the width cannot be to blame."""
        started, problem, preset = _clocks(), self._problem, self._preset
        fits = []
        for attempt in range(ATTEMPTS):
            if self._probes:
                network = preset.probe(self._network(MAX_WIDTH), width, attempt)
            else:
                network = preset.fit(width, attempt)
            predictions = network.estimate(preset.validation_features(network)).prediction
            errors = problem.errors(predictions)
            bound, learned = problem.judge.bound(errors), problem.beats_constant(errors)
            within = preset.tolerance is None or bound <= preset.tolerance
            if self._probes and problem.settings.tolerance is None:
                # A few wild misses can lift the widest model's bound to that of a useless width.
                within &= errors.mean() <= self._probes[0].errors['mean'] * (1 + RELATIVE_TOLERANCE)
            fits.append((not learned, not within, bound, attempt, network, predictions))
            if learned and (within or not self._cannot_be_too_small(width)):
                break
            if attempt + 1 < ATTEMPTS:
                logger.info('The fit of width %d failed (%.3g); starting it again.', width, bound)
        failed, missed, bound, _, network, predictions = min(fits)
        seconds, cpu_seconds = _clocks() - started
        probe = Probe(
            width=width,
            passed=not (failed or missed),
            learned=not failed,
            bound=bound,
            errors=summarize(problem.errors(predictions)),
            attempts=len(fits),
            seconds=seconds,
            cpu_seconds=cpu_seconds,
        )
        return network, probe, predictions

    def _cannot_be_too_small(self, width: int) -> bool:
        return width >= min(self._problem.target_size, MAX_WIDTH)

    def _network(self, width: int) -> Network:
        if width not in self._networks:
            path = probe_path(self._out, width)
            self._networks[width] = Network.load(path, self._problem.settings.weights)
        return self._networks[width]


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])
