"""The search: split the data, bisect the width, export the smallest that passes, and test it."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import job_folder
from srl_common.parallel import executor, run_jobs
from srl_data.dataset.dataset import Dataset
from srl_encoder.model import WEIGHTS
from srl_training.evaluation import estimate_windows
from srl_training.export.model import Export
from srl_training.lineage import TESTED
from srl_training.network.network import Network
from srl_training.objectives.metrics import r_squared, r_squared_by_number, rms, summarize
from srl_training.objectives.problem import Problem
from srl_training.objectives.scores import Scores
from srl_training.search import explanations
from srl_training.search.criterion import Conclusion, Rule, conclude
from srl_training.search.probing import Job, bisect, read_probe
from srl_training.search.results import (
    OWNED,
    PROBES,
    RESULT,
    Probe,
    SearchFailed,
    SearchResult,
    TestFigures,
    probe_path,
)
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.trunks.base import Trunk
from srl_training.trunks.loading import candidate_trunks

# With so many to train on, the held-out ones would add little.
ENOUGH_EPISODES = 200


def search(
    dataset: Dataset,
    out: Path,
    settings: SearchSettings,
    overwrite: bool = False,
    trunk: Trunk | None = None,
) -> SearchResult:
    """Write the model into `out`, or raise SearchFailed. Run again, it keeps finished probes."""
    started_s = time.perf_counter()
    problem = Problem(dataset, settings)
    if problem.start and problem.start.path.resolve() == out.resolve():
        raise SrlError(f'{out} is the model to start from: write the new one elsewhere')
    trunks = candidate_trunks(problem, trunk)
    with job_folder(out, _recipe(problem, trunks), overwrite, OWNED) as folder:
        started_s -= _seconds_spent(folder)
        job = Job(dataset.path, settings, trunks, folder)
        probes = _run_probes(job, problem)
        probe, failure = _deciding_probe(probes, problem)
        findings = Findings(failure) if failure else _finish(job, problem, probe)
        result = result_of(problem, probes, probe, findings)
        result = result.replace(model=out, seconds=time.perf_counter() - started_s)
        result.write(folder / RESULT)
        if result.dimension is None:
            raise SearchFailed(result)
    return result


def _recipe(problem: Problem, trunks: tuple[Trunk, ...]) -> dict[str, Any]:
    return {
        'dataset': problem.dataset.fingerprint,
        'settings': problem.settings.model_dump(),
        'trunks': [trunk.describe() for trunk in trunks],
        'start': problem.start and problem.start.card.sha256[WEIGHTS],
    }


def _seconds_spent(folder: Path) -> float:
    """On the probes of an earlier run that is now resumed."""
    finished = (read_probe(folder, width) for width in range(1, MAX_WIDTH + 1))
    return sum(found[0].seconds for found in finished if found)


def _run_probes(job: Job, problem: Problem) -> list[Probe]:
    """Probes that narrow one network share its features, so a cluster gets them as one job."""
    (job.folder / PROBES).mkdir(exist_ok=True)
    if job.narrows and executor().is_remote:
        return run_jobs([partial(bisect, job)], 'Probing', heavy=True)[0]
    return bisect(job, problem)


def _deciding_probe(probes: list[Probe], problem: Problem) -> tuple[Probe, Conclusion | None]:
    """The narrowest that passed, or the one that ended the search and why."""
    first, last = probes[0], probes[-1]
    if not first.passed:
        return first, Conclusion('no width passes' if first.learned else 'nothing learned')
    if not last.passed and problem.fits_whole_target(last.width) and not problem.start:
        return last, Conclusion('training failed')
    return min((probe for probe in probes if probe.passed), key=lambda probe: probe.width), None


class Findings(NamedTuple):
    conclusion: Conclusion
    test: Scores | None = None
    dimension: int | None = None
    is_refitted: bool = False


def _finish(job: Job, problem: Problem, probe: Probe) -> Findings:
    """Export the probe's network, and score what was exported on the test part."""
    path, settings = probe_path(job.folder, probe.width), problem.settings
    with np.load(path, allow_pickle=False) as saved:
        validation = problem.scores(saved['predictions'], problem.validation)
        usual_spread = float(saved['usual_spread'])
    export = Export(network := job.network(probe), problem, usual_spread)
    test = _tested(export, problem, validation)
    conclusion = conclude(Rule(settings.tolerance, settings.statistic), test, validation)
    if conclusion.outcome not in ('good', 'weak', 'unproven'):
        return Findings(conclusion, test)
    figures = {'verdict': conclusion.outcome, 'errors': summarize(test.errors)}
    if is_refitted := _refit(job, problem, network, test):
        (job.folder / TESTED).mkdir(exist_ok=True)
        export.write(job.folder / TESTED, **figures)
        export = Export(network, problem, usual_spread, is_refitted=True)
    export.write(job.folder, **figures)
    return Findings(conclusion, test, network.architecture.width, is_refitted)


