"""Targets from numbers that are logged over time, interpolated to each frame's stamp."""

import logging
import re
from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Target, Task, Window, ahead
from srl_data.dataset.episode import Label, stretches
from srl_data.importing.labelling import EpisodePlan, Labeller
from srl_data.importing.series import Series, Track
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Survey
from srl_data.sources.base import Recording
from srl_data.sources.stamps import longest_step_s
from srl_data.sources.tables import header_key, read_table, time_headers
from srl_encoder.interpolation import interpolate

# A CSV may reach this far beyond the times that the frames need.
MARGIN_S = 1.0
_COUNTER_NAME = re.compile(
    r'(^|_)(frames?|frameno|index|idx|seq|sequence|counter|sample|row|step|unnamed)(_|$)'
)

logger = logging.getLogger(__name__)


class TrackLabeller(Labeller):
    """The target is the tracks' numbers at each frame's stamp, or at each horizon after it."""

    @abstractmethod
    def tracks(self, survey: Survey, run: int) -> list[Track]: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    def units(self) -> tuple[str, ...]:
        return self.settings.units

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[EpisodePlan]]:
        by_run = [self.tracks(survey, number) for number in range(len(survey.runs))]
        target = make_target(self.names(), self.units(), self.settings)
        task, plans = Task(window=window, target=target), []
        for run, tracks in zip(survey.runs, by_run, strict=True):
            chosen = self.chosen(np.array(run.stamps_s), survey)
            if not chosen.any():
                length_s = run.stamps_s[-1] - run.stamps_s[0]
                raise SrlError(
                    f'no frame is between --start-s and --end-s: there are {length_s:g} s'
                )
            places, stamps_s = np.array(run.places)[chosen], np.array(run.stamps_s)[chosen]
            targets = targets_at(stamps_s, tracks, self.names(), self.settings)
            known = np.isfinite(targets).all(axis=1)
            self.left_out['frames with no target near their stamp'] += int((~known).sum())
            labels = np.where(known, Label.PRESENT, Label.UNKNOWN)
            whole = EpisodePlan(places, stamps_s, targets, labels, targets[:, :0])
            plans += [whole[part] for part in stretches(stamps_s, window) if known[part].any()]
        if not plans:
            stamps_s = np.concatenate([track.stamps_s for tracks in by_run for track in tracks])
            raise self.mismatch('no frame has a target', stamps_s, survey)
        return task, plans


class ValueLabeller(TrackLabeller):
    """From a CSV with a column of times."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        assert settings.values
        self._path = settings.values
        columns = {'time': time_headers()} | {name: [header_key(name)] for name in settings.target}
        table = read_table(self._path, columns, list(columns), others=not settings.target)
        self._columns = dict(table.columns)
        times_s = self._columns.pop('time') + settings.offset_s
        order = np.argsort(times_s, kind='stable')
        for name in [] if settings.target else list(self._columns):
            if _is_counter(name, self._columns[name][order], len(self._columns) == 1):
                logger.warning('The column %s counts rows: it is no target unless named.', name)
                del self._columns[name]
        if not self._columns:
            raise SrlError(f'{self._path} has only times: add a column of values')
        self._times_s = dict(zip(table.rows, times_s, strict=True))
        for index in np.flatnonzero(np.diff(times_s[order]) == 0)[:1]:
            first, second = np.take(table.rows, order[index : index + 2])
            raise SrlError(f'{self._path}, row {second}: the same time as row {first}')
        values = np.column_stack([*self._columns.values()])
        self._track = Track(list(self._columns), times_s[order], values[order])

    def tracks(self, survey: Survey, run: int) -> list[Track]:
        ahead_s = max(self.settings.horizons_s, default=0)
        self.check_rows(self._path, self._times_s, survey, (MARGIN_S, ahead_s + MARGIN_S))
        return [self._track]

    def names(self) -> list[str]:
        return list(self._columns)

    def units(self) -> tuple[str, ...]:
        """Columns are not taken to share a unit unless --unit says so."""
        unknown = len(self._columns) > 1 and not self.settings.unit
        return self.settings.units or ('',) * len(self._columns) * unknown


class FieldLabeller(TrackLabeller):
    """From numeric fields of a bag's topics."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        fields = list(dict.fromkeys(map(recording.find_field, settings.target)))
        topics = [field.topic for field in fields]
        self.series = [Series(each) for each in sorted(fields, key=lambda f: topics.index(f.topic))]

    def tracks(self, survey: Survey, run: int) -> list[Track]:
        """Numbers from the same messages share a track, as the parts of a quaternion must."""
        merged: dict[bytes, Track] = {}
        for series in self.series:
            for names, stamps_s, values in series.during(run, self.settings.offset_s):
                held = merged.get(stamps_s.tobytes(), Track([], stamps_s, values[:, :0]))
                names = held.names + [f'{series.field.topic}.{name}' for name in names]
                values = np.hstack([held.values, values])
                merged[stamps_s.tobytes()] = Track(names, stamps_s, values)
        return list(merged.values())

    def names(self) -> list[str]:
        return _full_names(self.series)

    def refuse_as_inputs(self, sensors: Iterable[Series]) -> None:
        refuse_copying(self.names(), _full_names(sensors), self.settings)


