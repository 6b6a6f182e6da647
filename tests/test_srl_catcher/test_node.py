import math

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from srl_common.ros import to_stamp


class Rig:
    """A base that faces +y, and estimates at (0.5, 0) from a camera whose clock is years off."""

    def __init__(self, ros):
        self._ros = ros
        self._odometry = ros.talk(Odometry, 'odom')
        self._estimates = ros.talk(PoseWithCovarianceStamped, 'landing_estimate')

    def feed(self, frame='field'):
        odometry = Odometry(header=Header(frame_id='odom'), child_frame_id='base')
        odometry.pose.pose.orientation.z = odometry.pose.pose.orientation.w = math.sqrt(0.5)
        self._odometry.publish(odometry)
        if frame:
            estimate = PoseWithCovarianceStamped(header=Header(stamp=to_stamp(5), frame_id=frame))
            estimate.pose.pose.position.x = 0.5
            self._estimates.publish(estimate)
        self._ros.spin(0.03)

    def feed_until(self, condition, frame='field'):
        self._ros.wait_until(lambda: self.feed(frame) or condition())


def test_the_catcher_is_silent_until_enabled_then_slow_and_stops_at_every_doubt(ros):
    node = ros.start('catcher')
    commands, rig = ros.listen(TwistStamped, 'cmd_vel'), Rig(ros)
    markers = ros.listen(MarkerArray, 'markers')
    rig.feed_until(lambda: markers and markers[-1].markers[1].points)
    assert markers[-1].markers[1].points[0].x == pytest.approx(0.5)
    assert not commands

    def drives():
        return commands and commands[-1].twist.linear.y == pytest.approx(-0.3)

    def stands():
        return commands[-1].twist == Twist()

    switch = ros.node.create_client(SetBool, 'catcher/enable')
    ros.wait_until(switch.service_is_ready)
    for frame in (None, 'map'):
        switch.call_async(SetBool.Request(data=True))
        rig.feed_until(drives)
        rig.feed_until(stands, frame)
    rig.feed_until(drives)
    assert commands[-1].header.frame_id == 'base'
    assert max(math.hypot(c.twist.linear.x, c.twist.linear.y) for c in commands) < 0.3001
    switch.call_async(SetBool.Request(data=False))
    rig.feed_until(stands)

    switch.call_async(SetBool.Request(data=True))
    rig.feed_until(drives)
    log = ros.stop(node)
    ros.wait_until(stands)
    assert "frame 'map', not 'field'" in log
    assert 'Traceback' not in log


def test_a_dry_run_never_publishes_on_cmd_vel(ros):
    ros.start('catcher', enabled=True, dry_run=True, stamped_cmd_vel=False, drive='differential')
    commands = ros.listen(Twist, 'cmd_vel_dry_run')
    Rig(ros).feed_until(lambda: commands and abs(commands[-1].angular.z) > 0.5)
    assert all(command.linear.y == 0 for command in commands)
    assert ros.node.count_publishers('cmd_vel') == 0


def test_simulated_time_without_a_clock_moves_nothing(ros):
    node = ros.start('catcher', enabled=True, use_sim_time=True, max_sped=9)
    commands = ros.listen(TwistStamped, 'cmd_vel')
    Rig(ros).feed_until(lambda: len(commands) > 60)
    assert all(command.twist == Twist() for command in commands)
    assert 'ignored: max_sped' in ros.stop(node)


@pytest.mark.parametrize('speed', ['-1.0', '-1', 'fast'])
def test_a_bad_parameter_is_one_line(ros, speed):
    node = ros.start('catcher', max_speed=speed)
    assert node.wait(60) == 1
    (line,) = ros.stop(node).splitlines()
    assert 'max_speed' in line
