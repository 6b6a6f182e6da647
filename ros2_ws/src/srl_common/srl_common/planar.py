"""Motion on the floor. Points and velocities are complex numbers, x + iy."""

import cmath
from typing import NamedTuple


class Pose(NamedTuple):
    position: complex = 0j
    yaw: float = 0.0

    def place(self, point: complex) -> complex:
        """From this pose's own frame into the one it is given in."""
        return self.position + point * cmath.rect(1, self.yaw)

    def locate(self, point: complex) -> complex:
        """Into this pose's own frame."""
        return (point - self.position) * cmath.rect(1, -self.yaw)

    def after(self, moved: complex, turned: float) -> 'Pose':
        """After a short step, with `moved` in the frame that turns along."""
        return Pose(self.position + moved * cmath.rect(1, self.yaw + turned / 2), self.yaw + turned)


class Command(NamedTuple):
    """In the base's frame: x is forward, and a positive turn is to the left."""

    velocity: complex = 0j
    turn_rate: float = 0.0


STOP = Command()


def capped[Vector: (float, complex)](vector: Vector, limit: float) -> Vector:
    return vector if abs(vector) <= limit else vector * (limit / abs(vector))


def ramp[Vector: (float, complex)](
    speed: Vector, wish: Vector, limit: float, duration_s: float
) -> tuple[Vector, Vector]:
    """The new speed, and the way covered, when accelerating at `limit` toward `wish`."""
    change = capped(wish - speed, limit * duration_s)
    return speed + change, (speed + change) * duration_s - change * abs(change) / limit / 2
