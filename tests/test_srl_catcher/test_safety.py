"""The controller against bases that are healthy, imperfect or broken, without ROS."""

import cmath
import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srl_catcher.controller import Controller, State
from srl_catcher.limits import Limits
from srl_common.planar import STOP, Command, Pose
from srl_sim.robot import Base
from srl_sim.scene import Robot

SURE = 1e-4 * np.eye(2)
STEP_S = 0.02
LAB = {'max_speed': 3, 'max_acceleration': 8, 'max_turn_rate': 8, 'max_turn_acceleration': 40}


@dataclass(frozen=True)
class Flaws:
    """Times are in steps. `stamped` odometry says how late it is."""

    period: int = 1
    odometry_delay: int = 0
    command_delay: int = 0
    acceleration_share: float = 1.0
    dead_band: float = 0.0
    noise: float = 0.0
    stamped: bool = True


class Loop:
    """`report` turns the true pose into the odometry's."""

    def __init__(self, limits, start, flaws=None, field=None):
        self.flaws = flaws = flaws or Flaws()
        self.controller = Controller(limits, field)
        robot = Robot(
            **limits.model_dump(include={'drive', 'max_speed', 'max_turn_rate'}),
            max_acceleration=flaws.acceleration_share * limits.max_acceleration,
            max_turn_acceleration=flaws.acceleration_share * limits.max_turn_acceleration,
        )
        self.base = Base(robot, *start)
        self.report = lambda pose: pose
        self._poses = deque([start], maxlen=flaws.odometry_delay + 1)
        self._commands = deque([STOP] * flaws.command_delay)
        self._rng, self._step = np.random.default_rng(0), 0

    def run(self, goal, duration_s):
        """Returns the positions on the way. With no `goal`, there are no estimates."""
        flaws, path = self.flaws, []
        for _ in range(round(duration_s / STEP_S)):
            self._step += 1
            now_s = 1.8e9 + self._step * STEP_S
            self._poses.append(self.base.pose)
            if self._step % flaws.period == 0:
                position, yaw = self.report(self._poses[0])
                x, y, turn = self._rng.normal(0, flaws.noise, 3)
                pose = Pose(position + complex(x, y), math.remainder(yaw + 2 * turn, math.tau))
                age_s = flaws.stamped * flaws.odometry_delay * STEP_S
                self.controller.observe_pose(pose, now_s, age_s)
            if goal is not None:
                self.controller.observe_estimate(np.array([goal.real, goal.imag]), SURE, now_s)
            self._commands.append(self.controller.command(now_s))
            velocity, turn_rate = self._commands.popleft()
            self.base.command = Command(
                velocity * (abs(velocity) >= flaws.dead_band),
                turn_rate * (abs(turn_rate) >= 2 * flaws.dead_band),
            )
            self.base.advance(STEP_S)
            path.append(self.base.position)
        return path


drives = st.sampled_from(['holonomic', 'differential'])
yaws = st.floats(-math.pi, math.pi)
coordinates = st.floats(-1, 1) | st.sampled_from([-1, -0.97, 0.99, 1])
points = st.builds(complex, coordinates, coordinates)
goals = points | st.sampled_from([None, 1.2 + 0j, 1e300j, complex(math.nan)])
estimates = st.lists(st.tuples(goals, st.floats(0.02, 3)), min_size=1, max_size=5)
imperfect = st.builds(
    Flaws,
    period=st.integers(1, 5),
    odometry_delay=st.integers(0, 5),
    command_delay=st.integers(0, 3),
    acceleration_share=st.sampled_from([0.7, 0.85, 1, 2, 50]),
    dead_band=st.sampled_from([0, 0.02, 0.05]),
    noise=st.sampled_from([0, 0.002, 0.005]),
    stamped=st.booleans(),
)


@given(drives, st.sampled_from([{}, LAB]), points, yaws, yaws, estimates, imperfect)
def test_whatever_the_estimates_the_robot_stays_inside_the_fence(
    drive, limits, start, yaw, field_yaw, estimates, flaws
):
    field = Pose(3 - 2j, field_yaw)
    flaws = replace(flaws, noise=0)
    loop = Loop(Limits(drive=drive, **limits), Pose(field.place(start), yaw), flaws, field)
    for goal, duration_s in [*estimates, (None, 1.5)]:
        for point in map(field.locate, loop.run(goal, duration_s)):
            assert max(abs(point.real), abs(point.imag)) <= 1.001


