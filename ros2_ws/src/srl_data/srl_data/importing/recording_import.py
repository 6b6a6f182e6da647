"""One recording, from its survey to the pieces of a dataset."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Camera, Window
from srl_data.dataset import store
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import StoredEpisode
from srl_data.importing import keys
from srl_data.importing.clocks import check_clocks
from srl_data.importing.labelling import EpisodePlan, Labeller
from srl_data.importing.preparing import (
    Frames,
    missing_pieces,
    picture_account,
    prepared,
    whole_frames,
    write_source,
)
from srl_data.importing.streams import Streams
from srl_data.importing.survey import Survey
from srl_data.sources.base import Recording
from srl_data.sources.recordings import BagRecording
from srl_encoder.frames import crop_box

MakeLabeller = Callable[[Recording], Labeller]


class RecordingImport:
    """Surveys at once. `plan` then cuts it into episodes, and gives it a `task` and `sources`."""

    def __init__(self, recording: Recording, make_labeller: MakeLabeller) -> None:
        self._recording = recording
        self._labeller = labeller = make_labeller(recording)
        self._streams = streams = Streams(recording, labeller.settings)
        series = [*labeller.series, *streams.sensors.values()]
        self._survey = Survey(streams.cameras, series)
        if isinstance(recording, BagRecording) and labeller.settings.clock_offset_s is None:
            topics = [each.field.topic for each in series if each not in labeller.unchecked]
            cameras = [camera.topic for camera in streams.cameras]
            check_clocks(recording.bag, self._survey.lags, cameras, topics)
        labeller.refuse_as_inputs(streams.sensors.values())
        self.bits = [camera.bits for camera in streams.cameras]

    def plan(self, bits: Sequence[int], held: Window | None) -> None:
        survey, labeller = self._survey, self._labeller
        window = self._streams.window(survey, bits, held, labeller.role)
        views = zip(survey.sizes, window.cameras, strict=True)
        self._boxes = [crop_box(*size, camera) for size, camera in views]
        self.task, plans = labeller.plan(survey, window)
        self._moments, dropped = self._streams.align(survey, window)
        self._unaligned = dropped.total()
        self._left_out = labeller.left_out + Counter(
            {f'frames with no sample of {name} near their stamp': n for name, n in dropped.items()}
        )
        plans = [plan[np.array([p in self._moments for p in plan.places])] for plan in plans]
        self._plans = [plan for plan in plans if len(plan.places)]
        if not self._plans:
            reasons = ', '.join(f'{count} {reason}' for reason, count in self._left_out.items())
            raise SrlError(f'nothing in {self._recording.path} can be used: {reasons}')
        digest = hashlib.sha256()
        for plan in self._plans:
            for column in (plan.places, plan.labels, plan.targets, plan.actions, plan.rewards):
                digest.update(b'' if column is None else column.round(9).tobytes())
        if window.sensors:
            digest.update(repr(labeller.settings.offset_s).encode())
        source = store.Source(
            key=store.part_key(keys.PREFIX + survey.outline, *labeller.settings.span_s),
            name=self._recording.path.resolve().name,
            recipe={'labels': digest.hexdigest()[:16], keys.CONTENT: survey.content},
        )
        self.sources = [source]

    def has_frames_of(self, dataset: Dataset, source: store.Source) -> bool:
        """Whether the frames that `dataset` holds of `source` are this recording's."""
        rows = np.flatnonzero(dataset.source[dataset.episode] == dataset.sources.index(source))
        runs = self._survey.runs
        place_at = {at_s: p for r in runs for at_s, p in zip(r.stamps_s, r.places, strict=True)}
        # With a restart, stamps don't tell frames apart, and the outline alone is good evidence.
        if len(runs) > 1 or not len(rows):
            return True
        places = [place_at.get(at_s) for at_s in dataset.stamps_s[rows].tolist()]
        if None in places:
            return False
        ours = _prepared(self._recording, dataset.task.window.cameras[0], places)
        theirs = (frame for block in dataset.iter_frames(rows) for frame in block)
        # Versions of a decoder may round differently.
        return all(
            one is not None and np.abs(one.astype(int) - other).max() <= 4
            for one, other in zip(ours, theirs, strict=True)
        )

    def mark(self, target: np.ndarray) -> Any:
        pixel, box = self._labeller.pixel_of(target), self._boxes[0]
        return None if pixel is None else (pixel + 0.5 - box[:2]) / box[2:]

    def write(self, writer: store.DatasetWriter, sources: list[store.Source]) -> dict[str, Any]:
        source = sources[0]
        todo = missing_pieces(writer, source, len(self._plans))
        moments = [
            self._moments[p] for part in todo.values() for n in part for p in self._plans[n].places
        ]
        cameras = [
            _prepared(recording, camera, [moment.pictures[camera.name] for moment in moments])
            for recording, camera in zip(
                self._streams.cameras, self.task.window.cameras, strict=True
            )
        ]
        frames = zip(*cameras, strict=True)
        lengths = write_source(writer, source, len(self._plans), lambda n: self._episode(n, frames))
        for each in cameras:
            each.close()
        return self._account(len(lengths), sum(lengths))

    def _account(self, kept_episodes: int, kept_frames: int) -> dict[str, Any]:
        survey = self._survey
        planned = sum(len(plan.places) for plan in self._plans)
        usable = survey.frames - survey.out_of_order - self._unaligned
        left_out = self._left_out + Counter(
            {
                'episodes whose frames are all broken': len(self._plans) - kept_episodes,
                'broken frames': planned - kept_frames,
                'frames with a repeated or out-of-order stamp': survey.out_of_order,
                'frames outside any episode': usable - planned,
            }
        )
        return {
            'messages_read': {topic: len(lags) for topic, lags in survey.lags.items()},
            **picture_account(survey.sizes, self.task.window),
            'episodes_kept': kept_episodes,
            'frames_kept': kept_frames,
            'left_out': dict(left_out),
            'losses': self._recording.losses,
        }

    def _episode(self, number: int, frames: Iterator[tuple[Any, ...]]) -> StoredEpisode:
        plan: EpisodePlan = self._plans[number]
        whole, pixels = whole_frames(islice(frames, len(plan.places)))
        plan = plan[whole]
        rows = [np.concatenate([[], *self._moments[p].sensors.values()]) for p in plan.places]
        return StoredEpisode(
            number,
            plan.stamps_s,
            pixels,
            plan.targets,
            plan.labels,
            actions=plan.actions,
            rewards=plan.rewards,
            sensors=np.array(rows),
            extras=plan.extras,
        )


def _prepared(recording: Recording, camera: Camera, places: Iterable[Any]) -> Frames:
    """The frames at `places`, None for a broken one."""

    def pictures() -> Iterator[Any]:
        recorded, place, image = recording.undecoded_frames(), -1, None
        for wanted in places:
            # A further camera's pictures may be logged out of order: the later one then stands in.
            while place < wanted:
                place, image = place + 1, next(recorded).image
            yield image

    return prepared(pictures(), camera)
