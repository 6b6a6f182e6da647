import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import srl
from srl_training.settings import IMAGENET_WEIGHTS
from srl_training.trunks.pretrained import ridge
from support.dots import dots
from support.onnx import assert_onnx_agrees


@given(st.integers(0, 99), st.integers(20, 40))
def test_a_folds_predictions_owe_nothing_to_its_own_targets(seed, rows):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(3, 1, size=(rows, 60)).astype(np.float32)
    noise = rng.normal(size=(rows, 20))
    fit = ridge.fit_ridge(inputs.copy(), noise)
    assert ((fit.held_out - noise) ** 2).mean() > 0.8 * noise.var()
    inputs = inputs[:, :3] @ rng.normal(size=(3, 60)).astype(np.float32)
    fit = ridge.fit_ridge(inputs.copy(), targets := 5 + inputs[:, :1].astype(float))
    for predictions in (fit.held_out, inputs @ fit.weights + fit.bias):
        np.testing.assert_allclose(predictions, targets, atol=0.05 * targets.std())


def test_thousands_of_like_rows_do_not_drown_a_small_signal():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(20_000, 2)) * (1, 0.01)
    inputs = (causes @ rng.normal(size=(2, 50))).astype(np.float32)
    fit = ridge.fit_ridge(inputs, targets := causes[:, 1:] * 100)
    np.testing.assert_allclose(inputs @ fit.weights + fit.bias, targets, atol=0.02)


@pytest.mark.slow
def test_the_maps_are_those_of_the_published_network(flight):
    from srl_common.task import Camera
    from srl_training.framework import keras
    from srl_training.trunks import efficientnet
    from srl_training.trunks.pretrained.maps import Maps, fetch_weights

    camera = Camera(height_px=96)
    frames, maps = np.array(flight[1][40:42])[:, :96], Maps(camera)
    maps.fill(fetch_weights(IMAGENET_WEIGHTS))
    whole = efficientnet.EfficientNetTrunk(IMAGENET_WEIGHTS, camera.shape).backbone
    pixels = (frames - np.float32(efficientnet.IMAGENET_MEAN)) / efficientnet.IMAGENET_DEVIATION
    expected = keras.Model(whole.inputs, whole.pyramid_outputs['P3'])([pixels])
    np.testing.assert_allclose(maps(frames)[0], expected, atol=0.02 * np.std(expected))


@pytest.mark.slow
def test_a_shape_in_grey_clutter_is_learned_from_few_pictures_and_then_from_all(tmp_path):
    rng = np.random.default_rng(0)

    def episode():
        frame = cv2.resize(rng.integers(256, size=(16, 16), dtype=np.uint8), (64, 64))
        angle = rng.uniform(0, np.pi)
        tip = 26 * np.array([np.cos(angle), np.sin(angle)])
        ends = [(32 + side * tip).astype(int).tolist() for side in (1, -1)]
        cv2.line(frame, *ends, int(rng.choice([0, 255])), 4)
        return [0], [np.dstack([frame] * 3)], [[np.cos(2 * angle), np.sin(2 * angle)]]

    episodes = (episode() for _ in range(280))
    dataset = srl.Dataset.from_episodes(episodes, tmp_path / 'data', frames=1, size_px=64)
    result = srl.search(dataset, out=tmp_path / 'model', effort=0.3, trunk='pretrained')
    assert (result.trunk, result.dimension, result.verdict) == ('pretrained', 2, 'good')
    assert result.test.r2 > 0.8
    assert 'learned from all of them' in result.table()
    assert_onnx_agrees(result.model, episode()[1], tmp_path)


@pytest.mark.slow
def test_weights_that_cannot_be_had_are_named_and_the_search_goes_on(tmp_path):
    dataset = dots(tmp_path / 'data', lambda place, _, rng: rng.normal(place, 1.5), episodes=60)
    settings = {'weights': tmp_path / 'nowhere', 'effort': 0.1, 'width': 2}
    result = srl.search(dataset, out=tmp_path / 'model', **settings)
    assert result.trunk in ('keypoints', 'votes')
    assert 'The pretrained trunk was not tried: could not load' in result.table()
    with pytest.raises(srl.SrlError, match='could not load'):
        srl.search(dataset, out=tmp_path / 'other', trunk='pretrained', **settings)
    assert not list((tmp_path / 'other').glob('*.json'))
