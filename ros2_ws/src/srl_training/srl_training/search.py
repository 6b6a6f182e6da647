"""The search: fit the widest model, bisect the width, export the smallest that passes."""

from functools import partial
from pathlib import Path

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import claim_folder
from srl_common.parallel import executor, run_jobs
from srl_data.dataset.dataset import Dataset
from srl_encoder.model import CARD, HEAD, TRUNK, WEIGHTS
from srl_training.bisection import next_if_passing, smallest_passing
from srl_training.export import export
from srl_training.probing import Brief, clocks, prober_for, run_probe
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
from srl_training.statistics import rms_by_number

OWNED = (CARD, TRUNK, HEAD, WEIGHTS, RESULT, f'{PROBES}/*.npz', 'report.*')


def search(
    dataset: Dataset, out: Path, settings: SearchSettings, overwrite: bool = False
) -> SearchResult:
    """Write the model into `out`, or raise SearchFailed. Run again, it keeps finished probes."""
    try:
        run = _Search(Brief(dataset.path, settings, out), overwrite)
        widest = run.probe(settings.width or MAX_WIDTH)
        if not widest.learned:
            return run.finish('nothing learned')
        if not widest.passed:
            return run.finish('no width passes')
        return run.finish('found', settings.width or smallest_passing(run.passes, MAX_WIDTH))
    finally:
        prober_for.cache_clear()


class _Search:
    def __init__(self, brief: Brief, overwrite: bool) -> None:
        self._started = clocks()
        self._brief, self._prober = brief, prober_for(brief)
        self._problem = self._prober.problem
        settings, out = brief.settings, brief.out
        if settings.start_from and Path(settings.start_from).resolve() == out.resolve():
            raise SrlError(f'{out} is the model to start from: write the new one elsewhere')
        # Whatever can be refused is refused before --overwrite removes anything.
        self._prober.preset.check()
        recipe = {'dataset': self._problem.dataset.fingerprint, 'settings': settings.model_dump()}
        claim_folder(out, recipe, overwrite, OWNED)
        (out / PROBES).mkdir(exist_ok=True)
        self._resumed = set((out / PROBES).iterdir())
        self._probes: list[Probe] = []

    def probe(self, width: int) -> Probe:
        path = probe_path(self._brief.out, width)
        if not path.is_file():
            widest = self._probes[0] if self._probes else None
            jobs = [partial(run_probe, self._brief, each, widest) for each in self._batch(width)]
            run_jobs(jobs, 'Probing', heavy=True)
        with np.load(path, allow_pickle=False) as saved:
            probe = Probe.model_validate_json(saved['probe'].item())
        if path in self._resumed:
            self._started -= (probe.seconds, probe.cpu_seconds)
        elif width not in self._prober.fitted:
            self._started -= (0, probe.cpu_seconds)
        self._probes.append(probe)
        return probe

    def passes(self, width: int) -> bool:
        passed = self.probe(width).passed
        if not passed and self._problem.fits_whole_target(width):
            self.finish('training failed')
        return passed

    def finish(self, outcome: Outcome, dimension: int | None = None) -> SearchResult:
        problem, out, rms = self._problem, self._brief.out, {}
        target = problem.task.target
        if dimension:
            network = self._prober.network(dimension)
            features = self._prober.preset.validation_features(network)
            export(network, problem, features, out)
            misses = network.estimate(features).prediction - problem.validation.targets
            rms = rms_by_number(misses * target.scales, target) if target.scales else {}
        seconds, cpu_seconds = clocks() - self._started
        result = SearchResult(
            outcome=outcome,
            model=out,
            dimension=dimension,
            probes=tuple(self._probes),
            seconds=seconds,
            cpu_seconds=cpu_seconds,
            tolerance=problem.tolerance(self._probes[0]) or 0,
            unit=target.error_unit,
            rms=rms,
            target_size=problem.target_size,
            validation_throws=problem.judge.throws,
            constant_error=problem.constant_errors.mean(),
            settings=problem.settings,
        )
        result.write(out / RESULT)
        if not dimension:
            raise SearchFailed(result)
        return result

    def _batch(self, width: int) -> list[int]:
        """`width` and, for idle machines, the probes that would follow if all passed."""
        settings = self._brief.settings
        bar_is_known = settings.tolerance or self._probes
        if self._prober.preset.narrows or settings.width or not bar_is_known:
            return [width]
        failing = max((probe.width for probe in self._probes if not probe.passed), default=0)
        widths = [width, *next_if_passing(failing, width)][: executor().machines()]
        return [each for each in widths if not probe_path(self._brief.out, each).is_file()]
