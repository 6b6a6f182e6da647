import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import srl
from srl_training.evaluation import evaluate
from srl_training.objectives.labels import LabelSpread
from srl_training.objectives.metrics import distances
from support import drawn
from support.onnx import assert_onnx_agrees


@pytest.mark.parametrize('kind', drawn.KINDS)
def test_a_drawn_tasks_labels_have_its_true_width(kind):
    targets = np.concatenate([each[2] for each in drawn.episodes(kind, 40, seed=0)])
    assert LabelSpread.of(targets).rank == drawn.KINDS[kind].width


def test_the_error_of_points_is_the_mean_distance_of_those_seen():
    targets, seen = np.array([[3.0, 4, 0, 1, 50, 50]]), np.array([[True, True, False]])
    assert distances(np.zeros((1, 6)), targets, seen=seen) == [3]


@pytest.mark.slow
@pytest.mark.parametrize(('kind', 'slope'), [('pale ball', 1), ('floor', -1)])
def test_slopes_start_with_a_moving_thing_and_against_a_moving_camera(kind, slope):
    from srl_training.trunks.votes.slopes import starting_slopes

    _, frames, targets = map(np.array, zip(*drawn.episodes(kind, 60, seed=0), strict=True))
    slopes = starting_slopes(frames[:, 2:], targets[:, -1], targets[:, -1] - targets[:, -2])
    np.testing.assert_allclose(slopes[:2] / (drawn.SIDE_PX / 2), slope * np.eye(2), atol=0.25)


@pytest.mark.slow
@given(st.integers(0, 999))
def test_a_crop_moves_and_turns_its_points_with_their_pixels(seed):
    from srl_training.trunks.votes.crops import CROP_PX, cut_crop

    rng = np.random.default_rng(seed)
    points, other = rng.uniform(90, 110, (2, 3, 2))
    y, x = np.indices((200, 200))
    spots = np.exp(-((x[..., None] - points[:, 0]) ** 2 + (y[..., None] - points[:, 1]) ** 2) / 8)
    crop, moved = cut_crop((255 * spots[None]).astype(np.uint8), points, other, points[0], rng)
    grid = np.indices((CROP_PX, CROP_PX))[::-1].reshape(2, -1)
    for spot, point in zip(crop[0].reshape(-1, 3).T, moved, strict=True):
        if (np.abs(point - CROP_PX / 2) < CROP_PX / 2 - 8).all():
            np.testing.assert_allclose(np.average(grid, 1, spot), point, atol=0.1)


def live_predictions(encoder, episodes):
    for stamps_s, frames, _ in episodes:
        encoder.reset()
        # A driver may fill one buffer again and again.
        buffer = frames[0].copy()
        for stamp_s, buffer[:] in zip(stamps_s, frames, strict=True):
            if estimate := encoder.push(buffer, stamp_s):
                yield estimate.prediction


@pytest.mark.slow
def test_the_ball_that_moves_is_told_from_its_like_with_no_option(tmp_path):
    def dataset(name, count, seed):
        episodes = drawn.episodes('ball among balls', count, seed)
        return srl.Dataset.from_episodes(episodes, tmp_path / name, gap_s=drawn.GAP_S)

    settings = {'effort': 0.15, 'weights': tmp_path / 'nowhere'}
    result = srl.search(dataset('train', 400, 0), out=tmp_path / 'model', **settings)
    assert (result.trunk, result.dimension, result.verdict) == ('votes', 2, 'good')
    assert 'chosen by its mean validation error: keypoints' in result.table()
    assert result.test.errors['mean'] < 6

    encoder, test = srl.Encoder.load(result.model), dataset('test', 10, 1)
    live = list(live_predictions(encoder, test.episodes()))
    np.testing.assert_allclose(live, evaluate(encoder, test).estimate.prediction, atol=1e-4)


@pytest.mark.slow
def test_points_are_learned_from_few_single_pictures_in_which_some_are_unseen(tmp_path):
    def pictures(count, seed):
        rng = np.random.default_rng(seed)
        for _, frames, targets in drawn.episodes('six dots', count, seed):
            frame, points = frames[0].copy(), targets[0, :4].copy()
            if rng.random() < 0.3:
                x, y = points[:2].astype(int)
                box = np.s_[y - 5 : y + 6, x - 5 : x + 6]
                frame[box], points[:2] = drawn.clutter()[box], np.nan
            yield [0], [frame.repeat(2, 0).repeat(2, 1)], [2 * points + 0.5]

    train = srl.Dataset.from_episodes(
        pictures(100, 0), tmp_path / 'train', points=True, size_px=128
    )
    result = srl.search(train, out=tmp_path / 'model', effort=0.1)
    assert (result.trunk, result.dimension) == ('votes', 4)

    encoder, misses_px, sigmas = srl.Encoder.load(result.model), [], []
    for _, (frame,), (points,) in pictures(40, 1):
        if estimate := encoder.push(frame, 0):
            misses_px.append(np.hypot(*(estimate.prediction - points).reshape(2, 2).T))
            sigmas.append(estimate.sigma[::2])
    unseen, sigmas = np.isnan(misses_px), np.array(sigmas)
    assert len(misses_px) >= 38
    assert np.nanmedian(misses_px) < 2
    assert np.median(sigmas[unseen]) > 3 * np.median(sigmas[~unseen])

    assert_onnx_agrees(result.model, train.frames(np.arange(1)), tmp_path)

    # It has trained on every picture, so its own dataset scores the model that was tested.
    assert 'learned from all of them' in result.table()
    assert evaluate(encoder, train).encoder.model.path == result.model / 'tested'
