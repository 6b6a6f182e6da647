"""Stand-ins for a real base or arm and its camera's estimates, on a test's node."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from srl_common.cup import SERVO_TOPIC, Twist
from srl_common.planar import Command
from srl_common.ros import LOSSLESS, cup_message, to_stamp
from srl_sim.arm import Arm
from srl_sim.robot import Base
from srl_sim.scene import Robot


class StandIn:
    """It faces +y, and `goal` is at first (0.5, 0). Tests set the attributes to break things."""

    def __init__(self, ros, kind=TwistStamped, topic='cmd_vel'):
        self.base = Base(Robot(max_speed=1, max_acceleration=0.5), yaw=math.pi / 2)
        self.goal, self.goal_frame, self.camera_lag_s, self.variance = 0.5, 'field', 0.0, 1e-4
        self.odometry_frame, self.odometry_lag_s = 'odom', 0.0
        self.frozen_pose = self.frozen_stamp_s = None
        self.messages, self.statuses = [], []
        self._ros, self._time_s = ros, time.time()
        if kind:
            self.follow(kind, topic)
        ros.node.create_subscription(DiagnosticArray, '/diagnostics', self._on_status, 10)
        self.publishers = self.connect()
        self._estimates = ros.node.create_publisher(
            PoseWithCovarianceStamped, 'landing_estimate', LOSSLESS
        )
        self._switch = ros.node.create_client(SetBool, 'catcher/enable')

    def connect(self):
        return [self._ros.talk(Odometry, 'odom')]

    def pose_message(self, header):
        odometry = Odometry(header=header, child_frame_id='base')
        (position, yaw), pose = self.frozen_pose or self.base.pose, odometry.pose.pose
        pose.position.x, pose.position.y = position.real, position.imag
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        return odometry

    def follow(self, kind, topic='cmd_vel'):
        self._ros.node.create_subscription(kind, topic, self._on_command, LOSSLESS)

    def drives(self):
        return abs(self.base.command.velocity) > 0.1

    def stands(self):
        return self.base.command == Command() and not self.base.velocity

    def enable(self, on=True):
        self.run_until(self._switch.service_is_ready)
        self.run_until(self._switch.call_async(SetBool.Request(data=on)).done)

    def run_until(self, condition):
        self._ros.wait_until(lambda: self.step() or condition())

    def run_until_status(self, level, text):
        self.statuses.clear()
        self.run_until(lambda: any(s.level == level and text in s.message for s in self.statuses))

    def step(self):
        now_s = self._advance()
        stamp = to_stamp(self.frozen_stamp_s or now_s - self.odometry_lag_s)
        header = Header(stamp=stamp, frame_id=self.odometry_frame)
        for publisher in self.publishers:
            publisher.publish(self.pose_message(header))
        if self.goal is not None:
            header = Header(stamp=to_stamp(now_s - self.camera_lag_s), frame_id=self.goal_frame)
            estimate = PoseWithCovarianceStamped(header=header)
            point = estimate.pose.pose.position
            point.x, point.y = self.goal.real, self.goal.imag
            estimate.pose.covariance[[0, 7]] = self.variance
            self._estimates.publish(estimate)
        self._ros.spin(0.02)

    def _advance(self):
        before_s, self._time_s = self._time_s, time.time()
        self.base.advance(self._time_s - before_s)
        return self._time_s

    def _on_command(self, message):
        self._advance()
        self.messages.append(message)
        twist = Twist.read(getattr(message, 'twist', message))
        self.base.command = twist if isinstance(self.base, Arm) else twist.planar

    def _on_status(self, message):
        name = f'{self._ros.namespace}/catcher'
        self.statuses += [status for status in message.status if status.name == name]


class ArmStandIn(StandIn):
    def __init__(self, ros):
        super().__init__(ros, topic=SERVO_TOPIC)
        self.base, self.odometry_frame = Arm(Robot()), 'panda_link0'

    def connect(self):
        return [self._ros.talk(PoseStamped, 'cup_pose')]

    def pose_message(self, header):
        return cup_message(self.frozen_pose or self.base.cup, header)
