"""How a person walks, carries the ball and throws it. Lengths are shares of their height."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from srl_sim.scene import Person, Scene

SHOULDER_HEIGHT, SHOULDER_ASIDE, HIP_HEIGHT, HIP_ASIDE = 0.81, 0.115, 0.52, 0.05
UPPER_ARM, FOREARM, HAND_RADIUS = 0.19, 0.19, 0.024
# The radius, the length and the covering of each limb, in the order of `Walk.limbs`.
LIMBS = (
    (0.06, 0.02, 'skin'),
    *[(0.065, 0.25, 'shirt')] * 2,
    *[(0.042, 0.49, 'trousers')] * 2,
    *[(0.028, UPPER_ARM, 'shirt'), (0.02, FOREARM, 'skin'), (HAND_RADIUS, 0.0, 'skin')] * 2,
)
STRIDE_HZ = 0.9
# A throw: the arm is drawn back, swings, brakes after the release, and sinks.
DRAW_BACK_S, SWING_S, BRAKE_S, SINK_S = 0.5, 0.2, 0.1, 0.6


@dataclass(frozen=True)
class Keyframes:
    """Rows of values, eased from each to the next."""

    times_s: np.ndarray
    values: np.ndarray

    def at(self, time_s: float) -> np.ndarray:
        place = float(np.interp(time_s, self.times_s, np.arange(len(self.times_s))))
        last = min(int(place), len(self.times_s) - 2)
        return _ease(self.values[last], self.values[last + 1], place - last)


@dataclass(frozen=True)
class Walk:
    """A person's motion. With a `release`, a position and a velocity, they throw at time 0.

    `places` are a distance and a bearing from the field's centre. `arm` is the carrying arm's
    angle from straight down, its angle to the side, and how far it is stretched.
    """

    height: float
    ball_radius: float
    places: Keyframes
    arm: Keyframes
    release: tuple[np.ndarray, np.ndarray] | None = None

    def ball(self, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """The position and the velocity of a ball in the hand."""
        position, step_s = self._grip(time_s), 1e-4
        return position, (position - self._grip(time_s - step_s)) / step_s

    def limbs(self, time_s: float) -> np.ndarray:
        """The two ends of each of `LIMBS`."""
        origin, axes, swing = self._stance(time_s)
        ends: list[tuple[ArrayLike, ArrayLike]] = [((0, 0, 0.92), (0, 0, 0.94))]
        ends += [((0, side * 0.04, HIP_HEIGHT), (0, side * 0.04, 0.77)) for side in (1, -1)]
        for side in (1, -1):
            hip = np.array([0, side * HIP_ASIDE, HIP_HEIGHT])
            ends.append((hip, hip + 0.49 * _pointing(-side * swing, 0)))
        free = _shoulder(1) + 0.36 * _pointing(0.15 + swing, 0.1)
        grip = np.linalg.solve(axes.T, self._grip(time_s) - origin)
        # The hand is behind the ball, and hides part of it.
        inward = _shoulder(-1) - grip
        holding = grip + inward / np.linalg.norm(inward) * (self.ball_radius / self.height + 0.01)
        for side, hand in ((1, free), (-1, holding)):
            elbow = _elbow(_shoulder(side), hand)
            ends += [(_shoulder(side), elbow), (hand, elbow), (hand, elbow)]
        return origin + np.array(ends) @ axes

    def _stance(self, time_s: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The body's origin; its forward, left and up, each a height long; the legs' angle."""
        place, step_s = cmath.rect(*self.places.at(time_s)), 0.1
        before, after = (cmath.rect(*self.places.at(time_s + t)) for t in (-step_s, step_s))
        pace = (after - before) / (2 * step_s * self.height)
        # Whoever stands faces the field's centre.
        heading = cmath.phase(pace - 0.1 * cmath.exp(1j * cmath.phase(place)))
        swing = min(0.55 * abs(pace), 0.5) * math.sin(math.tau * STRIDE_HZ * time_s)
        cos, sin = math.cos(heading), math.sin(heading)
        axes = self.height * np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        sunk = self.height * HIP_HEIGHT * (1 - math.cos(swing)) / 2
        return np.array([place.real, place.imag, -sunk]), axes, swing

    def _grip(self, time_s: float) -> np.ndarray:
        origin, axes, swing = self._stance(time_s)
        raised, aside, stretch = self.arm.at(time_s)
        reach = stretch * (UPPER_ARM + FOREARM) * _pointing(raised - swing, -aside)
        carried = origin + (_shoulder(-1) + reach) @ axes
        if self.release is None:
            return carried
        start, velocity = self.release
        if time_s <= 0:
            swung_s = max(time_s, -SWING_S)
            swung = start + velocity * (swung_s + swung_s**2 / (2 * SWING_S))
            return _ease(swung, carried, (swung_s - time_s) / DRAW_BACK_S)
        braked_s = min(time_s, BRAKE_S)
        braked = start + velocity * (braked_s - braked_s**2 / (2 * BRAKE_S))
        return _ease(braked, carried, (time_s - braked_s) / SINK_S)


