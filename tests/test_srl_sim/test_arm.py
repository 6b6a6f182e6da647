import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srl import SrlError
from srl_common.cup import Twist
from srl_sim import panda, servo
from srl_sim.arm import READY, Arm
from srl_sim.bullet import Client
from srl_sim.poses import quaternion
from srl_sim.scene import Robot, load_scene
from srl_sim.throws import Flight, draw_flight, draw_throw
from srl_sim.world import Contact, World

SCENE = load_scene('arm')
parts = st.tuples(*[st.floats(-3, 3) | st.just(0.0)] * 3)
twists = st.lists(st.tuples(st.builds(Twist, parts, parts), st.integers(1, 120)), max_size=4)


@pytest.fixture(scope='module')
def world():
    with World(SCENE) as made:
        yield made


def test_the_kinematics_are_those_of_pybullets_own_panda():
    client = Client(SCENE)
    body = client.bullet.loadURDF(str(panda.folder() / 'panda.urdf'), useFixedBase=True)
    for angles in np.random.default_rng(0).uniform(panda.LOWEST, panda.HIGHEST, (5, 7)):
        for joint, angle in enumerate(angles):
            client.bullet.resetJointState(body, joint, angle)
        place, turn = client.bullet.getLinkState(body, 8, computeForwardKinematics=True)[4:6]
        hand = panda.link_frames(angles)[-1]
        np.testing.assert_allclose(hand[:3, 3], place, atol=1e-5)
        assert abs(np.dot(quaternion(hand), turn)) == pytest.approx(1, abs=1e-5)
    client.close()


@settings(max_examples=20)
@given(twists)
def test_whatever_the_twists_the_joints_keep_to_frankas_limits(commands):
    arm = Arm(Robot())
    for arm.command, periods in [*commands, (Twist(), 40)]:
        for _ in range(periods):
            before = arm.speeds
            arm.advance(servo.PERIOD_S)
            assert (arm.angles > panda.LOWEST).all()
            assert (arm.angles < panda.HIGHEST).all()
            assert (abs(arm.speeds) <= panda.MAX_SPEEDS + 1e-9).all()
            gains = abs(arm.speeds - before) / servo.PERIOD_S
            assert (gains <= panda.MAX_ACCELERATIONS + 1e-6).all()
    assert not arm.speeds.any()


def test_a_twist_moves_the_cup_in_a_level_line_after_the_latency():
    arm = Arm(Robot(), latency_s=0.05)
    start, arm.command = arm.cup, Twist((0.1, -0.2, 0))
    arm.advance(0.05)
    assert (arm.angles == READY).all()
    arm.advance(0.5)
    assert arm.velocity == pytest.approx(0.1 - 0.2j, abs=0.002)
    assert arm.position == pytest.approx(0.05 - 0.1j, abs=0.005)
    assert arm.cup.height == pytest.approx(start.height, abs=0.001)
    assert arm.cup.orientation == pytest.approx(start.orientation, abs=0.001)


def first_contact(world, flight, cup):
    world.arrange(draw_throw(SCENE, np.random.default_rng(0)))
    world.place_robot(cup)
    world.render()
    world.release(flight)
    world.advance(flight.duration_s + 0.05)
    return world.first_contact


@pytest.mark.parametrize('side', [1, 1j, -1, -1j])
def test_a_ball_is_caught_in_the_cup_and_not_on_any_side_of_its_rim(world, side):
    flight = draw_flight(SCENE, np.random.default_rng(int(np.angle(side) + 4)))
    assert flight.landing[2] == pytest.approx(SCENE.arm.plane_height)
    landing = complex(*flight.landing[:2])
    assert first_contact(world, flight, landing + 0.025 * side) is Contact.BASKET
    assert first_contact(world, flight, landing + 0.07 * side) is Contact.RIM


def test_a_ball_that_falls_on_the_arm_is_stopped_by_it_and_is_no_catch(world):
    drop = Flight(np.array([-0.45, 0, 2.0]), np.zeros(3), 0.45, SCENE.gravity)
    assert first_contact(world, drop, 0j) is Contact.GROUND
    assert world.ball_state()[0][2] > 1


def test_the_cup_reaches_every_corner_of_the_largest_field():
    for corner in itertools.starmap(complex, itertools.product((-0.225, 0.225), repeat=2)):
        arm = Arm(Robot())
        for _ in range(60):
            velocity = 5 * (corner - arm.position)
            arm.command = Twist((velocity.real, velocity.imag, 0))
            arm.advance(0.03)
        assert arm.position == pytest.approx(corner, abs=0.005)


@pytest.mark.parametrize(
    ('text', 'named'),
    [
        ('base: lab\narm: {}', 'field_size of at most'),
        ('base: arm\nrobot: {drive: differential}', 'is for a base'),
        ('base: arm\narm: {plane_height: 3}', 'from above'),
        ('base: arm\narm: {throw_distance: [2, 4]}', 'outside the room'),
    ],
)
def test_a_scene_that_no_arm_could_catch_in_is_refused(tmp_path, text, named):
    (path := tmp_path / 'scene.yaml').write_text(text)
    with pytest.raises(SrlError, match=named):
        load_scene(path)
