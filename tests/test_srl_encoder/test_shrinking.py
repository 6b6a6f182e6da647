import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import srl
from srl_common import images
from srl_common.task import Camera
from srl_encoder.frames import halving, prepare_frame
from srl_encoder.shrinking import shrink
from support import recordings as make

SIDES = st.integers(32, 48)


@given(st.integers(20, 400), st.integers(20, 400), SIDES, SIDES, st.integers(0, 9))
def test_a_picture_shrinks_as_in_opencv_but_for_rounding(rows, columns, width, height, seed):
    rgb = np.random.default_rng(seed).integers(256, size=(rows, columns + 9, 3), dtype=np.uint8)
    part = rgb[:, 4:-5]
    expected = cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA)
    differences = cv2.absdiff(shrink(part, width, height), expected)
    assert differences.max() <= 1 and differences.mean() < 0.03


def test_a_picture_whose_sum_overflows_stays_white():
    assert (shrink(np.full((3001, 3003, 3), 255, np.uint8), 33, 32) == 255).all()


@pytest.mark.parametrize(
    ('width', 'height', 'halved'),
    [(1280, 720, True), (640, 480, False), (1282, 720, False), (1281, 721, False)],
)
def test_a_large_jpeg_is_halved_only_where_that_moves_nothing(width, height, halved):
    coarse = np.random.default_rng(0).integers(256, size=(18, 32, 3), dtype=np.uint8)
    message = make.compressed(0, cv2.imencode('.jpg', cv2.resize(coarse, (width, height)))[1])
    card, camera = srl.Encoder.load().card, Camera()
    rgb = images.decode(message, may_halve=halving(card, camera))
    assert len(rgb) == height // (1 + halved)
    whole = prepare_frame(images.decode(message), camera)
    assert cv2.absdiff(prepare_frame(rgb, camera), whole).mean() < 1
    assert halving(card.replace(format_version=1), camera) is None
