from dataclasses import replace

import cv2
import numpy as np
import pytest

from srl_common.task import FUTURE, POINTS, Camera, Target
from srl_encoder.encoder import Encoder
from srl_encoder.model import ModelFolder
from srl_encoder.overlay import panel
from srl_encoder.overlay.drawing import color_of
from srl_encoder.overlay.overlay import Overlay


def encoder_in_flight(flight, camera=None, **target):
    """The shipped model under another card, with its estimate shortly before touchdown."""
    model = ModelFolder()
    task = model.card.task
    task = task.replace(target=Target(**target)) if target else task
    task = task.replace(window=task.window.replace(cameras=[camera])) if camera else task
    model.card = model.card.replace(task=task)
    encoder = Encoder(model)
    return encoder, list(map(encoder.push, flight[1][:-20], flight[0]))[-1]


def centre_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def test_the_keypoint_rings_the_ball(flight):
    encoder, estimate = encoder_in_flight(flight)
    red, green, blue = np.moveaxis(flight[1][-21].astype(int), -1, 0)
    ball = centre_of((red > 2 * green) & (red > 2 * blue) & (abs(green - blue) < 15))
    picture = Overlay(encoder).draw(np.zeros((384, 512, 3), np.uint8), 0, estimate)
    ring = centre_of(picture[:, :512].any(axis=2))
    np.testing.assert_allclose(ring, 3 * ball + (65, 1), atol=2)


def test_there_is_no_ring_before_a_trunk_has_seen_a_window():
    picture = Overlay(Encoder.load()).draw(np.zeros((384, 384, 3), np.uint8), 0, None)
    assert not picture[:, :384].any()


@pytest.mark.parametrize('zoom', [1, 2])
def test_a_point_is_drawn_at_its_source_pixel_and_an_unseen_one_is_not(flight, zoom):
    camera = Camera.of_source(640, 480, 128, (200, 100, 300, 300))
    encoder, estimate = encoder_in_flight(flight, camera, names=['a_x', 'a_y'], role=POINTS)
    source = np.zeros((480 * zoom, 640 * zoom, 3), np.uint8)

    def marks(*point):
        picture = Overlay(encoder, 480).draw(
            source, 0, replace(estimate, prediction=np.array(point))
        )
        return (picture[:, :640] == color_of(0)).all(axis=2)

    np.testing.assert_allclose(centre_of(marks(250.0, 380.0)), (250, 380), atol=0.6)
    assert not marks(np.nan, np.nan).any()


def test_an_unlabelled_model_shows_its_state_alone(flight):
    encoder, estimate = encoder_in_flight(flight, names=[], role=FUTURE)
    other_prediction = replace(estimate, prediction=estimate.prediction + 1)
    other_state = replace(estimate, latent=estimate.latent[::-1])
    pictures = [
        Overlay(encoder).draw(flight[1][0], 0, each)
        for each in (estimate, other_prediction, other_state)
    ]
    assert np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(pictures[0], pictures[2])


def test_the_trace_moves_and_starts_again_when_time_goes_back(flight):
    encoder, estimate = encoder_in_flight(flight)
    traced = panel.Panel(encoder)
    first = traced.draw(10, estimate)
    later = traced.draw(10 + panel.TRACE_S / 2, None)
    dots_x = [centre_of(cv2.inRange(each, color_of(1), color_of(1)))[0] for each in (first, later)]
    assert dots_x[1] == pytest.approx(dots_x[0] / 2, abs=6)
    assert np.array_equal(traced.draw(0, estimate), first)
