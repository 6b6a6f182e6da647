"""What a search tells its user: what was seen, and what to try."""

import numpy as np

from srl_training.lineage import TESTED
from srl_training.objectives.problem import Problem
from srl_training.search.criterion import LEARNED_R2, Conclusion
from srl_training.search.results import Probe, TestFigures, r2_text

MAX_NAMED = 6


def reason(conclusion: Conclusion, problem: Problem, probe: Probe, test: TestFigures | None) -> str:
    """`probe` is the one that decided. `test` is None if the search ended before the test part."""
    settings = problem.settings
    if conclusion.outcome == 'nothing learned':
        return _nothing_learned(problem, probe, test)
    if conclusion.outcome == 'no width passes':
        part, errors = ('test', test.errors) if test else ('validation', probe.errors)
        return (
            f'width {probe.width} has a {settings.statistic} error of '
            f'{errors[settings.statistic]:.3g} on the {part} part, over the tolerance of '
            f'{settings.tolerance:.3g}: add data, or relax --tolerance or --statistic'
        )
    if conclusion.outcome == 'training failed':
        return (
            f'width {probe.width} can hold the whole target, yet {probe.attempts} fits missed '
            'the tolerance: try another --seed, or raise --effort'
        )
    names = _named(problem, conclusion.unlearned)
    return f'{names}: {conclusion.reason}' if names else conclusion.reason


def remarks(problem: Problem, probe: Probe, is_refitted: bool = False) -> list[str]:
    """What was done to the data or the model that the user did not ask for."""
    notes, wild = [], problem.wild_windows
    if len(wild):
        value = wild.targets[0, np.abs(wild.targets[0] - problem.labels.centre).argmax()]
        notes.append(
            f'Left out {len(wild)} windows whose label lies far from all others, such as '
            f'{value:.6g} in episode {wild.episode[0]}.'
        )
    if idle := _named(problem, tuple(np.flatnonzero(problem.labels.variance == 0).tolist())):
        notes.append(f'Constant but for noise, and so not counted: {idle}.')
    errors = {name: error for name, error in probe.trials.items() if not isinstance(error, str)}
    if len(errors) > 1:
        listed = ', '.join(f'{name} {error:.3g}' for name, error in errors.items())
        notes.append(f'The trunk was chosen by its mean validation error: {listed}.')
    for name in probe.trials.keys() - errors.keys():
        notes.append(f'The {name} trunk was not tried: {probe.trials[name]}.')
    if is_refitted:
        notes.append(
            'Episodes are few, so after its test the model learned from all of them. The figures '
            f'are those of the model before that, which is kept in its folder "{TESTED}".'
        )
    if probe.is_start:
        notes.append(
            f'Fine-tuning did not improve on {problem.settings.start_from}, so this model has '
            'its weights.'
        )
    return notes


def _nothing_learned(problem: Problem, probe: Probe, test: TestFigures | None) -> str:
    seen = f'R² is {r2_text(probe.training_r2)} in training and {r2_text(probe.r2)} in validation'
    if test:
        seen += f', but {r2_text(test.r2)} on the test part'
    remedies = ['add episodes that cover the range of the target']
    cause = 'what fits the training episodes does not hold for later ones'
    if (probe.training_r2 or 0) < LEARNED_R2:
        tried = (name for name, trial in probe.trials.items() if not isinstance(trial, str))
        cause = f'nothing that the {" or the ".join(tried)} trunk sees predicts the target'
        remedies = ['try another --trunk', 'make the frames larger']
    if not all(source.simulated for source in problem.dataset.sources):
        remedies.append("check that the labels are on the frames' clock")
    return f'{seen}, so {cause}: {", or ".join(remedies)}'


def _named(problem: Problem, numbers: tuple[int, ...]) -> str:
    names = [problem.task.target.names[index] for index in numbers]
    return ', '.join(names[:MAX_NAMED]) + ', ...' * (len(names) > MAX_NAMED)
