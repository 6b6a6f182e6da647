import math
from importlib.util import find_spec

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped, Twist, Vector3
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from srl import SrlError
from srl.launches import CatchReal
from srl_common.ros import LOSSLESS
from srl_common.stamps import to_seconds
from srl_sim.arm import ready_cup
from support.robot import ArmStandIn

ERROR = DiagnosticStatus.ERROR
X, _, PLANE = ready_cup().tolist()
PLACED = {'drive': 'arm', 'use_tf2': False, 'field_x': X, 'plane_height': PLANE}
# Servo's settings: a bad value, a good one, and what the catcher says of the bad one.
SERVO = {
    'apply_twist_commands_about_ee_frame': (False, True, 'may turn the cup'),
    'command_in_type': ('unitless', 'speed_units', 'speed_units'),
    'scale.linear': (0.1, 0.2, 'caps speeds at 0.1'),
    'incoming_command_timeout': (2.0, 0.1, 'follows a twist for 2 s'),
    'max_expected_latency': (0.3, 0.1, 'delays twists by 0.3'),
}


def test_the_arm_moves_only_under_a_servo_that_is_set_right_and_has_a_bases_stops(ros):
    ros.node.create_service(SetBool, '~/pause_servo', lambda _, response: response)
    ros.node.declare_parameter('moveit_servo.command_out_type', 'trajectory_msgs/JointTrajectory')
    for key, (bad, _, _) in SERVO.items():
        ros.node.declare_parameter(f'moveit_servo.{key}', bad)
    node, robot = ros.start('catcher', enabled=True, **PLACED), ArmStandIn(ros)
    robot.goal = 0.1j
    ros.node.set_parameters([Parameter('use_sim_time', value=True)])
    robot.run_until_status(ERROR, 'on another clock than the catcher')
    ros.node.set_parameters([Parameter('use_sim_time', value=False)])
    for key, (_, good, text) in SERVO.items():
        robot.run_until_status(ERROR, text)
        assert all(message.twist == Twist() for message in robot.messages)
        ros.node.set_parameters([Parameter(f'moveit_servo.{key}', value=good)])

    robot.run_until(lambda: abs(robot.base.position - 0.1j) < 0.03)
    last = robot.messages[-1]
    assert last.header.frame_id == 'panda_link0'
    assert to_seconds(last.header.stamp) == pytest.approx(
        ros.node.get_clock().now().nanoseconds / 1e9, abs=60
    )
    assert max(math.hypot(m.twist.linear.x, m.twist.linear.y) for m in robot.messages) < 0.2001

    # This is how a Servo looks that has not been switched to twists.
    robot.goal, robot.frozen_pose = -0.1j, robot.base.cup
    robot.run_until_status(ERROR, 'not switched to twist commands')
    robot.run_until(lambda: robot.messages[-1].twist == Twist())
    assert 'Traceback' not in ros.stop(node)


def test_the_cups_pose_comes_from_tf2(ros):
    kind = pytest.importorskip('tf2_msgs.msg', reason='the wheels of ROS lack tf2').TFMessage
    ros.start('catcher', enabled=True, cup_frame='cup', **PLACED)
    transforms = ros.talk(kind, 'tf', LOSSLESS)

    class OverTf2(ArmStandIn):
        def connect(self):
            return [transforms]

        def pose_message(self, header):
            pose = super().pose_message(header).pose
            cup = TransformStamped(header=header, child_frame_id='cup')
            cup.transform.translation = Vector3(
                **{axis: getattr(pose.position, axis) for axis in 'xyz'}
            )
            return kind(transforms=[cup])

    robot = OverTf2(ros)
    robot.goal = 0.1j
    robot.run_until(lambda: abs(robot.base.position - 0.1j) < 0.03)


@pytest.mark.skipif(find_spec('tf2_ros') is not None, reason='tf2 is installed')
def test_a_cup_frame_without_tf2_is_refused(ros):
    node = ros.start('catcher', drive='arm', cup_frame='cup')
    assert node.wait(60) == 1
    assert 'needs tf2' in ros.stop(node)


def test_catch_real_connects_an_arms_topics_and_refuses_those_of_the_other_robot():
    given = {'model': 'default', 'metres_per_unit': 0.02}
    catcher = CatchReal(drive='arm', cup_pose='/pose', servo='/twists', **given).nodes()[-1]
    assert catcher.remappings == {'cup_pose': '/pose', 'servo_node/delta_twist_cmds': '/twists'}
    for mixed in ({'drive': 'arm', 'cmd_vel': '/twists'}, {'cup_pose': '/pose'}):
        with pytest.raises(SrlError, match='does not go with'):
            CatchReal(**given, **mixed).nodes()
