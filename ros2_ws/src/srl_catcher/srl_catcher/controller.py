"""Turns landing estimates and odometry into a velocity command."""

import cmath
import math
from enum import Enum
from typing import Literal

import numpy as np
from pydantic import Field

from srl_catcher.fusion import Fusion
from srl_common.config import Config
from srl_common.planar import STOP, Command, Pose, capped

# Braking plans with this share of the acceleration limit, leaving the rest for corrections.
BRAKING_SHARE = 0.9


class Limits(Config):
    """In the odometry's units. The defaults are slow enough for a first run on a real robot."""

    drive: Literal['holonomic', 'differential'] = Field(
        'holonomic', description='The kind of base.'
    )
    max_speed: float = Field(0.3, gt=0, le=1e4, description='Top speed, m/s.')
    max_acceleration: float = Field(0.5, gt=0, le=1e4, description='Top acceleration, m/s².')
    max_turn_rate: float = Field(1.0, gt=0, le=1e4, description='Differential drive only, rad/s.')
    max_turn_acceleration: float = Field(
        2.0, gt=0, le=1e4, description='Differential drive only, rad/s².'
    )
    reaction_s: float = Field(
        0.06, gt=0, le=2, description='Time from an odometry reading until a command acts.'
    )
    timeout_s: float = Field(
        0.2, gt=0, le=5, description='Stop when estimates or odometry are older than this.'
    )
    metres_per_unit: float = Field(1.0, gt=0, le=1e4, description="The size of the model's unit.")
    fence: float = Field(
        1.0,
        gt=0,
        le=1e4,
        description="Stop for a point beyond ±fence m on either of the field's axes.",
    )


class State(Enum):
    DRIVING = 'driving to the landing point'
    NO_ESTIMATE = 'no fresh landing estimate'
    NO_ODOMETRY = 'no fresh odometry'
    FENCED = 'the landing point is outside the fence'


class Controller:
    """All times are arrival times on one clock, so an offset camera clock changes nothing.

    `field` is the pose of the field in the odometry's frame.
    """

    def __init__(self, limits: Limits, field: Pose | None = None) -> None:
        self.limits = limits
        self.field = field or Pose()
        self.state = State.NO_ESTIMATE
        self._fusion = Fusion()
        self._pose = Pose()
        self._estimate_s = self._odometry_s = self._command_s = -math.inf
        self._command = self._motion = STOP

    @property
    def goal(self) -> complex:
        """The fused landing point, in metres in the field's frame."""
        return complex(*self._fusion.point) * self.limits.metres_per_unit

    def observe_estimate(self, point: np.ndarray, covariance: np.ndarray, now_s: float) -> None:
        """Take a landing point in the model's unit. One that is not finite stops the robot."""
        if not self._is_fresh(self._estimate_s, now_s):
            self._fusion.clear()
        if not (np.isfinite(point).all() and np.isfinite(covariance).all()):
            self._estimate_s = -math.inf
        elif self._fusion.add(point, covariance):
            self._estimate_s = now_s

    def observe_pose(self, pose: Pose, now_s: float) -> None:
        self._pose = pose
        self._odometry_s = now_s if all(map(cmath.isfinite, pose)) else -math.inf

    def command(self, now_s: float) -> Command:
        """A stop comes at once; any other command keeps to the acceleration limits."""
        self._motion = self._toward(self._command, max(now_s - self._command_s, 0))
        if not self._is_fresh(self._odometry_s, now_s):
            self.state = State.NO_ODOMETRY
        elif not self._is_fresh(self._estimate_s, now_s):
            self.state = State.NO_ESTIMATE
        elif not max(abs(self.goal.real), abs(self.goal.imag)) <= self.limits.fence:
            self.state = State.FENCED
        else:
            self.state = State.DRIVING
        driving = self.state is State.DRIVING
        self._command = self._toward(self._wish(), self.limits.reaction_s) if driving else STOP
        self._command_s = now_s
        return self._command

    def hold(self) -> None:
        """Note that the last command was not sent, so the next starts from rest."""
        self._command = self._motion = STOP

    def _wish(self) -> Command:
        limits = self.limits
        offset = self._pose.locate(self.field.place(self.goal))
        if limits.drive == 'holonomic':
            speed = self._approach(abs(offset), limits.max_speed, limits.max_acceleration)
            return Command(cmath.rect(speed, cmath.phase(offset)))
        # Backwards is as good as forwards. Within reach of one reaction, turning only dithers.
        bearing = math.atan2(math.copysign(1, offset.real) * offset.imag, abs(offset.real))
        if abs(offset) < limits.max_acceleration * limits.reaction_s**2:
            bearing = 0.0
        speed = self._approach(offset.real, limits.max_speed, limits.max_acceleration)
        turn_rate = self._approach(bearing, limits.max_turn_rate, limits.max_turn_acceleration)
        return Command(complex(speed * math.cos(bearing) ** 2), turn_rate)

    def _approach(self, distance: float, max_speed: float, max_acceleration: float) -> float:
        """The top speed from which, after the reaction time, braking ends at `distance`."""
        braking = BRAKING_SHARE * max_acceleration
        lag = braking * self.limits.reaction_s
        speed = math.sqrt(lag**2 + 2 * braking * abs(distance)) - lag
        return math.copysign(min(speed, max_speed), distance)

    def _toward(self, wish: Command, duration_s: float) -> Command:
        """How the base would move after following `wish` for so long."""
        (velocity, turn_rate), limits = self._motion, self.limits
        return Command(
            velocity + capped(wish.velocity - velocity, limits.max_acceleration * duration_s),
            turn_rate
            + capped(wish.turn_rate - turn_rate, limits.max_turn_acceleration * duration_s),
        )

    def _is_fresh(self, then_s: float, now_s: float) -> bool:
        return 0 <= now_s - then_s <= self.limits.timeout_s
