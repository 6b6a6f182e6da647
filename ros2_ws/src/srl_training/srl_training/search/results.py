"""What a search found, as it is kept in the model folder."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from srl_common.config import Config, Stored
from srl_common.errors import SrlError
from srl_encoder.model import CARD, HEAD, TRAINED_FRAMES, TRUNK, WEIGHTS
from srl_training.curves import Curve
from srl_training.lineage import TESTED
from srl_training.search.bisection import rises
from srl_training.search.criterion import Failure, Verdict
from srl_training.settings import MAX_WIDTH, SearchSettings

RESULT, PROBES = 'search.json', 'probes'
_FILES = (
    *(CARD, TRUNK, HEAD, WEIGHTS, TRAINED_FRAMES, RESULT, 'report.html', 'report.json'),
    *(f'{PROBES}/{width}.npz' for width in range(1, MAX_WIDTH + 1)),
)
OWNED = (*_FILES, *(f'{TESTED}/{name}' for name in _FILES))
MAX_LISTED_NUMBERS = 12


def probe_path(model: Path, width: int) -> Path:
    """Where a finished probe keeps its weights, its figures and its predictions."""
    return model / PROBES / f'{width}.npz'


class Probe(Config):
    """One width that was tried, and its validation figures.

    `bound` is the statistic's upper bound, or its plain value where the episodes are too few.
    `training_r2` is the fit to its own training windows. `trials` has each trunk's best mean
    error, or why it could not be tried. `curves` are of all the training that it took.
    """

    width: int
    trunk: str
    passed: bool
    learned: bool
    bound: float
    errors: dict[str, float]
    r2: float | None
    training_r2: float | None
    attempts: int
    seconds: float
    trials: dict[str, float | str] = {}  # noqa: RUF012 (pydantic copies defaults)
    is_start: bool = False
    curves: tuple[Curve, ...] = ()


class TestFigures(Config):
    """Of the test part. `rms` and `constant_rms` are by number, each in its own unit."""

    episodes: int
    errors: dict[str, float]
    r2: float | None
    rms: dict[str, float]
    constant_rms: dict[str, float]


class SearchResult(Stored):
    """`dimension` and `verdict` are None unless the outcome is `found`; `reason` says why.

    `probes` are in the order they ran. `r2` is each number's on the test part, by its name.
    With no labels, `horizons_s` says how far ahead the future is predicted, and `state_variables`
    is the count of independent quantities in the state; with labels, that is None.
    `model` is the folder. It is not stored, since the folder may move.
    """

    format_version: int = 2
    outcome: Literal['found'] | Failure
    verdict: Verdict | None = None
    reason: str = ''
    model: Path = Field(Path(), exclude=True)
    dimension: int | None = None
    state_variables: int | None = None
    horizons_s: tuple[float, ...] = ()
    trunk: str
    r2: dict[str, float | None] = {}  # noqa: RUF012 (pydantic copies defaults)
    test: TestFigures | None = None
    probes: tuple[Probe, ...]
    seconds: float
    tolerance: float | None
    unit: str
    target_size: int
    label_rank: int
    constant_error: float
    remarks: tuple[str, ...] = ()
    settings: SearchSettings

    @property
    def rms(self) -> dict[str, float]:
        return self.test.rms if self.test else {}

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the dimension."""
        notes = list(self.remarks)
        if self.unit == 'sd':
            notes.append('Each number is standardised, so errors are in standard deviations (sd).')
        if self.verdict == 'good' and self.state_variables not in (None, self.dimension):
            notes.append(
                'The state has more numbers than variables: it cannot lie flat, as with an angle '
                'that goes all the way round.'
            )
        is_linear = self.settings.decoder == 'linear' and not self.horizons_s
        if self.dimension == self.target_size and is_linear:
            notes.append(
                'A linear decoder needs no more dimensions than the target has numbers, so '
                f'{self.dimension} is enough by construction.'
            )
        # With no labels, each width is fitted anew, and those that pass differ by chance.
        judged = [probe for probe in self.probes if not (self.horizons_s and probe.passed)]
        if pairs := rises({probe.width: probe.bound for probe in judged}):
            listed = ', '.join(f'{wide} is worse than {narrow}' for narrow, wide in pairs)
            notes.append(f'Bisection assumes that error falls as width grows, but width {listed}.')
        return notes

    @property
    def headline(self) -> list[str]:
        bar = f', at a tolerance of {self.tolerance:.4g} {self.unit}' if self.tolerance else ''
        found = f'Smallest state: {self.dimension}' if self.dimension else 'No state found'
        lines = [f'{found}{bar.rstrip()}, in {self.seconds:.1f} s with the {self.trunk} trunk.']
        if not self.horizons_s:
            lines[0] += f' The labels themselves have rank {self.label_rank}.'
        elif self.state_variables and self.test:
            lines[0] += (
                f' State variables: {self.state_variables}. The test R² of the future is '
                f'{r2_text(self.test.r2)}.'
            )
        if self.verdict:
            lines.append(f'Verdict: {self.verdict}{self.reason and f" ({self.reason})"}.')
        return lines

    def number_rows(self) -> list[dict[str, Any]]:
        """Each number on the test part, beside a constant."""
        if self.test is None:
            return []
        columns = zip(self.test.rms.items(), self.test.constant_rms.values(), strict=True)
        return [
            {'number': label, 'R²': r2, 'RMS error': rms, "a constant's": constant}
            for ((label, rms), constant), r2 in zip(columns, self.r2.values(), strict=True)
        ]

    def validation_predictions(self, width: int) -> np.ndarray:
        with np.load(probe_path(self.model, width), allow_pickle=False) as saved:
            return saved['predictions']

    def figures(self) -> dict[str, Any]:
        figures = self.model_dump(
            mode='json', exclude={'remarks': True, 'probes': {'__all__': {'curves'}}}
        )
        return figures | {'rms': self.rms, 'notes': self.notes}

    def plot(self) -> Any:
        """Error against width, with the bisection's path, as a Matplotlib figure."""
        from srl_training.plots import bisection_paths

        return bisection_paths({self.trunk: self})

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """What a notebook shows."""
        printer.text(self.table())

    def table(self) -> str:
        """Every probe, the numbers that are predicted worst, the verdict and the notes, as text."""
        bound = f'{self.settings.statistic} bound'
        lines = [
            f'width {"mean":>9} {"p95":>9} {"max":>9} {bound:>11}      R²  passes  fits  seconds'
        ]
        for probe in self.probes:
            errors = ' '.join(f'{probe.errors[name]:9.4g}' for name in ('mean', 'p95', 'max'))
            lines.append(
                f'{probe.width:5} {errors} {probe.bound:11.4g} {r2_text(probe.r2):>7}'
                f' {"yes" if probe.passed else "no":>7} {probe.attempts:5} {probe.seconds:8.1f}'
            )
        rows = [] if self.horizons_s else self.number_rows()
        if len(rows) > MAX_LISTED_NUMBERS:
            rows = sorted(rows, key=lambda row: row['R²'] or 0)[:MAX_LISTED_NUMBERS]
        if rows:
            some = f' ({len(rows)} worst)' * (len(rows) < self.target_size)
            lines.append(f"test R²  RMS error  a constant's  number{some}")
        for label, r2, rms, constant in (row.values() for row in rows):
            lines.append(f'{r2_text(r2):>7} {rms:10.3g} {constant:13.3g}  {label}')
        return '\n'.join([*lines, *self.headline, *self.notes])


class SearchFailed(SrlError):
    """No model was exported. `result` holds the probes."""

    def __init__(self, result: SearchResult) -> None:
        self.result = result
        super().__init__(f'{result.outcome}: {result.reason}')


def r2_text(r2: float | None) -> str:
    return '–' if r2 is None else f'{r2:.3f}' if r2 > -10 else f'{r2:.2g}'
