"""The first pass over a recording: when its frames were taken, and what its small topics say."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_common.stamps import to_seconds
from srl_data.sources.recordings import BagRecording, Recording, Video

MAX_RATE_HZ = 1000
# Stamps that go back further than this have restarted; less is a frame out of order.
RESTART_S = 1.0

Reader = Callable[[Any], list[float]]


@dataclass
class Series:
    """The numbers read from each message of a topic. `runs` are those of the frames around it."""

    frame_id: str = ''
    stamps_s: list[float] = field(default_factory=list)
    values: list[list[float]] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)

    def during(self, run: int, offset_s: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Rising stamps and their values, without repeats."""
        rows = np.flatnonzero(np.equal(self.runs, run))
        stamps_s, firsts = np.unique(np.take(self.stamps_s, rows), return_index=True)
        width = len(self.values[0]) if self.values else 0
        values = np.reshape([self.values[row] for row in rows[firsts]], (len(stamps_s), width))
        return stamps_s + offset_s, values


@dataclass
class Run:
    """Frames between restarts of the camera's clock: their places in the recording, and stamps."""

    shots: list[int] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)


class Survey:
    """`readers` turn the messages of each topic of interest into numbers."""

    def __init__(self, recording: Recording, readers: Mapping[str, Reader]) -> None:
        self.runs: list[Run] = []
        self.series = {topic: Series() for topic in readers}
        self.frames = self.out_of_order = 0
        _, first = next(recording.frames(), (None, None))
        if first is None:
            raise SrlError(f'{recording.path} has no readable frame')
        self.height, self.width = first.shape[:2]
        digest = hashlib.sha256(first.tobytes())
        stamps_s = self._stamps_s(recording, readers)
        for stamp_s in tqdm(stamps_s, 'Surveying', unit=' frames', disable=None, delay=1):
            self._add_frame(stamp_s, recording)
            digest.update(repr(stamp_s).encode())
        self.fingerprint = digest.hexdigest()[:16]
        """The same for the same recording, whatever its name."""
        for series in self.series.values():
            self._settle_runs(series)

    def _stamps_s(self, recording: Recording, readers: Mapping[str, Reader]) -> Iterator[float]:
        if isinstance(recording, Video):
            yield from (stamp_s for stamp_s, _ in recording.decoded())
            return
        assert isinstance(recording, BagRecording)
        for topic, log_s, message in recording.bag.messages([recording.topic, *readers]):
            if topic == recording.topic:
                images.check_usable(message)
                yield recording.stamp_s(message, log_s)
            if topic in readers:
                series, header = self.series[topic], getattr(message, 'header', None)
                series.frame_id = header.frame_id if header else ''
                series.stamps_s.append((header and to_seconds(header.stamp)) or log_s)
                series.values.append(readers[topic](message))
                series.runs.append(max(len(self.runs) - 1, 0))
                if len(series.values[-1]) != len(series.values[0]):
                    raise SrlError(
                        f'the messages on {topic} change in length: name single elements'
                    )

    def _add_frame(self, stamp_s: float, recording: Recording) -> None:
        if not self.runs or stamp_s < self.runs[-1].stamps_s[-1] - RESTART_S:
            self.runs.append(Run())
        run = self.runs[-1]
        if run.stamps_s and stamp_s <= run.stamps_s[-1]:
            self.out_of_order += 1
        else:
            run.shots.append(self.frames)
            run.stamps_s.append(stamp_s)
        self.frames += 1
        if (
            len(run.stamps_s) > 100
            and stamp_s > run.stamps_s[-2]
            and (stamp_s - run.stamps_s[-101] < 99 / MAX_RATE_HZ)
        ):
            raise SrlError(
                f'the frames of {recording.path} come at over {MAX_RATE_HZ} Hz, the limit: '
                'check the unit of their stamps'
            )

    def _settle_runs(self, series: Series) -> None:
        """A message from after a restart may be logged just before that run's first frame."""
        for index in range(1, len(series.runs)):
            restarted = series.stamps_s[index] < series.stamps_s[index - 1] - RESTART_S
            least = min(series.runs[index - 1] + restarted, len(self.runs) - 1)
            series.runs[index] = max(series.runs[index], least)
