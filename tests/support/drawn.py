"""Seven drawn tasks on clutter, with noise and changing light. Targets are in pixels."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

SIDE_PX, FLOOR_PX, GAP_S, FRAMES, HORIZON_S = 128, 280, 0.1, 5, 0.2
STAMPS_S = np.arange(FRAMES) * GAP_S
RED, PALE, WHITE = (220, 30, 30), (225, 220, 200), (245, 245, 245)
SIX = (RED, (30, 200, 30), (40, 40, 230), (240, 230, 20), (230, 30, 230), (20, 230, 230))
# OpenCV draws at sixteenths of a pixel.
SHIFT = 4


@cache
def clutter(side_px=SIDE_PX):
    rng = np.random.default_rng(side_px)
    picture = np.full((side_px, side_px, 3), 110, np.uint8)
    for _ in range(side_px**2 // 6):
        corners = rng.uniform(0, side_px, 2) + rng.normal(0, 4, (rng.integers(3, 6), 2))
        color = rng.uniform(40, 200) + rng.normal(0, 25, 3)
        cv2.fillPoly(picture, [np.int32(corners * 2**SHIFT)], color.tolist(), cv2.LINE_AA, SHIFT)
    return picture


def _at(place):
    return tuple(round(value * 2**SHIFT) for value in place)


def _disc(picture, place, color, radius_px=4, thickness=-1):
    color = tuple(map(float, color))
    cv2.circle(picture, _at(place), radius_px << SHIFT, color, thickness, cv2.LINE_AA, SHIFT)


def _paths(rng, count, speed_px_s=35):
    """A function from a time to the places of things that move evenly and stay in view."""
    start, end = rng.uniform(6, SIDE_PX - 6, (2, count, 2))
    length_px = np.linalg.norm(end - start, axis=1, keepdims=True)
    duration_s = STAMPS_S[-1] + HORIZON_S
    speed = np.minimum(rng.uniform(0.5, 1.5, (count, 1)) * speed_px_s, length_px / duration_s)
    return lambda time_s: start + (end - start) / length_px * speed * time_s


def _ball(rng, color=RED, still=0, grey=False):
    path, others = _paths(rng, 1), rng.uniform(6, SIDE_PX - 6, (still, 2))
    for time_s in STAMPS_S:
        picture = clutter().copy()
        for place in [*others, *path(time_s)]:
            _disc(picture, place, color)
        yield picture.mean(axis=2, keepdims=True) if grey else picture, path(time_s + HORIZON_S)


def _ring(rng):
    path, colors = _paths(rng, 4), rng.uniform(0, 255, (4, 3))
    for time_s in STAMPS_S:
        picture, (ring, *discs) = clutter().copy(), path(time_s)
        for place, color in zip(discs, colors[1:], strict=True):
            _disc(picture, place, color, 6)
        _disc(picture, ring, colors[0], 6, thickness=2)
        yield picture, ring


def _arm(rng):
    start, speed = rng.uniform(-1, 1, 3) * (np.pi, 2, 2), rng.normal(0, 1, 3)
    for time_s in STAMPS_S:
        angles = np.cumsum(start + speed * time_s)
        links = np.array([[24], [19], [15]]) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        joints, picture = SIDE_PX / 2 + np.cumsum([(0, 0), *links], axis=0), clutter().copy()
        cv2.polylines(picture, [np.int32(joints * 2**SHIFT)], False, WHITE, 3, cv2.LINE_AA, SHIFT)
        yield picture, joints[1:]


def _dots(rng):
    path = _paths(rng, 6)
    for time_s in STAMPS_S:
        picture = clutter().copy()
        for place, color in zip(path(time_s), SIX, strict=True):
            _disc(picture, place, color, 3)
        yield picture, path(time_s)


def _floor(rng):
    path = _paths(rng, 1)
    for time_s in STAMPS_S:
        place = path(time_s)[0] * (FLOOR_PX - SIDE_PX) / SIDE_PX + SIDE_PX / 2
        yield cv2.getRectSubPix(clutter(FLOOR_PX), (SIDE_PX, SIDE_PX), tuple(place)), place


class Kind(NamedTuple):
    """`width` is the true one. `draw` yields an episode's pictures and targets."""

    width: int
    draw: Callable


KINDS = {
    'red ball': Kind(2, _ball),
    'pale ball': Kind(2, partial(_ball, color=PALE, grey=True)),
    'ball among balls': Kind(2, partial(_ball, still=5)),
    'ring': Kind(2, _ring),
    'arm': Kind(6, _arm),
    'six dots': Kind(12, _dots),
    'floor': Kind(2, _floor),
}


def episodes(kind, count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        pictures, targets = map(np.array, zip(*KINDS[kind].draw(rng), strict=True))
        light = rng.uniform(0.8, 1.1) + rng.normal(0, 0.02, (FRAMES, 1, 1, 1))
        frames = pictures * light + 3 * rng.standard_normal(pictures.shape, np.float32)
        frames = np.broadcast_to(frames.clip(0, 255), (*frames.shape[:3], 3))
        yield STAMPS_S, frames.astype(np.uint8), targets.reshape(FRAMES, -1)
