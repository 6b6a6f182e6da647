"""The frames of a recording, be it a bag, a video or a folder of pictures."""

import heapq
import logging
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from srl_common import images
from srl_common.errors import SrlError
from srl_common.fields import own_stamp_s
from srl_data.dataset.store import MANIFEST
from srl_data.sources.bag_files import is_storage
from srl_data.sources.bags import Bag, storage_files
from srl_data.sources.base import Logged, Recording, StampedImage
from srl_data.sources.lerobot.folder import is_lerobot
from srl_data.sources.pictures import PictureFolder, picture_files
from srl_data.sources.videos import Video

IMAGE_KINDS = ('Image', 'CompressedImage', 'CompressedVideo', 'FFMPEGPacket')

logger = logging.getLogger(__name__)


class BagRecording(Recording):
    def __init__(self, bag: Bag, topic: str | None) -> None:
        super().__init__(bag.path)
        self._bag = bag
        self.topic = self._choose(topic)
        self._said_unstamped = False

    @property
    def bag(self) -> Bag:
        return self._bag

    def other_camera(self, topic: str) -> Recording:
        return BagRecording(self.bag, topic)

    @property
    def losses(self) -> list[str]:
        return [*self.bag.losses, *self._losses]

    def undecoded_frames(self) -> Iterator[StampedImage]:
        return (StampedImage(stamp_s, image) for _, _, stamp_s, image in self.timeline())

    def timeline(self, topics: Collection[str] = (), by_log_time: bool = False) -> Iterator[Logged]:
        """A video topic gives its frames, which may be fewer than its messages."""
        cameras, wanted = self.bag.of_kind(*IMAGE_KINDS), sorted({self.topic, *topics})
        passes = [[topic] for topic in wanted] if by_log_time else [wanted]
        messages = heapq.merge(*map(self.bag.messages, passes), key=itemgetter(1))
        decoders, packets, frames = {}, Counter[str](), Counter[str]()
        for topic, log_s, message in messages:
            if topic not in cameras:
                yield Logged(topic, log_s, own_stamp_s(message) or log_s, message)
            elif codec := images.video_codec(message):
                from srl_common.video_frames import StreamDecoder

                if topic not in decoders:
                    decoders[topic] = StreamDecoder(codec)
                decoded = decoders[topic].push(message, self.stamp_s(message, log_s))
                packets[topic] += 1
                frames[topic] += len(decoded)
                yield from (Logged(topic, log_s, *frame) for frame in decoded)
            else:
                yield Logged(topic, log_s, self.stamp_s(message, log_s), message)
        for topic, decoder in decoders.items():
            decoded = decoder.finish()
            yield from (Logged(topic, log_s, *frame) for frame in decoded)
            if (lost := packets[topic] - frames[topic] - len(decoded)) > 0:
                self._report_loss(
                    f'has {lost} of {packets[topic]} video messages on {topic} that give no '
                    'frame: they are damaged, or no keyframe was recorded before them'
                )

    def stamp_s(self, message: Any, log_s: float) -> float:
        if stamp_s := own_stamp_s(message):
            return stamp_s
        if not self._said_unstamped:
            logger.warning('The images have no stamps: using the time they were recorded.')
            self._said_unstamped = True
        return log_s

    def _choose(self, name: str | None) -> str:
        candidates = self.bag.of_kind(*IMAGE_KINDS)
        if name is None:
            topic, problem = (
                candidates[0] if len(candidates) == 1 else None,
                'needs one image topic',
            )
        else:
            topic, problem = self.bag.find(name), f'has no images on {name}'
        if topic in candidates and not (fault := self._fault(topic)):
            return topic
        usable = [candidate for candidate in candidates if not self._fault(candidate)]
        if name is None and len(usable) == 1:
            return usable[0]
        if topic in candidates:
            problem = f'{topic}: {fault}'
        remedy = f'choose with --topic from: {", ".join(usable)}'
        if not usable:
            remedy = f'it has no usable image topic among: {", ".join(self.bag.topics) or "none"}'
            remedy = '; '.join([remedy, *self.bag.losses])
        raise SrlError(f'{self.path} {problem}; {remedy}')

    def _fault(self, topic: Any) -> str | None:
        for _, _, message in self.bag.messages([topic]):
            try:
                if not images.video_codec(message):
                    images.check_usable(message)
            except images.UnusableCamera as error:
                return str(error)
            break
        return None


def is_pictures(path: Path) -> bool:
    return path.is_dir() and bool(picture_files(path)) and not storage_files(path)


def is_bag(path: Path) -> bool:
    if not path.exists():
        raise SrlError(f'{path} does not exist')
    if path.is_dir():
        return not is_pictures(path)
    return path.name == 'metadata.yaml' or is_storage(path)


@contextmanager
def open_recording(
    path: Path, topic: str | None = None, rate_hz: float | None = None
) -> Iterator[Recording]:
    """`rate_hz` is the rate of a video or of pictures, where their files omit or misstate it."""
    if is_lerobot(path):
        raise SrlError(
            f'{path} is a LeRobot dataset, not one recording: name one of its videos, '
            'or make a dataset of it with srl import'
        )
    if (path / MANIFEST).is_file():
        raise SrlError(f'{path} is a dataset: name a bag, a video or a folder of pictures')
    if not is_bag(path):
        recording = (PictureFolder if path.is_dir() else Video)(path, rate_hz)
        if topic:
            raise SrlError(f'{path} is {recording.kind}, with no topics: leave out --topic {topic}')
        yield recording
    elif rate_hz is not None:
        raise SrlError(
            f'{path} is a bag, whose frames have stamps: --rate-hz is for videos and pictures'
        )
    else:
        with Bag(path) as bag:
            yield BagRecording(bag, topic)


def read_frames(
    source: str | os.PathLike[str], topic: str | None = None, rate_hz: float | None = None
) -> Iterator[tuple[float, np.ndarray]]:
    """The `(stamp_s, rgb)` pairs of a bag, video or folder of pictures, at the source's size.

    `rate_hz` is the rate of a video or of pictures, where their files omit or misstate it.
    """
    with open_recording(Path(source), topic, rate_hz) as recording:
        for stamp_s, rgb in recording.frames():
            yield stamp_s, np.require(rgb, requirements=['C', 'W'])
