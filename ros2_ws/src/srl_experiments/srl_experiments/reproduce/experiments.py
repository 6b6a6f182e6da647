"""Which models a reproduction trains, and the tables that compare them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from srl_encoder.model import ModelFolder
from srl_experiments.reproduce.lab import TOLERANCE, Lab
from srl_sim.scene import REFERENCE_SCENES
from srl_training.results import SearchResult
from srl_training.statistics import summarize

HARDEST = 'distractor'
WIDE = 32
# Training `fast` longer than this many times its default gains little.
PLATEAU_EFFORT = 5
UNSEEN = ('orange ball', 'flights of 1.6 to 2.0 s', 'flights of 2.8 to 3.2 s')

Row = dict[str, Any]


def error_cells(errors: np.ndarray | None) -> Row:
    if errors is None:
        return dict.fromkeys(error_cells(np.zeros(1)))
    cells = {f'{name} (u)': value for name, value in summarize(errors).items()}
    return cells | {'under 3 u (%)': 100 * float(np.mean(errors < TOLERANCE))}


class Experiments:
    """`searches` holds, by preset and scene, the result for each seed."""

    def __init__(self, lab: Lab, presets: Sequence[str]) -> None:
        self.lab = lab
        self.searches: dict[str, dict[str, list[SearchResult]]] = {}
        if 'fast' in presets:
            self.searches['fast'] = {
                scene: [self.fast(scene, seed) for seed in range(lab.plan.seeds)]
                for scene in REFERENCE_SCENES
            }
        if 'paper' in presets:
            self.searches['paper'] = self._paper_searches()

    def _paper_searches(self) -> dict[str, list[SearchResult]]:
        def search(scene: str, **settings: Any) -> SearchResult:
            return self.lab.search(f'paper-{scene}', scene, preset='paper', **settings)

        if not self.lab.plan.paper_in_full:
            # Any fit meets this tolerance, so training ends at the first check.
            return {HARDEST: [search(HARDEST, tolerance=100, width=2)]}
        full = search(HARDEST, tolerance=TOLERANCE)
        others = [scene for scene in REFERENCE_SCENES if scene != HARDEST and full.dimension]
        fits = {
            scene: [search(scene, tolerance=TOLERANCE, width=full.dimension)] for scene in others
        }
        return fits | {HARDEST: [full]}

    def fast(self, scene: str, seed: int) -> SearchResult:
        return self.lab.search(f'fast-{scene}-{seed}', scene, tolerance=TOLERANCE, seed=seed)

    def found(self) -> dict[str, SearchResult]:
        """Each preset's first search on the hardest scene, if it found a state."""
        firsts = {preset: scenes[HARDEST][0] for preset, scenes in self.searches.items()}
        return {preset: result for preset, result in firsts.items() if result.dimension}

    def errors(self, result: SearchResult, scene: str) -> np.ndarray | None:
        return self.lab.errors(result, scene) if result.dimension else None

    def mlp_search(self) -> SearchResult:
        return self.lab.search('fast-mlp', HARDEST, tolerance=TOLERANCE, decoder='mlp')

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
        runs = {}
        for preset, found in self.found().items():
            if preset == 'paper' and not self.lab.plan.paper_in_full:
                continue
            longer = {'effort': PLATEAU_EFFORT} if preset == 'fast' else {}
            settings = {'preset': preset, 'width': found.dimension}
            runs[f'{preset}, to a plateau'] = self.lab.search(
                f'{preset}-plateau', HARDEST, start_from=str(found.model), **settings, **longer
            )
            if preset == 'paper':
                frozen = self.lab.search('paper-frozen', HARDEST, freeze_trunk=True, **settings)
                runs['paper, frozen trunk'] = frozen
        return [
            {'model': name, 'width': result.dimension or result.outcome}
            | error_cells(self.errors(result, HARDEST))
            for name, result in runs.items()
        ]

    def baseline_rows(self) -> list[Row]:
        widths = sorted({WIDE, *(result.dimension or WIDE for result in self.found().values())})
        return [
            {'scene': scene, 'method': method} | error_cells(errors)
            for scene in REFERENCE_SCENES
            for method, errors in self.lab.baseline_errors(scene, widths).items()
        ]

    def transfer_rows(self) -> list[Row]:
        def mean(result: SearchResult, scene: str) -> float | None:
            return error_cells(self.errors(result, scene))['mean (u)']

        return [
            {'trained on': trained} | {scene: mean(results[0], scene) for scene in REFERENCE_SCENES}
            for trained, results in self.searches['fast'].items()
        ]

    def variation_rows(self) -> list[Row]:
        base = self.fast(HARDEST, 0)
        runs = {'as in the reference task': (base, HARDEST)}
        runs |= {f'unseen: {scene}': (base, scene) for scene in UNSEEN}
        for frames in (1, 2):
            result = self.lab.search(f'fast-frames-{frames}', HARDEST, width=2, frames=frames)
            runs[f'trained on {frames} of the 3 frames'] = result, HARDEST
        for gap_s in (0.1, 0.5):
            scene = f'gap of {gap_s} s'
            runs[f'trained with a {scene}'] = (
                self.lab.search(f'fast-gap-{gap_s}', scene, width=2),
                scene,
            )
        return [{'change': name} | error_cells(self.errors(*run)) for name, run in runs.items()]
