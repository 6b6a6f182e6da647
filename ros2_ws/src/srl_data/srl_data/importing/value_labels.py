"""Targets, actions and rewards from the columns of a table."""

import logging
import re
from collections import defaultdict
from functools import partial

import numpy as np

from srl_common.errors import SrlError
from srl_data.importing.series import Track
from srl_data.importing.settings import KINDS, ImportSettings
from srl_data.importing.survey import Survey
from srl_data.importing.table_clock import TableClock, find_clock, is_clock
from srl_data.importing.track_labels import TrackLabeller
from srl_data.sources.base import Recording
from srl_data.sources.tables import choosing
from srl_data.sources.tables.cells import is_number
from srl_data.sources.tables.sheet import Column, read_sheet

# A table may reach this far beyond the times that the frames need.
MARGIN_S = 1.0
# Less sure points are guesses at what is hidden. It is DeepLabCut's own default for showing one.
MIN_CONFIDENCE = 0.6
_COUNTER_NAME = re.compile(
    r'(^|_)(frames?|frameno|index|idx|seq|sequence|counter|sample|row|step|unnamed)(_|$)'
)

logger = logging.getLogger(__name__)


class ValueLabeller(TrackLabeller):
    """Without --target, the target is every column that holds values and is not named otherwise."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        assert settings.values
        wanted = 'a column of times or of frame numbers (time_s, frame, or as --time-column says)'
        sheet = read_sheet(settings.values, partial(find_clock, settings=settings), wanted)
        self._sheet = sheet = choosing.by_track(sheet)
        self._clock = TableClock(sheet, settings)
        chosen = {kind: self._named(kind) for kind in KINDS}
        if not settings.target:
            chosen['target'] = self._others([c for each in chosen.values() for c in each.values()])
        self._numbers = self._read({n: c for each in chosen.values() for n, c in each.items()})
        self._names = {kind: list(columns) for kind, columns in chosen.items()}
        if not settings.target:
            self._drop_counters()
        if not any(self._names.values()):
            raise SrlError(f'{sheet.path} has only times: add a column of values')

    def names(self, kind: str) -> list[str]:
        return self._names[kind]

    def units(self) -> tuple[str, ...]:
        """Columns are not taken to share a unit unless --unit says so."""
        count = len(self._names['target'])
        return self.settings.units or ('',) * count * (count > 1 and not self.settings.unit)

    def tracks(self, kind: str, survey: Survey, run: int) -> list[Track]:
        """An empty cell is no sample. Columns that are filled alike share a track."""
        times_s, alike = self._times_s(survey), defaultdict(list)
        for name in self._names[kind]:
            alike[np.isfinite(self._numbers[name]).tobytes()].append(name)
        tracks = []
        for names in alike.values():
            filled = np.flatnonzero(np.isfinite(self._numbers[names[0]] + times_s))
            order = filled[np.argsort(times_s[filled], kind='stable')]
            for index in np.flatnonzero(np.diff(times_s[order]) == 0)[:1]:
                first, second = np.take(self._sheet.rows, order[index : index + 2])
                raise SrlError(f'{self._sheet.path}, row {second}: the same time as row {first}')
            values = np.column_stack([self._numbers[name][order] for name in names])
            tracks.append(Track(names, times_s[order], values))
        return tracks

    def _named(self, kind: str) -> dict[str, Column]:
        named: dict[str, Column] = {}
        for text in getattr(self.settings, kind):
            named |= choosing.named_columns(self._sheet, text, f'--{kind}')
        return named

    def _others(self, taken: list[Column]) -> dict[str, Column]:
        sheet, others = self._sheet, []
        for column in sheet.columns:
            is_taken = column in taken or column is self._clock.column or is_clock(column.key)
            if is_taken or choosing.is_bookkeeping(column) or not column.cells:
                continue
            if not any(map(is_number, column.cells.values())):
                raise SrlError(
                    f'{sheet.path}: the column {column.title} holds no numbers: '
                    'choose the columns with --target'
                )
            others.append(column)
        return choosing.by_name(sheet, others)

    def _read(self, columns: dict[str, Column]) -> dict[str, np.ndarray]:
        """Their numbers, and the clock's. They are read together, for they share a decimal mark."""
        sheet, clock = self._sheet, self._clock
        sureness = {name: choosing.confidence_of(c, sheet.columns) for name, c in columns.items()}
        beside = {each.title: each for each in sureness.values() if each}
        all_columns = clock.columns | beside | columns
        numbers = sheet.numbers(all_columns, [clock.column.title], self.settings.points)
        clock.read(numbers)
        unsure = 0
        for name, confidence in sureness.items():
            if confidence:
                hidden = numbers[confidence.title] < MIN_CONFIDENCE
                numbers[name][hidden] = np.nan
                unsure += int(hidden.sum())
        if unsure:
            logger.warning(
                '%d coordinates with a likelihood or visibility below %g count as unseen.',
                *(unsure, MIN_CONFIDENCE),
            )
        return numbers

    def _drop_counters(self) -> None:
        names = self._names['target']
        order = np.argsort(self._numbers[self._clock.column.title], kind='stable')
        for name in list(names):
            if _is_counter(name, self._numbers[name][order], len(names) == 1):
                logger.warning('The column %s counts rows: it is no target unless named.', name)
                names.remove(name)

    def _times_s(self, survey: Survey) -> np.ndarray:
        """Of each row, on the camera's clock. NaN for one whose frame is missing."""
        settings, clock, path = self.settings, self._clock, self._sheet.path
        run = self.only_run(survey, f'the times in {path}')
        if clock.times_s is None:
            numbers = self.recording.frame_numbers(survey.frames)
            stamps_s = np.full(numbers[-1] + 1, np.nan)
            stamps_s[numbers[run.places]] = run.stamps_s
            return stamps_s[clock.frames_from_zero(len(stamps_s)).astype(int)]
        # Rows beyond the recording give away a wrong unit or clock, unless both were stated.
        if not clock.unit or settings.clock_offset_s is None:
            margins_s = MARGIN_S, max(settings.horizons_s, default=0) + MARGIN_S
            by_row = dict(zip(self._sheet.rows, clock.times_s, strict=True))
            self.check_rows(path, by_row, survey, margins_s)
        return clock.times_s


def _is_counter(name: str, column: np.ndarray, is_alone: bool) -> bool:
    """Whole numbers that rise, under a counter's name or else by ones from the start."""
    steps = np.diff(column)
    if _COUNTER_NAME.search(name):
        return bool((column == column.round()).all() and (steps > 0).all())
    return not is_alone and len(column) > 10 and column[0] in (0, 1) and bool((steps == 1).all())
