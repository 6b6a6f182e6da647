"""Records the catching topics into an MCAP bag, where there is no `ros2 bag record`."""

import struct
from functools import partial
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from pydantic import Field
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, run_node

TOPICS = {
    'release': PointStamped,
    'touchdown': PointStamped,
    'camera/camera_info': CameraInfo,
    'camera/image_raw': Image,
    'camera/image_raw/compressed': CompressedImage,
    'odom': Odometry,
    'latent': JointState,
    'prediction': JointState,
    'landing_point': PointStamped,
    'landing_estimate': PoseWithCovarianceStamped,
}


class Parameters(Config):
    bag: str = Field('bag', description='The new folder to record into.')
    lockstep: bool = Field(False, description='Acknowledge each frame and each odometry.')


class RecorderNode(SrlNode):
    """Messages are logged at the latest stamp seen, so a lockstep run plays back in real time."""

    def __init__(self) -> None:
        super().__init__('recorder')
        settings = self.parameters(Parameters)
        if Path(settings.bag).exists():
            raise SrlError(f'{settings.bag} exists already: name a new folder')
        self._writer = Writer(settings.bag, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._acknowledge = Acknowledger(self, settings.lockstep)
        self._latest_ns = 0
        store = get_typestore(Stores.ROS2_JAZZY)
        for topic, kind in TOPICS.items():
            name = f'{kind.__module__.partition(".")[0]}/msg/{kind.__name__}'
            resolved = self.resolve_topic_name(topic)
            connection = self._writer.add_connection(resolved, name, typestore=store)
            self.create_subscription(
                kind, topic, partial(self._record, connection), LOSSLESS, raw=True
            )

    def close(self) -> None:
        self._writer.close()

    def _record(self, connection: Any, data: bytes) -> None:
        # Each of these messages starts with its stamp, after four bytes that give the byte order.
        sec, nanosec = struct.unpack_from('<iI' if data[1] else '>iI', data, 4)
        self._latest_ns = max(self._latest_ns, sec * 10**9 + nanosec)
        self._writer.write(connection, self._latest_ns, data)
        if connection.msgtype.endswith(('Image', 'Odometry')):
            self._acknowledge(Time(sec=sec, nanosec=nanosec))


def main() -> None:
    run_node(RecorderNode)


if __name__ == '__main__':
    main()
