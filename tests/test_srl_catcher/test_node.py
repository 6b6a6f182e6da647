import cmath
import math
import time
from importlib.util import find_spec

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from srl_common.ros import LOSSLESS
from support import cli
from support.robot import StandIn
from support.ros import image_at

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
WEEKS_S = 1.2e6
without_tf2 = pytest.mark.skipif(find_spec('tf2_ros') is not None, reason='tf2 is installed')


def test_the_catcher_is_silent_until_enabled_then_slow_and_stops_at_every_doubt(ros):
    node, robot = ros.start('catcher', use_tf2=False, fence=50), StandIn(ros)
    robot.goal, robot.goal_frame = 40.0, '/field'
    markers = ros.listen(MarkerArray, 'markers')
    robot.run_until(lambda: markers and markers[-1].markers[1].points)
    assert markers[-1].markers[1].points[0].x == pytest.approx(40)
    assert not robot.messages

    robot.enable()
    robot.run_until(lambda: robot.base.command.velocity == pytest.approx(-0.3j))
    for name, doubt in {'goal': None, 'goal_frame': 'map'}.items():
        sound = getattr(robot, name)
        setattr(robot, name, doubt)
        robot.run_until(robot.stands)
        if doubt:
            robot.run_until_status(ERROR, "frame 'map', not 'field'")
        setattr(robot, name, sound)
        robot.run_until(robot.drives)
    assert robot.messages[-1].header.frame_id == 'base'
    assert max(math.hypot(m.twist.linear.x, m.twist.linear.y) for m in robot.messages) < 0.3001
    robot.enable(False)
    robot.run_until(robot.stands)

    robot.enable()
    robot.run_until(robot.drives)
    assert 'Traceback' not in ros.stop(node)
    robot.run_until(robot.stands)


def test_broken_odometry_is_an_error_that_lasts_until_the_catcher_is_enabled_again(ros):
    ros.start('catcher', enabled=True, use_tf2=False, fence=50)
    robot = StandIn(ros)
    robot.goal, only = 40.0, robot.publishers
    second = ros.talk(Odometry, 'odom')
    for name, broken, sound, text in (
        ('frozen_pose', lambda: robot.base.pose, None, 'does not move'),
        ('frozen_pose', lambda: robot.base.pose._replace(position=5j), None, 'jumped'),
        ('odometry_frame', lambda: 'map', '/odom', 'frames of'),
        ('publishers', lambda: [*only, second], only, 'second publisher'),
    ):
        robot.run_until(robot.drives)
        setattr(robot, name, broken())
        robot.run_until_status(ERROR, text)
        setattr(robot, name, sound)
        heard = len(robot.messages)
        robot.run_until(lambda heard=heard: len(robot.messages) > heard + 20)
        assert all(message.twist == Twist() for message in robot.messages[heard:])
        robot.enable()
    robot.run_until(robot.drives)


def test_old_data_is_not_chased_on_any_clock(ros):
    ros.start('catcher', enabled=True, use_tf2=False, fence=50, odom_clock_offset_s=-7.0)
    robot = StandIn(ros)
    robot.goal, robot.camera_lag_s, robot.odometry_lag_s = 40.0, 5, 7
    robot.run_until_status(ERROR, 'set clock_offset_s to -5.')
    assert robot.base.position == 0
    robot.camera_lag_s = WEEKS_S
    robot.run_until_status(OK, 'set clock_offset_s')
    for name, value, text in (
        ('camera_lag_s', WEEKS_S + 5, 'frames are'),
        ('odometry_lag_s', 12, 'set odom_clock_offset_s to -12.'),
        ('frozen_stamp_s', time.time(), 'stamps repeat'),
    ):
        robot.run_until(robot.drives)
        sound = getattr(robot, name)
        setattr(robot, name, value)
        robot.run_until_status(ERROR, text)
        robot.run_until(robot.stands)
        setattr(robot, name, sound)


def test_a_missing_base_is_an_error_and_one_that_takes_twist_gets_twist(ros):
    ros.start('catcher', enabled=True, use_tf2=False, clock_offset_s=-5.0)
    robot = StandIn(ros, kind=None)
    robot.camera_lag_s = 5
    robot.run_until_status(ERROR, 'no base takes')
    assert not any('driving' in str(status) for status in robot.statuses)
    robot.follow(Twist)
    robot.run_until(robot.drives)


