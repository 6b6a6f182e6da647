"""Compares the odometry with what the commands should have done."""

import math
from collections import deque
from typing import NamedTuple

from srl_catcher.base_model import NOMINAL
from srl_catcher.limits import Limits
from srl_common.planar import Pose

# A step is a jump if it exceeds the commanded one by these, and by what JITTER_S at top speed adds.
JUMP_M, JUMP_RAD, JITTER_S = 0.08, 0.25, 0.1
# The odometry lags if, over SHORTEST_S or more, it shows under LEAST_SHARE of the commanded way
# and misses at least SHORTFALL of it. These keep a default robot's blind run under 0.25 m.
SHORTEST_S, LEAST_SHARE, SHORTFALL_M, SHORTFALL_RAD = 0.25, 0.35, 0.03, 0.15
# A robot whose odometry lags is braked at once. If it still lags after this long, that is a fault.
PATIENCE_S = 0.5
# Slower turns are not expected to show: they are lost in a dead band, or correct a base that veers.
LEAST_TURN_RATE = 0.15
# Slower travel may be lost in a dead band too. A share of it is expected, so that creeping ends.
LEAST_SPEED, CREEP_SHARE = 0.06, 0.3
BASE_CAUSES = 'the base is blocked, switched off or of another drive'
ARM_CAUSES = (
    'Servo is paused, is not switched to twist commands, is on another clock, or has halted the arm'
)


class _Mark(NamedTuple):
    """The ways covered up to a time: by the odometry, and by each model of the base."""

    time_s: float
    measured: complex
    expected: list[complex]


class _Progress:
    """Follows either travel or turning. It keeps each mark until the way from it has shown."""

    def __init__(self, shortfall: float) -> None:
        self.lags = False
        self._shortfall = shortfall
        self._marks: deque[_Mark] = deque(maxlen=200)
        self._now: _Mark | None = None

    def add(self, measured: complex, expected: list[complex], period_s: float) -> None:
        before = self._now or _Mark(0, 0, [0] * len(expected))
        time_s = before.time_s + period_s
        if not self._marks or abs(before.expected[NOMINAL] - self._marks[-1].expected[NOMINAL]) > (
            self._shortfall / 10
        ):
            self._marks.append(before)
        totals = [way + step for way, step in zip(before.expected, expected, strict=True)]
        # Uncommanded motion, such as a push, neither counts for the odometry nor against it.
        self._now = now = _Mark(time_s, before.measured + measured * any(expected), totals)
        self.lags = False
        for mark in list(self._marks):
            ways = [end - start for start, end in zip(mark.expected, totals, strict=True)]
            if time_s - mark.time_s < SHORTEST_S or abs(ways[NOMINAL]) < self._shortfall:
                continue
            direction = ways[NOMINAL] / abs(ways[NOMINAL])
            least = min((way / direction).real for way in ways)
            shown = ((now.measured - mark.measured) / direction).real
            if least < self._shortfall:
                continue
            if shown >= LEAST_SHARE * least:
                self._marks.remove(mark)
            elif least - shown >= self._shortfall:
                self.lags = True

    def unseen(self, model: int) -> complex:
        """The way that this model has covered, and that the odometry has yet to show."""
        if not (self._marks and self._now):
            return 0j
        start, end = self._marks[0], self._now
        return end.expected[model] - start.expected[model] - (end.measured - start.measured)


class OdometryCheck:
    """`lags` asks for a stop, which a healthy base that was only slow soon ends."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._travel, self._turning = _Progress(SHORTFALL_M), _Progress(SHORTFALL_RAD)
        self._pose: Pose | None = None
        self._lagged_s = 0.0

    @property
    def lags(self) -> bool:
        return self._travel.lags or self._turning.lags

    def unseen(self, model: int) -> complex:
        """How far the robot is from its pose, in its frame, if the odometry has just got stuck."""
        return self._travel.unseen(model)

    def observe(self, pose: Pose, period_s: float, ways: list[complex], turns: list[float]) -> str:
        """Takes what each model of the base did since the last pose. Returns the fault, if any."""
        before, self._pose = self._pose, pose
        if before is None:
            return ''
        turned = math.remainder(pose.yaw - before.yaw, math.tau)
        moved = Pose(before.position, before.yaw + turned / 2).locate(pose.position)
        limits = self._limits
        is_arm = limits.drive == 'arm'
        source = "the cup's pose" if is_arm else 'the odometry'
        distance = math.hypot(moved.real, moved.imag)
        if not distance <= max(map(abs, ways)) + JUMP_M + JITTER_S * limits.max_speed:
            return f'{source} jumped by {distance:.3g} m'
        if abs(turned) > max(map(abs, turns)) + JUMP_RAD + JITTER_S * limits.max_turn_rate:
            return f"the odometry's heading jumped by {abs(turned):.2f} rad"
        if max(map(abs, turns)) < LEAST_TURN_RATE * period_s:
            turns = [0.0] * len(turns)
        slow = max(map(abs, ways)) < LEAST_SPEED * period_s
        self._travel.add(moved, [*ways, ways[NOMINAL] * (CREEP_SHARE if slow else 1)], period_s)
        self._turning.add(turned, [complex(turn) for turn in turns], period_s)
        self._lagged_s = self._lagged_s + period_s if self.lags else 0.0
        if self._lagged_s < PATIENCE_S:
            return ''
        verb, causes = (
            'move' if self._travel.lags else 'turn',
            ARM_CAUSES if is_arm else BASE_CAUSES,
        )
        return f'{source} does not {verb} as commanded: it is stuck or reversed, or {causes}'
