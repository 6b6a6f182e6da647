import numpy as np
import pytest

from srl_sim.camera import Pinhole
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.spectator import Spectator, side_view
from srl_sim.throws import draw_flight
from srl_sim.world import World


@pytest.mark.parametrize('name', ['distractor', 'lab', 'lab_person', 'arm'])
def test_the_side_view_holds_whole_flights_and_looks_from_the_side(name):
    scene, rng = load_scene(name), np.random.default_rng(1)
    camera = Pinhole(side_view(scene, (896, 720)))
    flights = [draw_flight(scene, rng) for _ in range(100)]
    paths = np.array([[f.position_at(t) for t in np.linspace(0, f.duration_s, 9)] for f in flights])
    assert camera.sees(paths).all(axis=1).mean() > 0.97
    assert (camera.width_px, camera.height_px) == (896, 720)
    assert abs(camera.axes[2, 2]) < 0.5


def test_a_spectator_sees_the_throws_of_the_run_with_its_robot_and_its_ball():
    scene = load_scene('objects')
    spectator = Spectator(scene, 3, 1, (160, 120))
    with World(scene) as world, spectator.world as seen:
        simulation = Simulation(world, 3, 1, wander=True)
        for _ in range(50):
            tick = simulation.step()
            assert spectator.step(world.base.place, world.loose_ball()).time_s == tick.time_s
        assert (spectator.simulation.flight.landing == simulation.flight.landing).all()
        assert seen.base.position == world.base.position != 0
        column, row = seen.camera.project(world.loose_ball())[0].astype(int)
        red, green, _ = seen.render()[row, column].tolist()
    assert red > 3 * green
