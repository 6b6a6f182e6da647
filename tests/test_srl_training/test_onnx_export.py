import json
from pathlib import Path

import numpy as np
import pytest

import srl
from support import cli
from support.onnx import exported, outputs_of

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / 'released' / 'format-1' / 'model'


@pytest.mark.parametrize('model', ['default', RELEASED])
def test_fed_as_its_metadata_says_the_file_gives_what_the_encoder_does(flight, tmp_path, model):
    session, (stamps_s, frames, _) = exported(model, tmp_path), flight
    stated = session.get_modelmeta().custom_metadata_map
    count, step = json.loads(stated['frames']), round(30 * json.loads(stated['gap_s']))
    for last in (-25, -15):
        window, times_s = (each[last::-step][:count][::-1] for each in (frames, stamps_s))
        outputs = outputs_of(session, camera_0=window)
        *_, expected = map(srl.Encoder.load(model).push, window, times_s)
        for name in ('prediction', 'confidence'):
            np.testing.assert_allclose(outputs[name], getattr(expected, name), atol=1e-3)
        covariance = np.diag(outputs['sigma'] ** 2) + np.outer(*[outputs['shared']] * 2)
        np.testing.assert_allclose(covariance, expected.covariance, atol=1e-4)
        np.testing.assert_allclose(outputs['state'], expected.latent, atol=1e-3)
        np.testing.assert_allclose(outputs['extra_0'], expected.lead_s, atol=1e-3)
    assert json.loads(stated['prediction_names']) == ['x', 'y']


def test_a_file_that_differs_from_the_model_is_refused(tmp_path):
    from srl_training.onnx_export.run import checked_difference

    figures = cli.figures('export', 'default', '-o', tmp_path / 'model.onnx')
    assert figures['inputs'] == {'camera_0': [1, 3, 128, 128, 3]}
    with pytest.raises(srl.SrlError, match='the outputs differ'):
        checked_difference((tmp_path / 'model.onnx').read_bytes(), srl.Encoder.load(RELEASED))


@pytest.mark.parametrize('trunk', ['own', 'combined'])
def test_two_cameras_a_sensor_and_large_offsets(tmp_path, trunk):
    from srl_training.framework import keras

    class Dilated(srl.Trunk):
        def build(self, camera):
            layers = keras.layers
            wide = layers.Conv2D(4, 3, padding='same', dilation_rate=2, activation='gelu')
            return keras.Sequential([layers.AveragePooling2D(4), wide, layers.Dense(1)])

    rng = np.random.default_rng(0)

    def episode():
        levels, readings = rng.integers(256, size=(2, 3), dtype=np.uint8), rng.normal(size=3)
        left, right = (
            np.broadcast_to(each[:, None, None, None], (3, 32, width, 3))
            for each, width in zip(levels, (32, 48), strict=True)
        )
        targets = 5e6 + readings + levels[0] / 100 - levels[1] / 100
        frames, sensors = {'left': left, 'right': right}, {'gps': 4e6 + readings}
        return srl.Episode(np.arange(3) / 10, frames, targets, sensors=sensors)

    episodes = [episode() for _ in range(100)]
    dataset = srl.Dataset.from_episodes(
        episodes, tmp_path / 'data', size_px=32, frames=2, gap_s=0.1
    )
    trunk = Dilated() if trunk == 'own' else trunk
    model = srl.search(dataset, out=tmp_path / 'm', trunk=trunk, width=1, effort=0.02).model
    (left, right), readings = episodes[0].frames.values(), episodes[0].sensors['gps']
    encoder = srl.Encoder.load(model)
    for index in range(2):
        pictures = {'left': left[index], 'right': right[index]}
        expected = encoder.push(pictures, index / 10, {'gps': readings[index]})
    inputs = {'camera_0': left[:2], 'camera_1': right[:2], 'sensors': readings[:2, None]}
    outputs = outputs_of(exported(model, tmp_path), **inputs)
    np.testing.assert_allclose(outputs['prediction'], expected.prediction, rtol=0, atol=1e-3)
