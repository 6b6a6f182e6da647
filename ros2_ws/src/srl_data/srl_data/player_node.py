"""Publishes the streams of a bag or video, with no `ros2 bag play` and for ROS 1 bags too."""

import array
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from pydantic import Field
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.fields import own_stamp_s
from srl_common.images import is_compressed
from srl_common.ros import LOSSLESS, SPIN_TIMEOUT_S, Audience, SrlNode, run_node, to_stamp
from srl_common.stamps import to_seconds
from srl_data.sources.base import Logged
from srl_data.sources.recordings import IMAGE_KINDS, open_recording

# A longer pause in a recording is cut to this.
MAX_PAUSE_S = 1.0


class Parameters(Config):
    bag: str = Field('bag', description='A bag or a video.')
    topic: str = Field('', description="The image topic; by default, the bag's only one.")
    rate_hz: float = Field(0.0, ge=0, description="A video's rate, if its file doesn't give it.")
    streams: str = Field(
        '', description='Further topics to play: RECORDED=PUBLISHED, with commas between.'
    )
    clock_offset_s: float = Field(0.0, description="How far the cameras' clock is ahead of /clock.")
    lockstep: bool = Field(False, description='Step on once each frame has been handled.')
    wait_for: str = Field(
        '', description='Nodes to wait for, with commas between; the first reads the streams too.'
    )


class _Stream(NamedTuple):
    convert: Callable[[Logged], Any]
    publisher: Any
    audience: Audience


class PlayerNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('player')
        self._settings = settings = self.parameters(Parameters)
        self._files = ExitStack()
        self._recording = recording = self._files.enter_context(
            open_recording(Path(settings.bag), settings.topic or None, settings.rate_hz or None)
        )
        # This raises the cause if no frame is readable. Any number of bits will do for that.
        next(recording.frames(bits=16))
        self._in_real_time = not settings.lockstep
        self._streams: dict[str, _Stream] = {}
        suffix = '/compressed' * is_compressed(next(recording.undecoded_frames()).image)
        self._add(recording.topic, f'camera/image_raw{suffix}', _as_image, settings.wait_for)
        for pair in filter(None, settings.streams.split(',')):
            recorded, _, published = pair.partition('=')
            topic = recording.find_field(recorded).topic
            convert = _as_image if topic in recording.bag.of_kind(*IMAGE_KINDS) else _as_sample
            self._add(topic, published or topic, convert, settings.wait_for.partition(',')[0])
        self._timeline = recording.timeline(self._streams, by_log_time=True)
        self._next = next(self._timeline, None)
        self._clocks = self.create_publisher(Clock, '/clock', LOSSLESS)
        self._due_s = 0.0
        self._played = 0

    def _add(self, topic: str, published: str, convert: Callable[[Logged], Any], to: str) -> None:
        messages = (each for each in self._recording.timeline([topic]) if each.topic == topic)
        if (first := next(messages, None)) is None:
            raise SrlError(f'{self._recording.path} has no readable message on {topic}')
        example = convert(first)
        # A message without a header is not acknowledged, and may be timed by its arrival.
        self._in_real_time |= not hasattr(example, 'header')
        lockstep = self._settings.lockstep and hasattr(example, 'header')
        publisher = self.create_publisher(type(example), published, LOSSLESS)
        self._streams[topic] = _Stream(
            convert, publisher, Audience(self, to, [publisher], lockstep)
        )

    def work(self) -> float:
        audiences = [stream.audience for stream in self._streams.values()]
        # A list, so that each one starts to settle as soon as it is connected.
        connected = [audience.connected() for audience in audiences]
        if not all(connected) or any(audience.busy for audience in audiences):
            return SPIN_TIMEOUT_S
        now_s = time.monotonic()
        if now_s < self._due_s:
            return self._due_s - now_s
        logged = self._next
        if logged is None:
            self.done = True
            return 0.0
        self._publish(logged)
        self._next = next(self._timeline, None)
        # The wait after the last frame lets its results reach their subscribers.
        pause_s = self._time_s(self._next) - self._time_s(logged) if self._next else MAX_PAUSE_S
        if self._in_real_time or self._next is None:
            self._due_s = max(self._due_s, now_s - 0.01) + min(max(pause_s, 0), MAX_PAUSE_S)
        return 0.0

    def _time_s(self, logged: Logged) -> float:
        """Several streams are in the order of their logging, and their stamps may not be."""
        return logged.log_s if len(self._streams) > 1 else logged.stamp_s

    def _publish(self, logged: Logged) -> None:
        convert, publisher, audience = self._streams[logged.topic]
        message = convert(logged)
        if logged.topic == self._recording.topic:
            self._played += 1
            now_s = max(logged.stamp_s - self._settings.clock_offset_s, 0)
            self._clocks.publish(Clock(clock=to_stamp(now_s)))
        elif not own_stamp_s(message):
            self._clocks.publish(Clock(clock=to_stamp(logged.stamp_s)))
        audience.publish(publisher, message)

    def close(self) -> None:
        self._files.close()
        self.get_logger().info(f'Played {self._played} frames.')


def _as_image(logged: Logged) -> Image | CompressedImage:
    image, header = logged.message, Header(stamp=to_stamp(logged.stamp_s))
    if hasattr(image, 'header'):
        header.frame_id, own = image.header.frame_id, image.header.stamp
        if to_seconds(own):
            header.stamp = Time(sec=own.sec, nanosec=own.nanosec)
    data = array.array('B', image.data.tobytes())
    if is_compressed(image):
        return CompressedImage(header=header, format=image.format, data=data)
    layout = ('height', 'width', 'encoding', 'is_bigendian', 'step')
    return Image(header=header, data=data, **{name: getattr(image, name) for name in layout})


def _as_sample(logged: Logged) -> Any:
    message = _for_rclpy(logged.message)
    if hasattr(message, 'header') and not own_stamp_s(message):
        message.header.stamp = to_stamp(logged.stamp_s)
    return message


def _for_rclpy(value: Any, field_type: str = '') -> Any:
    """A recorded message, or a part of one. Fields go by name, since ROS 1 has some more."""
    if isinstance(value, np.ndarray | list):
        items = value.tolist() if isinstance(value, np.ndarray) else value
        return [_for_rclpy(item, field_type) for item in items]
    if not hasattr(value, '__msgtype__'):
        return bytes([value % 256]) if 'octet' in field_type else value
    try:
        kind = resolve_name(value.__msgtype__.replace('/', '.'))
    except (ImportError, AttributeError):
        raise SrlError(
            f'the type {value.__msgtype__} is not installed here: source the workspace that has '
            'it, or use srl predict'
        ) from None
    fields = kind.get_fields_and_field_types().items()
    held = ((name, of_type) for name, of_type in fields if hasattr(value, name))
    return kind(**{name: _for_rclpy(getattr(value, name), of_type) for name, of_type in held})


def main() -> None:
    run_node(PlayerNode)


if __name__ == '__main__':
    main()
