"""Targets from numbers that are logged over time, interpolated to each frame's stamp."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Target, Task, Window, ahead
from srl_data.dataset.episode import Label, stretches
from srl_data.importing.labelling import Cut, Labeller
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Survey
from srl_data.sources.fields import numbers_in
from srl_data.sources.recordings import Recording
from srl_data.sources.tables import header_key, read_table, time_headers

# Nothing is interpolated across a silence of this many of the track's usual periods.
MAX_SILENCE_PERIODS = 5
# A CSV may reach this far beyond the times that the frames need.
MARGIN_S = 1.0

Track = tuple[np.ndarray, np.ndarray]
"""Rising stamps, and a row of numbers for each."""


class TrackLabeller(Labeller):
    """The target is the tracks' numbers at each frame's stamp, or at each horizon after it."""

    @abstractmethod
    def tracks(self, survey: Survey, run: int) -> list[Track]: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    def units(self) -> tuple[str, ...]:
        return self.settings.units

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[Cut]]:
        by_run = [self.tracks(survey, number) for number in range(len(survey.runs))]
        task, cuts = Task(window=window, target=self._target()), []
        for run, tracks in zip(survey.runs, by_run, strict=True):
            chosen = self.chosen(np.array(run.stamps_s), survey)
            if not chosen.any():
                length_s = run.stamps_s[-1] - run.stamps_s[0]
                raise SrlError(
                    f'no frame is between --start-s and --end-s: there are {length_s:g} s'
                )
            shots, stamps_s = np.array(run.shots)[chosen], np.array(run.stamps_s)[chosen]
            horizons_s = self.settings.horizons_s or (0,)
            targets = np.hstack(
                [
                    _interpolate(stamps_s + ahead_s, *each)
                    for ahead_s in horizons_s
                    for each in tracks
                ]
            )
            known = np.isfinite(targets).all(axis=1)
            self.left_out['frames with no target near their stamp'] += int((~known).sum())
            labels = np.where(known, Label.PRESENT, Label.UNKNOWN)
            cuts += [
                Cut(shots[part], stamps_s[part], targets[part], labels[part], targets[part, :0])
                for part in stretches(stamps_s, window)
                if known[part].any()
            ]
        if not cuts:
            stamps_s = np.concatenate([stamps_s for tracks in by_run for stamps_s, _ in tracks])
            raise self.mismatch('no frame has a target', stamps_s, survey)
        return task, cuts

    def _target(self) -> Target:
        settings, names, units = self.settings, self.names(), self.units()
        if units and len(units) != len(names):
            raise SrlError(f'--units needs one for each of: {", ".join(names)}')
        if settings.horizons_s:
            names = [ahead(name, ahead_s) for ahead_s in settings.horizons_s for name in names]
            units *= len(settings.horizons_s)
        described = {'unit': settings.unit or '', 'frame_id': settings.frame_id or ''}
        numbers = {'names': names, 'units': units, 'horizon_s': max(settings.horizons_s, default=0)}
        return Target.parse(numbers | described, 'the target')


class ValueLabeller(TrackLabeller):
    """From a CSV with a column of times."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        assert settings.values
        self._path = settings.values
        columns = {'time': time_headers()} | {name: [header_key(name)] for name in settings.target}
        table = read_table(self._path, columns, list(columns), others=not settings.target)
        self._columns = dict(table.columns)
        times_s = self._columns.pop('time') + settings.clock_offset_s
        if not self._columns:
            raise SrlError(f'{self._path} has only times: add a column of values')
        self._times_s = dict(zip(table.rows, times_s, strict=True))
        order = np.argsort(times_s, kind='stable')
        for index in np.flatnonzero(np.diff(times_s[order]) == 0)[:1]:
            first, second = np.take(table.rows, order[index : index + 2])
            raise SrlError(f'{self._path}, row {second}: the same time as row {first}')
        self._track = times_s[order], np.column_stack([*self._columns.values()])[order]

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
        paths: dict[str, list[str]] = {}
        for target in settings.target:
            name, _, path = target.partition('.')
            topic = self.bag.find(name)
            if topic is None or not self.bag.topics[topic].messages:
                topics = ', '.join(self.bag.topics)
                raise SrlError(f'{recording.path} has no messages on {name}: choose from {topics}')
            paths.setdefault(topic, []).append(path)
        self._names: dict[str, list[str]] = {}
        for topic, wanted in paths.items():
            self.readers[topic] = partial(self._read, topic, wanted)

    def tracks(self, survey: Survey, run: int) -> list[Track]:
        offset_s = self.settings.clock_offset_s
        return [survey.series[topic].during(run, offset_s) for topic in self.readers]

    def names(self) -> list[str]:
        return [f'{topic}.{name}' for topic in self.readers for name in self._names.get(topic, ())]

    def _read(self, topic: str, paths: list[str], message: Any) -> list[float]:
        try:
            numbers = {
                key: value for path in paths for key, value in numbers_in(message, path).items()
            }
        except SrlError as error:
            raise SrlError(f'on {topic}, {error}') from None
        names = self._names.setdefault(topic, list(numbers))
        if numbers.keys() != set(names):
            raise SrlError(
                f'the messages on {topic} do not all hold the same elements '
                f'({", ".join(sorted(numbers.keys() ^ set(names))[:5])}): record each publisher '
                'on a topic of its own'
            )
        return [numbers[name] for name in names]


def _interpolate(at_s: np.ndarray, stamps_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """NaN outside the track and inside its silences."""
    if len(stamps_s) < 2:
        return np.full((len(at_s), values.shape[1]), np.nan)
    result = np.stack([np.interp(at_s, stamps_s, v, np.nan, np.nan) for v in values.T], axis=1)
    periods_s = np.diff(stamps_s)
    around = np.clip(stamps_s.searchsorted(at_s) - 1, 0, len(periods_s) - 1)
    result[periods_s[around] > MAX_SILENCE_PERIODS * np.median(periods_s)] = np.nan
    return result
