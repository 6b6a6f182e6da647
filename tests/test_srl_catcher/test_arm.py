"""The arm's controller against the simulated Panda, without ROS."""

import cmath
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from srl_catcher.arm_controller import ArmController
from srl_catcher.controller import RETURN_SPEED, State
from srl_catcher.limits import Limits
from srl_common.cup import CupPose, Twist
from srl_common.planar import Pose
from srl_sim.arm import Arm, ready_cup
from srl_sim.scene import Robot

STEP_S = 0.02
FAST = {'max_speed': 1.0, 'max_acceleration': 2.4, 'fence': 0.25}
X, _, PLANE = ready_cup().tolist()


class Loop:
    """`report` turns the cup's true pose into the reported one. Servo has its default latency."""

    def __init__(self, start=0j, **limits):
        limits = Limits(**{'drive': 'arm', 'plane_height': PLANE} | limits)
        self.controller = ArmController(limits, Pose(complex(X)))
        self.arm, self.report = Arm(Robot(), 0.1, start), lambda cup: cup
        self.twists, self._now_s = [], 1.0

    def run(self, goal, duration_s):
        path = []
        for _ in range(round(duration_s / STEP_S)):
            self._now_s += STEP_S
            self.controller.observe_cup(self.report(self.arm.cup), self._now_s)
            if goal is not None:
                point = np.array([goal.real, goal.imag])
                self.controller.observe_estimate(point, 1e-4 * np.eye(2), self._now_s)
            self.arm.command = self.controller.twist(self._now_s)
            self.twists.append(self.arm.command)
            self.arm.advance(STEP_S)
            path.append(self.arm.position)
        return path

    def assert_in_box(self, path):
        limits = self.controller.limits
        assert max(max(abs(p.real), abs(p.imag)) for p in path) <= limits.fence + 1e-3
        assert abs(self.arm.cup.height - PLANE) <= limits.height_margin


def turned(cup, rotation_vector):
    rotation = Rotation.from_rotvec(rotation_vector) * Rotation.from_quat(cup.orientation)
    return cup._replace(orientation=tuple(rotation.as_quat()))


shares = st.floats(-1, 1) | st.sampled_from([-1, 1, 1.3, math.nan])
goals = st.lists(st.tuples(st.builds(complex, shares, shares), st.floats(0.02, 1)), max_size=4)


@settings(max_examples=15)
@given(st.sampled_from([{}, FAST]), goals)
def test_whatever_the_estimates_the_cup_stays_in_its_box_and_raises_no_alarm(limits, goals):
    loop = Loop(**limits)
    limits = loop.controller.limits
    path = [p for goal, seconds in goals for p in loop.run(goal * limits.fence, seconds)]
    loop.assert_in_box(path + loop.run(None, 0.8))
    assert not loop.controller.fault
    assert max(math.hypot(*twist.linear) for twist in loop.twists) <= limits.max_speed + 1e-9


@settings(max_examples=8)
@given(st.sampled_from([{}, FAST]), st.floats(0, math.tau))
def test_the_cup_gets_to_a_goal_beside_the_fence(limits, bearing):
    loop = Loop(0.1 + 0j, **limits)
    goal = cmath.rect(loop.controller.limits.fence - 0.03, bearing)
    assert abs(loop.run(goal, 2.4)[-1] - goal) < 0.025


@settings(max_examples=12)
@given(st.sampled_from(['frozen', 'jump', 'tipped']), st.floats(0, math.tau), st.floats(0, 0.5))
def test_a_broken_pose_stops_the_cup_inside_its_box(kind, bearing, healthy_s):
    loop, goal = Loop(), cmath.rect(0.145, bearing)
    path = loop.run(goal, 0.02 + healthy_s)
    then = loop.arm.cup
    loop.report = {
        'frozen': lambda cup: then,
        'jump': lambda cup: cup._replace(position=cup.position + 0.2j),
        'tipped': lambda cup: turned(cup, [0.4, 0, 0]),
    }[kind]
    loop.assert_in_box(path + loop.run(goal, 2.5))
    assert loop.controller.state is State.FAULT
    assert 'cup' in loop.controller.fault
    assert loop.twists[-1] == Twist()


@pytest.mark.parametrize(
    ('change', 'state'),
    [
        ({'height': PLANE + 0.06}, State.OUTSIDE),
        ({'height': PLANE - 0.06}, State.OUTSIDE),
        ({'position': complex(X + 0.2)}, State.OUTSIDE),
        ({'height': math.nan}, State.NO_ODOMETRY),
        ({'orientation': (0, 0, 0, 0)}, State.NO_ODOMETRY),
        ({'orientation': (0, math.nan, 0, 1)}, State.NO_ODOMETRY),
    ],
)
def test_a_cup_that_is_outside_its_box_or_unknown_stands(change, state):
    loop = Loop()
    loop.report = lambda cup: cup._replace(**change)
    loop.run(0.1j, 0.2)
    assert (set(loop.twists), loop.controller.state) == ({Twist()}, state)


def test_height_and_orientation_are_put_right_on_the_way_and_never_at_rest():
    loop = Loop(plane_height=PLANE + 0.02, **FAST)
    loop.report = lambda cup: turned(cup, [0.05, -0.05, 0.02])
    loop.run(0j, 0.2)
    held, loop.report = loop.report(loop.arm.cup), lambda cup: cup
    loop.run(0j, 0.2)
    assert set(loop.twists) == {Twist()}
    for goal in (0.2j, -0.2j, 0.2j):
        loop.run(goal, 1.2)
    assert loop.arm.cup.height == pytest.approx(PLANE + 0.02, abs=0.002)
    assert loop.arm.cup.orientation == pytest.approx(held.orientation, abs=0.002)


def test_the_orientation_is_taken_anew_after_others_have_moved_the_arm():
    controller = ArmController(Limits(drive='arm'))
    for step, angle in enumerate((0.0, 1.0, 2.0)):
        controller.release()
        controller.observe_cup(turned(CupPose(0j, 0.0), [0, 0, angle]), 1 + step * STEP_S)
    assert not controller.fault


@pytest.mark.parametrize('return_after_s', [0, 0.5])
def test_the_cup_returns_slowly_after_a_throw_only_if_asked_to(return_after_s):
    loop = Loop(0.1 + 0j, return_after_s=return_after_s, **FAST)
    assert set(loop.run(None, 1)) == {loop.arm.position}
    loop.run(0.2j, 1.5)
    assert abs(loop.run(None, 0.6)[-1] - 0.2j) < 0.02
    loop.twists.clear()
    assert abs(loop.run(None, 2)[-1] - (0 if return_after_s else 0.2j)) < 0.02
    assert max(abs(twist.planar.velocity) for twist in loop.twists) <= RETURN_SPEED + 1e-9
    assert loop.controller.state is State.NO_ESTIMATE


def test_a_stop_calls_the_return_off():
    loop = Loop(return_after_s=0.5, **FAST)
    loop.run(0.2j, 1.5)
    loop.report = lambda cup: cup._replace(height=math.nan)
    loop.run(None, 0.3)
    loop.report = lambda cup: cup
    assert abs(loop.run(None, 1.5)[-1] - 0.2j) < 0.02
