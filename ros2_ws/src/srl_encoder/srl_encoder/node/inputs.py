"""The node's subscriptions: one for each of a model's cameras and sensors."""

import time
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from cv_bridge import CvBridge
from rclpy.exceptions import NameValidationException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Header

from srl_common import images
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, SrlNode, to_stamp
from srl_common.stamps import to_seconds

IMAGE_TYPES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
BRIDGED_CHANNELS = {'rgb8': 3, 'bgr8': 3, 'rgba8': 4, 'bgra8': 4, 'mono8': 1}
SILENCE_S = 1.0
# Unlike an old frame, an old sample of a sensor is needed: frames fall between two.
SENSOR_QOS = QoSProfile(depth=LOSSLESS.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class Picture(NamedTuple):
    """An image that is not decoded yet."""

    header: Header
    image: Any


def to_rgb(
    message: Any, bridge: CvBridge, bits: int = 16, may_halve: images.MayHalve | None = None
) -> np.ndarray:
    """Plain 8-bit images go through cv_bridge, which would misread padded or short ones."""
    channels = BRIDGED_CHANNELS.get(getattr(message, 'encoding', ''))
    plain = channels and hasattr(message, 'header') and message.step == message.width * channels
    if not plain or not 0 < message.height * message.step == len(message.data):
        return images.decode(message, bits, may_halve)
    images.check_size(message.width, message.height)
    return images.as_rgb(bridge.imgmsg_to_cv2(message), message.encoding)


class Input:
    """A topic. Unless its type is given, it is subscribed to once a publisher shows that."""

    def __init__(
        self, node: SrlNode, topic: str, qos: QoSProfile, callback: Callable[[Any], None]
    ) -> None:
        try:
            validate_topic_name(topic)
        except NameValidationException:
            raise SrlError(
                f'{topic!r} is no name for a topic: set the parameter cameras or sensors'
            ) from None
        self._node, self._name, self._qos, self._callback = node, topic, qos, callback
        self.topic = node.resolve_topic_name(topic)
        self.type = ''
        self._heard_s = -np.inf

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard_s > SILENCE_S

    def published_type(self) -> str:
        found = self._node.get_publishers_info_by_topic(self._name)
        return found[0].topic_type if found else ''

    def subscribe(self, type_name: str) -> None:
        try:
            kind = resolve_name(type_name.replace('/', '.'))
        except (ImportError, AttributeError):
            raise SrlError(
                f'{self.topic} is of type {type_name}, which is not installed here: source the '
                'workspace that has it'
            ) from None
        self.type = type_name
        self._node.create_subscription(kind, self._name, self._on_message, self._qos)

    def _on_message(self, message: Any) -> None:
        self._heard_s = time.monotonic()
        self._callback(message)


class CameraReader:
    """The messages of one camera as stamped pictures. Those of a video may give none, or more."""

    def __init__(self, node: SrlNode, offset_s: float) -> None:
        self._node, self._offset_s = node, offset_s
        self._video: Any = None
        self.messages = 0

    def read(self, message: Any) -> list[tuple[float, Picture]]:
        self.messages += 1
        stamp_s = self._stamp_s(message)
        if not (codec := images.video_codec(message)):
            return [(stamp_s, Picture(message.header, message))]
        from srl_common.video_frames import StreamDecoder

        self._video = self._video or StreamDecoder(codec)
        return [
            (at_s, Picture(Header(stamp=to_stamp(at_s), frame_id=message.header.frame_id), image))
            for at_s, image in self._video.push(message, stamp_s)
        ]

    def _stamp_s(self, message: Any) -> float:
        stamp_s = to_seconds(message.header.stamp)
        # A video or a simulation may really begin at zero.
        if stamp_s or self.messages == 1:
            return stamp_s
        logger = self._node.get_logger()
        logger.warning('The images have no stamps: using their arrival time.', once=True)
        return self._node.now_s() + self._offset_s