def draw_release_spot(scene: Scene, person: Person, rng: np.random.Generator) -> complex:
    """Where, seen from above, the ball leaves the hand."""
    distance = scene.field_size * rng.uniform(*person.distance_fields)
    return cmath.rect(distance, rng.uniform(*_bearings(scene, person)))


def draw_approach(
    scene: Scene,
    person: Person,
    release: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
    last: Walk | None = None,
) -> Walk:
    """A walk around the field, from where the `last` one ended, and then a throw."""
    spot = complex(*release[0][:2])
    # The ball is released in front of the right shoulder.
    stand = spot + spot / abs(spot) * person.height * (0.2 - 1j * SHOULDER_ASIDE)
    middle = sum(_bearings(scene, person)) / 2
    earlier, end = (
        np.array([abs(place), middle + cmath.phase(place * cmath.exp(-1j * middle))])
        for place in (draw_release_spot(scene, person, rng) * 1.2, stand)
    )
    start = earlier if last is None else last.places.values[-1]
    arrival_s = -SWING_S - rng.uniform(0.2, 0.8)
    start_s = arrival_s - _walking_s(person, start, end, rng)
    places = Keyframes(np.array([start_s, arrival_s]), np.array([start, end]))
    arm = _draw_arm(start_s, -SWING_S, rng)
    return Walk(person.height, scene.ball.radius, places, arm, release)


def draw_stroll(scene: Scene, duration_s: float, rng: np.random.Generator) -> Walk:
    """A walk with the ball across the field and around it, with halts and no throw."""
    person = scene.thrower
    farthest = scene.field_size * person.distance_fields[1] + 0.2 * person.height
    times_s, places = [0.0], [np.array([farthest, rng.uniform(0, math.tau)])]
    while times_s[-1] <= duration_s:
        place = np.array([farthest * math.sqrt(rng.random()), places[-1][1] + rng.uniform(-2, 2)])
        arrival_s = times_s[-1] + _walking_s(person, places[-1], place, rng)
        times_s += [arrival_s, arrival_s + rng.uniform(0.01, 1)]
        places += [place, place]
    route = Keyframes(np.array(times_s), np.array(places))
    return Walk(person.height, scene.ball.radius, route, _draw_arm(0, duration_s, rng))


def _bearings(scene: Scene, person: Person) -> tuple[float, float]:
    """Unless the scene says otherwise, anywhere but in front of the camera."""
    camera_deg = math.degrees(math.atan2(scene.camera.position[1], scene.camera.position[0]))
    low, high = person.bearing_deg or (camera_deg + 60, camera_deg + 300)
    return math.radians(low), math.radians(high)


def _walking_s(
    person: Person, start: np.ndarray, end: np.ndarray, rng: np.random.Generator
) -> float:
    distance = math.hypot(end[0] - start[0], (end[1] - start[1]) * (end[0] + start[0]) / 2)
    return 0.6 + distance / (person.speed * rng.uniform(0.7, 1))


def _draw_arm(start_s: float, end_s: float, rng: np.random.Generator) -> Keyframes:
    """It hangs at the start and the end. Between, it also holds the ball out or overhead."""
    times_s, hanging = [start_s], (0.15, 0.1, 0.95)
    poses = [hanging]
    while times_s[-1] < end_s - 1:
        times_s.append(times_s[-1] + rng.uniform(0.5, 1.5))
        raised = (rng.uniform(0, 2.8), rng.uniform(-0.3, 0.8), rng.uniform(0.5, 1))
        poses.append(raised if rng.random() < 0.6 else hanging)
    return Keyframes(np.array([*times_s, times_s[-1] + 0.6]), np.array([*poses, hanging]))


def _shoulder(side: int) -> np.ndarray:
    return np.array([0, side * SHOULDER_ASIDE, SHOULDER_HEIGHT])


def _pointing(raised: float, leftward: float) -> np.ndarray:
    level = math.cos(leftward)
    return np.array([math.sin(raised) * level, math.sin(leftward), -math.cos(raised) * level])


def _elbow(shoulder: np.ndarray, hand: np.ndarray) -> np.ndarray:
    along = hand - shoulder
    back = np.array([along[2], 0, -along[0]])
    bend = math.sqrt(max(UPPER_ARM**2 - along @ along / 4, 0))
    return shoulder + along / 2 + bend * back / (np.linalg.norm(back) + 1e-9)


def _ease(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    share = min(share, 1)
    return start + (end - start) * share**2 * (3 - 2 * share)