@pytest.mark.slow
@settings(max_examples=20)
@given(drives, points, yaws, estimates, points, imperfect)
def test_an_imperfect_base_raises_no_alarm_and_arrives(drive, start, yaw, estimates, last, flaws):
    loop = Loop(Limits(drive=drive), Pose(start, yaw), flaws)
    for goal, duration_s in estimates:
        loop.run(goal, duration_s)
    loop.run(last, 7 + abs(last - loop.base.position) / 0.3)
    assert not loop.controller.fault
    assert abs(loop.base.position - last) < 0.1


BREAKS = {
    'frozen': lambda then, now: then,
    'position frozen': lambda then, now: Pose(then.position, now.yaw),
    'reversed': lambda then, now: Pose(2 * then.position - now.position, now.yaw),
    'small jump': lambda then, now: Pose(now.position - 0.2j, now.yaw),
    'large jump': lambda then, now: Pose(now.position + 5, now.yaw),
    'heading jump': lambda then, now: Pose(now.position, now.yaw + 1),
}


@given(drives, st.sampled_from(list(BREAKS)), yaws, yaws, st.booleans(), st.floats(0, 2), imperfect)
def test_broken_odometry_stops_the_robot_within_a_quarter_metre(
    drive, kind, yaw, bearing, turns_back, healthy_s, flaws
):
    loop, goal = Loop(Limits(drive=drive), Pose(0j, yaw), flaws), cmath.rect(0.95, bearing)
    loop.run(None, 0.1)
    loop.run(-goal, 1.5 * turns_back)
    loop.run(goal, healthy_s)
    then = loop.base.pose
    loop.report = lambda now: BREAKS[kind](then, now)
    path = loop.run(goal, 4)
    assert loop.controller.state is State.FAULT
    assert max(abs(position - then.position) for position in path) <= 0.25


@pytest.mark.parametrize('drive', ['holonomic', 'differential'])
@pytest.mark.parametrize(
    ('goal', 'on_s', 'off_s'), [(0.03, 1, 0), (0.9, 0.02, 1), (0.9, 0.02, 0.3), (0.9, 0.3, 0.24)]
)
def test_frozen_odometry_allows_no_creeping(drive, goal, on_s, off_s):
    loop = Loop(Limits(drive=drive), Pose(), Flaws(noise=0.002))
    loop.report = lambda _: Pose()
    for _ in range(30):
        loop.run(complex(goal), on_s)
        loop.run(None, off_s)
    assert loop.controller.state is State.FAULT
    assert abs(loop.base.position) <= 0.25


@pytest.mark.parametrize('drive', ['holonomic', 'differential'])
@pytest.mark.parametrize('start', [0.8, 0.87, 0.93])
def test_the_fence_holds_when_the_odometry_freezes_beside_it(drive, start):
    loop = Loop(Limits(drive=drive), Pose(start))
    loop.report = lambda _: Pose(start)
    assert max(map(abs, loop.run(1 + 0j, 4))) <= 1
    assert loop.controller.state is State.FAULT


@pytest.mark.parametrize('bearing', [0.2, 0.8, 1.5, -2.5])
def test_a_frozen_heading_stops_a_base_that_turns(bearing):
    loop = Loop(Limits(drive='differential'), Pose(), Flaws(noise=0.002))
    loop.report = lambda now: Pose(now.position)
    assert max(map(abs, loop.run(cmath.rect(0.9, bearing), 5))) <= 0.25
    assert 'does not turn' in loop.controller.fault


def test_a_fault_outlasts_its_cause_until_it_is_cleared():
    loop = Loop(Limits(), Pose())
    loop.run(None, 1)
    loop.base.position = 0.5
    assert set(loop.run(0j, 2)) == {0.5}
    loop.controller.clear_fault()
    assert abs(loop.run(0j, 4)[-1]) < 0.02


def test_a_push_between_throws_is_no_fault():
    loop = Loop(Limits(), Pose())
    for _ in range(3):
        loop.run(0.5 + 0j, 1.5)
        loop.run(None, 1.5)
        for _ in range(40):
            loop.base.position -= 0.01
            loop.run(None, STEP_S)
    assert not loop.controller.fault


@pytest.mark.parametrize('start', [1.05, -10j])
def test_a_robot_outside_the_fence_stands(start):
    loop = Loop(Limits(), Pose(start))
    assert set(loop.run(0j, 1)) == {start}
    assert loop.controller.state is State.OUTSIDE
