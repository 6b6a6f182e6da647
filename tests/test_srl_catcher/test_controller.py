import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_catcher.controller import Controller, State
from srl_catcher.fusion import Fusion, is_covariance
from srl_catcher.limits import Limits
from srl_common.planar import STOP, Pose
from srl_sim.robot import Base
from srl_sim.scene import Robot

SURE = 0.01 * np.eye(2)
FAST = {'max_speed': 12, 'max_acceleration': 30, 'max_turn_rate': 8, 'max_turn_acceleration': 40}
places = st.floats(-10, 10)
yaws = st.floats(-math.pi, math.pi)


@pytest.mark.slow
@given(places, places, yaws, yaws, st.sampled_from(['holonomic', 'differential']))
def test_the_robot_reaches_the_point_within_its_limits(x, y, yaw, field_yaw, drive):
    field = Pose(2 - 1j, field_yaw)
    controller = Controller(Limits(drive=drive, metres_per_unit=0.5, fence=5, **FAST), field)
    base = Base(Robot(drive=drive), yaw=yaw)
    for step in range(75):
        controller.observe_estimate(np.array([x, y]), SURE, step / 30)
        controller.observe_pose(base.pose, step / 30)
        base.command = controller.command(step / 30)
        assert abs(base.command.velocity) <= 12 + 1e-9
        change = abs(base.command.velocity - base.velocity)
        assert change <= 30 * 0.06 + 1e-6 or base.command.velocity == 0
        assert drive == 'holonomic' or base.command.velocity.imag == 0
        base.advance(1 / 30)
    assert abs(base.position - field.place(complex(x, y) / 2)) < 0.15
    assert abs(base.velocity) < 0.2


@pytest.mark.parametrize(
    ('point', 'pose', 'estimate_s', 'odometry_s', 'state'),
    [
        ((0.5, 0), Pose(), 1, 1, State.DRIVING),
        ((0.5, 0), Pose(), 0.7, 1, State.NO_ESTIMATE),
        ((0.5, 0), Pose(), 5, 1, State.NO_ESTIMATE),
        ((math.nan, 0), Pose(), 1, 1, State.NO_ESTIMATE),
        ((0.5, 0), Pose(), 1, 0.7, State.NO_ODOMETRY),
        ((0.5, 0), Pose(yaw=math.nan), 1, 1, State.NO_ODOMETRY),
        ((0, -1.1), Pose(), 1, 1, State.FENCED),
    ],
)
def test_anything_doubtful_stops_the_robot(point, pose, estimate_s, odometry_s, state):
    controller = Controller(Limits())
    controller.observe_estimate(np.array(point), SURE, estimate_s)
    controller.observe_pose(pose, odometry_s)
    assert (controller.command(1) == STOP) == (state is not State.DRIVING)
    assert controller.state is state


def test_a_sure_estimate_outweighs_an_unsure_one():
    fusion = Fusion()
    fusion.add(np.array([1.0, 1.0]), np.diag([1e-4, 1]))
    fusion.add(np.array([2.0, 2.0]), np.diag([1, 1e-4]))
    np.testing.assert_allclose(fusion.point, [1, 2], atol=1e-3)


def test_of_averages_the_newest_is_followed_unless_it_is_much_less_sure():
    fusion = Fusion(averaged=True)
    for x in (1.0, 1.3, 1.5, 1.6):
        assert fusion.add(np.array([x, 0.0]), SURE)
        assert fusion.point == pytest.approx([x, 0])
    fusion.add(np.array([3.0, 0.0]), np.zeros((2, 2)))
    assert fusion.point == pytest.approx([1.6, 0], abs=0.02)


def test_an_outlier_is_ignored_but_a_lasting_change_is_followed():
    fusion = Fusion()
    accepted = [fusion.add(np.array([x, 0.0]), SURE) for x in (1, 1, 9, 1, 5, 5, 5, 5)]
    assert accepted == [True, True, False, True, False, False, False, True]
    np.testing.assert_allclose(fusion.point, [5, 0])


@pytest.mark.parametrize(
    'invalid',
    [np.zeros((2, 2)), -SURE, np.diag([1e-4, 0]), [[1e-4, 1], [0, 1e-4]], [[0.1, 1], [1, 0.1]]],
)
@pytest.mark.parametrize('first', [True, False])
def test_an_invalid_covariance_is_no_certainty(invalid, first):
    estimates = [(np.array([0.3, 0.3]), np.array(invalid)), (np.zeros(2), SURE)]
    fusion = Fusion()
    assert all(fusion.add(*estimate) for estimate in estimates[:: 1 if first else -1])
    assert not is_covariance(np.array(invalid))
    np.testing.assert_allclose(fusion.point, 0, atol=0.01)


def test_an_absurd_estimate_leaves_no_trace():
    fusion = Fusion()
    for x in (1e308, 0.5, 0.5, 0.5, 0.5):
        fusion.add(np.array([x, -x]), SURE)
    assert fusion.point.tolist() == [0.5, -0.5]


@pytest.mark.parametrize('jump_s', [-100, 1e9])
def test_the_controller_works_on_after_its_clock_is_set(jump_s):
    controller = Controller(Limits())
    for now_s in (200, 200.02, 200 + jump_s):
        controller.observe_pose(Pose(), now_s)
        controller.observe_estimate(np.array([0.5, 0]), SURE, now_s)
        assert controller.command(now_s).velocity.real > 0
