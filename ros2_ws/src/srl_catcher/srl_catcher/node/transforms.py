"""The newest transforms that tf2 has heard, where tf2 is installed."""

from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.time import Time


def has_tf2() -> bool:
    return find_spec('tf2_ros') is not None


class Transforms:
    def __init__(self, node: Node) -> None:
        import tf2_ros

        # A robot in a namespace may have its own tf topics, which then come first.
        nodes = [node] if node.get_namespace() == '/' else [_RelativeTopics(node), node]
        self._buffers = [tf2_ros.Buffer() for _ in nodes]
        self._listeners = list(map(tf2_ros.TransformListener, self._buffers, nodes))

    def find(self, parent: str, child: str) -> Any:
        """The pose of `child` in `parent` as a TransformStamped, or None."""
        for buffer in self._buffers:
            if buffer.can_transform(parent, child, Time()):
                return buffer.lookup_transform(parent, child, Time())
        return None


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
