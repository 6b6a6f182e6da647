"""Targets, actions and rewards from numbers that are logged over time. All may be missing."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import POINTS, Task, Window
from srl_data.dataset.episode import Label, labels_of, stretches
from srl_data.dataset.points import check_points, in_source_pixels
from srl_data.importing import sampling
from srl_data.importing.labelling import EpisodePlan, Labeller
from srl_data.importing.series import Series, Track
from srl_data.importing.settings import KINDS, ImportSettings
from srl_data.importing.survey import Survey
from srl_data.importing.tasks import in_pairs, make_task, refuse_copying, role_of
from srl_data.sources.base import Recording


class TrackLabeller(Labeller):
    """The target is the tracks' numbers at each frame's stamp, or at each horizon after it."""

    time_remedy = 'give their unit with --time-unit, or set --clock-offset-s'

    @abstractmethod
    def tracks(self, kind: str, survey: Survey, run: int) -> list[Track]: ...

    @abstractmethod
    def names(self, kind: str) -> list[str]: ...

    def units(self) -> tuple[str, ...]:
        return self.settings.units

    @property
    def role(self) -> str:
        return role_of(self.names('target'), self.settings)

    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[EpisodePlan]]:
        task = make_task(window, self.role, self._chosen, self.units(), self.settings)
        wholes = [self._whole(survey, run, task) for run in range(len(survey.runs))]
        found = {'target': [whole.labels == Label.PRESENT for whole in wholes]}
        if task.action_names:
            found['action'] = [np.isfinite(whole.actions).all(axis=1) for whole in wholes]
        if task.has_rewards:
            found['reward'] = [np.isfinite(whole.rewards) for whole in wholes]
        for kind, by_run in found.items():
            known = np.concatenate(by_run)
            self.left_out[f'frames with no {kind} near their stamp'] += int((~known).sum())
            if not known.any():
                raise self._none_has(kind, survey)
        if self.role == POINTS:
            check_points(np.vstack([whole.targets for whole in wholes]), self._origin)
        plans = [whole[part] for whole in wholes for part in stretches(whole.stamps_s, window)]
        return task, [plan for plan in plans if (plan.labels == Label.PRESENT).any()]

    @cached_property
    def _chosen(self) -> dict[str, list[str]]:
        names = {kind: self.names(kind) for kind in KINDS}
        return names | {'target': in_pairs(names['target'])} if self.role == POINTS else names

    @property
    def _origin(self) -> str:
        return str(self.settings.values or self.recording.path)

    def _whole(self, survey: Survey, number: int, task: Task) -> EpisodePlan:
        """One run, before it is cut into episodes."""
        run, names = survey.runs[number], self._chosen
        tracks = {kind: self.tracks(kind, survey, number) for kind in KINDS if names[kind]}
        stamps_s = np.array(run.stamps_s)
        if not (chosen := self.chosen(stamps_s, survey)).any():
            length_s = stamps_s[-1] - stamps_s[0]
            raise SrlError(f'no frame is between --start-s and --end-s: there are {length_s:g} s')
        places, stamps_s = np.array(run.places)[chosen], stamps_s[chosen]
        own = tracks.get('target', [])
        targets = sampling.targets_at(stamps_s, own, names['target'], self.settings)
        if self.role == POINTS:
            camera = task.window.cameras[0]
            targets = in_source_pixels(targets, survey.sizes[:1], camera, self._origin)
        actions = rewards = None
        if task.action_names:
            actions = sampling.actions_at(stamps_s, tracks['action'], names['action'])
        if task.has_rewards:
            rewards = sampling.rewards_at(stamps_s, tracks['reward'], names['reward'])
        labels = labels_of(targets, self.role)
        return EpisodePlan(places, stamps_s, targets, labels, targets[:, :0], actions, rewards)

    def _none_has(self, kind: str, survey: Survey) -> SrlError:
        tracks = [each for n in range(len(survey.runs)) for each in self.tracks(kind, survey, n)]
        what = f'no frame has {"an" if kind == "action" else "a"} {kind}'
        if empty := [track.names[0] for track in tracks if not np.isfinite(track.values).any()]:
            return SrlError(f'{what}: {empty[0]} is never a number; choose others with --{kind}')
        return self.mismatch(what, np.concatenate([track.stamps_s for track in tracks]), survey)


class FieldLabeller(TrackLabeller):
    """From numeric fields of a bag's topics. With none named, any recording will do."""

    time_remedy = 'set --clock-offset-s'

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        super().__init__(recording, settings)
        self._series = {}
        for kind in KINDS:
            fields = list(dict.fromkeys(map(recording.find_field, getattr(settings, kind))))
            topics = dict.fromkeys(field.topic for field in fields)
            self._series[kind] = [Series(f) for t in topics for f in fields if f.topic == t]
            self.series += self._series[kind]

    def tracks(self, kind: str, survey: Survey, run: int) -> list[Track]:
        """Numbers from the same messages share a track, as the parts of a quaternion must."""
        merged: dict[bytes, Track] = {}
        for series in self._series[kind]:
            for names, stamps_s, values in series.during(run, self.settings.offset_s):
                held = merged.get(stamps_s.tobytes(), Track([], stamps_s, values[:, :0]))
                names = held.names + [f'{series.field.topic}.{name}' for name in names]
                values = np.hstack([held.values, values])
                merged[stamps_s.tobytes()] = Track(names, stamps_s, values)
        return list(merged.values())

    def names(self, kind: str) -> list[str]:
        return _full_names(self._series[kind])

    def refuse_as_inputs(self, sensors: Iterable[Series]) -> None:
        refuse_copying(self.names('target'), _full_names(sensors), self.settings)


def _full_names(series: Iterable[Series]) -> list[str]:
    names = (f'{each.field.topic}.{name}' for each in series for name in each.names)
    return list(dict.fromkeys(names))
