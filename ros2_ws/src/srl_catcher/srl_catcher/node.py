"""The catcher as a ROS node: landing estimates and odometry in, velocity commands out."""

import math
import time
from importlib.util import find_spec
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from pydantic import Field
from rclpy.duration import Duration
from rclpy.time import Time
from std_msgs.msg import ColorRGBA, Header
from std_srvs.srv import SetBool
from visualization_msgs.msg import Marker, MarkerArray

from srl_catcher.controller import Controller, Limits, State
from srl_common.planar import STOP, Command, Pose
from srl_common.ros import LOSSLESS, Acknowledger, SrlNode, run_node, sensor_qos

COMMAND_PERIOD_S = 0.02
MARKER_PERIOD_S = 0.1
CLOCK_STALL_S = 0.25


class Parameters(Limits):
    enabled: bool = Field(False, description='Start enabled, without a call to ~/enable.')
    dry_run: bool = Field(False, description='Publish on cmd_vel_dry_run, never on cmd_vel.')
    stamped_cmd_vel: bool = Field(True, description='Publish TwistStamped, not Twist.')
    field_frame: str = Field('field', description='The frame_id that estimates must have.')
    use_tf2: bool = Field(True, description='Where tf2 is installed, take the field pose from it.')
    field_x: float = Field(0.0, ge=-1e4, le=1e4, description="The field's origin in odometry, m.")
    field_y: float = Field(0.0, ge=-1e4, le=1e4, description="The field's origin in odometry, m.")
    field_yaw: float = Field(0.0, ge=-7, le=7, description="The field's x axis in odometry, rad.")
    lockstep: bool = Field(False, description='Subscribe reliably and answer each odometry.')


class CatcherNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('catcher')
        self._settings = settings = self.parameters(Parameters)
        field = Pose(complex(settings.field_x, settings.field_y), settings.field_yaw)
        self._controller = Controller(settings, field)
        self._enabled = settings.enabled
        self._odometry_frame, self._base_frame = 'odom', 'base_link'
        self._fault = ''
        self._clock_s = self._ticked_s = 0.0
        self._transforms: Any = None
        if settings.use_tf2 and find_spec('tf2_ros'):
            import tf2_ros

            self._transforms = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._transforms, self)
        self._commands = self.create_publisher(
            TwistStamped if settings.stamped_cmd_vel else Twist,
            'cmd_vel_dry_run' if settings.dry_run else 'cmd_vel',
            LOSSLESS,
        )
        self._markers = self.create_publisher(MarkerArray, 'markers', 1)
        self._acknowledge = Acknowledger(self, settings.lockstep)
        qos = sensor_qos(settings.lockstep)
        self.create_subscription(
            PoseWithCovarianceStamped, 'landing_estimate', self._on_estimate, qos
        )
        self.create_subscription(Odometry, 'odom', self._on_odometry, qos)
        self.create_service(SetBool, '~/enable', self._on_enable)
        if not settings.lockstep:
            self.every(COMMAND_PERIOD_S, self._drive)
        self.every(MARKER_PERIOD_S, self._mark)
        self.diagnose(self._report)
        if not self._enabled:
            self.get_logger().info(
                f'Disabled until {self.get_fully_qualified_name()}/enable is called.'
            )

    def close(self) -> None:
        if self._enabled:
            self._publish(STOP)
            self._commands.wait_for_all_acked(Duration(seconds=0.2))

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if self._enabled and not request.data:
            self._publish(STOP)
        self._enabled = request.data
        response.success, response.message = True, 'enabled' if request.data else 'disabled'
        return response

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        self._fault = self._place_field(message.header.frame_id)
        point = np.array([message.pose.pose.position.x, message.pose.pose.position.y])
        if self._fault:
            self.get_logger().error(f'Not driving: {self._fault}', throttle_duration_sec=5)
            point *= np.nan
        covariance = message.pose.covariance.reshape(6, 6)[:2, :2]
        self._controller.observe_estimate(point, covariance, self.now_s())
        if not self._settings.lockstep:
            self._drive()

    def _place_field(self, frame: str) -> str:
        """Returns what keeps the robot from driving to a point in `frame`, if anything."""
        if frame != self._settings.field_frame:
            return f'estimates are in frame {frame!r}, not {self._settings.field_frame!r}'
        if self._transforms is not None:
            if not self._transforms.can_transform(self._odometry_frame, frame, Time()):
                return f'no transform from {self._odometry_frame} to {frame}, and use_tf2 is true'
            found = self._transforms.lookup_transform(self._odometry_frame, frame, Time()).transform
            self._controller.field = _planar(found.translation, found.rotation)
        return ''

    def _on_odometry(self, message: Odometry) -> None:
        self._odometry_frame, self._base_frame = message.header.frame_id, message.child_frame_id
        pose = message.pose.pose
        self._controller.observe_pose(_planar(pose.position, pose.orientation), self.now_s())
        if self._settings.lockstep:
            self._drive()
        self._acknowledge(message.header.stamp)

    def _drive(self) -> None:
        now_s = self.now_s()
        if now_s != self._clock_s:
            self._clock_s, self._ticked_s = now_s, time.monotonic()
        # On a clock that stands still, as with use_sim_time and no /clock, nothing would go stale.
        stalled = not now_s or time.monotonic() - self._ticked_s > CLOCK_STALL_S
        command = STOP if stalled else self._controller.command(now_s)
        # A disabled catcher is silent, which leaves the base to teleoperation.
        if self._enabled:
            self._publish(command)
        else:
            self._controller.hold()

    def _publish(self, command: Command) -> None:
        message: Any = Twist()
        message.linear.x, message.linear.y = command.velocity.real, command.velocity.imag
        message.angular.z = command.turn_rate
        if self._settings.stamped_cmd_vel:
            # Stamped now, not by the camera: bases drop commands that look old on their clock.
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._base_frame)
            message = TwistStamped(header=header, twist=message)
        self._commands.publish(message)

    def _mark(self) -> None:
        if not self._markers.get_subscription_count():
            return
        controller, fence = self._controller, self._settings.fence
        corners = [fence * (1 + 1j) * 1j**turn for turn in range(5)]
        has_goal = controller.state in (State.DRIVING, State.FENCED)
        markers = []
        for name, kind, points, size, (red, green) in (
            ('fence', Marker.LINE_STRIP, corners, fence / 100, (1.0, 0.6)),
            ('goal', Marker.SPHERE_LIST, [controller.goal] * has_goal, fence / 12, (0.1, 0.9)),
        ):
            marker = Marker(header=Header(frame_id=self._odometry_frame), ns=name, type=kind)
            marker.action = Marker.ADD if points else Marker.DELETE
            marker.points = [Point(x=p.real, y=p.imag) for p in map(controller.field.place, points)]
            marker.scale.x = marker.scale.y = marker.scale.z = size
            marker.color = ColorRGBA(r=red, g=green, a=1.0)
            markers.append(marker)
        self._markers.publish(MarkerArray(markers=markers))

    def _report(self) -> tuple[bytes, str, dict[str, Any]]:
        state = self._controller.state
        values = {'enabled': self._enabled, 'dry_run': self._settings.dry_run, 'state': state.value}
        if self._fault:
            return DiagnosticStatus.ERROR, self._fault, values
        if not self._clock_s:
            return DiagnosticStatus.ERROR, 'use_sim_time is set, but there is no /clock', values
        if not self._enabled:
            return DiagnosticStatus.WARN, 'disabled', values
        fine = state in (State.DRIVING, State.NO_ESTIMATE)
        return DiagnosticStatus.OK if fine else DiagnosticStatus.WARN, state.value, values


def _planar(position: Any, turn: Any) -> Pose:
    yaw = math.atan2(
        2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y * turn.y + turn.z * turn.z)
    )
    return Pose(complex(position.x, position.y), yaw)


def main() -> None:
    run_node(CatcherNode)


if __name__ == '__main__':
    main()
