"""How the robot's base moves."""

import cmath
from dataclasses import dataclass

import numpy as np

from srl_common.planar import STOP, Command, Pose, capped, ramp
from srl_sim.arm import Arm
from srl_sim.scene import Robot, Scene


@dataclass
class Base:
    """Follows `command` as fast as its limits let it. `velocity` is in its own frame."""

    limits: Robot
    position: complex = 0j
    yaw: float = 0.0
    velocity: complex = 0j
    turn_rate: float = 0.0
    command: Command = STOP

    @property
    def pose(self) -> Pose:
        return Pose(self.position, self.yaw)

    @property
    def place(self) -> np.ndarray:
        """All that it takes to draw it."""
        return np.array([self.position.real, self.position.imag])

    @place.setter
    def place(self, point: np.ndarray) -> None:
        self.position = complex(*point)

    def advance(self, duration_s: float) -> None:
        limits, (velocity, turn_rate) = self.limits, self.command
        if limits.drive == 'differential':
            velocity = complex(velocity.real)
        velocity = capped(velocity, limits.max_speed)
        self.velocity, moved = ramp(self.velocity, velocity, limits.max_acceleration, duration_s)
        turn_rate = capped(turn_rate, limits.max_turn_rate)
        self.turn_rate, turned = ramp(
            self.turn_rate, turn_rate, limits.max_turn_acceleration, duration_s
        )
        self.position, self.yaw = self.pose.after(moved, turned)


class Wanderer:
    """Sends the robot between random points, so that the picture of it says nothing of the ball."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._half = scene.field_size / 2
        self._rng = rng
        self._goal = 0j
        self._until_s = -np.inf

    def draw_point(self) -> complex:
        return complex(*self._rng.uniform(-self._half, self._half, 2))

    def steer(self, base: Base | Arm, time_s: float) -> None:
        if time_s >= self._until_s:
            self._goal, self._until_s = self.draw_point(), time_s + self._rng.uniform(0.5, 2.0)
        offset = base.pose.locate(self._goal)
        turns = base.limits.drive == 'differential'
        base.command = Command(2 * offset, 2 * cmath.phase(offset) if turns else 0.0)
