import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from srl import Encoder, SrlError
from srl_encoder.encoder import Status
from srl_encoder.familiarity import Familiarity, UsualPicture
from srl_encoder.model import ModelFolder
from srl_sim.scene import Variation, load_scene
from srl_sim.throws import draw_throw
from srl_sim.world import World
from srl_tasks.catching import non_flights


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(ModelFolder().path, tmp_path / 'model')


def test_the_shipped_model_is_small_and_predicts_the_landing_point(flight):
    assert sum(path.stat().st_size for path in ModelFolder().path.iterdir()) < 1e6
    stamps_s, frames, landing = flight
    encoder = Encoder.load()
    estimates = [encoder.push(*pair) for pair in zip(frames, stamps_s, strict=True)]
    assert not any(estimates[:35])
    assert all(estimates[40:-2])
    scored = estimates[-30]
    assert scored.latent.shape == (2,)
    assert np.linalg.norm(scored.prediction - landing) < 0.6
    assert scored.lead_s == pytest.approx(1, abs=0.1)
    assert np.linalg.eigvalsh(scored.covariance).min() > 0


@pytest.mark.parametrize('gain', [0, 0.05])
def test_a_covered_lens_or_a_dark_room_gives_no_estimate(flight, gain):
    encoder = Encoder.load()
    for stamp_s, rgb in zip(*flight[:2], strict=True):
        assert encoder.push((rgb * gain).astype(np.uint8) + 5, stamp_s) is None
    assert encoder.status is Status.UNFAMILIAR


@pytest.mark.slow
def test_a_knocked_camera_is_noticed_where_the_floor_has_a_pattern():
    def pictures(scene, seeds):
        with World(scene) as world:
            for seed in seeds:
                world.arrange(draw_throw(scene, np.random.default_rng(seed)))
                yield world.render()

    scene = load_scene('objects').replace(floor_texture=0.4, variation=Variation(lighting=0.1))
    is_familiar = Familiarity(UsualPicture.of(pictures(scene, range(40))))
    assert all(map(is_familiar, pictures(scene, range(40, 60))))
    knocked = scene.replace(camera=scene.camera.replace(look_at=(1.2, 0, 0)))
    assert not any(map(is_familiar, pictures(knocked, range(40, 60))))


def test_the_encoder_imports_neither_tensorflow_nor_ros():
    code = (
        'import sys, srl; srl.Encoder.load(); '
        'print({"tensorflow", "keras", "rclpy", "pybullet"} & set(sys.modules))'
    )
    assert subprocess.check_output([sys.executable, '-c', code], text=True).strip() == 'set()'


@pytest.mark.parametrize('name', ['model.json', 'trunk.tflite', 'head.tflite'])
def test_a_truncated_or_missing_file_is_an_error(model, name):
    (model / name).write_bytes((model / name).read_bytes()[:200])
    with pytest.raises(SrlError, match=name):
        Encoder.load(model)
    (model / name).unlink()
    with pytest.raises(SrlError, match=name):
        Encoder.load(model)


def test_a_newer_format_asks_for_an_upgrade(model):
    (model / 'model.json').write_text(json.dumps({'format_version': 99, 'new': 'things'}))
    with pytest.raises(SrlError, match='upgrade srl'):
        Encoder.load(model)


@pytest.mark.parametrize('rgb', [np.zeros((128, 128, 3)), np.zeros((128, 128), np.uint8)])
def test_a_frame_that_is_not_8_bit_rgb_is_refused(rgb):
    with pytest.raises(SrlError, match='uint8'):
        Encoder.load().push(rgb, 0)


@pytest.mark.slow
@pytest.mark.parametrize('kind', non_flights.PATHS)
def test_a_ball_that_is_not_in_flight_gives_hardly_any_estimate(kind):
    assert non_flights.share_with_estimate('default', load_scene('objects'), kind, 50, 1) <= 0.01


def test_a_camera_that_freezes_in_mid_flight_gives_none_from_then_on(flight):
    stamps_s, frames, _ = flight
    encoder = Encoder.load()
    assert list(map(encoder.push, frames[:50], stamps_s))[-1]
    assert not any(encoder.push(frames[49].copy(), stamp_s) for stamp_s in stamps_s[50:])


@pytest.mark.slow
def test_identical_frames_are_fine_where_things_may_rest(gauges):
    dataset, result = gauges
    _, frames, targets = next(dataset.episodes())
    encoder = Encoder.load(result.model)
    *_, estimate = (encoder.push(frames[2], step * 0.3) for step in range(5))
    np.testing.assert_allclose(estimate.prediction, targets[2], rtol=0.05)


@pytest.mark.parametrize('stamp_s', [1.7e18, 1.7e12, float('nan')])
def test_a_stamp_that_is_not_in_seconds_is_refused(flight, stamp_s):
    with pytest.raises(SrlError, match='no time in seconds'):
        Encoder.load().push(flight[1][0], stamp_s)
