import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import Dataset, SrlError
from srl_common.task import POINTS, Camera
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import find_windows
from srl_encoder.frames import prepare_frame

NAN = np.nan


def black(width=64, height=48):
    return np.zeros((height, width, 3), np.uint8)


def centre_of(frame):
    weights = frame[..., 0] / frame[..., 0].sum()
    return [(weights * axis).sum() for axis in np.indices(weights.shape)[::-1]]


@given(st.integers(0, 40), st.integers(0, 30), st.integers(32, 90), st.integers(32, 90))
def test_a_point_maps_to_where_the_frame_shows_it(left, top, width_px, height_px):
    picture = black(200, 150)
    picture[60:80, 90:110] = 255
    camera = Camera.of_source(200, 150, (width_px, height_px), (left, top, 150, 100))
    scale, offset = camera.frame_from_source()
    seen = centre_of(prepare_frame(picture, camera))
    np.testing.assert_allclose(np.array([99.5, 69.5]) * scale + offset, seen, atol=0.03)


@pytest.mark.parametrize(
    ('source', 'frame'),
    [((640, 480), (640, 480)), ((512, 288), (512, 288)), ((1280, 720), (738, 415))],
)
def test_single_pictures_keep_their_size_up_to_a_limit(tmp_path, source, frame):
    episodes = [([0], [black(*source)], [[10 + n, 20]]) for n in range(6)]
    dataset = Dataset.from_episodes(episodes, tmp_path, points=True)
    task = dataset.task
    assert task.window.cameras[0].shape[1::-1] == frame
    assert (task.target.role, task.target.unit) == (POINTS, 'px')
    assert task.target.names == ('point_0_x', 'point_0_y')
    assert task.window.frames == 1
    np.testing.assert_array_equal(find_windows(dataset).targets[:, 0], np.arange(10, 16))


def test_sparse_labels_and_unseen_points(tmp_path):
    targets = np.full((5, 2, 2), NAN)
    targets[3] = [[5, 6], [7, NAN]]
    episodes = [(np.arange(5) / 30, [black()] * 5, targets)] * 5
    dataset = Dataset.from_episodes(episodes, tmp_path, points=True)
    assert (dataset.task.window.frames, dataset.task.window.gap_s) == (3, pytest.approx(1 / 30))
    assert dataset.labels[:5].tolist() == [Label.UNKNOWN] * 3 + [Label.PRESENT, Label.UNKNOWN]
    np.testing.assert_array_equal(find_windows(dataset).targets, [[5, 6, NAN, NAN]] * 5)
    np.testing.assert_array_equal(next(dataset.episodes()).targets[3], [5, 6, NAN, NAN])


def test_a_picture_of_another_size_has_its_points_rescaled(tmp_path):
    episodes = [([0], [black()], [10, 20]), ([0], [black(128, 96)], [20.5, 40.5])]
    dataset = Dataset.from_episodes(episodes, tmp_path, points=True)
    np.testing.assert_array_equal(dataset.targets, [[10, 20]] * 2)


@pytest.mark.parametrize(
    ('point', 'picture', 'named'),
    [
        ([10, 100], black(), 'far outside its 64×48'),
        ([0.3, 0.9], black(), 'fractions'),
        ([NAN, 3], black(), 'no point is seen'),
        ([1, 2, 3], black(), 'an x and a y'),
        ([10, 20], black(48, 64), 'of that shape'),
    ],
)
def test_bad_points_are_refused(tmp_path, point, picture, named):
    episodes = [([0], [black()], point), ([0], [picture], point)]
    with pytest.raises(SrlError, match=named):
        Dataset.from_episodes(episodes, tmp_path, points=True)


@pytest.mark.parametrize('lost', [0, -1])
def test_a_placeholder_is_not_taken_for_a_point(tmp_path, lost):
    targets = [[20, 20]] * 7 + [[lost, lost]] * 3
    with pytest.raises(SrlError, match=r'3 points .* exactly'):
        Dataset.from_arrays(np.arange(10), [black()] * 10, targets, tmp_path, points=True)
