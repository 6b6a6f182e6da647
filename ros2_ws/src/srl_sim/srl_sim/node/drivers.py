"""The simulated robot's topics, as the driver of a real base or arm has them."""

import math
from typing import Any

from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, TwistStamped, Vector3
from geometry_msgs.msg import Twist as TwistMessage
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_system_default
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from srl_common.cup import SERVO_TOPIC, Twist
from srl_common.ros import LOSSLESS, cup_message, to_stamp
from srl_common.stamps import to_seconds
from srl_sim import panda, servo
from srl_sim.arm import Arm, mount_of
from srl_sim.robot import Base
from srl_sim.scene import FIELD_FRAME, Scene

BASE_FRAME, ODOMETRY_FRAME, CUP_FRAME = 'base_link', 'odom', 'cup'


class Driver:
    """Follows the last command until it is `timeout_s` old. `poses` is what the catcher reads."""

    timeout_s: float
    poses: Any
    field: TransformStamped

    def __init__(self) -> None:
        self._command = Twist()
        self._command_s = self._now_s = 0.0

    def command(self) -> Twist:
        return self._command if self._now_s - self._command_s < self.timeout_s else Twist()

    def set_time(self, now_s: float) -> None:
        self._now_s = now_s

    def report(self, robot: Any) -> tuple[Any, TransformStamped]:
        """The message for `poses`, and the same pose for tf2."""
        raise NotImplementedError

    def _take(self, twist: TwistMessage, given_s: float) -> None:
        command = Twist.read(twist)
        is_finite = all(map(math.isfinite, command.linear + command.angular))
        self._command, self._command_s = command if is_finite else Twist(), given_s


class BaseDriver(Driver):
    timeout_s = 0.5

    def __init__(self, node: Node, stamped: bool) -> None:
        super().__init__()
        self.poses = node.create_publisher(Odometry, 'odom', LOSSLESS)
        self.field = transform(Header(frame_id=ODOMETRY_FRAME), FIELD_FRAME, Odometry().pose.pose)
        kind = TwistStamped if stamped else TwistMessage
        # A simulator that falls behind must not work through old commands.
        node.create_subscription(kind, 'cmd_vel', self._on_command, 1)

    def report(self, robot: Base) -> tuple[Odometry, TransformStamped]:
        header = Header(stamp=to_stamp(self._now_s), frame_id=ODOMETRY_FRAME)
        odometry = Odometry(header=header, child_frame_id=BASE_FRAME)
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y = robot.position.real, robot.position.imag
        pose.orientation.z, pose.orientation.w = math.sin(robot.yaw / 2), math.cos(robot.yaw / 2)
        twist.linear.x, twist.linear.y = robot.velocity.real, robot.velocity.imag
        twist.angular.z = robot.turn_rate
        return odometry, transform(header, BASE_FRAME, pose)

    def _on_command(self, message: Any) -> None:
        self._take(getattr(message, 'twist', message), self._now_s)


class ArmDriver(Driver):
    """As MoveIt Servo, it times a twist by its stamp, and halts on one in an unknown frame."""

    timeout_s = servo.COMMAND_TIMEOUT_S

    def __init__(self, node: Node, scene: Scene, lockstep: bool) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self.poses = node.create_publisher(PoseStamped, 'cup_pose', LOSSLESS)
        self._joints = node.create_publisher(JointState, 'joint_states', LOSSLESS)
        x, y, z = (-mount_of(scene)).tolist()
        self.field = TransformStamped(
            header=Header(frame_id=panda.BASE_FRAME),
            child_frame_id=FIELD_FRAME,
            transform=Transform(translation=Vector3(x=x, y=y, z=z)),
        )
        qos = LOSSLESS if lockstep else qos_profile_system_default
        node.create_subscription(TwistStamped, SERVO_TOPIC, self._on_command, qos)

    def report(self, robot: Arm) -> tuple[PoseStamped, TransformStamped]:
        header = Header(stamp=to_stamp(self._now_s), frame_id=panda.BASE_FRAME)
        angles, speeds = robot.angles.tolist(), robot.speeds.tolist()
        self._joints.publish(
            JointState(header=header, name=panda.JOINTS, position=angles, velocity=speeds)
        )
        cup = cup_message(robot.cup, header)
        return cup, transform(header, CUP_FRAME, cup.pose)

    def _on_command(self, message: TwistStamped) -> None:
        frame, stamp_s = message.header.frame_id, to_seconds(message.header.stamp)
        # The axes of these two are parallel.
        if frame in (panda.BASE_FRAME, FIELD_FRAME):
            self._take(message.twist, min(stamp_s, self._now_s))
            return
        self._command = Twist()
        text = f'Twists must be in {panda.BASE_FRAME!r} or {FIELD_FRAME!r}, not {frame!r}.'
        self._logger.warning(text, once=True)


def transform(header: Header, child_frame: str, pose: Any) -> TransformStamped:
    translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    moved = Transform(translation=translation, rotation=pose.orientation)
    return TransformStamped(header=header, child_frame_id=child_frame, transform=moved)
