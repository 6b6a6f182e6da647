"""The search with no labels: find the smallest state that predicts the future, and export it."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from srl_common.errors import SrlError
from srl_common.files import atomic_write, job_folder
from srl_data.dataset.dataset import Dataset
from srl_training.evaluation import estimate_windows
from srl_training.export.model import Export
from srl_training.future.fitting import WIDEST
from srl_training.future.footage import Footage
from srl_training.future.geometry import filled_dimensions
from srl_training.future.network import TARGET_SCALE
from srl_training.future.probing import FutureProber
from srl_training.future.problem import FutureProblem, has_varying_rewards
from srl_training.future.responses import responding_picture
from srl_training.objectives.metrics import summarize
from srl_training.search.bisection import smallest_passing
from srl_training.search.criterion import (
    Conclusion,
    conclude,
    count_variables,
    weigh_actions,
    weigh_step,
)
from srl_training.search.results import (
    OWNED,
    PROBES,
    RESULT,
    SearchFailed,
    SearchResult,
    probe_path,
    r2_text,
)
from srl_training.search.run import Findings, result_of
from srl_training.settings import SearchSettings

FOR_LABELS = {
    'trunk': '--trunk',
    'preset': '--preset',
    'start_from': '--from',
    'weights': '--weights',
    'standardise': '--standardise',
}
# If less of the picture's variance ignores the actions, it is not worth leaving out.
MIN_IDLE_SHARE = 0.02
EXAMPLES = 4


def search_future(
    dataset: Dataset, out: Path, settings: SearchSettings, overwrite: bool = False
) -> SearchResult:
    """Write the model into `out`, or raise SearchFailed."""
    started_s = time.perf_counter()
    _check(dataset, settings)
    window = dataset.task.window
    footage = Footage.of(dataset, window.replace(frames=settings.frames or window.frames))
    problem = FutureProblem(footage, settings)
    recipe = {'dataset': dataset.fingerprint, 'settings': settings.model_dump()}
    with job_folder(out, recipe, overwrite, OWNED) as folder:
        prober, remarks = _widest(problem)
        result = _search(prober, folder)
        result = result.replace(
            model=out,
            seconds=time.perf_counter() - started_s,
            horizons_s=footage.pace.horizons_s.tolist(),
            remarks=(_timing(footage), *remarks),
        )
        result.write(folder / RESULT)
        if result.dimension is None:
            raise SearchFailed(result)
    return result


def _check(dataset: Dataset, settings: SearchSettings) -> None:
    for key, option in FOR_LABELS.items():
        if getattr(settings, key) != getattr(SearchSettings(), key):
            raise SrlError(f'{dataset.path} has no labels, and {option} needs them: leave it out')
    if (settings.width or 0) > WIDEST:
        raise SrlError(f'with no labels, a state has at most {WIDEST} numbers: lower --width')
    if (settings.frames or 0) > dataset.task.window.frames:
        raise SrlError(
            f'{dataset.path} was made for {dataset.task.window.frames} frames: ask for no more'
        )


def _widest(problem: FutureProblem) -> tuple[FutureProber, list[str]]:
    """On what matters of the picture, with a remark on anything that is left out."""
    footage, settings = problem.footage, problem.settings
    rewarded = has_varying_rewards(footage)
    if not problem.action_size and rewarded:
        remark = 'With rewards but no actions, the state holds only what bears on the reward.'
        return FutureProber(FutureProblem(footage, settings, problem.picture[:, :0])), [remark]
    prober = FutureProber(problem)
    if not problem.action_size or not prober.probes[0].learned:
        return prober, []
    shown = responding_picture(problem, prober.fits[WIDEST].network)
    kept, whole = (each[problem.train.end].var(axis=0).sum() for each in (shown, problem.picture))
    idle_share = 1 - kept / whole
    if idle_share < MIN_IDLE_SHARE:
        return prober, []
    if not shown.size and not rewarded:
        raise SrlError(
            f'nothing in {footage.dataset.path} is seen to respond to the actions: check that they '
            "are on the frames' clock, record more varied ones, or leave them out"
        )
    remark = f"Left out the {idle_share:.0%} of the picture's motion that ignores the actions."
    return FutureProber(FutureProblem(footage, settings, shown)), [remark]


def _search(prober: FutureProber, folder: Path) -> SearchResult:
    problem, widest = prober.problem, prober.probes[0]
    if not widest.passed:
        outcome = Conclusion('no width passes' if widest.learned else 'nothing learned')
        return _result(prober, WIDEST, outcome)
    doubt = None
    if problem.action_size:
        doubt = weigh_actions(prober.without_state().scores, prober.fits[WIDEST].scores)
        if doubt and doubt.outcome == 'nothing learned':
            return _result(prober, WIDEST, doubt)
    width = problem.settings.width or smallest_passing(prober.passes, WIDEST)
    if width not in prober.fits and not prober.passes(width):
        probe = prober.probes[-1]
        if problem.settings.tolerance or not probe.learned:
            outcome = Conclusion('no width passes' if probe.learned else 'nothing learned')
            return _result(prober, width, outcome)
        doubt = Conclusion('weak', f'width {width} predicts less than a wider state does')
    return _finish(prober, width, doubt, folder)


def _finish(
    prober: FutureProber, width: int, doubt: Conclusion | None, folder: Path
) -> SearchResult:
    """Export that width, and score the exported state on the test part."""
    problem, (network, validation, _) = prober.problem, prober.fits[width]
    network.head.calibration.assign(np.sqrt((validation.misses**2).mean()) / TARGET_SCALE)
    export = Export(network, problem, usual_spread=0)
    # The exported head is given no actions, so it is checked against the same head without them.
    unmoved = network.estimate(problem.features(problem.validation)).prediction
    with tempfile.TemporaryDirectory() as trial:
        encoder = export.checked(Path(trial), problem.scores(unmoved, problem.validation))
        states = estimate_windows(encoder, problem.dataset, problem.test)[0].latent
    test = problem.scores(network.predict(states, problem.actions(problem.test)), problem.test)
    conclusion = conclude(prober.rule, test, validation)
    if conclusion.outcome not in ('good', 'weak', 'unproven'):
        return _result(prober, width, conclusion, test=test)
    trained = network.states(problem.features(problem.train))
    variables, unclear = count_variables(
        width,
        min(WIDEST, problem.target_size),
        prober.variables(width),
        filled_dimensions(trained, problem.train.episode),
        None if problem.settings.tolerance else prober.variables(WIDEST),
    )
    doubts = [each for each in (conclusion, doubt, unclear) if each]
    if width - 1 in prober.fits and not problem.settings.tolerance:
        doubts.append(weigh_step(prober.fits[width - 1].scores, validation))
    conclusion = min(doubts, key=lambda each: ('weak', 'unproven', 'good').index(each.outcome))
    _save_probes(prober, width, folder)
    export.write(
        folder,
        verdict=conclusion.outcome,
        errors=summarize(test.errors),
        state_variables=variables,
        state_ranges=np.column_stack([trained.min(axis=0), trained.max(axis=0)]).tolist(),
    )
    result = _result(prober, width, conclusion, test=test, dimension=width)
    return result.replace(state_variables=variables)


def _result(
    prober: FutureProber, width: int, conclusion: Conclusion, **findings: Any
) -> SearchResult:
    (probe,) = (probe for probe in prober.probes if probe.width == width)
    result = result_of(prober.problem, prober.probes, probe, Findings(conclusion, **findings))
    if conclusion.outcome != 'nothing learned':
        return result
    part, r2 = ('test', result.test.r2) if result.test else ('validation', probe.r2)
    seen = f'R² is {r2_text(probe.training_r2)} in training and {r2_text(r2)} on the {part} part'
    cause = (
        f'{seen}, so no future was learned that holds for new frames: record for longer, a '
        'motion that is smooth from frame to frame'
    )
    return result.replace(reason=conclusion.reason or cause)


def _timing(footage: Footage) -> str:
    window, horizons_s = footage.pace.window, footage.pace.horizons_s
    return (
        f'With no labels, {window.frames} frames {window.gap_s:.3g} s apart predict what follows '
        f'{horizons_s[0]:.3g} to {horizons_s[-1]:.3g} s later. Errors are in units of its spread.'
    )


def _save_probes(prober: FutureProber, chosen: int, folder: Path) -> None:
    (folder / PROBES).mkdir(exist_ok=True)
    for width, fit in prober.fits.items():
        examples = _examples(prober, width) if width == chosen else {}
        with atomic_write(probe_path(folder, width)) as file:
            np.savez(file, predictions=fit.scores.predictions, **examples)


def _examples(prober: FutureProber, width: int) -> dict[str, Any]:
    """For the report: the state at many frames, and a few futures as the frames most like them."""
    problem, (network, scores, _) = prober.problem, prober.fits[width]
    train, timeline = problem.train, problem.footage.timeline
    examples = {'frames': train.end, 'states': network.states(problem.features(train))}
    if problem.picture.size:
        rows = np.argsort(scores.errors)[
            np.linspace(0, len(scores.errors) - 1, EXAMPLES).astype(int)
        ]
        ends, numbers = problem.validation.end[rows], np.arange(len(problem.picture))[:, None]
        real = [timeline.later(numbers, ends, s) for s in (0, *problem.footage.pace.horizons_s)]
        nearest = [
            train.end[cdist(future, problem.picture[train.end]).argmin(axis=1)]
            for future in problem.pictures(scores.predictions[rows])
        ]
        examples['real'] = np.hstack(real).round().astype(int)
        examples['predicted'] = np.column_stack([ends, nearest])
    return examples
