"""A Panda that holds a cup out in front of it, and follows twists as under MoveIt Servo."""

import math
from collections import deque
from functools import cache

import numpy as np

from srl_common.cup import CupPose, Twist
from srl_common.planar import STOP, Command, Pose
from srl_sim import panda, servo
from srl_sim.poses import quaternion
from srl_sim.scene import Robot, Scene

# From here the flange can go 0.25 m each way before Servo slows it for a singularity.
READY = np.array([0.0, -0.6, 0.0, -2.3, 0.0, 2.2, math.pi / 4])
# From the flange to the middle of the cup's opening, when the arm is ready.
CUP_OFFSET = np.array([0.24, 0.0, -0.03])


@cache
def ready_cup() -> np.ndarray:
    """Where the cup is in the arm's frame, when it is at the field's origin."""
    return panda.link_frames(READY)[-1, :3, 3] + CUP_OFFSET


def mount_of(scene: Scene) -> np.ndarray:
    """Where the arm's frame is in the field's. Their axes are parallel."""
    return np.array([0, 0, scene.landing_height]) - ready_cup()


@cache
def cup_in_hand() -> np.ndarray:
    cup = np.eye(4)
    cup[:3, 3] = ready_cup()
    return np.linalg.inv(panda.link_frames(READY)[-1]) @ cup


class Arm:
    """Stands in for a base, with the cup's `position` and `velocity` in the field.

    It starts at rest with the cup at `position`. A command acts `latency_s` after it is set.
    """

    yaw = 0.0

    def __init__(self, limits: Robot, latency_s: float = 0.0, position: complex = 0j) -> None:
        self.limits = limits
        self.command: Command | Twist = STOP
        self.angles, self.speeds = READY.copy(), np.zeros(len(READY))
        self._pending = deque([Twist()] * round(latency_s / servo.PERIOD_S))
        self._left_s = 0.0
        steps = math.ceil(abs(position) / 0.02)
        for _ in range(steps):
            step = np.array([position.real, position.imag, 0, 0, 0, 0]) / steps
            self.angles += np.linalg.pinv(panda.jacobian(panda.link_frames(self.angles))) @ step
        self._frames: np.ndarray | None = None

    @property
    def frames(self) -> np.ndarray:
        """The poses of `panda.LINKS` and then of the cup, in the arm's frame."""
        if self._frames is None:
            links = panda.link_frames(self.angles)
            self._frames = np.concatenate([links, links[-1:] @ cup_in_hand()])
        return self._frames

    @property
    def cup(self) -> CupPose:
        x, y, z = self.frames[-1, :3, 3].tolist()
        return CupPose(complex(x, y), z, quaternion(self.frames[-1]))

    @property
    def position(self) -> complex:
        return complex(*(self.frames[-1, :2, 3] - ready_cup()[:2]))

    @property
    def pose(self) -> Pose:
        return Pose(self.position)

    @property
    def place(self) -> np.ndarray:
        """All that it takes to draw it."""
        return self.angles

    @place.setter
    def place(self, angles: np.ndarray) -> None:
        self.angles, self._frames = angles, None

    @property
    def velocity(self) -> complex:
        return complex(*panda.jacobian(self.frames[:-1])[:2] @ self.speeds)

    def advance(self, duration_s: float) -> None:
        while duration_s > 1e-9:
            if self._left_s < 1e-9:
                self._pending.append(Twist.of(self.command))
                self.speeds = servo.next_speeds(self.angles, self.speeds, self._pending.popleft())
                self._left_s = servo.PERIOD_S
            step_s = min(duration_s, self._left_s)
            if self.speeds.any():
                self.place = self.angles + self.speeds * step_s
            duration_s, self._left_s = duration_s - step_s, self._left_s - step_s
