"""The catcher as a ROS node: landing estimates and odometry in, velocity commands out."""

import cmath
import math
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from pydantic import Field
from std_msgs.msg import Header

from srl_catcher.controller import Controller, Limits, State
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, run_node, sensor_qos

WATCHDOG_PERIOD_S = 0.05


class Parameters(Limits):
    field_frame: str = Field('field', description='The frame_id that estimates must have.')
    stamped_cmd_vel: bool = Field(True, description='Publish TwistStamped, not Twist.')
    lockstep: bool = Field(False, description='Subscribe reliably and acknowledge each odometry.')


class CatcherNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('catcher')
        self._settings = settings = self.parameters(Parameters)
        self._controller = Controller(settings)
        self._yaw, self._base_frame = 0.0, 'base_link'
        self._fault = ''
        command_type = TwistStamped if settings.stamped_cmd_vel else Twist
        self._commands = self.create_publisher(command_type, 'cmd_vel', LOSSLESS)
        self._acknowledge = Acknowledger(self, settings.lockstep)
        qos = sensor_qos(settings.lockstep)
        self.create_subscription(
            PoseWithCovarianceStamped, 'landing_estimate', self._on_estimate, qos
        )
        self.create_subscription(Odometry, 'odom', self._on_odometry, qos)
        if not settings.lockstep:
            self.every(WATCHDOG_PERIOD_S, self._drive)
        self.diagnose(self._report)

    def close(self) -> None:
        self._publish(0j)

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        frame, expected = message.header.frame_id, self._settings.field_frame
        self._fault = '' if frame == expected else f'estimates are in {frame!r}, not {expected!r}'
        if self._fault:
            self.get_logger().error(f'Not driving: {self._fault}.', throttle_duration_sec=5)
            return
        point = message.pose.pose.position
        covariance = message.pose.covariance.reshape(6, 6)[:2, :2]
        self._controller.observe_estimate(np.array([point.x, point.y]), covariance, self._now_s())
        if not self._settings.lockstep:
            self._drive()

    def _on_odometry(self, message: Odometry) -> None:
        position, turn = message.pose.pose.position, message.pose.pose.orientation
        self._yaw = math.atan2(
            2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y * turn.y + turn.z * turn.z)
        )
        self._base_frame = message.child_frame_id
        place = complex(position.x, position.y) if math.isfinite(self._yaw) else complex(math.nan)
        self._controller.observe_position(place, self._now_s())
        if self._settings.lockstep:
            self._drive()
        self._acknowledge(message.header.stamp)

    def _drive(self) -> None:
        velocity = self._controller.command(self._now_s())
        self._publish(velocity * cmath.rect(1, -self._yaw) if velocity else 0j)

    def _publish(self, velocity: complex) -> None:
        command: Any = Twist()
        command.linear.x, command.linear.y = velocity.real, velocity.imag
        if self._settings.stamped_cmd_vel:
            # Stamped now, not by the camera: bases drop commands that look old on their clock.
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._base_frame)
            command = TwistStamped(header=header, twist=command)
        self._commands.publish(command)

    def _now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def _report(self) -> tuple[bytes, str, dict[str, Any]]:
        if self._fault:
            return DiagnosticStatus.ERROR, self._fault, {}
        state = self._controller.state
        fine = state in (State.DRIVING, State.NO_ESTIMATE)
        return DiagnosticStatus.OK if fine else DiagnosticStatus.WARN, state.value, {}


def main() -> None:
    run_node(CatcherNode)


if __name__ == '__main__':
    main()
