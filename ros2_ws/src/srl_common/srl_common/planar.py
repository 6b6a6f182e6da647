"""Motion on the floor. Points and velocities are complex numbers, x + iy."""

import cmath
from typing import NamedTuple, TypeVar

Vector = TypeVar('Vector', float, complex)


class Pose(NamedTuple):
    position: complex = 0j
    yaw: float = 0.0

    def place(self, point: complex) -> complex:
        """From this pose's own frame into the one it is given in."""
        return self.position + point * cmath.rect(1, self.yaw)

    def locate(self, point: complex) -> complex:
        """Into this pose's own frame."""
        return (point - self.position) * cmath.rect(1, -self.yaw)


class Command(NamedTuple):
    """In the base's frame: x is forward, and a positive turn is to the left."""

    velocity: complex = 0j
    turn_rate: float = 0.0


STOP = Command()


def capped(vector: Vector, limit: float) -> Vector:
    return vector if abs(vector) <= limit else vector * (limit / abs(vector))
