"""How the robot's base moves. Points and velocities on the floor are complex numbers, x + iy."""

from dataclasses import dataclass

import numpy as np

from srl_sim.scene import Robot, Scene


@dataclass
class Base:
    """A holonomic base that follows a velocity command as fast as its limits let it."""

    limits: Robot
    position: complex = 0j
    velocity: complex = 0j
    command: complex = 0j

    def advance(self, duration_s: float) -> None:
        change = _capped(self.command, self.limits.max_speed) - self.velocity
        change = _capped(change, self.limits.max_acceleration * duration_s)
        ramp_s = abs(change) / self.limits.max_acceleration
        self.velocity += change
        self.position += self.velocity * duration_s - change * ramp_s / 2


class Wanderer:
    """Sends the robot between random points, so that the picture of it says nothing of the ball."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._half = scene.field_size / 2
        self._rng = rng
        self._goal = 0j
        self._until_s = -np.inf

    def draw_point(self) -> complex:
        return complex(*self._rng.uniform(-self._half, self._half, 2))

    def steer(self, base: Base, time_s: float) -> None:
        if time_s >= self._until_s:
            self._goal, self._until_s = self.draw_point(), time_s + self._rng.uniform(0.5, 2.0)
        base.command = 2 * (self._goal - base.position)


def _capped(vector: complex, limit: float) -> complex:
    return vector if abs(vector) <= limit else vector * (limit / abs(vector))
