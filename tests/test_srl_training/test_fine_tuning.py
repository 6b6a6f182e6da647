import numpy as np
import pytest

import srl
from srl_sim.scene import load_scene
from srl_tasks.catching.generate import generate
from srl_training.evaluation import evaluate
from srl_training.lineage import trained_frames

pytestmark = pytest.mark.slow


def test_forty_throws_fine_tune_a_model_to_a_ball_of_another_colour(throws, tmp_path):
    scene = load_scene('objects')
    scene = scene.replace(ball=scene.ball.replace(color=(0.9, 0.1, 0.9)))
    generate(scene, tmp_path / 'data', 40, seed=12)
    tuned = srl.search(tmp_path / 'data', out=tmp_path / 'model', width=2, start_from='default')
    assert (tuned.probes[0].attempts, tuned.probes[0].is_start) == (1, False)
    assert tuned.test.errors['mean'] < 0.8
    with pytest.raises(srl.SrlError, match='frames is 3 against 2'):
        srl.search(throws, out=tmp_path / 'other', frames=2, start_from='default')


def test_a_model_that_few_throws_cannot_improve_is_kept_with_what_it_trained_on(
    throws, searched, tmp_path
):
    generate(load_scene('distractor'), tmp_path / 'data', 12, seed=13)
    few = srl.Dataset(tmp_path / 'data')
    tuned = srl.search(few, out=tmp_path / 'model', start_from=searched.model, effort=0.1)
    assert (tuned.dimension, tuned.verdict) == (2, 'unproven')
    assert 'did not improve' in tuned.table()
    before, after = (evaluate(srl.Encoder.load(each.model), throws) for each in (searched, tuned))
    np.testing.assert_array_equal(after.windows.end, before.windows.end)
    np.testing.assert_allclose(after.estimate.prediction, before.estimate.prediction, atol=1e-3)
    assert 0.5 < trained_frames(after.encoder.model, few).mean() < 0.8


def test_trained_episodes_are_known_by_their_content_not_their_place_or_seed(
    throws, searched, tmp_path
):
    encoder = srl.Encoder.load(searched.model)
    generate(load_scene('empty'), tmp_path / 'same seed', 5, seed=11)
    assert len(evaluate(encoder, srl.Dataset(tmp_path / 'same seed')).errors) == 5
    episodes = list(throws.episodes())[::-10]
    shuffled = srl.Dataset.from_episodes(
        episodes, tmp_path / 'shuffled', names=['x', 'y'], unit='u'
    )
    seen = trained_frames(encoder.model, shuffled)[shuffled.starts[:-1]]
    assert seen.tolist() == [number < 325 for number in range(500)][::-10]


def test_one_id_that_matches_by_chance_does_not_make_an_episode_trained_on(throws, searched):
    dataset, model = srl.Dataset(throws.path), srl.Encoder.load(searched.model).model
    dataset.frame_ids[-1] = dataset.frame_ids[0]
    assert trained_frames(model, dataset)[[0, -1]].tolist() == [True, False]
