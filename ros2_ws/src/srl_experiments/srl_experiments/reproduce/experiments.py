"""Which models a reproduction trains, and the tables that compare them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from srl_common.parallel import run_jobs
from srl_encoder.model import ModelFolder
from srl_experiments.reproduce.lab import TOLERANCE, Lab, PlannedSearch
from srl_sim.scene import REFERENCE_SCENES
from srl_training.objectives.metrics import summarize
from srl_training.search.results import SearchResult

HARDEST = 'distractor'
# The baselines on raw pixels are slow, so they get the scenes where they do best and worst.
PIXEL_SCENES = ('empty', HARDEST)
TRACKERS = {'tracker, 3 frames': False, 'tracker, the last 0.6 s': True}
WIDE = 32
# Training `fast` longer than this many times its default gains little.
PLATEAU_EFFORT = 5
UNSEEN = ('orange ball', 'flights of 1.6 to 2.0 s', 'flights of 2.8 to 3.2 s')
VARIATIONS = {
    f'trained on {frames} of the 3 frames': PlannedSearch(
        f'fast-frames-{frames}', HARDEST, {'width': 2, 'frames': frames}
    )
    for frames in (1, 2)
} | {
    f'trained with a gap of {gap_s} s': PlannedSearch(
        f'fast-gap-{gap_s}', f'gap of {gap_s} s', {'width': 2}
    )
    for gap_s in (0.1, 0.5)
}
MLP = PlannedSearch('fast-mlp', HARDEST, {'tolerance': TOLERANCE, 'decoder': 'mlp'})

Row = dict[str, Any]


def error_cells(errors: np.ndarray | None) -> Row:
    if errors is None:
        return dict.fromkeys(error_cells(np.zeros(1)))
    cells = {f'{name} (u)': value for name, value in summarize(errors).items()}
    return cells | {'under 3 u (%)': 100 * float(np.mean(errors < TOLERANCE))}


class Experiments:
    """Making one trains and scores everything, so that the tables only read the lab's folder.

    `searches` holds, by preset and scene, the result for each seed.
    """

    def __init__(self, lab: Lab, presets: Sequence[str]) -> None:
        self.lab = lab
        self.searches: dict[str, dict[str, list[SearchResult]]] = {}
        self._plateaus: dict[str, SearchResult] = {}
        self._variations: dict[str, tuple[SearchResult, str]] = {}
        if 'fast' in presets:
            self._train_fast()
        if 'paper' in presets:
            self._train_paper()
        self._score()

    def _train_fast(self) -> None:
        orders = [
            PlannedSearch(f'fast-{scene}-{seed}', scene, {'tolerance': TOLERANCE, 'seed': seed})
            for scene in REFERENCE_SCENES
            for seed in range(self.lab.plan.seeds)
        ]
        self.lab.searches([MLP, *orders, *VARIATIONS.values()])
        self.searches['fast'] = {
            scene: [self.lab.search(order) for order in orders if order.scene == scene]
            for scene in REFERENCE_SCENES
        }
        base = self.searches['fast'][HARDEST][0]
        self._variations = {'as in the reference task': (base, HARDEST)}
        self._variations |= {f'unseen: {scene}': (base, scene) for scene in UNSEEN}
        for name, order in VARIATIONS.items():
            self._variations[name] = self.lab.search(order), order.scene
        if base.dimension:
            longer = {'width': base.dimension, 'effort': PLATEAU_EFFORT}
            (plateau,) = self.lab.searches([PlannedSearch('fast-plateau', HARDEST, longer)])
            self._plateaus['fast, to a plateau'] = plateau

    def _train_paper(self) -> None:
        def order(name: str, scene: str, **settings: Any) -> PlannedSearch:
            return PlannedSearch(f'paper-{name}', scene, settings | {'preset': 'paper'})

        in_full = self.lab.plan.paper_in_full
        # Any fit meets a tolerance of 100, so training ends at the first check.
        first = {'tolerance': TOLERANCE} if in_full else {'tolerance': 100, 'width': 2}
        found = self.lab.search(order(HARDEST, HARDEST, **first))
        self.searches['paper'] = {HARDEST: [found]}
        if not (in_full and found.dimension):
            return
        width, others = found.dimension, [scene for scene in REFERENCE_SCENES if scene != HARDEST]
        orders = [
            order('plateau', HARDEST, width=width, start_from=str(found.model)),
            order('frozen', HARDEST, width=width, freeze_trunk=True),
            *(order(scene, scene, width=width, tolerance=TOLERANCE) for scene in others),
        ]
        plateau, frozen, *fits = self.lab.searches(orders, heavy=True)
        self._plateaus |= {'paper, to a plateau': plateau, 'paper, frozen trunk': frozen}
        by_scene = {scene: [fit] for scene, fit in zip(others, fits, strict=True)}
        self.searches['paper'] = by_scene | self.searches['paper']

    def _score(self) -> None:
        main = [
            (result, scene)
            for scenes in self.searches.values()
            for scene, results in scenes.items()
            for result in results
        ]
        firsts = [results[0] for results in self.searches.get('fast', {}).values()]
        pairs = [
            *main,
            *((result, HARDEST) for result in self._plateaus.values()),
            *((result, scene) for result in firsts for scene in REFERENCE_SCENES),
            *self._variations.values(),
        ]
        unique = {(result.model, scene): (result, scene) for result, scene in pairs}
        lab, widths = self.lab, self._baseline_widths()
        for scene in PIXEL_SCENES:
            lab.train_set(scene)
        for scene in dict.fromkeys([*REFERENCE_SCENES, *(scene for _, scene in pairs)]):
            lab.test_set(scene)
        jobs: list[Callable[[], Any]] = [
            *(partial(lab.baseline_errors, scene, widths) for scene in PIXEL_SCENES),
            *(partial(lab.catch_rate, *pair) for pair in reversed(main) if pair[0].dimension),
            *(
                partial(lab.tracker_errors, *each)
                for each in product(REFERENCE_SCENES, TRACKERS.values())
            ),
            *(partial(lab.errors, *pair) for pair in unique.values() if pair[0].dimension),
        ]
        run_jobs(jobs, 'Scoring')

    def found(self) -> dict[str, SearchResult]:
        """Each preset's first search on the hardest scene, if it found a state."""
        firsts = {preset: scenes[HARDEST][0] for preset, scenes in self.searches.items()}
        return {preset: result for preset, result in firsts.items() if result.dimension}

    def errors(self, result: SearchResult, scene: str) -> np.ndarray | None:
        return self.lab.errors(result, scene) if result.dimension else None

    def mlp_search(self) -> SearchResult:
        return self.lab.search(MLP)

    def main_rows(self) -> list[Row]:
        return [
            {'preset': preset, 'scene': scene, 'seed': result.settings.seed}
            | {'width': result.dimension or result.outcome}
            | error_cells(self.errors(result, scene))
            | {
                'caught (%)': result.dimension and 100 * self.lab.catch_rate(result, scene),
                'search (s)': result.seconds,
                'parameters': result.dimension
                and sum(ModelFolder(result.model).card.parameters.values()),
            }
            for preset, scenes in self.searches.items()
            for scene, results in scenes.items()
            for result in results
        ]

    def plateau_rows(self) -> list[Row]:
        return [
            {'model': name, 'width': result.dimension or result.outcome}
            | error_cells(self.errors(result, HARDEST))
            for name, result in self._plateaus.items()
        ]

    def baseline_rows(self) -> list[Row]:
        lab, rows = self.lab, []
        for scene in REFERENCE_SCENES:
            widths = self._baseline_widths()
            errors = lab.baseline_errors(scene, widths) if scene in PIXEL_SCENES else {}
            errors |= {name: lab.tracker_errors(scene, each) for name, each in TRACKERS.items()}
            rows += [
                {'scene': scene, 'method': name} | error_cells(errors[name]) for name in errors
            ]
        return rows

    def transfer_rows(self) -> list[Row]:
        def mean(result: SearchResult, scene: str) -> float | None:
            return error_cells(self.errors(result, scene))['mean (u)']

        return [
            {'trained on': trained} | {scene: mean(results[0], scene) for scene in REFERENCE_SCENES}
            for trained, results in self.searches['fast'].items()
        ]

    def variation_rows(self) -> list[Row]:
        return [
            {'change': name} | error_cells(self.errors(*run))
            for name, run in self._variations.items()
        ]

    def _baseline_widths(self) -> list[int]:
        return sorted({WIDE, *(result.dimension or WIDE for result in self.found().values())})
