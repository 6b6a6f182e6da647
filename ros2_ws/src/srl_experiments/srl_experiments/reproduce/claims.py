"""A verdict on each of the paper's claims, for each preset."""

import math

import numpy as np

from srl_encoder.encoder import Encoder
from srl_experiments.reproduce import dependence
from srl_experiments.reproduce.experiments import HARDEST, Experiments, Row
from srl_experiments.reproduce.lab import TOLERANCE
from srl_training.evaluation import evaluate
from srl_training.objectives.problem import Problem
from srl_training.search.results import SearchResult

NEWTONIAN_DIMENSIONS = 6
# "Far simpler" is read as this many times fewer parameters, at no higher error.
SIMPLER_FACTOR = 100
SIGNIFICANCE = 0.05


def dependence_rows(experiments: Experiments) -> list[Row]:
    rows = []
    for preset, result in experiments.found().items():
        passing = [probe.width for probe in result.probes if probe.passed]
        predictions = np.array([result.validation_predictions(width) for width in passing])
        targets = Problem(experiments.lab.train_set(HARDEST), result.settings).validation.targets
        test = evaluate(Encoder.load(result.model), experiments.lab.test_set(HARDEST))
        tests = dependence.across_widths(predictions, targets) + dependence.across_states(
            test.estimate.latent, test.estimate.prediction, test.windows.targets
        )
        level = SIGNIFICANCE / len(tests)
        rows += [{'preset': preset} | row | {'dependent': row['p'] < level} for row in tests]
    return rows


def verdicts(
    experiments: Experiments, main: list[Row], baselines: list[Row], tests: list[Row]
) -> list[Row]:
    rows = []
    for preset in experiments.searches:
        own = [row for row in main if row['preset'] == preset]
        found = experiments.found().get(preset)
        if preset == 'paper' and not experiments.lab.plan.paper_in_full:
            rows.append(_verdict('(a) to (d)', preset, None, 'One short fit says nothing of them.'))
            continue
        if found is None:
            rows.append(_verdict('(a) to (d)', preset, None, f'No state was found in {HARDEST}.'))
            continue
        rows += [
            _error_claim(preset, own),
            _dimension_claim(preset, own, experiments.mlp_search() if preset == 'fast' else None),
            _simplicity_claim(preset, found, own, baselines),
            _independence_claim(preset, [row for row in tests if row['preset'] == preset]),
        ]
    return sorted(rows, key=lambda row: row['claim'])


def _verdict(claim: str, preset: str, holds: bool | None, evidence: str) -> Row:
    verdict = {True: 'holds', False: 'does not hold', None: 'not judged'}[holds]
    return {'claim': claim, 'preset': preset, 'verdict': verdict, 'evidence': evidence}


def _error_claim(preset: str, rows: list[Row]) -> Row:
    scored = [row for row in rows if row['max (u)'] is not None]
    worst = max(scored, key=lambda row: row['max (u)'])
    share = min(row['under 3 u (%)'] for row in scored)
    evidence = (
        f'The largest test error is {worst["max (u)"]:.3g} u, in {worst["scene"]}. '
        f'In every run that found a state, at least {share:.4g}% of the errors are under 3 u.'
    )
    holds = worst['max (u)'] < TOLERANCE and len(scored) == len(rows)
    return _verdict('(a) under 3 u in all cases', preset, holds, evidence)


def _dimension_claim(preset: str, rows: list[Row], mlp: SearchResult | None) -> Row:
    widths = [row['width'] for row in rows if isinstance(row['width'], int)]
    evidence = (
        f'The widest state found has {max(widths)} numbers, against {NEWTONIAN_DIMENSIONS}. Under '
        'a linear decoder, a landing point needs no more than 2 by construction.'
    )
    if mlp:
        evidence += (
            f' The MLP decoder, which could need fewer, gives: {mlp.dimension or mlp.outcome}.'
        )
        widths.append(mlp.dimension or NEWTONIAN_DIMENSIONS)
    return _verdict('(b) fewer dimensions', preset, max(widths) < NEWTONIAN_DIMENSIONS, evidence)


def _simplicity_claim(
    preset: str, found: SearchResult, rows: list[Row], baselines: list[Row]
) -> Row:
    card = Encoder.load(found.model).card
    window = card.task.window
    on_pixels = (window.frames * math.prod(window.cameras[0].shape) + 1) * found.target_size
    ours = next(row['mean (u)'] for row in rows if row['scene'] == HARDEST)
    theirs = next(
        row['mean (u)']
        for row in baselines
        if (row['scene'], row['method']) == (HARDEST, 'raw pixels')
    )
    on_state = card.parameters['decoder']
    evidence = (
        f'In {HARDEST}, the layer on the state has {on_state} parameters and a mean error of '
        f'{ours:.3g} u; on raw pixels, {on_pixels:,} and {theirs:.3g} u. The work is in the '
        f'encoder, which has {card.parameters["trunk"] + card.parameters["fusion"]:,}.'
    )
    holds = on_state * SIMPLER_FACTOR < on_pixels and ours <= theirs
    return _verdict('(c) a far simpler model', preset, holds, evidence)


def _independence_claim(preset: str, tests: list[Row]) -> Row:
    found = [
        f'{row["quantity"]} on the {row["across"]} (effect size {row["effect size"]:.2g})'
        for row in tests
        if row['dependent']
    ]
    evidence = (
        f'There is evidence of dependence of: {"; ".join(found)}.'
        if found
        else 'No test finds any.'
    )
    return _verdict('(d) no dependence', preset, not found, evidence)
