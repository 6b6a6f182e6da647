"""What all recordings have in common: a series of stamped frames."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl_common import images
from srl_common.errors import SrlError
from srl_common.fields import TopicField
from srl_data.sources.bags import Bag

SENSOR_BITS = (8, 10, 12, 14, 16)
# Of a 16-bit recording, the first frames and then one in so many are searched for the brightest.
BITS_FIRST_FRAMES, BITS_STRIDE = 300, 10

logger = logging.getLogger(__name__)


class UnknownRate(SrlError):
    """A recording that doesn't say when its frames were taken."""


def checked_rate(rate_hz: float | None) -> float | None:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise SrlError(f'--rate-hz must be a number above 0, not {rate_hz}')
    return rate_hz


class StampedImage(NamedTuple):
    """A frame that is not decoded yet. `image` is what `srl_common.images.decode` takes."""

    stamp_s: float
    image: Any


class ImageFile(NamedTuple):
    """The fields of a sensor_msgs/CompressedImage, for a file that came in another way."""

    format: str
    data: np.ndarray


class Logged(NamedTuple):
    """A message or a frame. One without a stamp of its own has its log time for that."""

    topic: str
    log_s: float
    stamp_s: float
    message: Any


class Recording(ABC):
    """The frames of one camera."""

    topic = 'video'
    kind = 'a video'

    def __init__(self, path: Path) -> None:
        self.path = path
        self.broken_frames = 0
        self._losses: list[str] = []

    @property
    def losses(self) -> list[str]:
        """What was found to be missing from the files, as far as they have been read."""
        return self._losses

    @abstractmethod
    def undecoded_frames(self) -> Iterator[StampedImage]: ...

    @property
    def bag(self) -> Bag:
        raise SrlError(
            f'{self.path} is {self.kind}, with no topics: give --labels or --values a CSV, and '
            'leave out the options that name a topic'
        )

    def frame_numbers(self, count: int) -> np.ndarray:
        """How a table would number its `count` frames, from 0."""
        return np.arange(count)

    def other_camera(self, topic: str) -> 'Recording':
        raise SrlError(f'{self.path} is {self.kind}, with no topics: leave out --topic')

    def find_field(self, text: str) -> TopicField:
        """`TOPIC.FIELD`, with the topic as the bag spells it."""
        name, path = TopicField.parse(text)
        topic = self.bag.find(name)
        if topic is None or not self.bag.topics[topic].messages:
            topics = ', '.join(self.bag.topics)
            raise SrlError(f'{self.path} has no messages on {name}: choose from {topics}')
        return TopicField(topic, path)

    def timeline(self, topics: Collection[str] = (), by_log_time: bool = False) -> Iterator[Logged]:
        """The frames among the messages of other `topics`.

        They come in the order of the file. `by_log_time` costs a pass over it for each topic.
        """
        return (Logged(self.topic, frame.stamp_s, *frame) for frame in self.undecoded_frames())

    def listing(self, topics: Collection[str] = ()) -> Iterator[Logged]:
        """The `timeline`, for one who needs no pixels: a frame's `data` may be still encoded."""
        return self.timeline(topics)

    @cached_property
    def bits(self) -> int:
        """How many bits of its 16-bit images the camera fills, by the brightest pixel.

        It is 16 for 8-bit images, on which it has no effect, and for black ones.
        """
        most = 0
        for number, frame in enumerate(self.undecoded_frames()):
            if number > BITS_FIRST_FRAMES and number % BITS_STRIDE:
                continue
            try:
                filled = images.bits_filled(frame.image)
            except images.BrokenFrame:
                continue
            if filled is None or filled > SENSOR_BITS[-2]:
                return 16
            most = max(most, filled)
        return next(bits for bits in SENSOR_BITS if bits >= most) if most else 16

    def frames(self, bits: int | None = None) -> Iterator[tuple[float, np.ndarray]]:
        """Broken frames are skipped, and counted in `broken_frames`. It is an error if all are."""
        bits = bits or self.bits
        self.broken_frames, whole, fault = 0, 0, ''
        for stamp_s, image in self.undecoded_frames():
            try:
                rgb = images.decode(image, bits)
            except images.BrokenFrame as error:
                self.broken_frames += 1
                fault = fault or str(error)
                continue
            whole += 1
            yield stamp_s, rgb
        self.report_broken(self.broken_frames, whole, fault)

    def report_broken(self, broken: int, whole: int, first_fault: str) -> None:
        if not whole:
            cause = first_fault or '; '.join(self.losses) or 'it is empty'
            raise SrlError(f'{self.path} has no readable frame: {cause}')
        if broken:
            logger.warning('Skipped %d broken frames of %s.', broken, self.path)

    def _report_loss(self, what: str) -> None:
        """Only the first is kept: the others follow from it, or come from reading again."""
        if not self._losses:
            self._losses.append(f'{self.path} {what}')
            logger.warning('%s.', self._losses[0])