def make_target(names: list[str], units: tuple[str, ...], settings: ImportSettings) -> Target:
    """The named numbers, at each horizon."""
    if units and len(units) != len(names):
        raise SrlError(f'--units needs one for each of: {", ".join(names)}')
    if settings.horizons_s:
        names = [ahead(name, ahead_s) for ahead_s in settings.horizons_s for name in names]
        units *= len(settings.horizons_s)
    described = {'unit': settings.unit or '', 'frame_id': settings.frame_id or ''}
    numbers = {'names': names, 'units': units, 'horizon_s': max(settings.horizons_s, default=0)}
    return Target.parse(numbers | described, 'the target')


def targets_at(
    stamps_s: np.ndarray, tracks: list[Track], names: list[str], settings: ImportSettings
) -> np.ndarray:
    """A row for each stamp, in the order of `make_target`."""
    columns = []
    for ahead_s in settings.horizons_s or (0,):
        named: dict[str, np.ndarray] = {}
        for track in tracks:
            named.update(zip(track.names, _interpolate(stamps_s + ahead_s, track).T, strict=True))
        columns += [named[name] for name in names]
    return np.column_stack(columns)


def refuse_copying(targets: list[str], sensors: list[str], settings: ImportSettings) -> None:
    """Raise if a sensor's number is also one of the target's, at the same time."""
    shared = sorted(set(targets) & set(sensors))
    if shared and 0 in (settings.horizons_s or (0,)):
        raise SrlError(
            f'{shared[0]} is both a sensor and the target, so a model would only copy it: '
            'leave it out of --sensor, or predict it ahead with --horizons-s above 0'
        )


def _full_names(series: Iterable[Series]) -> list[str]:
    names = (f'{each.field.topic}.{name}' for each in series for name in each.names)
    return list(dict.fromkeys(names))


def _is_counter(name: str, column: np.ndarray, is_alone: bool) -> bool:
    """Whole numbers that rise, under a counter's name or else by ones from the start."""
    steps = np.diff(column)
    if _COUNTER_NAME.search(name):
        return bool((column == column.round()).all() and (steps > 0).all())
    return not is_alone and len(column) > 10 and column[0] in (0, 1) and bool((steps == 1).all())


def _interpolate(at_s: np.ndarray, track: Track) -> np.ndarray:
    """NaN outside the track and inside its silences."""
    names, stamps_s, values = track
    if len(stamps_s) < 2:
        return np.full((len(at_s), len(names)), np.nan)
    result = interpolate(at_s, stamps_s, values, names)
    steps_s = np.diff(stamps_s)
    around = np.clip(stamps_s.searchsorted(at_s) - 1, 0, len(steps_s) - 1)
    result[steps_s[around] > longest_step_s(stamps_s)] = np.nan
    return result
