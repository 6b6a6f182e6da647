"""The catcher as a ROS node: landing estimates and the robot's pose in, velocity commands out."""

import re
import time
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from srl_catcher.arm_controller import ArmController
from srl_catcher.controller import MOVING, Controller, State
from srl_catcher.fusion import is_covariance
from srl_catcher.limits import ARM_DEFAULTS
from srl_catcher.node.command_topic import CommandTopic
from srl_catcher.node.field import FieldLocator, planar_pose
from srl_catcher.node.markers import draw_markers
from srl_catcher.node.parameters import Parameters
from srl_catcher.node.pose_source import PoseSource, Reading
from srl_catcher.node.servo_topic import ServoTopic
from srl_catcher.node.transforms import Transforms, has_tf2, plain_frame
from srl_common.cup import CupPose, Twist
from srl_common.planar import Pose
from srl_common.ros import Acknowledger, SrlNode, sensor_qos
from srl_common.stamps import StampAge, to_seconds

COMMAND_PERIOD_S = 0.02
MARKER_PERIOD_S = 0.1
MATCHING_PERIOD_S = 0.25
CLOCK_STALL_S = 0.25
# A Franka reports its pose at 1 kHz, of which a quarter is plenty.
SHORTEST_POSE_GAP_S = 0.004


class CatcherNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('catcher')
        drive = self._parameter_overrides.get('drive')
        is_arm = bool(drive and drive.value == 'arm')
        self._settings = settings = self.parameters(Parameters, ARM_DEFAULTS if is_arm else None)
        self._enabled = settings.enabled
        wants_tf2 = settings.use_tf2 or (is_arm and settings.cup_frame)
        transforms = Transforms(self) if wants_tf2 and has_tf2() else None
        self._field = FieldLocator(
            settings.field_frame, transforms if settings.use_tf2 else None, self._given_field()
        )
        self._poses = PoseSource(self, settings, transforms, self._on_pose)
        self._controller = (ArmController if is_arm else Controller)(
            settings, dry_run=settings.dry_run, averaged_estimates=settings.averaged_estimates
        )
        self._controller.field = self._field.locate(self._poses.frame)
        self._odometry_stamp_s = 0.0
        self._estimate_age = StampAge(settings.clock_offset_s)
        self._odometry_age = StampAge(settings.odom_clock_offset_s, 'odom_clock_offset_s')
        self._estimate_error = self._estimate_warning = self._logged_error = ''
        self._clock_s = self._ticked_s = 0.0
        self._commands = self._command_topic()
        self._markers = self.create_publisher(MarkerArray, 'markers', 1)
        self._acknowledge = Acknowledger(self, settings.lockstep)
        self.create_subscription(
            PoseWithCovarianceStamped,
            'landing_estimate',
            self._on_estimate,
            sensor_qos(settings.lockstep),
        )
        self.create_service(SetBool, '~/enable', self._on_enable)
        self._enable_name = f'{self.get_fully_qualified_name()}/enable'
        if not settings.lockstep:
            self.every(COMMAND_PERIOD_S, self._drive)
        self.every(MATCHING_PERIOD_S, self._commands.match_subscribers)
        self.every(MARKER_PERIOD_S, self._mark)
        self.diagnose(self._report)
        if not self._enabled:
            self.get_logger().info(f'Disabled until {self._enable_name} is called.')

    def close(self) -> None:
        if self._enabled:
            self._commands.publish(Twist(), self._poses.command_frame)
            self._commands.flush()

    def _command_topic(self) -> CommandTopic:
        settings = self._settings
        if settings.drive == 'arm' and not settings.dry_run:
            return ServoTopic(self, settings)
        topic = 'cmd_vel_dry_run' if settings.dry_run else 'cmd_vel'
        return CommandTopic(self, topic, settings.stamped_cmd_vel)

    def _given_field(self) -> Pose | None:
        """Zeros beside `use_tf2: true` are a template's, and no measurement."""
        settings, named = self._settings, set(self._parameter_overrides)
        pose = Pose(complex(settings.field_x, settings.field_y), settings.field_yaw)
        meant = 'use_tf2' not in named and named & {'field_x', 'field_y', 'field_yaw'}
        return pose if not settings.use_tf2 or pose != Pose() or meant else None

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data:
            self._controller.clear_fault()
        elif self._enabled:
            self._commands.publish(Twist(), self._poses.command_frame)
        self._enabled = request.data
        response.success, response.message = True, 'enabled' if request.data else 'disabled'
        return response

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        now_s, frame = self.now_s(), plain_frame(message.header.frame_id)
        point = np.array([message.pose.pose.position.x, message.pose.pose.position.y])
        covariance = message.pose.covariance.reshape(6, 6)[:2, :2]
        self._estimate_error = self._estimate_warning = ''
        if frame != self._field.frame:
            self._estimate_error = f'estimates are in frame {frame!r}, not {self._field.frame!r}'
            self._log_error(self._estimate_error)
            point *= np.nan
        elif np.isfinite(covariance).all() and not is_covariance(covariance):
            self._estimate_warning = 'the estimates have no valid covariance, so count for little'
        age_s = self._estimate_age.observe(to_seconds(message.header.stamp), now_s)
        self._controller.observe_estimate(point, covariance, now_s, age_s)
        if not self._settings.lockstep:
            self._drive()

    def _on_pose(self, reading: Reading) -> None:
        controller, now_s = self._controller, self.now_s()
        controller.fault = controller.fault or reading.fault
        stamp_s = to_seconds(reading.stamp)
        # A repeated stamp is an old reading, sent again.
        if not (stamp_s and 0 <= stamp_s - self._odometry_stamp_s < SHORTEST_POSE_GAP_S):
            controller.field = self._field.locate(self._poses.frame)
            place, turn = reading.position, reading.orientation
            age_s = self._odometry_age.observe(stamp_s, now_s)
            if isinstance(controller, ArmController):
                cup = CupPose(complex(place.x, place.y), place.z, (turn.x, turn.y, turn.z, turn.w))
                controller.observe_cup(cup, now_s, age_s)
            else:
                controller.observe_pose(planar_pose(place, turn), now_s, age_s)
            self._odometry_stamp_s = stamp_s
        if self._settings.lockstep:
            self._drive()
        self._acknowledge(reading.stamp)

    def _drive(self) -> None:
        now_s = self.now_s()
        if now_s != self._clock_s:
            self._clock_s, self._ticked_s = now_s, time.monotonic()
        heard = self._settings.dry_run or self._commands.heard
        command = self._controller.twist(now_s, self._enabled and heard and not self._stalled())
        # A disabled catcher is silent, which leaves the robot to teleoperation.
        if self._enabled:
            self._commands.publish(command, self._poses.command_frame)
        else:
            self._controller.release()

    def _log_error(self, error: str) -> None:
        # Without its figures, so that an error that lasts is logged once.
        kind = re.sub(r'[\d.]+', '', error)
        if kind != self._logged_error:
            self.get_logger().error(f'Not driving: {error}')
        self._logged_error = kind

    def _stalled(self) -> bool:
        """On a clock that stands still, nothing would go stale."""
        return not self._clock_s or time.monotonic() - self._ticked_s > CLOCK_STALL_S

    def _mark(self) -> None:
        if self._markers.get_subscription_count():
            self._markers.publish(draw_markers(self._controller, self._poses.frame))

    def _error(self) -> str:
        """What keeps the robot from driving until somebody acts, if anything."""
        controller, topic = self._controller, self._poses.name
        if controller.fault:
            return f'{controller.fault}; put that right, then call {self._enable_name}'
        if not self.now_s():
            return 'use_sim_time is set, but there is no /clock'
        if self._estimate_error:
            return self._estimate_error
        if error := {
            State.LATE_ODOMETRY: self._odometry_age.explain(f'the messages on {topic}'),
            State.LATE_ESTIMATE: self._estimate_age.explain('frames'),
            State.NO_FIELD: self._field.explain(self._poses.frame),
            State.OUTSIDE: controller.explain_outside(),
        }.get(controller.state):
            return error
        # Until the catcher is enabled, the robot may still be starting.
        if not self._enabled:
            return ''
        if controller.state is State.NO_ODOMETRY:
            pose = 'pose' if self._settings.drive == 'arm' else 'odometry'
            return f'no fresh {pose} on {topic}: it is silent or NaN, or its stamps repeat'
        return '' if self._settings.dry_run or self._commands.heard else self._commands.problem

    def _warning(self) -> str:
        state = self._controller.state
        if not self._enabled:
            return 'disabled'
        if self._stalled():
            return 'the clock stands still'
        if state in (State.FENCED, State.LAGGING):
            return state.value
        return self._estimate_warning or ('' if self._settings.dry_run else self._commands.problem)

    def _report(self) -> tuple[bytes, str, dict[str, Any]]:
        error, warning, state = self._error(), self._warning(), self._controller.state
        summary = state.value
        if state in MOVING and (error or not self._enabled or self._stalled()):
            summary = 'standing'
        elif state is State.DRIVING and self._settings.dry_run:
            summary = 'dry run: would drive to the landing point'
        values = {'enabled': self._enabled, 'dry_run': self._settings.dry_run, 'state': summary}
        if error:
            # A simulator starts after this node and ends before it, which is worth no line.
            is_simulated = self._settings.simulated_base or self._settings.awaits_simulator
            if self._controller.fault or not is_simulated:
                self._log_error(error)
            return DiagnosticStatus.ERROR, error, values
        self._logged_error = ''
        notes = [
            age.explain(messages)
            for age, messages in ((self._estimate_age, 'frames'), (self._odometry_age, 'poses'))
            if age.on_another_clock
        ]
        level = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
        return level, '; '.join([warning or summary, *notes]), values
