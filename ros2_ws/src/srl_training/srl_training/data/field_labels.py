"""Targets from numeric fields of any topics, interpolated to each frame's stamp."""

from functools import partial
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Target, Task, Window
from srl_training.data.episode import Label, stretches
from srl_training.data.fields import numbers_in
from srl_training.data.frames import Recording
from srl_training.data.import_settings import ImportSettings
from srl_training.data.labelling import Cut, Labeller
from srl_training.data.survey import Survey

# Nothing is interpolated across a silence of this many of the topic's usual periods.
MAX_SILENCE_PERIODS = 5


class FieldLabeller(Labeller):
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

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[Cut]]:
        cuts = []
        for number, run in enumerate(survey.runs):
            shots, stamps_s = np.array(run.shots), np.array(run.stamps_s)
            offset_s = self.settings.clock_offset_s
            tracks = [survey.series[topic].during(number, offset_s) for topic in self.readers]
            targets = np.hstack([_interpolate(stamps_s, *track) for track in tracks])
            known = np.isfinite(targets).all(axis=1)
            self.left_out['frames with no target near their stamp'] += int((~known).sum())
            labels = np.where(known, Label.PRESENT, Label.UNKNOWN)
            cuts += [
                Cut(shots[part], stamps_s[part], targets[part], labels[part])
                for part in stretches(stamps_s, window)
                if known[part].any()
            ]
        if not cuts:
            stamps_s = np.concatenate([series.stamps_s for series in survey.series.values()])
            raise self.mismatch('no frame has a target', stamps_s + offset_s, survey)
        names = [f'{topic}.{name}' for topic in self.readers for name in self._names[topic]]
        unit, frame_id = self.settings.unit or '', self.settings.frame_id or ''
        target = Target.parse({'names': names, 'unit': unit, 'frame_id': frame_id}, '--target')
        return Task(window=window, target=target), cuts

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
