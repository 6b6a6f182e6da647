"""Turns landing estimates and odometry into a velocity command. Floor points are x + iy."""

import cmath
import math
from enum import Enum

import numpy as np
from pydantic import Field

from srl_common.config import Config

# An estimate this many squared standard deviations from the fused point is an outlier.
OUTLIER = 25.0
# After this many outliers in a row it is the fused point that is wrong.
MAX_OUTLIERS = 3
# The weight kept by older estimates at each new one. Their errors are not independent.
MEMORY = 0.8
# Braking plans with this share of the acceleration limit, leaving the rest for corrections.
BRAKING_SHARE = 0.9


class Limits(Config):
    """The defaults are those of the reference task, in its units."""

    max_speed: float = Field(12.0, gt=0, le=100, description='Top speed.')
    max_acceleration: float = Field(30.0, gt=0, le=1000, description='Top acceleration.')
    reaction_s: float = Field(
        0.06, gt=0, le=2, description='Time from an odometry reading until a command acts.'
    )
    timeout_s: float = Field(
        0.2, gt=0, le=5, description='Stop when estimates or odometry are older than this.'
    )
    fence: float = Field(
        12.0, gt=0, le=1e4, description='Stop for a point beyond ±fence in x or y of the field.'
    )


class State(Enum):
    DRIVING = 'driving to the landing point'
    NO_ESTIMATE = 'no fresh landing estimate'
    NO_ODOMETRY = 'no fresh odometry'
    FENCED = 'the landing point is outside the fence'


class Controller:
    """All times are arrival times on one clock, so an offset camera clock changes nothing."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.state = State.NO_ESTIMATE
        self.goal = 0j
        self._information = np.zeros((2, 2))
        self._outliers = 0
        self._position = 0j
        self._estimate_s = self._odometry_s = -math.inf

    def observe_estimate(self, point: np.ndarray, covariance: np.ndarray, now_s: float) -> None:
        """Fuse a landing point. One that is not finite stops the robot."""
        if not (np.isfinite(point).all() and np.isfinite(covariance).all()):
            self._estimate_s = -math.inf
            return
        # Zeros mean "unknown" in ROS, and must not give infinite weight.
        spreads, axes = np.linalg.eigh(covariance)
        covariance = axes * np.maximum(spreads, 1e-6) @ axes.T
        surprise = point - (self.goal.real, self.goal.imag)
        if not self._is_fresh(self._estimate_s, now_s) or self._outliers >= MAX_OUTLIERS:
            self._information = np.zeros((2, 2))
        else:
            expected = covariance + np.linalg.inv(self._information)
            if surprise @ np.linalg.solve(expected, surprise) > OUTLIER:
                self._outliers += 1
                return
        weight = np.linalg.inv(covariance)
        self._information = MEMORY * self._information + weight
        self.goal += complex(*np.linalg.solve(self._information, weight @ surprise))
        self._outliers, self._estimate_s = 0, now_s

    def observe_position(self, position: complex, now_s: float) -> None:
        self._position = position
        self._odometry_s = now_s if cmath.isfinite(position) else -math.inf

    def command(self, now_s: float) -> complex:
        """The velocity to drive at, in the field's frame."""
        limits = self.limits
        if not self._is_fresh(self._odometry_s, now_s):
            self.state = State.NO_ODOMETRY
        elif not self._is_fresh(self._estimate_s, now_s):
            self.state = State.NO_ESTIMATE
        elif max(abs(self.goal.real), abs(self.goal.imag)) > limits.fence:
            self.state = State.FENCED
        else:
            self.state = State.DRIVING
            distance, bearing = cmath.polar(self.goal - self._position)
            # The top speed from which the robot, after its reaction time, can stop at the goal.
            braking = BRAKING_SHARE * limits.max_acceleration
            lag = braking * limits.reaction_s
            speed = math.sqrt(lag**2 + 2 * braking * distance) - lag
            return cmath.rect(min(speed, limits.max_speed), bearing)
        return 0j

    def _is_fresh(self, then_s: float, now_s: float) -> bool:
        return 0 <= now_s - then_s <= self.limits.timeout_s
