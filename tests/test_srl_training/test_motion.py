"""The motion trunk, on a grey ball that is thrown among like balls at rest."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import srl
from srl_common.errors import SrlError
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import find_windows
from srl_encoder.encoder import Encoder
from srl_encoder.retiming import at_instants
from srl_sim.camera import Pinhole
from srl_sim.scene import load_scene
from srl_sim.throws import draw_throw
from srl_sim.world import World
from srl_tasks.catching.generate import film, generate
from srl_training.trunks.motion.copies import varied_copies
from srl_training.trunks.motion.layers import FEATURES, MotionTrunk
from srl_training.trunks.motion.paths import find_paths
from support.onnx import assert_onnx_agrees

SCENE = """
base: empty
objects: {balls: 5}
ball: {color: [1, 1, 1], diameter: 1.6}
floor_color: [0.3, 0.3, 0.3]
camera:
  {position: [0, -24, 28], look_at: [0, 0, 3], up: [0, 0, 1], aspect: [4, 3], monochrome: true}
window: {size_px: 60}
"""


@pytest.fixture(scope='module')
def grey(tmp_path_factory):
    folder = tmp_path_factory.mktemp('grey')
    (folder / 'grey.yaml').write_text(SCENE)
    generate(scene := load_scene(str(folder / 'grey.yaml')), folder / 'data', 120, seed=0)
    return scene, Dataset(folder / 'data')


@pytest.fixture(scope='module')
def result(grey, tmp_path_factory):
    return srl.search(grey[1], out=tmp_path_factory.mktemp('model'), effort=0.2, width=2)


@pytest.mark.slow
def test_the_default_search_finds_the_ball_by_its_motion(grey, result):
    scene, dataset = grey
    assert result.trunk == 'motion'
    assert list(result.probes[0].trials) == ['keypoints', 'motion']
    assert result.test.errors['mean'] < 0.5 * result.constant_error
    encoder, windows = Encoder.load(result.model), find_windows(dataset)
    truth = np.array(list(dataset.truth.values()))[:3].T
    misses_px = []
    for frames in windows[windows.scored].nearest[-30:]:
        encoder.reset()
        list(map(encoder.push, dataset.frames(frames), dataset.stamps_s[frames]))
        found_px = (encoder.features[:2] * min(scene.frame_px) + scene.frame_px) / 2
        misses_px.append(np.hypot(*found_px - Pinhole(scene).project(truth[frames[-1]])[0]))
    assert np.median(misses_px) < 0.4


@pytest.mark.slow
def test_frames_that_lie_off_the_instants_give_the_same_landing_point(grey, result):
    scene, encoder, shifts = grey[0], Encoder.load(result.model), []
    with World(scene) as world:
        for seed in range(9):
            rng, points = np.random.default_rng(seed), []
            throw = draw_throw(scene, rng)
            for stamps_s in ([0.9, 1.2, 1.5], [0.94, 1.16, 1.5]):
                shots = zip(film(world, throw, np.array(stamps_s), rng), stamps_s, strict=True)
                window = np.array([encoder.encode([rgb], None, at_s) for (rgb, _), at_s in shots])
                points.append(encoder.head(window)['prediction'])
            shifts.append(np.linalg.norm(points[1] - points[0]))
    assert np.median(shifts) < 2 * result.test.errors['mean']


@pytest.mark.slow
def test_onnx_agrees(grey, result, tmp_path):
    windows = find_windows(grey[1])
    assert_onnx_agrees(result.model, grey[1].frames(windows[windows.scored].nearest[0]), tmp_path)


@pytest.mark.slow
def test_two_frames_are_refused(grey, tmp_path):
    with pytest.raises(SrlError, match='at least 3 frames'):
        srl.search(grey[1], out=tmp_path / 'model', trunk='motion', frames=2)


@pytest.mark.slow
def test_a_flight_that_looks_wrong_is_an_example_of_no_target(grey):
    windows, camera = find_windows(grey[1]), grey[1].task.window.cameras[0]
    features = np.full((len(windows), 3, FEATURES), 5, np.float32)
    trunks, rng = [MotionTrunk(camera, 1)], np.random.default_rng(0)
    copies, labelled = varied_copies(features, windows, trunks, rng)
    looks_wrong = np.median(copies[..., -1], axis=1) < 2
    assert 0.05 < looks_wrong.mean() < 0.15
    assert not labelled.present[looks_wrong].any()
    assert labelled.present[~looks_wrong].mean() == pytest.approx(windows.present.mean(), abs=0.01)


def test_paths_are_those_that_predict_the_labels_not_the_strongest():
    rng, count = np.random.default_rng(0), 300
    start, step = rng.uniform(-0.5, 0.5, (count, 1, 2)), rng.normal(0, 0.1, (count, 1, 2))
    time = np.arange(3)[:, None]
    places, looks = rng.uniform(-1, 1, (count, 3, 4, 2)), rng.normal(size=(count, 3, 4, 5))
    spots = rng.integers(1, 4, (count, 3))
    thing = np.arange(count)[:, None], np.arange(3), spots
    places[thing] = start + step * time + np.array([0, 0.03]) * time**2
    looks[thing] = 1 + 0.5 * looks[thing]
    paths = find_paths(places, looks, (start + 5 * step)[:, 0], 0.01, rng)
    assert paths.is_found.mean() > 0.95
    assert (paths.spots == spots)[paths.is_found].mean() > 0.99


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(-0.2, 0.2), min_size=2, max_size=5), st.sampled_from([0, 1.8e9]))
def test_a_steady_acceleration_is_moved_to_the_instants_exactly(lags, start_s):
    def path(gaps):
        return np.column_stack([1 + 2 * gaps, 3 * gaps - 0.5 * gaps**2])

    instants = np.arange(-len(lags), 1.0)
    times = instants + np.append(lags, 0)
    moved = at_instants(path(times), start_s + 0.1 * times, 0.1)
    np.testing.assert_allclose(moved, path(instants), atol=1e-3)
