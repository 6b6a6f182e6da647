"""How a base may answer its commands. The real one should lie between a quick and a slow model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from srl_catcher.limits import Limits
from srl_common.planar import STOP, Command, Pose, ramp

# Each slow model has a share of the acceleration limits, and reacts so many seconds later. One
# that was worst in both would take too long to tell from a base whose odometry is stuck.
SLOW_MODELS = ((0.7, 0.1), (0.45, 0.02))
# The quick model has this many times the limits: it is as good as instant.
QUICK_SHARE = 100.0
# Where these two stand among the `base_models`.
NOMINAL, QUICK = 0, 1
# A path is traced in steps that are short enough to pass for straight.
STEP_S, STEP_RAD = 0.1, 0.15


@dataclass
class BaseModel:
    """A base as it moves at `time_s`. `pending` are the commands sent, with when each acts."""

    acceleration: float
    turn_acceleration: float
    delay_s: float
    time_s: float
    motion: Command = STOP
    command: Command = STOP
    pending: tuple[tuple[float, Command], ...] = ()

    def send(self, command: Command, now_s: float) -> None:
        if command != (self.pending[-1][1] if self.pending else self.command):
            self.pending += ((now_s + self.delay_s, command),)

    def advance(self, end_s: float) -> Iterator[tuple[complex, float]]:
        """Run until `end_s`, yielding each step's way, in the base's frame, and its turn."""
        while self.time_s < end_s:
            while self.pending and self.pending[0][0] <= self.time_s:
                self.command, self.pending = self.pending[0][1], self.pending[1:]
            next_s = min(end_s, self.pending[0][0]) if self.pending else end_s
            if not self.motion == self.command == STOP:
                turn_rate = max(abs(self.motion.turn_rate), abs(self.command.turn_rate))
                next_s = min(next_s, self.time_s + STEP_RAD / max(turn_rate, STEP_RAD / STEP_S))
                yield self._step(next_s - self.time_s)
            self.time_s = next_s

    def path(self, start: Pose, end_s: float = math.inf) -> list[Pose]:
        """Where it would go from `start`. With no `end_s`, its last command must be a stop."""
        poses = [start]
        for moved, turned in replace(self).advance(end_s):
            poses.append(poses[-1].after(moved, turned))
        return poses

    def furthest(self, command: Command, stop_s: float) -> float:
        """A cheap bound on its way, if it is sent `command` now and a stop at `stop_s`."""
        commands = (self.motion, self.command, command, *(sent for _, sent in self.pending))
        speed = max(abs(each.velocity) for each in commands)
        return speed * (stop_s + self.delay_s - self.time_s + speed / self.acceleration / 2)

    def _step(self, duration_s: float) -> tuple[complex, float]:
        now, wish = self.motion, self.command
        velocity, moved = ramp(now.velocity, wish.velocity, self.acceleration, duration_s)
        rate, turned = ramp(now.turn_rate, wish.turn_rate, self.turn_acceleration, duration_s)
        self.motion = Command(velocity, rate)
        return moved, turned


def base_models(limits: Limits, time_s: float) -> list[BaseModel]:
    """The base as `limits` describe it, a quick one and, for hardware, slow ones."""
    kinds = [(1.0, limits.reaction_s), (QUICK_SHARE, 0.0)]
    if not limits.simulated_base:
        kinds += [(share, limits.reaction_s + later_s) for share, later_s in SLOW_MODELS]
    linear, angular = limits.max_acceleration, limits.max_turn_acceleration
    return [BaseModel(share * linear, share * angular, delay_s, time_s) for share, delay_s in kinds]
