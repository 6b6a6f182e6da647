"""Mechanical systems, drawn on clutter with noise and changing light, and their true states."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from support.drawn import SHIFT, SIDE_PX, SIX, WHITE, _at, _disc, clutter

STEP_S, SUBSTEPS, FRAMES = 0.1, 20, 12
MIDDLE = np.full(2, SIDE_PX / 2)


class System(NamedTuple):
    """Places and speeds start within `reach` of zero. `draw` takes a picture and the places."""

    reach: tuple[float, ...]
    acceleration: Callable
    draw: Callable


def _chain(picture, pivot, angles, lengths_px, colors=SIX):
    for angle, length_px, color in zip(angles, lengths_px, colors, strict=False):
        end = pivot + length_px * np.array([np.sin(angle), np.cos(angle)])
        cv2.line(picture, _at(pivot), _at(end), WHITE, 2, cv2.LINE_AA, SHIFT)
        _disc(picture, pivot := end, color, 6)


def _double_pendulum(angles, speeds):
    """Of two equal masses on equal rods."""
    apart = angles[0] - angles[1]
    pulls = -12 * np.sin(angles) * [2, 1] + np.sin(apart) * speeds[::-1] ** 2 * [-1, 1]
    return np.linalg.solve([[2, np.cos(apart)], [np.cos(apart), 1]], pulls)


def _elastic(place, _):
    reach = place + np.array([0, 1.5])
    return np.array([0, 15]) - 30 * reach * (1 - 1 / np.linalg.norm(reach))


def _spring(picture, place):
    end = MIDDLE + 40 * place
    cv2.line(picture, _at((64, 4)), _at(end), WHITE, 1, cv2.LINE_AA, SHIFT)
    _disc(picture, end, SIX[3], 5)


def _sliders(picture, places):
    for row, place in enumerate(places):
        _disc(picture, MIDDLE + np.array([38 * place, 36 * (row - 1)]), SIX[row], 6)


def _two_pendulums(picture, angles):
    _chain(picture, np.array([36, 14]), angles[:1], [32], [WHITE])
    _chain(picture, np.array([78, 62]), angles[1:], [46], [WHITE])


def _large_and_small(picture, places):
    _disc(picture, (64 + 36 * places[0], 40), WHITE, 9)
    _disc(picture, (64 + 30 * places[1], 90), WHITE, 5)


def _cart(picture, places):
    cart = np.array([64 + 22 * places[0], 40])
    _disc(picture, cart, SIX[2], 10)
    _chain(picture, cart, places[1:], [36], [SIX[3]])


SYSTEMS = {
    'pendulum': System(
        (1.2, 3),
        lambda angle, _: -12 * np.sin(angle),
        lambda picture, angle: _chain(picture, MIDDLE - (0, 14), angle, [50]),
    ),
    'ball in a bowl': System(
        (1, 1, 3, 3),
        lambda place, _: -9 * place,
        lambda picture, place: _disc(picture, MIDDLE + 38 * place, SIX[0], 6),
    ),
    'double pendulum': System(
        (0.9, 0.9, 1.5, 1.5),
        _double_pendulum,
        lambda picture, angles: _chain(picture, MIDDLE - (0, 30), angles, [32, 32]),
    ),
    'three sliders': System(
        (1, 1, 1, 2.5, 3, 3.5), lambda places, _: -np.array([6, 9, 12]) * places, _sliders
    ),
    'spring': System((0.6, 0.4, 2, 2), _elastic, _spring),
    'two pendulums': System(
        (0.8, 0.8, 3, 2), lambda angles, _: -np.array([16, 7]) * np.sin(angles), _two_pendulums
    ),
    'cart': System(
        (1, 0.7, 2, 2),
        lambda places, _: np.array([[-5, 2], [3, -14]]) @ [places[0], np.sin(places[1])],
        _cart,
    ),
    'slow and quick': System(
        (1, 1, 1.8, 5.5), lambda places, _: -np.array([3.2, 30]) * places, _large_and_small
    ),
    'wheel': System(
        (np.pi, 4),
        lambda angle, _: 0 * angle,
        lambda picture, angle: _chain(picture, MIDDLE, angle, [44]),
    ),
}


@cache
def _noise():
    """Drawing it anew for each frame would take longer than all else."""
    return 3 * np.random.default_rng(0).standard_normal((4 * SIDE_PX, SIDE_PX, 3), np.float32)


def film(picture, light, rng):
    noise = _noise()[rng.integers(3 * SIDE_PX) :][:SIDE_PX]
    lit = picture * np.float32(light + rng.normal(0, 0.02)) + noise
    return lit.clip(0, 255).astype(np.uint8)


def motion(system, rng, pushes):
    """The places and speeds at each frame. Each of `pushes` adds to the acceleration of a step."""
    places, speeds = np.split(rng.uniform(-1, 1, len(system.reach)) * system.reach, 2)
    for push in pushes:
        yield np.concatenate([places, speeds])
        for _ in range(SUBSTEPS):
            speeds = speeds + (system.acceleration(places, speeds) + push) * STEP_S / SUBSTEPS
            places = places + speeds * STEP_S / SUBSTEPS


def episodes(name, count, seed, frames=FRAMES):
    """Each as stamps, frames and true states."""
    system, rng = SYSTEMS[name], np.random.default_rng(seed)
    for _ in range(count):
        states, light = np.array(list(motion(system, rng, np.zeros(frames)))), rng.uniform(0.8, 1.1)
        pictures = [clutter().copy() for _ in states]
        for picture, state in zip(pictures, states, strict=True):
            system.draw(picture, np.split(state, 2)[0])
        yield np.arange(frames) * STEP_S, [film(each, light, rng) for each in pictures], states


def with_a_bystander(frames, rng):
    """The same frames, with a ball that swings along their top edge and minds nothing."""
    reach, phase = rng.uniform(0.2, 1), rng.uniform(0, 2 * np.pi)
    frames = np.array(frames)
    for index, frame in enumerate(frames):
        _disc(frame, (64 + 50 * reach * np.sin(0.2 * index + phase), 14), SIX[2], 7)
    return frames


def reaching(count, seed, frames=FRAMES):
    """A ball whose speed is the action, and a goal that stays put, each on a rail of its own.

    As stamps, frames, actions, rewards and true states.
    """
    rng = np.random.default_rng(seed)
    for _ in range(count):
        actions, (start, goal) = rng.uniform(-1, 1, frames), rng.uniform(-0.8, 0.8, 2)
        places = start + 0.2 * (actions.cumsum() - actions)
        pictures = [clutter().copy() for _ in places]
        for picture, place in zip(pictures, places, strict=True):
            _disc(picture, (64 + 32 * place, 64), SIX[0], 7)
            _disc(picture, (64 + 32 * goal, 100), SIX[1], 7)
        filmed = [film(picture, 1, rng) for picture in with_a_bystander(pictures, rng)]
        states = np.column_stack([places, np.full(frames, goal)])
        yield np.arange(frames) * STEP_S, filmed, actions, -np.abs(places - goal), states


def encoded(encoder, episodes):
    """The learned and the true state at each frame that gives an estimate."""
    pairs = []
    for stamps_s, frames, *_, truths in episodes:
        encoder.reset()
        estimates = map(encoder.push, frames, stamps_s)
        pairs += [
            (each.latent, truth) for each, truth in zip(estimates, truths, strict=True) if each
        ]
    return map(np.array, zip(*pairs, strict=True))


def probe_r2(states, truths):
    """Of each true variable on the last quarter, from a kernel regression on the rest."""
    cut = len(states) * 3 // 4
    bumps = np.exp(
        -cdist(states, states[: cut : cut // 300 + 1], 'sqeuclidean') / states.shape[1] / 2
    )
    inputs = np.column_stack([10 * states, bumps, np.ones(len(states))])
    gram = inputs[:cut].T @ inputs[:cut] + 0.01 * np.eye(inputs.shape[1])
    misses = inputs[cut:] @ np.linalg.solve(gram, inputs[:cut].T @ truths[:cut]) - truths[cut:]
    return 1 - (misses**2).mean(axis=0) / truths[cut:].var(axis=0)
