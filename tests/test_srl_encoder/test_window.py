import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl_common.errors import SrlError
from srl_common.task import Camera, Window
from srl_encoder.frames import prepare_frame
from srl_encoder.window import FeatureHistory, locate


def windows_of(stamps_s, window=None):
    """Each frame's feature is its time, so a window shows which instants it holds."""
    history = FeatureHistory(window or Window())
    return [history.push(np.array([stamp_s]), stamp_s) for stamp_s in stamps_s]


@given(st.lists(st.floats(1 / 60, 1 / 15), min_size=50, max_size=90), st.sampled_from([0, 1.7e9]))
def test_a_wandering_rate_is_interpolated_to_the_exact_gap(steps_s, start_s):
    stamps_s = start_s + np.cumsum(steps_s)
    for stamp_s, window in zip(stamps_s, windows_of(stamps_s), strict=True):
        if stamp_s - stamps_s[0] > 0.601:
            np.testing.assert_allclose(window[:, 0] - stamp_s, [-0.6, -0.3, 0], atol=1.1e-4)
        elif stamp_s - stamps_s[0] < 0.599:
            assert window is None


@given(st.lists(st.sampled_from([0.02, 0.05, 0.1, 0.13, 0.3]), max_size=60), st.integers(1, 4))
def test_training_and_live_form_the_same_windows(steps_s, frames):
    stamps_s, window = np.cumsum(steps_s).tolist(), Window(frames=frames)
    for end, live in enumerate(windows_of(stamps_s, window)):
        assert (live is None) == (locate(stamps_s, end, window) is None)


def test_frames_one_gap_apart_form_a_window():
    np.testing.assert_allclose(windows_of([5, 5.3, 5.6])[-1][:, 0], [5, 5.3, 5.6])


def test_no_window_reaches_into_a_hole():
    assert windows_of([0, 0.25, 0.36, 0.6])[-1] is not None
    assert windows_of([0, 0.25, 0.38, 0.6])[-1] is None


@pytest.mark.parametrize('jump_s', [-0.01, -0.5, -100, 0.5, 100])
def test_no_window_spans_a_jump(jump_s):
    before = 200 + np.arange(30) / 30
    windows = windows_of([*before, *(before[-1] + jump_s + np.arange(30) / 30)])
    assert [window is not None for window in windows[29:]] == [True] + [False] * 18 + [True] * 12


@pytest.mark.parametrize(('width', 'height'), [(640, 480), (1280, 720), (128, 128), (481, 641)])
def test_a_frame_is_cut_to_its_central_square_and_not_stretched(width, height):
    rgb = np.zeros((height, width, 3), np.uint8)
    quarter = min(width, height) // 4
    rgb[
        height // 2 - quarter : height // 2 + quarter, width // 2 - quarter : width // 2 + quarter
    ] = 255
    expected = np.pad(np.ones((64, 64), bool), 32)
    np.testing.assert_array_equal(prepare_frame(rgb, Camera())[..., 0] > 127, expected)


def test_a_crop_scales_with_the_camera_but_refuses_another_shape():
    camera = Camera.of_source(640, 480, 128, (0, 0, 320, 320))
    rgb = np.zeros((960, 1280, 3), np.uint8)
    rgb[:640, :640] = 255
    assert prepare_frame(rgb, camera).min() == 255
    with pytest.raises(SrlError, match='1280×720'):
        prepare_frame(rgb[:720], camera)


def test_a_cropped_camera_takes_its_own_prepared_frames():
    camera = Camera.of_source(640, 480, 64, (100, 0, 400, 200))
    frame = prepare_frame(
        np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype='u1'), camera
    )
    assert frame.shape == (64, 128, 3)
    np.testing.assert_array_equal(prepare_frame(frame, camera), frame)


@pytest.mark.parametrize('error_s', [-1 / 30, 3, -3, 1e6])
def test_one_repeated_or_stray_stamp_costs_that_frame_and_no_more(error_s):
    stamps_s = 200 + np.arange(60) / 30
    stamps_s[30] = stamps_s[29] if error_s == -1 / 30 else stamps_s[30] + error_s
    formed = [window is not None for window in windows_of(stamps_s)]
    assert formed[18:] == [index != 30 for index in range(18, 60)]


@given(st.lists(st.floats(-0.002, 0.002), min_size=10, max_size=10))
def test_windows_form_on_jittering_stamps_when_the_gap_is_one_frame(jitters_s):
    history = FeatureHistory(Window(gap_s=1 / 30))
    found = [history.push(np.array([n]), n / 30 + jitter_s) for n, jitter_s in enumerate(jitters_s)]
    assert [window.ravel().tolist() for window in found[2:]] == [
        [n, n + 1, n + 2] for n in range(8)
    ]
