"""Records topics into an MCAP bag. Unlike `ros2 bag record`, it can hold a source in lockstep."""

import struct
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, run_node

# What a source in lockstep waits for an answer to.
ACKNOWLEDGED = ('/Image', '/CompressedImage', '/Odometry', '/PoseStamped')
BEST_EFFORT = QoSProfile(depth=LOSSLESS.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
# A recorder that is killed loses at most this much of the recording.
FLUSH_NS = 10**9


class Parameters(Config):
    bag: str = Field('bag', description='The new folder to record into.')
    topics: str = Field(
        '', description='TOPIC:TYPE, with commas between: "odom:nav_msgs/msg/Odometry".'
    )
    reliable: bool = Field(True, description='Subscribe reliably; best-effort hears any sensor.')
    lockstep: bool = Field(False, description="Acknowledge each frame and each robot's pose.")


class RecorderNode(SrlNode):
    """Messages are logged at the latest stamp seen, so a lockstep run plays back in real time.

    Until a stamp has come, and where none ever does, the node's clock serves.
    """

    def __init__(self) -> None:
        super().__init__('recorder')
        settings = self.parameters(Parameters)
        if Path(settings.bag).exists():
            raise SrlError(f'{settings.bag} exists already: name a new folder')
        self._types = get_typestore(Stores.ROS2_JAZZY)
        topics = [self._parse(entry.strip()) for entry in settings.topics.split(',')]
        self._writer = Writer(settings.bag, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._acknowledge = Acknowledger(self, settings.lockstep)
        self._latest_ns: int | None = None
        self._flushed_ns = 0
        qos = LOSSLESS if settings.reliable or settings.lockstep else BEST_EFFORT
        for topic, type_name, kind in topics:
            resolved = self.resolve_topic_name(topic)
            connection = self._writer.add_connection(resolved, type_name, typestore=self._types)
            first_field = next(iter(kind.get_fields_and_field_types().values()), None)
            record = partial(self._record, connection, first_field == 'std_msgs/Header')
            self.create_subscription(kind, topic, record, qos, raw=True)

    def close(self) -> None:
        self._writer.close()

    def _flush(self) -> None:
        """rosbags has no public way to write out the chunk that it holds."""
        storage: Any = self._writer.storage
        if storage.chunk.bio.tell():
            storage.close_chunk()
        storage.bio.flush()

    def _parse(self, entry: str) -> tuple[str, str, Any]:
        """A topic, its type's name and its class."""
        topic, _, type_name = entry.partition(':')
        if not topic or type_name not in self._types.fielddefs:
            raise SrlError(
                f'parameter topics: {entry!r} is not a topic and a standard message type: '
                'write each as odom:nav_msgs/msg/Odometry'
            )
        package, _, name = type_name.split('/')
        try:
            return topic, type_name, getattr(import_module(f'{package}.msg'), name)
        except ModuleNotFoundError:
            raise SrlError(f'parameter topics: install {package} to record {topic}') from None

    def _record(self, connection: Any, has_header: bool, data: bytes) -> None:
        stamp = None
        if has_header:
            # A header starts with its stamp, after four bytes that give the byte order.
            sec, nanosec = struct.unpack_from('<iI' if data[1] else '>iI', data, 4)
            stamp = Time(sec=sec, nanosec=nanosec)
            self._latest_ns = max(self._latest_ns or 0, sec * 10**9 + nanosec)
        now_ns = self.get_clock().now().nanoseconds if self._latest_ns is None else self._latest_ns
        self._writer.write(connection, now_ns, data)
        if abs(now_ns - self._flushed_ns) >= FLUSH_NS:
            self._flushed_ns = now_ns
            self._flush()
        if stamp and connection.msgtype.endswith(ACKNOWLEDGED):
            self._acknowledge(stamp)


def main() -> None:
    run_node(RecorderNode)


if __name__ == '__main__':
    main()
