"""The first pass over a recording: when its frames were taken, and what its small topics say."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_data.importing.series import Part, Series
from srl_data.sources.base import Recording
from srl_data.sources.stamps import RESTART_S, strays

MAX_RATE_HZ = 1000


@dataclass
class Run:
    """Frames between restarts of the camera's clock: their places in the recording, and stamps."""

    places: list[int] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)


class Survey:
    """Fills `series`. The `runs` are those of the first of the `cameras`.

    Two digests tell a recording, whatever its name. `outline` is of its first frame and its
    stamps, which two videos may share; `content` is of all its frames.
    """

    def __init__(self, cameras: Sequence[Recording], series: Sequence[Series]) -> None:
        recording = cameras[0]
        self.lags: dict[str, list[tuple[float, float]]] = defaultdict(list)
        """For each message of each topic, its log time, and that less its stamp."""
        self.other_cameras = {camera.topic: Part(['place']) for camera in cameras[1:]}
        first_frames = [next(camera.frames(bits=16))[1] for camera in cameras]
        self.sizes = [(frame.shape[1], frame.shape[0]) for frame in first_frames]
        stamps_s, checksum = self._read(recording, series)
        outline = hashlib.sha256(first_frames[0].tobytes())
        outline.update(''.join(map(repr, stamps_s)).encode())
        self.outline = outline.hexdigest()[:16]
        self.content = f'{self.outline}-{checksum:08x}'
        self.frames = len(stamps_s)
        self.runs, run_of_frame = split_at_restarts(stamps_s)
        self.out_of_order = self.frames - sum(len(run.places) for run in self.runs)
        for run in self.runs:
            if (np.subtract(run.stamps_s[100:], run.stamps_s[:-100]) < 99 / MAX_RATE_HZ).any():
                raise SrlError(
                    f'the frames of {recording.path} come at over {MAX_RATE_HZ} Hz, the limit: '
                    'check the unit of their stamps'
                )
        for each in series:
            each.finish(run_of_frame)
        for part in self.other_cameras.values():
            part.assign_runs(run_of_frame, drop_strays=True)

    def _read(self, recording: Recording, series: Sequence[Series]) -> tuple[list[float], int]:
        """The stamps of the first camera's frames, and a checksum of their bytes."""
        stamps_s: list[float] = []
        checksum = 0
        topics = [*self.other_cameras, *(each.field.topic for each in series)]
        timeline = tqdm(recording.listing(topics), 'Surveying', disable=None, delay=1)
        for topic, log_s, stamp_s, message in timeline:
            if topic == recording.topic:
                images.check_usable(message)
                stamps_s.append(stamp_s)
                checksum = zlib.crc32(message.data, checksum)
            elif topic in self.other_cameras:
                self.other_cameras[topic].add(stamp_s, [len(self.lags[topic])], len(stamps_s))
            for each in series:
                if each.field.topic == topic:
                    each.add(message, stamp_s, len(stamps_s))
            self.lags[topic].append((log_s, log_s - stamp_s))
        return stamps_s, checksum


def split_at_restarts(stamps_s: list[float]) -> tuple[list[Run], np.ndarray]:
    """Runs of rising stamps, and the run of each frame, even of one that is left out."""
    runs, run_of_frame = [Run()], []
    for place, (stamp_s, is_stray) in enumerate(zip(stamps_s, strays(stamps_s), strict=True)):
        last_s = runs[-1].stamps_s[-1] if runs[-1].stamps_s else -np.inf
        if not is_stray and not last_s - RESTART_S <= stamp_s <= last_s:
            if stamp_s < last_s:
                runs.append(Run())
            runs[-1].places.append(place)
            runs[-1].stamps_s.append(stamp_s)
        run_of_frame.append(len(runs) - 1)
    return runs, np.array(run_of_frame)
