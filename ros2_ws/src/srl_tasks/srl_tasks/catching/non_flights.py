"""Clips of a ball that is not in flight, for which a landing model must give no estimate."""

import cmath
import math
from collections.abc import Callable, Iterator

import numpy as np

from srl_encoder.encoder import Encoder
from srl_sim.robot import Wanderer
from srl_sim.scene import Scene
from srl_sim.simulation import Simulation
from srl_sim.throws import Flight, draw_throw
from srl_sim.world import World

CLIP_WINDOWS = 4

Path = Callable[[float], np.ndarray]
"""From the time since the clip's middle to the ball's position."""


def _somewhere(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Over the field, from the floor up to the top of the highest flights."""
    half, ball = scene.field_size / 2, scene.ball
    top = ball.launch_height[1] + scene.gravity * ball.flight_s[1] ** 2 / 8
    return np.array([*rng.uniform(-half, half, 2), rng.uniform(ball.radius, top)])


def _held(scene: Scene, flight: Flight, rng: np.random.Generator) -> Path:
    place, tremor = _somewhere(scene, rng), scene.ball.diameter * rng.uniform(0, 0.03)
    return lambda time_s: place + rng.normal(0, tremor, 3)


def _carried(scene: Scene, flight: Flight, rng: np.random.Generator) -> Path:
    """At up to the speed of a usual throw, bobbing with each step."""
    place = _somewhere(scene, rng)
    speed = rng.uniform(0, 0.7) * scene.field_size / scene.ball.flight_s[1]
    velocity = cmath.rect(speed, rng.uniform(0, math.tau))
    bob, phase = scene.ball.diameter * rng.uniform(0, 0.1), rng.uniform(0, math.tau)
    return lambda t: (
        place + np.array([velocity.real * t, velocity.imag * t, bob * math.sin(11 * t + phase)])
    )


def _swinging(scene: Scene, flight: Flight, rng: np.random.Generator) -> Path:
    lowest, length = (
        _somewhere(scene, rng) * (0.7, 0.7, 0.6),
        scene.field_size * rng.uniform(0.1, 0.5),
    )
    lowest[2] = max(lowest[2], scene.ball.radius)
    reach, (heading, phase) = math.radians(rng.uniform(5, 60)), rng.uniform(0, math.tau, 2)

    def position(time_s: float) -> np.ndarray:
        angle = reach * math.sin(math.sqrt(scene.gravity / length) * time_s + phase)
        aside = cmath.rect(math.sin(angle), heading)
        return lowest + length * np.array([aside.real, aside.imag, 1 - math.cos(angle)])

    return position


def _frozen(scene: Scene, flight: Flight, rng: np.random.Generator) -> Path:
    """Stopped in mid-flight while the rest of the picture goes on, which is the harder case."""
    stop_s = rng.uniform(scene.window.span_s, flight.duration_s)
    # Each window holds the stop or lies after it, and the first ends one gap after it.
    middle_s = stop_s + scene.window.gap_s * (CLIP_WINDOWS + 1) / 2 - scene.window.span_s / 2
    return lambda time_s: flight.position_at(min(middle_s + time_s, stop_s))


PATHS = {'held': _held, 'carried': _carried, 'swinging': _swinging, 'frozen': _frozen}


def clips(
    scene: Scene, kind: str, count: int, seed: int
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The stamps and the frames of each, one gap apart. The robot roams meanwhile."""
    stamps_s = scene.window.gap_s * np.arange(scene.window.frames + CLIP_WINDOWS - 1)
    with World(scene) as world:
        for number in range(count):
            rng = np.random.default_rng([seed, list(PATHS).index(kind), number])
            throw, wanderer = draw_throw(scene, rng), Wanderer(scene, rng)
            path = PATHS[kind](scene, throw.flight, rng)
            world.arrange(throw)
            world.place_robot(wanderer.draw_point())
            world.release(throw.distractor, distractor=True)
            frames: list[np.ndarray] = []
            for stamp_s in stamps_s:
                wanderer.steer(world.base, stamp_s)
                world.advance(scene.window.gap_s * bool(frames))
                world.put_ball(path(stamp_s - stamps_s.mean()), np.zeros(3))
                frames.append(world.render())
            yield stamps_s, frames


def share_with_estimate(model: str, scene: Scene, kind: str, count: int, seed: int) -> float:
    """Of the windows in `count` clips."""
    encoder, estimates = Encoder.load(model), 0
    for stamps_s, frames in clips(scene, kind, count, seed):
        encoder.reset()
        estimates += sum(each is not None for each in map(encoder.push, frames, stamps_s))
    return estimates / (count * CLIP_WINDOWS)


def estimates_in_stroll(model: str, scene: Scene, duration_s: float, seed: int) -> int:
    """While the scene's person walks about with the ball. With none, a catcher stands still."""
    encoder, estimates = Encoder.load(model), 0
    with World(scene) as world:
        simulation = Simulation(world, seed, stroll_s=duration_s)
        while not simulation.finished:
            stamp_s = simulation.step().time_s
            estimates += encoder.push(world.render(), stamp_s) is not None
    return estimates
