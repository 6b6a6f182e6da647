"""Runs a reproduction and writes its report."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srl_common.files import RECIPE, job_folder
from srl_data.dataset import store
from srl_encoder.encoder import Encoder
from srl_experiments.reproduce import claims
from srl_experiments.reproduce.experiments import HARDEST, Experiments
from srl_experiments.reproduce.lab import QUICK, TOLERANCE, Lab, Plan
from srl_sim.scene import REFERENCE_SCENES
from srl_training import plots
from srl_training.evaluation import evaluate
from srl_training.report.model_report import MAX_WINDOWS, model_sections, probe_section
from srl_training.report.page import HTML, JSON, Section, write_report
from srl_training.search.results import OWNED as MODEL_FILES

OUR_READING = (
    'The paper gives no dimensions, camera or dataset size. EfficientNet-B0, weights shared over '
    'the three frames, fine-tuning, pooling, and six as the dimensions that the equations '
    'of motion need are our reading. The preset "paper" is that reading; "fast" is the small '
    'keypoint network of srl.'
)
OWNED = (
    *(f'data/*-{part}/{name}' for part in ('train', 'test') for name in store.OWNED),
    *(f'models/{of}-*/{name}' for of in ('fast', 'paper') for name in (RECIPE, *MODEL_FILES)),
    *('scores/*.json', HTML, JSON),
)

logger = logging.getLogger(__name__)


def reproduce(
    out: Path, plan: Plan, presets: Sequence[str], weights: str | None, overwrite: bool
) -> dict[str, Any]:
    """Run again, also with more presets, it keeps all that is finished."""
    recipe = {'plan': plan.model_dump(exclude={'minutes'})}
    with job_folder(out, recipe, overwrite, OWNED) as folder:
        return _reproduce(folder, plan, presets, weights) | {'report': str(out / HTML)}


def _reproduce(
    out: Path, plan: Plan, presets: Sequence[str], weights: str | None
) -> dict[str, Any]:
    minutes = sum(plan.minutes[preset] for preset in presets)
    logger.info('From the start, this takes about %d minutes on two cores. It resumes.', minutes)
    experiments = Experiments(Lab(out, plan, weights), presets)
    main, baselines = experiments.main_rows(), experiments.baseline_rows()
    tests = claims.dependence_rows(experiments)
    verdicts = claims.verdicts(experiments, main, baselines, tests)
    scope = (
        f'Each scene has {plan.train_throws:,} throws, a fifth of them held out, and '
        f'{plan.test_throws:,} test throws from another seed. An error is the distance from the '
        'prediction to the landing point, 1 s before touchdown, on a field of 20 × 20 u. '
        f'Presets run: {", ".join(presets)}.'
    )
    if plan == QUICK:
        scope += " This is a quick run, too small to quote: the paper's network gets one short fit."
    sections = [
        Section("The paper's claims", [OUR_READING, scope], verdicts),
        Section(
            'Results',
            [
                f'Catch rates are over {plan.catch_throws} throws. The paper preset is bisected on '
                f'{HARDEST}; on the other scenes its time is that of the found width alone. '
                'The searches of "fast" ran side by side, one to a core.'
            ],
            main,
            _distributions(experiments),
        ),
        probe_section(_bisections(experiments)),
        Section(
            'Trained to a plateau', [f'The found widths on {HARDEST}.'], experiments.plateau_rows()
        ),
        Section(
            'Baselines',
            [
                'Raw pixels, PCA and the autoencoder feed the same single-layer decoder, fitted on '
                "each training throw's window nearest the scored time. The tracker is told the "
                "ball's colour and size, the camera and gravity; it sees the same three frames, or "
                f'all 19 that they span (on the first {plan.side_throws} throws).'
            ],
            baselines,
        ),
        Section(
            'Dependence',
            [
                'Across widths, the tests are paired by validation throw, and the effect size is '
                "Kendall's W. Across state values, test throws are grouped into 3 × 3 cells of the "
                'state, and it is ε². Both run from 0 to 1. The 5% level is split among the '
                'tests of a preset.',
                'The prediction is a linear function of the state, so it must depend on its '
                'values. The widths of "fast" share one fit, so they must predict alike.',
            ],
            tests,
        ),
    ]
    if 'fast' in presets:
        sections += [
            Section(
                'Fast: each model in each scene', ['Mean error (u).'], experiments.transfer_rows()
            ),
            Section(
                f'Fast: {HARDEST} with one change',
                [f'A changed scene has {plan.side_throws} test throws.'],
                experiments.variation_rows(),
            ),
        ]
    test_set = experiments.lab.test_set(HARDEST)
    for preset, result in experiments.found().items():
        encoder = Encoder.load(result.model)
        evaluation = evaluate(encoder, test_set, others=MAX_WINDOWS)
        sections += model_sections(
            encoder, test_set, evaluation, f'{preset.title()} in {HARDEST}. '
        )
    write_report(out, 'Catching a ball from the smallest state: a reproduction', sections)
    return {'claims': verdicts, 'results': main}


def _distributions(experiments: Experiments) -> list[Any]:
    panels: dict[str, Any] = {scene: {} for scene in REFERENCE_SCENES}
    for preset, scenes in experiments.searches.items():
        for scene, results in scenes.items():
            if (errors := experiments.errors(results[0], scene)) is not None:
                panels[scene][preset] = errors
    return [plots.error_distributions(panels, TOLERANCE, 'u')] if any(panels.values()) else []


def _bisections(experiments: Experiments) -> dict[str, Any]:
    results = {preset: scenes[HARDEST][0] for preset, scenes in experiments.searches.items()}
    return results | ({'fast, MLP decoder': experiments.mlp_search()} if 'fast' in results else {})
