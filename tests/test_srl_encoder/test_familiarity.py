import cv2
import numpy as np
import pytest

from srl import SrlError
from srl_encoder.familiarity import (
    MAX_UNCHECKED_FRAMES,
    RIVALS,
    Familiarity,
    StreamFamiliarity,
    UsualPicture,
)
from srl_encoder.model import ModelFolder
from support import drawn


def drawn_frames(kind, count, seed):
    return [frames[0] for _, frames, _ in drawn.episodes(kind, count, seed)]


def drive(count, seed):
    """From a car: other clutter in each frame, over a road of any shade of brown."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        x, y = rng.integers(0, 150, 2)
        frame = drawn.clutter(drawn.FLOOR_PX)[y : y + 96, x : x + 128].copy()
        frame[rng.integers(30, 45) :] = np.multiply((120, 100, 70), rng.uniform(0.6, 1.4))
        ends = (int(rng.integers(128)), 96), (int(rng.integers(128)), 45)
        yield cv2.line(frame, *ends, (230, 220, 60), 3)


def backgrounds(count, seed):
    rng = np.random.default_rng(seed)
    for cells in rng.integers(2, 20, count):
        yield cv2.resize(rng.integers(0, 256, (cells, cells, 3), np.uint8), (128, 128))


SCENES = {
    'still': lambda count, seed: drawn_frames('ring', count, seed),
    'drive': drive,
    'floor': lambda count, seed: drawn_frames('floor', count, seed),
    'backgrounds': backgrounds,
}
ORDINARY = {
    'plain': lambda frame: frame,
    'dim': lambda frame: cv2.convertScaleAbs(frame, alpha=0.6),
    'bright': lambda frame: cv2.convertScaleAbs(frame, alpha=1.2, beta=10),
    'jpeg': lambda frame: cv2.imdecode(cv2.imencode('.jpg', frame, (1, 40))[1], cv2.IMREAD_COLOR),
}
WRONG = {
    'covered': lambda frame: frame // 30 + 5,
    'bgr': lambda frame: frame[..., ::-1],
    'turned': lambda frame: frame[::-1, ::-1],
    'flipped': lambda frame: frame[::-1],
    'another camera': lambda frame: next(backgrounds(1, frame.sum())),
}


@pytest.mark.parametrize('scene', SCENES)
def test_new_episodes_pass_and_wrong_pictures_do_not(scene):
    stored = UsualPicture.of(SCENES[scene](100, 0)).model_dump_json()
    is_familiar = Familiarity(UsualPicture.model_validate_json(stored))
    frames = list(SCENES[scene](40, 1))
    passed = {
        name: np.mean([is_familiar(change(frame)) for frame in frames])
        for name, change in (ORDINARY | WRONG).items()
    }
    assert all(passed[name] >= 0.97 for name in ORDINARY), passed
    # The other two look alike any way up, and in any colours.
    refused = WRONG if scene in ('still', 'drive') else ['covered']
    assert all(passed[name] <= 0.03 for name in refused), passed


@pytest.mark.parametrize('count', [1, 2, 5])
def test_a_few_frames_of_one_episode_are_enough_for_a_still_camera(count):
    _, frames, _ = next(drawn.episodes('arm', 1, 0))
    is_familiar = Familiarity(UsualPicture.of(frames[:count]))
    assert all(map(is_familiar, drawn_frames('arm', 10, 1)))


@pytest.mark.parametrize('shape', [(8, 8, 3), (480, 640, 3)])
def test_a_blank_picture_passes_if_training_had_them(shape):
    blank = np.zeros(shape, np.uint8)
    assert Familiarity(UsualPicture.of([blank] * 6))(blank)


def test_a_card_with_a_thumbnail_keeps_its_check(flight):
    (picture,) = ModelFolder().card.usual_pictures
    is_familiar = Familiarity(picture)
    assert all(map(is_familiar, flight[1]))
    assert not is_familiar(next(backgrounds(1, 0)))


def test_truncated_histograms_are_an_error():
    with pytest.raises(SrlError, match='numbers are missing'):
        UsualPicture.of(backgrounds(3, 0)).replace(histograms='AAAA')


@pytest.mark.parametrize('change', WRONG)
def test_a_stream_is_refused_from_its_first_wrong_picture_to_its_last(change):
    frames = drawn_frames('ring', 30, 0)
    is_familiar = StreamFamiliarity(Familiarity(UsualPicture.of(frames)))
    stream = [*frames[:3], *map(WRONG[change], frames[3:6]), *frames[6:9]]
    assert list(map(is_familiar, stream)) == [True] * 3 + [False] * 3 + [True] * 3


def test_a_stream_that_changes_too_little_to_notice_is_soon_checked_all_the_same():
    blank = np.full((128, 128, 3), 250, np.uint8)
    dotted = cv2.circle(blank.copy(), (60, 60), 6, (0, 0, 0), -1)
    is_familiar = StreamFamiliarity(Familiarity(UsualPicture.of([dotted] * 6)))
    passed = list(map(is_familiar, [dotted] + [blank] * 20))
    assert passed == [True] * (1 + MAX_UNCHECKED_FRAMES) + [False] * (20 - MAX_UNCHECKED_FRAMES)


def test_a_rival_that_many_changed_frames_would_pass_refuses_nothing():
    swapped, scores = RIVALS[1], np.linspace(0, 0.2, 100)
    assert swapped.limit(scores) < -1 < swapped.limit(scores + 0.3)
