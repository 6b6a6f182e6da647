import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_common.planar import Command
from srl_sim.robot import Base
from srl_sim.scene import REFERENCE_SCENES, Robot, Variation, load_scene
from srl_sim.simulation import Simulation
from srl_sim.throws import Flight, draw_throw
from srl_sim.world import Contact, World

seeds = st.integers(0, 10**6)


@pytest.fixture(scope='module')
def world():
    with World(load_scene('distractor')) as world:
        yield world


def throw_in(world, seed):
    throw = draw_throw(world.scene, np.random.default_rng(seed))
    world.arrange(throw)
    world.base = Base(world.scene.robot)
    world.release(throw.flight)
    world.release(throw.distractor, distractor=True)
    return throw


@given(seeds, st.integers(1, 80))
def test_flight_follows_the_ballistic_equations(world, seed, steps):
    flight = throw_in(world, seed).flight
    world.base.position = 50 + 0j
    for step in range(1, steps + 1):
        world.advance(flight.duration_s / steps)
        time_s = step * flight.duration_s / steps
        expected = flight.start + flight.velocity * time_s - [0, 0, 9.81 / 2 * time_s**2]
        np.testing.assert_allclose(world.ball_state()[0], expected, atol=1e-4)
    assert expected[2] == pytest.approx(0.5)


@given(seeds)
def test_throws_keep_to_the_reference_task(world, seed):
    throw = draw_throw(world.scene, np.random.default_rng(seed))
    flight = throw.flight
    assert np.abs([flight.start[:2], flight.landing[:2]]).max() <= 10
    assert 1 <= flight.start[2] <= 3
    assert 2.0 <= flight.duration_s <= 2.8
    assert abs(throw.distractor_delay_s) <= 0.5
    assert len(throw.objects) >= 8
    assert all(max(abs(o.x), abs(o.y)) > 11 for o in throw.objects if o.tall)
    colors = [throw.floor_color, *(placement.color for placement in throw.objects)]
    assert min(math.dist(color, world.scene.ball.color) for color in colors) >= 0.5


@given(seeds, st.floats(0, 0.5))
def test_a_ball_near_the_middle_of_the_basket_is_caught(world, seed, off):
    flight = throw_in(world, seed).flight
    world.base.position = complex(*flight.landing[:2]) + off * 1j**seed
    world.advance(flight.duration_s + 0.05)
    assert world.first_contact is Contact.BASKET


@pytest.mark.parametrize(
    ('off', 'contact'),
    [(1.0, Contact.BASKET), (1.1, Contact.RIM), (2.0, Contact.RIM), (2.2, Contact.GROUND)],
)
def test_the_rim_is_a_miss(world, off, contact):
    throw_in(world, 0)
    world.release(Flight(np.array([off, 0, 5.0]), np.zeros(3), 1, 9.81))
    world.advance(1.1)
    assert world.first_contact is contact


@pytest.mark.parametrize('scene', REFERENCE_SCENES)
def test_drawing_only_what_moves_gives_the_whole_render(scene):
    with World(load_scene(scene)) as world:
        for seed in range(4):
            throw_in(world, seed)
            world.base.position = complex(3 * seed, -2)
            world.advance(0.5 * seed)
            quick, whole = world.render().astype(int), world.render(whole=True)
            # Rounding may put a sample on the other side of an edge.
            assert (np.abs(quick - whole).max(axis=2) > 1).sum() <= 2


def test_the_ball_appears_where_the_camera_projects_it():
    with World(load_scene('empty')) as world:
        world.put_ball(np.array([5.0, 8.0, 6.0]), np.zeros(3))
        rgb = world.render().astype(float)
    redness = np.clip(rgb[..., 0] - rgb[..., 1] - 20, 0, None)
    rows, columns = np.indices(redness.shape) + 0.5
    scale = 64 / math.tan(math.radians(22)) / 30
    assert np.average(columns, weights=redness) == pytest.approx(64 + 5 * scale, abs=0.3)
    assert np.average(rows, weights=redness) == pytest.approx(64 - 8 * scale, abs=0.3)


@given(st.lists(st.complex_numbers(max_magnitude=1e3), min_size=1, max_size=30))
def test_the_robot_keeps_to_its_limits(commands):
    base = Base(Robot())
    for base.command in map(Command, commands):
        position, velocity = base.position, base.velocity
        base.advance(0.1)
        assert abs(base.velocity - velocity) <= 3 + 1e-9
        assert abs(base.position - position) <= 1.2 + 1e-9


def test_a_differential_base_cannot_slide_sideways():
    base = Base(Robot(drive='differential'), yaw=math.pi / 2, command=Command(1 + 5j))
    base.advance(1)
    assert base.position == pytest.approx(1j, abs=0.02)


def test_with_drag_and_a_moving_camera_the_ball_still_lands_on_its_label():
    variation = Variation(drag=0.5, camera_shift=1, camera_turn_deg=3, texture=0.5, noise=0.02)
    with World(load_scene('objects').replace(variation=variation)) as world:
        pictures = []
        for seed in range(4):
            flight = throw_in(world, seed).flight
            pictures.append(world.render())
            world.base.position = 50 + 0j
            world.advance(flight.duration_s - 0.01)
            expected = flight.position_at(flight.duration_s - 0.01)
            np.testing.assert_allclose(world.ball_state()[0], expected, atol=0.04)
            assert flight.drag > 0
            assert flight.landing[2] == pytest.approx(0.5)
    assert np.median(np.std(pictures, axis=0)) > 5


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_throws_are_a_second_apart():
    def run(seed):
        with World(load_scene('distractor')) as world:
            simulation, frames, events = Simulation(world, seed, throws=2), [], []
            while not simulation.finished:
                tick = simulation.step(Command(3 + 1j))
                frames.append(world.render())
                events += [event.time_s for event in (tick.release, tick.touchdown) if event]
                assert not tick.release or abs(world.base.position) < 0.02
        return np.array(frames), events

    frames, events = run(1)
    np.testing.assert_array_equal(frames, run(1)[0])
    assert not np.array_equal(frames[50], run(2)[0][50])
    assert events[2] - events[1] >= 1
