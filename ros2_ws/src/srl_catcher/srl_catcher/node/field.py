"""Where the field lies in the odometry's frame: by tf2, or as the parameters say."""

import math
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.time import Time

from srl_common.planar import Pose


class FieldLocator:
    """`given` is the pose in the parameters, or None if they hold none that can be relied on."""

    def __init__(self, node: Node, frame: str, use_tf2: bool, given: Pose | None) -> None:
        self.frame = plain_frame(frame)
        self._given = given
        self._buffers: list[Any] = []
        if use_tf2 and find_spec('tf2_ros'):
            import tf2_ros

            # A robot in a namespace may have its own tf topics, which then come first.
            nodes = [node] if node.get_namespace() == '/' else [_RelativeTopics(node), node]
            self._buffers = [tf2_ros.Buffer() for _ in nodes]
            self._listeners = list(map(tf2_ros.TransformListener, self._buffers, nodes))

    def locate(self, odometry_frame: str) -> Pose | None:
        if self._given and not self._buffers:
            return self._given
        if odometry_frame == self.frame:
            return Pose()
        for buffer in self._buffers:
            if buffer.can_transform(odometry_frame, self.frame, Time()):
                found = buffer.lookup_transform(odometry_frame, self.frame, Time()).transform
                return planar_pose(found.translation, found.rotation)
        return None

    def explain(self, odometry_frame: str) -> str:
        """Why `locate` finds nothing."""
        cause = 'use_tf2 is true, but tf2 is not installed: install it'
        if self._buffers:
            cause = f'tf2 has no transform from {odometry_frame!r} to {self.frame!r}: publish one'
        return f'{cause}, or set use_tf2 to false and give field_x, field_y and field_yaw'


class _RelativeTopics:
    """A node for tf2's listener, on which its absolute /tf and /tf_static are in the namespace."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.destroy_subscription = node.destroy_subscription

    def create_subscription(self, kind: Any, topic: str, *rest: Any, **options: Any) -> Any:
        return self._node.create_subscription(kind, topic.lstrip('/'), *rest, **options)


def plain_frame(name: str) -> str:
    """Drivers that come from ROS 1 put a slash in front, which tf2 rejects."""
    return name.lstrip('/')


def planar_pose(position: Any, turn: Any) -> Pose:
    """The yaw is NaN if the quaternion holds none, as when it is all zeros."""
    sine = 2 * (turn.w * turn.z + turn.x * turn.y)
    cosine = turn.w * turn.w + turn.x * turn.x - turn.y * turn.y - turn.z * turn.z
    yaw = math.atan2(sine, cosine) if sine or cosine else math.nan
    return Pose(complex(position.x, position.y), yaw)