def _tested(export: Export, problem: Problem, validation: Scores) -> Scores:
    with tempfile.TemporaryDirectory() as trial:
        encoder = export.checked(Path(trial), validation)
        estimate, _ = estimate_windows(encoder, problem.dataset, problem.test)
    return problem.scores(estimate.prediction, problem.test)


def _refit(job: Job, problem: Problem, network: Network, test: Scores) -> bool:
    """Where episodes are few, let the network learn from the held-out ones too; say if it has.

    A tolerance is a promise about the very model that was tested, so that one is kept.
    """
    if problem.settings.tolerance or problem.training_episodes >= ENOUGH_EPISODES:
        return False
    fitter = job.trunk(network.architecture.trunk['name']).fitter(problem, lambda: None)
    if not fitter.refit(network, problem.windows[problem.windows.present]):
        return False
    # It has now seen the test part, so it can be no better there only if training went wrong.
    estimate = network.estimate(network.window_features(problem.dataset, problem.test))
    refitted = problem.scores(estimate.prediction, problem.test)
    return bool(refitted.errors.mean() < test.errors.mean())


def result_of(
    problem: Problem, probes: list[Probe], probe: Probe, findings: Findings
) -> SearchResult:
    conclusion, test, dimension, is_refitted = findings
    target, figures = problem.task.target, _test_figures(test, problem) if test else None
    constant = problem.scores(problem.labels.centre, problem.validation)
    r2 = r_squared_by_number(test.predictions, test.targets) if test else []
    probe = probe.replace(training_r2=probes[0].training_r2, trials=probes[0].trials)
    outcome: Any = conclusion.outcome
    return SearchResult(
        outcome='found' if dimension else outcome,
        verdict=outcome if dimension else None,
        reason=explanations.reason(conclusion, problem, probe, figures),
        dimension=dimension,
        trunk=probe.trunk,
        r2=dict(zip(target.names, r2, strict=False)),
        test=figures,
        probes=tuple(probes),
        seconds=0,
        tolerance=problem.settings.tolerance,
        unit='sd' if problem.standardised else target.unit,
        target_size=problem.target_size,
        label_rank=problem.labels.rank,
        constant_error=constant.errors.mean(),
        remarks=tuple(explanations.remarks(problem, probe, is_refitted)),
        settings=problem.settings,
    )


def _test_figures(test: Scores, problem: Problem) -> TestFigures:
    labels, scales = problem.task.target.labels, problem.labels.scales
    return TestFigures(
        episodes=test.episodes,
        errors=summarize(test.errors),
        r2=r_squared(test.predictions / scales, test.targets / scales),
        rms=dict(zip(labels, rms(test.predictions - test.targets), strict=True)),
        constant_rms=dict(zip(labels, rms(problem.labels.centre - test.targets), strict=True)),
    )
