"""The frames of a recording, be it a bag or a video."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from srl_common import images
from srl_common.errors import SrlError
from srl_common.stamps import to_seconds
from srl_data.sources.bag_files import is_storage
from srl_data.sources.bags import Bag

IMAGE_KINDS = ('Image', 'CompressedImage')

logger = logging.getLogger(__name__)


class Shot(NamedTuple):
    """A frame that is not decoded yet. `image` is what `srl_common.images.decode` takes."""

    stamp_s: float
    image: Any


class Recording(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.broken_frames = 0
        self._losses: list[str] = []

    @property
    def losses(self) -> list[str]:
        """What was found to be missing from the files, as far as they have been read."""
        return self._losses

    @abstractmethod
    def shots(self) -> Iterator[Shot]: ...

    def frames(self) -> Iterator[tuple[float, np.ndarray]]:
        """Broken frames are skipped, and counted in `broken_frames`."""
        for stamp_s, image in self.shots():
            try:
                yield stamp_s, images.decode(image)
            except images.BrokenFrame:
                self.broken_frames += 1
        if self.broken_frames:
            logger.warning('Skipped %d broken frames of %s.', self.broken_frames, self.path)


class BagRecording(Recording):
    def __init__(self, bag: Bag, topic: str | None) -> None:
        super().__init__(bag.path)
        self.bag = bag
        self.topic = self._choose(topic)
        self._said_unstamped = False

    @property
    def losses(self) -> list[str]:
        return self.bag.losses

    def shots(self) -> Iterator[Shot]:
        for _, log_s, message in self.bag.messages([self.topic]):
            yield Shot(self.stamp_s(message, log_s), message)

    def stamp_s(self, message: Any, log_s: float) -> float:
        if stamp_s := to_seconds(message.header.stamp):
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
        raise SrlError(f'{self.path} {problem}; {remedy}')

    def _fault(self, topic: Any) -> str | None:
        try:
            for _, _, message in self.bag.messages([topic]):
                images.check_usable(message)
                break
        except images.UnusableCamera as error:
            return str(error)
        return None


class Video(Recording):
    """Stamps are the frames' own, counted from the first, so a varying rate reads right."""

    def shots(self) -> Iterator[Shot]:
        for stamp_s, frame in self.decoded():
            # Phones store the sensor's orientation, and a note on how to turn it.
            rgb = np.rot90(frame.to_ndarray(format='rgb24'), round(frame.rotation / 90))
            height, width = rgb.shape[:2]
            layout = {'height': height, 'width': width, 'step': 3 * width, 'is_bigendian': 0}
            yield Shot(stamp_s, SimpleNamespace(encoding='rgb8', data=rgb.ravel(), **layout))

    def decoded(self) -> Iterator[tuple[float, Any]]:
        """The stamps and PyAV's frames, before the cost of converting them."""
        import av

        first_s, count = None, 0
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                self._report_loss('has damaged frames, which are skipped')
                continue
            for frame in frames:
                time_s = _time_s(frame, count, packet.stream)
                first_s = time_s if first_s is None else first_s
                count += 1
                yield time_s - first_s, frame

    def packet_stamps_s(self) -> list[float]:
        """The stamps of the stored frames, without decoding any."""
        packets = (packet for packet in self._packets() if packet.size and not packet.is_discard)
        return sorted(_time_s(packet, count, packet.stream) for count, packet in enumerate(packets))

    def _packets(self) -> Iterator[Any]:
        import av

        count = 0
        try:
            with self.path.open('rb') as file, av.open(file, 'r', options=_ONE_FILE) as container:
                if not container.streams.video:
                    raise SrlError(f'{self.path} has no video track')
                stream = container.streams.video[0]
                images.check_size(stream.width, stream.height)
                for packet in container.demux(stream):
                    count += packet.size > 0
                    yield packet
                if count < stream.frames:
                    self._report_loss(f'holds {count} of its {stream.frames} frames')
        except av.FFmpegError as error:
            if not count:
                raise SrlError(
                    f'{self.path} is no readable bag or video: {error.strerror}'
                ) from None
            self._report_loss(f'is cut short: all after frame {count} is lost')

    def _report_loss(self, what: str) -> None:
        if not self._losses:
            self._losses.append(f'{self.path} {what}')
            logger.warning('%s.', self._losses[0])


def _time_s(item: Any, count: int, stream: Any) -> float:
    """Raw streams carry no times, only a rate."""
    if item.pts is None:
        return count / float(stream.guessed_rate or 25)
    return float(item.pts * stream.time_base)


# A playlist that poses as a video must not make FFmpeg open other files or addresses.
_ONE_FILE = {'protocol_whitelist': 'none'}


def is_bag(path: Path) -> bool:
    if not path.exists():
        raise SrlError(f'{path} does not exist')
    return path.is_dir() or path.name == 'metadata.yaml' or is_storage(path)


@contextmanager
def open_recording(path: Path, topic: str | None = None) -> Iterator[Recording]:
    if is_bag(path):
        with Bag(path) as bag:
            yield BagRecording(bag, topic)
    else:
        yield Video(path)


def read_frames(
    source: str | os.PathLike[str], topic: str | None = None
) -> Iterator[tuple[float, np.ndarray]]:
    """The `(stamp_s, rgb)` pairs of a bag or video, at the source's size."""
    with open_recording(Path(source), topic) as recording:
        for stamp_s, rgb in recording.frames():
            yield stamp_s, np.require(rgb, requirements=['C', 'W'])
