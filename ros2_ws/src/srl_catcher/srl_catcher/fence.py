"""The square that the robot's centre keeps within. Points are in the field's frame."""

import math
from dataclasses import replace

from srl_catcher.base_model import BaseModel
from srl_common.planar import STOP, Command, Pose

# Room for the odometry's noise.
MARGIN_M = 0.01
OUTWARD = (1, 1j, -1, -1j)


class Fence:
    def __init__(self, half_width_m: float) -> None:
        self._half_width_m = half_width_m
        self._margin_m = min(MARGIN_M, half_width_m / 20)

    def surrounds(self, point: complex) -> bool:
        return _extent(point) <= self._half_width_m

    def holds_robot(self, position: complex) -> bool:
        """Noise doesn't put a robot that stands on the fence outside it."""
        return _extent(position) <= self._half_width_m + self._margin_m

    def nearest_goal(self, point: complex) -> complex:
        """Far enough inside that the robot can get there without being held back."""
        most = self._half_width_m - 3 * self._margin_m
        return complex(*(min(max(part, -most), most) for part in (point.real, point.imag)))

    def room(self, position: complex, velocity: complex) -> float:
        """How far the robot can go straight on."""
        most, speed = self._half_width_m - self._margin_m, abs(velocity)
        return min(
            (
                max(most - (position / side).real, 0) * speed / (velocity / side).real
                for side in OUTWARD
                if (velocity / side).real > 0
            ),
            default=math.inf,
        )

    def allows(
        self, command: Command, base: BaseModel, start: Pose, now_s: float, hold_s: float
    ) -> bool:
        """Whether `base` can follow `command` for `hold_s`, and still stop inside.

        `start` is its pose at its own time. Within the margin, a command is allowed if it takes
        the base no further out than a stop would.
        """
        most = self._half_width_m - self._margin_m
        if _extent(start.position) + base.furthest(command, now_s + hold_s) <= most:
            return True
        going = replace(base)
        going.send(command, now_s)
        going.send(STOP, now_s + hold_s)
        reach = _reach(going.path(start))
        if max(reach) <= most:
            return True
        stopping = replace(base)
        stopping.send(STOP, now_s)
        least = _reach(stopping.path(start))
        return all(far <= max(most, near + 1e-9) for far, near in zip(reach, least, strict=True))


def _extent(point: complex) -> float:
    return max(abs(point.real), abs(point.imag))


def _reach(path: list[Pose]) -> list[float]:
    """How far the path goes toward each side."""
    return [max((pose.position / side).real for pose in path) for side in OUTWARD]
