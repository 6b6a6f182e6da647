"""The frames of a video file, and the times at which they were taken."""

import logging
import math
from collections import deque
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from srl_common import images
from srl_common.errors import SrlError
from srl_data.sources.base import (
    ImageFile,
    Logged,
    Recording,
    StampedImage,
    UnknownRate,
    checked_rate,
)
from srl_data.sources.video_ends import missing_end

# A playlist that poses as a video must not make FFmpeg open other files or addresses.
_ONE_FILE = {'protocol_whitelist': 'none'}
_CAPTURE_RATE_TAG = 'com.android.capture.fps'
# Rates within this factor of each other are one rate, with some frames dropped.
_SAME_RATE = 1.5
# Phones play slow motion no slower than the first rate, and film in real time up to the second.
_MIN_PLAYBACK_HZ, _MAX_ORDINARY_HZ = 23, 61
_SEEK_MARGIN_S = 0.5
# Containers in which a packet is a frame, and has the time at which it plays.
_FRAMED = ('mp4', 'matroska')
# A frame that lies further from its place is wrongly stamped.
_MAX_REORDERED_FRAMES = 16
_LOST = ImageFile('lost video frame', np.zeros(0, np.uint8))

logger = logging.getLogger(__name__)


class Video(Recording):
    """Stamps are the frames' own, counted from the first, so a varying rate reads right.

    With `rate_hz`, they are evenly spaced at that rate, whatever the file says.
    """

    def __init__(self, path: Path, rate_hz: float | None = None) -> None:
        super().__init__(path)
        self._given_rate_hz = checked_rate(rate_hz)

    def undecoded_frames(self) -> Iterator[StampedImage]:
        from srl_common.video_frames import FrameConverter

        converter, listed = FrameConverter(), deque(self._listed_stamps_s)
        for stamp_s, frame in self.decoded():
            # Each listed frame keeps its place, as a broken image if it could not be decoded.
            while listed and listed[0] < stamp_s:
                yield StampedImage(listed.popleft(), _LOST)
            if listed and listed[0] == stamp_s:
                yield StampedImage(listed.popleft(), converter.image(frame))
            elif not self._listed_stamps_s:
                yield StampedImage(stamp_s, converter.image(frame))
        yield from (StampedImage(stamp_s, _LOST) for stamp_s in listed)

    def timeline(self, topics: Collection[str] = (), by_log_time: bool = False) -> Iterator[Logged]:
        return (each for each in super().timeline() if each.message is not _LOST)

    def listing(self, topics: Collection[str] = ()) -> Iterator[Logged]:
        if not self._listed_stamps_s:
            return super().listing(topics)
        packets = zip(self._listed_stamps_s, filter(_is_shown, self._packets()), strict=True)
        return (
            Logged(self.topic, at_s, at_s, ImageFile('packet', np.frombuffer(packet, np.uint8)))
            for at_s, packet in packets
        )

    @cached_property
    def _listed_stamps_s(self) -> list[float]:
        """The frames' stamps if the container can be trusted for them, or else none."""
        with self._open() as stream:
            is_framed = any(name in stream.container.format.name for name in _FRAMED)
        if not is_framed or self._even_rate_hz or not (np.diff(self.played_s) > 0).all():
            return []
        order = np.argsort(self._stored_times_s)
        if np.abs(order - np.arange(len(order))).max(initial=0) > _MAX_REORDERED_FRAMES:
            return []
        first_s = [played_s for _, played_s, _ in islice(self._frames(), 1)]
        return self.packet_stamps_s().tolist() if first_s == self.played_s[:1].tolist() else []

    @cached_property
    def bits(self) -> int:
        """The header tells most videos apart, which saves converting a frame."""
        with self._open() as stream:
            stored = stream.codec_context.pix_fmt or ''
        return super().bits if stored.startswith('gray16') else 16

    def decoded(self) -> Iterator[tuple[float, Any]]:
        """The stamps and PyAV's frames, before the cost of converting them."""
        rate_hz = self._even_rate_hz
        scale = 1.0 if rate_hz else self._real_s_per_played_s
        first_s = None
        for number, played_s, frame in self._frames():
            time_s = number / rate_hz if rate_hz else played_s
            first_s = time_s if first_s is None else first_s
            yield (time_s - first_s) * scale, frame

    def frames_from(self, start_s: float) -> Generator[tuple[float, Any], None, None]:
        """The images from one of `played_s` on, each with the time at which it plays."""
        from srl_common.video_frames import FrameConverter

        converter = FrameConverter()
        for _, played_s, frame in self._frames(start_s):
            if played_s >= start_s:
                yield played_s, converter.image(frame)

    def packet_stamps_s(self) -> np.ndarray:
        """The stamps of the stored frames, without decoding any."""
        if rate_hz := self._even_rate_hz:
            return np.arange(len(self.played_s)) / rate_hz
        return (self.played_s - self.played_s[:1]) * self._real_s_per_played_s

    @cached_property
    def _even_rate_hz(self) -> float | None:
        """The rate by which frames are counted off, or None if they carry their own times."""
        if self._given_rate_hz:
            return self._given_rate_hz
        with self._open() as stream:
            if not _is_raw(stream.container.format):
                return None
            # The stream's other rates are FFmpeg's guess of 25 Hz.
            if stated_hz := stream.codec_context.framerate:
                return float(stated_hz)
            # A single picture is at time zero, whatever the rate.
            if len(self.played_s) == 1:
                return 1.0
            raise UnknownRate(
                f'{self.path} is a raw {stream.codec_context.name} stream that states no frame '
                "rate: give the camera's rate with --rate-hz"
            )

    @cached_property
    def _real_s_per_played_s(self) -> float:
        """Android stores slow motion and time lapse as they play, and the true rate in a tag."""
        capture_hz = 0.0
        with self._open() as stream, suppress(ValueError):
            capture_hz = float(stream.container.metadata.get(_CAPTURE_RATE_TAG, 0))
        if not 0 < capture_hz < math.inf or not (played_hz := usual_rate_hz(self.played_s)):
            return 1.0
        scale = played_hz / capture_hz
        # In dim light a camera falls short of its rate, and its times are true.
        if 1 / _SAME_RATE < scale < _SAME_RATE or (scale < 1 and played_hz < _MIN_PLAYBACK_HZ):
            return 1.0
        rates = f'{self.path} was filmed at {capture_hz:g} Hz and plays at {played_hz:.4g} Hz'
        if scale < 1 and capture_hz < _MAX_ORDINARY_HZ:
            raise UnknownRate(
                f'{rates}: give --rate-hz {capture_hz:g} if it is slow motion, '
                f'or --rate-hz {played_hz:.4g} if it plays in real time'
            )
        logger.warning('%s: using the time of filming. --rate-hz sets another rate.', rates)
        return scale

    @cached_property
    def played_s(self) -> np.ndarray:
        """When the stored frames play, in order."""
        return np.sort(self._stored_times_s)

    @cached_property
    def _stored_times_s(self) -> list[float]:
        times_s: list[float] = []
        for packet in self._packets():
            if _is_shown(packet):
                times_s.append(_played_at_s(packet.pts, packet.stream, *times_s[-1:]))
        return times_s

    def _frames(self, start_s: float = 0.0) -> Iterator[tuple[int, float, Any]]:
        """Each whole frame, with its number and the time at which it plays."""
        import av

        from srl_common.video_frames import DisplayTimes

        times, number, played_s = DisplayTimes(), 0, 0.0
        for packet in self._packets(start_s):
            times.add(packet)
            decoder = packet.stream.codec_context
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self._report_loss('has damaged frames, which are skipped')
                number += 1
                continue
            for pts, frame in zip(times.take(frames, decoder), frames, strict=True):
                played_s = _played_at_s(pts, packet.stream, played_s)
                if frame.is_corrupt:
                    self._report_loss('has damaged frames, which are skipped')
                else:
                    yield number, played_s, frame
                number += 1

    def _packets(self, start_s: float = 0.0) -> Iterator[Any]:
        """From a keyframe before `start_s`."""
        import av

        count = 0
        with self._open() as stream:
            if loss := missing_end(self.path, stream.container.format.name):
                self._report_loss(loss)
            # FFmpeg seeks by the times of decoding, which reordered frames put ahead of playing.
            seek_s = start_s - _SEEK_MARGIN_S
            if seek_s > 0:
                stream.container.seek(int(seek_s / stream.time_base), stream=stream)
            try:
                for packet in stream.container.demux(stream):
                    count += packet.size > 0
                    yield packet
            except av.FFmpegError:
                if not count:
                    raise
                self._report_loss(f'is cut short: all after frame {count} is lost')
            if seek_s <= 0 and count < stream.frames:
                self._report_loss(f'holds {count} of its {stream.frames} frames')

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """The video track."""
        import av

        try:
            with (
                self.path.open('rb') as file,
                av.open(file, 'r', options=_ONE_FILE) as container,
            ):
                if not container.streams.video:
                    raise SrlError(f'{self.path} has no video track')
                stream = container.streams.video[0]
                if stream.codec_context is None:
                    raise SrlError(f'{self.path} is in a codec that FFmpeg cannot read: convert it')
                images.check_size(stream.codec_context.width, stream.codec_context.height)
                yield stream
        except av.FFmpegError as error:
            raise SrlError(f'{self.path} is no readable bag or video: {error.strerror}') from None


def usual_rate_hz(stamps_s: np.ndarray) -> float | None:
    """The rate of rising stamps, apart from their gaps, and finer than they are rounded."""
    steps_s = np.diff(stamps_s)
    steps_s = np.sort(steps_s[steps_s > 0])
    if not len(steps_s):
        return None
    usual = np.isclose(steps_s, steps_s[len(steps_s) // 2], rtol=0.3, atol=0)
    return float(1 / steps_s[usual].mean())


def _is_shown(packet: Any) -> bool:
    return bool(packet.size) and not packet.is_discard


def _is_raw(container_format: Any) -> bool:
    """Frames with no container around them, and so with no times."""
    from av.format import Flags

    name = container_format.name
    is_image_series = name.endswith('_pipe') or name in ('image2pipe', 'mpjpeg')
    return is_image_series or bool(container_format.flags & Flags.no_timestamps.value)


def _played_at_s(pts: int | None, stream: Any, previous_s: float = 0.0) -> float:
    """Some containers time only some of their frames."""
    if pts is None:
        return previous_s + 1 / float(stream.guessed_rate or math.inf)
    return float(pts * stream.time_base)
