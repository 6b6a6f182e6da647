"""Publishes velocity commands in the message type that the base takes."""

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from srl_common import cup
from srl_common.ros import LOSSLESS, twist_message


class CommandTopic:
    def __init__(self, node: Node, topic: str, stamped: bool) -> None:
        self._node, self._topic = node, topic
        self._kind = TwistStamped if stamped else Twist
        self._publisher = node.create_publisher(self._kind, topic, LOSSLESS)
        self._both_types = False

    @property
    def heard(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    @property
    def problem(self) -> str:
        """Why the commands may not reach the base, if there is a reason."""
        topic, kind = self._publisher.topic_name, self._kind.__name__
        if not self.heard:
            return f'no base takes {kind} on {topic}: start it, or name its topic with cmd_vel:='
        if self._both_types:
            return f'{topic} is {kind}, which not all its subscribers take: check stamped_cmd_vel'
        return ''

    def match_subscribers(self) -> None:
        """Bases take either type, and one that gets the wrong type ignores it in silence."""
        node, topic, kind = self._node, self._publisher.topic_name, self._kind
        other = Twist if kind is TwistStamped else TwistStamped
        taken = {
            info.topic_type.rpartition('/')[2]
            for info in node.get_subscriptions_info_by_topic(topic)
        }
        self._both_types = {kind.__name__, other.__name__} <= taken
        if other.__name__ in taken and not self._both_types:
            node.get_logger().info(f'The base takes {other.__name__} on {topic}: sending that.')
            node.destroy_publisher(self._publisher)
            self._kind, self._publisher = other, node.create_publisher(other, self._topic, LOSSLESS)

    def publish(self, command: cup.Twist, frame: str) -> None:
        message: Any = twist_message(command)
        if self._kind is TwistStamped:
            # Stamped now, not by the camera: bases and Servo drop commands that look old.
            header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=frame)
            message = TwistStamped(header=header, twist=message)
        self._publisher.publish(message)

    def flush(self) -> None:
        self._publisher.wait_for_all_acked(Duration(seconds=0.2))
