"""What a search found, as it is kept in the model folder."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from srl_common.config import Config, Stored, optional
from srl_common.errors import SrlError
from srl_training.bisection import rises
from srl_training.settings import SearchSettings
from srl_training.statistics import MIN_BOOTSTRAP_THROWS

RESULT, PROBES = 'search.json', 'probes'
Outcome = Literal['found', 'nothing learned', 'no width passes', 'training failed']


def probe_path(model: Path, width: int) -> Path:
    """Where a finished probe keeps its weights, its figures and its predictions."""
    return model / PROBES / f'{width}.npz'


class Probe(Config):
    """One width that was tried. `bound` is the figure held against the tolerance."""

    width: int
    passed: bool
    learned: bool
    bound: float
    errors: dict[str, float]
    attempts: int
    seconds: float
    cpu_seconds: float


class SearchResult(Stored):
    """`dimension` is None unless the outcome is `found`. `probes` are in the order they ran.

    `model` is the folder. It is not stored, since the folder may move. For a standardised target,
    `rms` is each number's validation error in its own unit.
    """

    format_version: int = 1
    outcome: Outcome
    model: Path = Field(Path(), exclude=True)
    dimension: int | None
    probes: tuple[Probe, ...]
    seconds: float
    cpu_seconds: float
    tolerance: float
    unit: str
    rms: dict[str, float] = optional({})
    target_size: int
    validation_throws: int
    constant_error: float
    settings: SearchSettings

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the dimension."""
        notes = []
        if self.rms:
            each = [f'{label} {value:.3g}' for label, value in self.rms.items()]
            notes.append(
                'Each number is standardised, so errors are in standard deviations (sd). The RMS '
                f'errors in their own units: {", ".join(each[:8])}{", ..." * (len(each) > 8)}.'
            )
        if self.validation_throws < MIN_BOOTSTRAP_THROWS:
            notes.append(
                f'With {self.validation_throws} validation throws (under {MIN_BOOTSTRAP_THROWS}), '
                'probes are judged on the plain figure, not on a bootstrap bound.'
            )
        if self.dimension == self.target_size and self.settings.decoder == 'linear':
            notes.append(
                'A linear decoder needs no more dimensions than the target has numbers, so '
                f'{self.dimension} is enough by construction.'
            )
        if pairs := rises({probe.width: probe.bound for probe in self.probes}):
            listed = ', '.join(f'{wide} is worse than {narrow}' for narrow, wide in pairs)
            notes.append(f'Bisection assumes that error falls as width grows, but width {listed}.')
        return notes

    def validation_predictions(self, width: int) -> np.ndarray:
        with np.load(probe_path(self.model, width), allow_pickle=False) as saved:
            return saved['predictions']

    def figures(self) -> dict[str, Any]:
        return self.model_dump(mode='json') | {'notes': self.notes}

    def plot(self) -> Any:
        """Error against width, with the bisection's path, as a Matplotlib figure."""
        from srl_training.report.plots import bisection_paths

        return bisection_paths({self.settings.preset: self})

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """What a notebook shows."""
        printer.text(self.table())

    def table(self) -> str:
        """Every probe, then the notes, as text."""
        bound = f'{self.settings.statistic} bound'
        lines = [f'width {"mean":>9} {"p95":>9} {"max":>9} {bound:>11}  passes  fits  seconds']
        for probe in self.probes:
            errors = ' '.join(f'{probe.errors[name]:9.4g}' for name in ('mean', 'p95', 'max'))
            verdict = 'yes' if probe.passed else 'no'
            lines.append(
                f'{probe.width:5} {errors} {probe.bound:11.4g}  {verdict:>6}'
                f' {probe.attempts:5} {probe.seconds:8.1f}'
            )
        tolerance = f'{self.tolerance:.4g} {self.unit}'.strip()
        verdict = f'Smallest state: {self.dimension}' if self.dimension else 'No state found'
        lines.append(f'{verdict}, at a tolerance of {tolerance}, in {self.seconds:.1f} s.')
        return '\n'.join([*lines, *self.notes])


class SearchFailed(SrlError):
    """No model was exported. `result` holds the probes."""

    def __init__(self, result: SearchResult) -> None:
        self.result = result
        last = result.probes[-1]
        causes = {
            'nothing learned': (
                f'the mean error is {last.errors["mean"]:.3g}, and a constant gives '
                f'{result.constant_error:.3g}: check that the labels belong to the frames'
            ),
            'no width passes': (
                f'width {last.width} reaches {last.bound:.3g}, over the tolerance of '
                f'{result.tolerance:.3g}: add data, or relax --tolerance or --statistic'
            ),
            'training failed': (
                f'width {last.width} can hold the whole target, yet {last.attempts} fits missed '
                'the tolerance: try another --seed, or raise --effort'
            ),
        }
        super().__init__(f'{result.outcome}: {causes[result.outcome]}')
