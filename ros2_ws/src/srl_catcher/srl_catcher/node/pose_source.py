"""Where the robot's pose comes from: a base's odometry, a topic with a cup's pose, or tf2."""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data

from srl_catcher.node.parameters import Parameters
from srl_catcher.node.transforms import Transforms, plain_frame
from srl_common.errors import SrlError
from srl_common.ros import LOSSLESS, SrlNode

LOOKUP_PERIOD_S = 0.01


class Reading(NamedTuple):
    """`fault` is set if the reading is not from the source of the last one."""

    stamp: Any
    position: Any
    orientation: Any
    fault: str


class PoseSource:
    """Poses are in `frame`, and commands go in `command_frame`. `name` is for messages."""

    def __init__(
        self,
        node: SrlNode,
        settings: Parameters,
        transforms: Transforms | None,
        on_reading: Callable[[Reading], None],
    ) -> None:
        self._node, self._on_reading = node, on_reading
        self._number: int | None = None
        is_arm, arm_frame = settings.drive == 'arm', plain_frame(settings.arm_frame)
        self.frame, self.command_frame = (arm_frame, arm_frame) if is_arm else ('odom', 'base_link')
        if is_arm and settings.cup_frame:
            if not transforms:
                raise SrlError('cup_frame needs tf2: install it, or publish the pose on cup_pose')
            cup_frame = plain_frame(settings.cup_frame)
            self.name = f'tf2, from {arm_frame!r} to {cup_frame!r}'
            node.every(
                LOOKUP_PERIOD_S, lambda: self._on_lookup(transforms.find(arm_frame, cup_frame))
            )
            return
        # With a queue of one, one publisher's messages could hide those of a second.
        qos = LOSSLESS if settings.lockstep else qos_profile_sensor_data
        kind, topic = (PoseStamped, 'cup_pose') if is_arm else (Odometry, 'odom')
        on_message: Any = self._on_message  # rclpy's annotations lack the second argument.
        self.name = node.create_subscription(kind, topic, on_message, qos).topic_name

    def _on_lookup(self, found: Any) -> None:
        if found:
            pose = found.transform
            self._on_reading(Reading(found.header.stamp, pose.translation, pose.rotation, ''))

    def _on_message(self, message: Any, info: dict[str, Any]) -> None:
        # An arm's twists are in the frame of its poses.
        pose, command_frame = message.pose, message.header.frame_id
        if isinstance(message, Odometry):
            pose, command_frame = message.pose.pose, message.child_frame_id
        frames = plain_frame(message.header.frame_id), plain_frame(command_frame)
        fault = self._note_source(frames, info['publication_sequence_number'] or 0)
        self._on_reading(Reading(message.header.stamp, pose.position, pose.orientation, fault))

    def _note_source(self, frames: tuple[str, str], number: int) -> str:
        last_frames, last_number = (self.frame, self.command_frame), self._number
        (self.frame, self.command_frame), self._number = frames, number
        if last_number is None:
            return ''
        if frames != last_frames:
            return f'the frames of {self.name} changed from {last_frames} to {frames}'
        # Each publisher counts its own messages. One that sends nothing does no harm.
        if 0 < number <= last_number and self._node.count_publishers(self.name) > 1:
            return f'{self.name} has a second publisher'
        return ''
