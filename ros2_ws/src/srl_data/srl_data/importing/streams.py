"""The cameras and sensors of a recording as a dataset's window, and their samples by frame."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Sensor, Window
from srl_data.importing.series import Series
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Survey
from srl_data.importing.windows import View, make_window, shared_bits
from srl_data.sources.base import Recording
from srl_encoder.alignment import Aligner, Moment


class Streams:
    """`sensors` are by name, and empty until the recording has been surveyed."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        self._settings = settings
        self.cameras = [recording, *map(recording.other_camera, settings.topic[1:])]
        self.sensors = {name: Series(recording.find_field(name)) for name in settings.sensor}

    def window(
        self, survey: Survey, most_bits: Sequence[int], held: Window | None, role: str
    ) -> Window:
        """What the user didn't set is as in `held`, the window of the dataset to be joined.

        `most_bits` are each camera's, over all the recordings of this import.
        """
        views = [
            View(camera.topic, size, shared_bits(camera.bits, most))
            for camera, size, most in zip(self.cameras, survey.sizes, most_bits, strict=True)
        ]
        held_names = {sensor.name: sensor.names for sensor in held.sensors} if held else {}
        sensors = [self._sensor(name, held_names.get(name, ())) for name in self.sensors]
        runs_s = (np.array(run.stamps_s) for run in survey.runs)
        return make_window(self._settings, views, sensors, held, role, runs_s)

    def align(self, survey: Survey, window: Window) -> tuple[dict[int, Moment], Counter[str]]:
        """The moments by the place of their frame, and the frames with none by stream at fault.

        A moment's pictures are places in their cameras' recordings.
        """
        aligned: list[Moment] = []
        dropped: Counter[str] = Counter()
        first = window.cameras[0].name
        for number, run in enumerate(survey.runs):
            samples: list[tuple[str, float, Any]] = [
                (first, *frame) for frame in zip(run.stamps_s, run.places, strict=True)
            ]
            for topic, part in survey.other_cameras.items():
                _, stamps_s, places = part.during(number)
                pairs = zip(stamps_s, places[:, 0].tolist(), strict=True)
                samples += [(topic, *pair) for pair in pairs]
            for name, series in self.sensors.items():
                for names, stamps_s, values in series.during(number, self._settings.offset_s):
                    rows = (dict(zip(names, row, strict=True)) for row in values.tolist())
                    samples += [(name, *pair) for pair in zip(stamps_s, rows, strict=True)]
            aligner = Aligner(window)
            for sample in sorted(samples, key=itemgetter(1)):
                aligned += aligner.add(*sample)
            aligned += aligner.finish()
            dropped += aligner.dropped
        if not aligned:
            raise SrlError(
                f'no frame of {self.cameras[0].path} has a sample of {", ".join(dropped)} near '
                'its stamp: check with srl inspect that they are on one clock, and at 5 Hz or more'
            )
        return {moment.pictures[first]: moment for moment in aligned}, dropped

    def _sensor(self, name: str, held_names: tuple[str, ...]) -> Sensor:
        """Recordings may list the same joints in different orders."""
        series = self.sensors[name]
        if never := series.never_known():
            raise SrlError(
                f'{series.field.topic}.{never[0]} is NaN throughout: leave it out of --sensor'
            )
        names = held_names if set(held_names) == set(series.names) else series.names
        kind = self.cameras[0].bag.topics[series.field.topic].type
        return Sensor.parse({'name': name, 'names': names, 'message_type': kind}, name)
