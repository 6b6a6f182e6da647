"""What is drawn anew for each throw: the flights, the objects and the colours."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from srl_sim.person import Walk, draw_approach, draw_release_spot
from srl_sim.scene import Camera, Color, Scene
from srl_sim.sensor import Sensor

# The objects of a throw are picked from this many times as many shapes.
SHAPE_CHOICE = 4
# PyBullet never frees a texture, so floors are drawn from this many.
TEXTURES = 16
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
    CAMERA = 3


@dataclass(frozen=True)
class Flight:
    """A ballistic path, with time counted from its release. `drag` is linear, in 1/s."""

    start: np.ndarray
    velocity: np.ndarray
    duration_s: float
    gravity: float
    drag: float = 0.0

    def position_at(self, time_s: float) -> np.ndarray:
        coasted_s, fall = _reach(time_s, self.gravity, self.drag)
        return self.start + self.velocity * coasted_s - (0, 0, fall)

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
class View:
    """`texture` is the strength and the seed of the floor's."""

    camera: Camera
    texture: tuple[float, int]
    sensor: Sensor


@dataclass(frozen=True)
class Throw:
    flight: Flight
    distractor: Flight
    distractor_delay_s: float
    floor_color: Color
    objects: list[Placement]
    view: View
    lying_balls: list[tuple[float, float]]
    walk: Walk | None


def throw_rng(seed: int, stream: Stream, number: int) -> np.random.Generator:
    """Each throw has its own generator, so it is the same whichever process renders it."""
    return np.random.default_rng([seed, stream, number])


def draw_flight(scene: Scene, rng: np.random.Generator) -> Flight:
    half = scene.field_size / 2
    start = np.array([*rng.uniform(-half, half, 2), rng.uniform(*scene.ball.launch_height)])
    if scene.person:
        spot = draw_release_spot(scene, scene.person, rng)
        start[:2] = spot.real, spot.imag
    elif arm := scene.arm:
        bearing = math.radians(arm.throw_bearing_deg) * rng.uniform(-1, 1)
        start[:2] = rng.uniform(*arm.throw_distance) * np.array([np.cos(bearing), np.sin(bearing)])
    landing = np.array([*rng.uniform(-half, half, 2), scene.landing_height])
    duration_s = rng.uniform(*scene.ball.flight_s)
    drag = scene.ball.drag + (scene.variation.drag and rng.uniform(0, scene.variation.drag))
    coasted_s, fall = _reach(duration_s, scene.gravity, drag)
    velocity = (landing - start + (0, 0, fall)) / coasted_s
    return Flight(start, velocity, duration_s, scene.gravity, drag)


def draw_throw(scene: Scene, rng: np.random.Generator, last: Throw | None = None) -> Throw:
    """The person, if there is one, comes from where they made the `last` throw."""
    flight, distractor = draw_flight(scene, rng), draw_flight(scene, rng)
    delay_s = rng.uniform(-1, 1) * (scene.distractor.offset_s if scene.distractor else 0)
    seed = scene.objects.layout_seed
    layout_rng = rng if seed is None else np.random.default_rng(seed)
    floor_color = _draw_color(scene, layout_rng) if scene.random_colors else scene.floor_color
    objects = [
        each for each in _draw_objects(scene, layout_rng) if _is_clear(scene, each.x, each.y)
    ]
    spots = layout_rng.uniform(-0.65, 0.65, (scene.objects.balls, 2)) * scene.field_size
    lying_balls = [(x, y) for x, y in spots if _is_clear(scene, x, y)]
    view, walk = _draw_view(scene, rng.spawn(1)[0]), None
    if scene.person:
        release = flight.start, flight.velocity
        walk = draw_approach(scene, scene.person, release, rng, last.walk if last else None)
    return Throw(flight, distractor, delay_s, floor_color, objects, view, lying_balls, walk)


def _draw_objects(scene: Scene, rng: np.random.Generator) -> list[Placement]:
    half = scene.field_size / 2
    palette = [color for color in PALETTE if _stands_out(scene, color)] or list(PALETTE)
    objects = []
    for tall, count in ((False, scene.objects.flat), (True, scene.objects.tall)):
        for shape in rng.permutation(count * SHAPE_CHOICE)[:count]:
            x, y = rng.uniform(-half, half, 2)
            if tall:
                edge = half * rng.uniform(1.2, 1.3) * rng.choice([-1, 1])
                x, y = (edge, y) if rng.random() < 0.5 else (x, edge)
            color = palette[rng.integers(len(palette))]
            if scene.random_colors:
                color = _draw_color(scene, rng)
            objects.append(Placement(tall, int(shape), x, y, rng.uniform(0, math.pi), color))
    return objects


def _is_clear(scene: Scene, x: float, y: float) -> bool:
    """Whether even the largest object can lie there without covering the marker."""
    marker = scene.marker
    return marker is None or max(abs(x), abs(y)) > marker.paper_size / 2 + scene.field_size / 10


def _stands_out(scene: Scene, color: Color) -> bool:
    return math.dist(color, scene.ball.color) >= scene.objects.color_clearance


def _draw_color(scene: Scene, rng: np.random.Generator) -> Color:
    while True:
        red, green, blue = rng.random(3)
        if _stands_out(scene, (red, green, blue)):
            return red, green, blue


def _draw_view(scene: Scene, rng: np.random.Generator) -> View:
    variation, camera = scene.variation, scene.camera
    shift, turn, tint = rng.uniform(-1, 1, (3, 3))
    reach = math.dist(camera.position, camera.look_at) * math.tan(
        math.radians(variation.camera_turn_deg)
    )
    position = camera.position + variation.camera_shift * shift
    look_at = camera.look_at + variation.camera_shift * shift + reach * turn
    gain = scene.brightness * (1 + variation.lighting * (0.8 * rng.uniform(-1, 1) + 0.2 * tint))
    blur_px, noise = rng.random(2) * (variation.blur_px, variation.noise)
    texture = int(rng.integers(1, TEXTURES + 1))
    jpeg_quality = int(rng.integers(variation.jpeg_quality, 101))
    return View(
        camera.model_copy(update={'position': tuple(position), 'look_at': tuple(look_at)}),
        (variation.texture * texture / TEXTURES, texture)
        if variation.texture
        else (scene.floor_texture, 0),
        Sensor(tuple(gain), blur_px, noise, jpeg_quality, rng, camera.monochrome),
    )


def _reach(time_s: float, gravity: float, drag: float) -> tuple[float, float]:
    """The factor from launch velocity to distance, and the fall, after so long."""
    if drag < 1e-6:
        return time_s, gravity * time_s**2 / 2
    coasted_s = -math.expm1(-drag * time_s) / drag
    return coasted_s, gravity * (time_s - coasted_s) / drag
