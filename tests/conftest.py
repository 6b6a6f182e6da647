import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import cli

os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
# Workers that run side by side must not hear each other.
WORKER = int(os.environ.get('PYTEST_XDIST_WORKER', 'gw0').removeprefix('gw'))
os.environ['ROS_DOMAIN_ID'] = str(30 + (os.getppid() + WORKER) % 60)

settings.register_profile(
    'quick',
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile('quick')


def pytest_collection_modifyitems(items):
    """Whatever renders a dataset, trains or starts nodes is left out of the quick tier."""
    for item in items:
        if {'throws', 'gauges', 'ros'} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope='session')
def samples():
    folder = Path(os.environ.get('SRL_SAMPLES', Path(__file__).parents[2] / 'shared' / 'samples'))
    if not (folder / 'expected.json').is_file():
        pytest.skip('the public sample bags are not here: set SRL_SAMPLES to their folder')
    return folder


@pytest.fixture(scope='session')
def throws(tmp_path_factory):
    """A small dataset of the hardest scene."""
    from srl_data.dataset.dataset import Dataset
    from srl_sim.scene import load_scene
    from srl_tasks.catching.generate import generate

    folder = tmp_path_factory.mktemp('throws')
    generate(load_scene('distractor'), folder, 500, seed=11)
    return Dataset(folder)


@pytest.fixture(scope='session')
def searched(throws, tmp_path_factory):
    import srl

    return srl.search(throws, tolerance=3, out=tmp_path_factory.mktemp('model'))


@pytest.fixture(scope='session')
def gauges(tmp_path_factory):
    """A dot's two coordinates in units a million times apart, and the search on them."""
    import srl
    from support.dots import dots

    folder = tmp_path_factory.mktemp('gauges')
    described = {'names': ['far', 'near'], 'units': ['mm', 'km']}
    dataset = dots(folder / 'data', lambda place, *_: place * [1e3, 1e-3], **described)
    return dataset, srl.search(dataset, 0.3, folder / 'model', effort=0.3)


@pytest.fixture(scope='session')
def flight():
    """The stamps, the frames and the landing point of one throw, from before its release."""
    from srl_sim.scene import load_scene
    from srl_sim.simulation import Simulation
    from srl_sim.world import World

    stamps_s, frames = [], []
    with World(load_scene('objects')) as world:
        simulation = Simulation(world, seed=3, throws=1)
        while not (tick := simulation.step()).touchdown:
            stamps_s.append(tick.time_s)
            frames.append(world.render())
    return stamps_s, frames, tick.touchdown.position[:2]


@pytest.fixture(autouse=True)
def end_started_commands():
    yield
    while cli.started:
        with cli.started.pop() as process:
            if process.poll() is None:
                process.kill()


@pytest.fixture
def ros():
    from support.ros import Harness

    with Harness() as harness:
        yield harness
