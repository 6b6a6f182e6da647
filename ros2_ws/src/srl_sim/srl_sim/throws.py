"""What is drawn anew for each throw: the flights, the objects and the colours."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from srl_sim.scene import Color, Scene

# How far, in RGB from 0 to 1, every drawn colour stays from the ball's.
COLOR_CLEARANCE = 0.5
# The objects of a throw are picked from this many times as many shapes.
SHAPE_CHOICE = 4
PALETTE = (
    (0.2, 0.6, 0.25),
    (0.9, 0.8, 0.2),
    (0.2, 0.4, 0.8),
    (0.85, 0.85, 0.85),
    (0.25, 0.25, 0.25),
    (0.2, 0.75, 0.8),
)


class Stream(IntEnum):
    """Keeps the random numbers of each use apart, so a live run never repeats a dataset's throw."""

    DATASET = 0
    LIVE = 1
    ROBOT = 2


@dataclass(frozen=True)
class Flight:
    """A ballistic path, with time counted from its release."""

    start: np.ndarray
    velocity: np.ndarray
    duration_s: float
    gravity: float

    def position_at(self, time_s: float) -> np.ndarray:
        return self.start + self.velocity * time_s - (0, 0, self.gravity * time_s**2 / 2)

    def velocity_at(self, time_s: float) -> np.ndarray:
        return self.velocity - (0, 0, self.gravity * time_s)

    @property
    def landing(self) -> np.ndarray:
        return self.position_at(self.duration_s)


@dataclass(frozen=True)
class Placement:
    tall: bool
    shape: int
    x: float
    y: float
    yaw: float
    color: Color


@dataclass(frozen=True)
class Throw:
    flight: Flight
    distractor: Flight
    distractor_delay_s: float
    floor_color: Color
    objects: list[Placement]


def throw_rng(seed: int, stream: Stream, number: int) -> np.random.Generator:
    """Each throw has its own generator, so it is the same whichever process renders it."""
    return np.random.default_rng([seed, stream, number])


def draw_flight(scene: Scene, rng: np.random.Generator) -> Flight:
    half = scene.field_size / 2
    start = np.array([*rng.uniform(-half, half, 2), rng.uniform(*scene.ball.launch_height)])
    landing = np.array([*rng.uniform(-half, half, 2), scene.ball.radius])
    duration_s = rng.uniform(*scene.ball.flight_s)
    velocity = (landing - start) / duration_s + (0, 0, scene.gravity * duration_s / 2)
    return Flight(start, velocity, duration_s, scene.gravity)


def draw_throw(scene: Scene, rng: np.random.Generator) -> Throw:
    flight, distractor = draw_flight(scene, rng), draw_flight(scene, rng)
    delay_s = rng.uniform(-1, 1) * (scene.distractor.offset_s if scene.distractor else 0)
    floor_color = _draw_color(scene, rng) if scene.random_colors else scene.floor_color
    half = scene.field_size / 2
    objects = []
    for tall, count in ((False, scene.objects.flat), (True, scene.objects.tall)):
        for shape in rng.permutation(count * SHAPE_CHOICE)[:count]:
            x, y = rng.uniform(-half, half, 2)
            if tall:
                edge = half * rng.uniform(1.2, 1.3) * rng.choice([-1, 1])
                x, y = (edge, y) if rng.random() < 0.5 else (x, edge)
            color = PALETTE[rng.integers(len(PALETTE))]
            if scene.random_colors:
                color = _draw_color(scene, rng)
            objects.append(Placement(tall, int(shape), x, y, rng.uniform(0, math.pi), color))
    return Throw(flight, distractor, delay_s, floor_color, objects)


def _draw_color(scene: Scene, rng: np.random.Generator) -> Color:
    while True:
        red, green, blue = rng.random(3)
        if math.dist((red, green, blue), scene.ball.color) >= COLOR_CLEARANCE:
            return red, green, blue
