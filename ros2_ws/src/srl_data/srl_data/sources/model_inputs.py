"""A recording's streams as a model takes them: aligned as the live node aligns them."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from srl_common import images
from srl_common.errors import SrlError
from srl_common.task import Window
from srl_data.sources.base import Recording
from srl_data.sources.recordings import open_recording
from srl_encoder.alignment import Aligner, Moment
from srl_encoder.sensor_fields import SensorReader


class StreamChoice(NamedTuple):
    """Topics and fields in the model's order; by default, those that it names."""

    topics: Sequence[str] = ()
    sensors: Sequence[str] = ()
    rate_hz: float | None = None
    clock_offset_s: float | None = None


@contextmanager
def open_inputs(
    path: Path, window: Window, choice: StreamChoice, halving: Sequence[images.MayHalve | None] = ()
) -> Iterator['ModelInputs']:
    """`halving` is by camera, as `images.decode` takes it."""
    cameras = [camera.name for camera in window.cameras]
    sensors = [sensor.name for sensor in window.sensors]
    for option, given, names in (
        ('--topic', choice.topics, cameras),
        ('--sensor', choice.sensors, sensors),
    ):
        if given and len(given) != len(names):
            remedy = f'give it once for each of: {", ".join(names)}' if names else 'leave it out'
            raise SrlError(f'{option} does not match what the model reads: {remedy}')
    if choice.clock_offset_s is not None and not sensors:
        raise SrlError('--clock-offset-s is for sensors, and the model reads none: leave it out')
    topics = choice.topics or (cameras if len(cameras) > 1 else [])
    with open_recording(path, next(iter(topics), None), choice.rate_hz) as recording:
        yield ModelInputs(
            [recording, *map(recording.other_camera, topics[1:])],
            choice.sensors or sensors,
            window,
            choice.clock_offset_s or 0.0,
            halving,
        )


class ModelInputs:
    """A moment with RGB pictures for each frame, and an empty one where a stream has no sample.

    Broken frames are skipped, and counted.
    """

    def __init__(
        self,
        cameras: list[Recording],
        fields: Sequence[str],
        window: Window,
        offset_s: float,
        halving: Sequence[images.MayHalve | None] = (),
    ) -> None:
        self._cameras = list(zip_longest(window.cameras, halving))
        self._recording, self._offset_s = cameras[0], offset_s
        pairs = zip(cameras, window.cameras, strict=True)
        self._camera_on = {recorded.topic: camera.name for recorded, camera in pairs}
        self._sensors = [
            SensorReader(sensor, cameras[0].find_field(field))
            for sensor, field in zip(window.sensors, fields, strict=True)
        ]
        self.aligner = Aligner(window)
        self.broken_frames = 0

    def __iter__(self) -> Iterator[Moment]:
        whole, fault = 0, ''
        for moment in self._moments():
            try:
                pictures = {
                    camera.name: images.decode(moment.pictures[camera.name], camera.bits, may_halve)
                    for camera, may_halve in self._cameras
                    if moment.pictures
                }
            except images.BrokenFrame as error:
                self.broken_frames, fault = self.broken_frames + 1, fault or str(error)
                continue
            whole += bool(pictures)
            yield moment._replace(pictures=pictures)
        if not whole and not fault and self.aligner.dropped:
            unheard = ', '.join(name for reader in self._sensors for name in reader.unheard[:5])
            cause = f'it lacks {unheard}' if unheard else 'check that they are on one clock'
            raise SrlError(
                f'no frame of {self._recording.path} has a sample of '
                f'{", ".join(self.aligner.dropped)} near its stamp: {cause}'
            )
        self._recording.report_broken(self.broken_frames, whole, fault)

    def _moments(self) -> Iterator[Moment]:
        waiting: deque[float] = deque()
        for moment in self._aligned(waiting):
            while (stamp_s := waiting.popleft()) != moment.stamp_s:
                yield Moment(stamp_s, {}, {})
            yield moment
        yield from (Moment(stamp_s, {}, {}) for stamp_s in waiting)

    def _aligned(self, frame_stamps_s: deque[float]) -> Iterator[Moment]:
        topics = [*self._camera_on, *(reader.field.topic for reader in self._sensors)]
        for topic, _, stamp_s, message in self._recording.timeline(topics, by_log_time=True):
            if topic == self._recording.topic:
                frame_stamps_s.append(stamp_s)
            if topic in self._camera_on:
                yield from self.aligner.add(self._camera_on[topic], stamp_s, message)
            for reader in self._sensors:
                if reader.field.topic == topic:
                    at_s, numbers = reader.read(message, stamp_s)
                    yield from self.aligner.add(reader.sensor.name, at_s + self._offset_s, numbers)
        yield from self.aligner.finish()