@without_tf2
def test_a_base_that_takes_twist_stamped_gets_it_and_the_field_is_where_it_is_given(ros):
    ros.start('catcher', enabled=True, stamped_cmd_vel=False, use_tf2=True, field_y=0.5)
    robot = StandIn(ros)
    robot.run_until(robot.drives)
    assert robot.base.command.velocity.real == pytest.approx(-robot.base.command.velocity.imag)


@without_tf2
@pytest.mark.parametrize('parameters', [{}, {'use_tf2': True, 'field_x': 0.0}])
def test_without_tf2_the_fields_pose_is_not_assumed(ros, parameters):
    ros.start('catcher', enabled=True, **parameters)
    robot, markers = StandIn(ros), ros.listen(MarkerArray, 'markers')
    robot.run_until_status(ERROR, 'tf2 is not installed')
    assert robot.base.position == 0
    assert markers
    assert not any(marker.points for message in markers for marker in message.markers)


def test_a_dry_run_never_publishes_on_cmd_vel_nor_expects_the_base_to_move(ros):
    settings = {'use_tf2': False, 'stamped_cmd_vel': False, 'drive': 'differential'}
    ros.start('catcher', enabled=True, dry_run=True, **settings)
    robot = StandIn(ros, Twist, 'cmd_vel_dry_run')
    robot.frozen_pose, robot.variance = robot.base.pose, 0
    robot.run_until(lambda: sum(abs(message.angular.z) > 0.5 for message in robot.messages) > 100)
    robot.run_until_status(WARN, 'no valid covariance')
    assert all(message.linear.y == 0 for message in robot.messages)
    assert ros.node.count_publishers('cmd_vel') == 0


def test_simulated_time_without_a_clock_moves_nothing(ros):
    node = ros.start('catcher', enabled=True, use_tf2=False, use_sim_time=True, max_sped=9)
    robot = StandIn(ros)
    robot.run_until_status(ERROR, 'no /clock')
    robot.run_until(lambda: len(robot.messages) > 30)
    assert all(message.twist == Twist() for message in robot.messages)
    assert 'ignored: max_sped' in ros.stop(node)


@pytest.mark.parametrize('speed', ['-1.0', '-1', 'fast'])
def test_a_bad_parameter_is_one_line(ros, speed):
    node = ros.start('catcher', max_speed=speed)
    assert node.wait(60) == 1
    (line,) = ros.stop(node).splitlines()
    assert 'max_speed' in line


def test_catch_real_is_silent_until_enabled_then_drives_to_the_landing_point(ros, flight, tmp_path):
    stamps_s, frames, landing = flight
    path = tmp_path / 'robot.yaml'
    path.write_text('catcher: {ros__parameters: {use_tf2: false}}')
    arguments = ('model:=default', 'metres_per_unit:=0.09', f'params_file:={path}')
    launch = cli.start('launch', 'catch_real', f'namespace:={ros.namespace}', *arguments)
    robot, markers = StandIn(ros, TwistStamped), ros.listen(MarkerArray, 'markers')
    camera, robot.goal = ros.talk(Image, 'camera/image_raw', LOSSLESS), None

    def throw_until(condition):
        for _ in range(10):
            start_s = time.time() - stamps_s[0]
            for stamp_s, frame in zip(stamps_s, frames, strict=True):
                while time.time() < start_s + stamp_s:
                    robot.step()
                camera.publish(image_at(frame, start_s + stamp_s))
                if condition():
                    return
            robot.run_until(lambda start_s=start_s: time.time() > start_s + stamps_s[-1] + 0.5)
        raise AssertionError(robot.statuses)

    throw_until(lambda: any(message.markers[1].points for message in markers))
    assert not robot.messages
    robot.enable()
    throw_until(lambda: abs(robot.base.position) > 0.1)
    assert abs(cmath.phase(robot.base.position / complex(*landing))) < 0.3
    launch.terminate()
    assert 'Traceback' not in launch.communicate(timeout=30)[1]
