"""A cup on its plane is a holonomic base. This adds the two things that a base lacks."""

import math

import numpy as np

from srl_catcher.controller import Controller
from srl_catcher.limits import Limits
from srl_common.cup import CupPose, Twist
from srl_common.planar import Pose, capped

# Errors of height and orientation die away over this much travel. They are corrected by the metre
# and not by the second, so whatever stops the travel stops the corrections: a stuck pose too.
SETTLING_M = 0.1
# The most that one metre of travel corrects.
MAX_CLIMB_M, MAX_TURN_RAD = 0.15, 0.3
# A cup that has turned this far is a fault.
TURNED_RAD = 0.3


class ArmController(Controller):
    """Keeps the cup's height at the plane's, and its orientation as it was when enabled."""

    def __init__(
        self,
        limits: Limits,
        field: Pose | None = None,
        dry_run: bool = False,
        averaged_estimates: bool = False,
    ) -> None:
        super().__init__(limits, field, dry_run, averaged_estimates)
        self.height = math.nan
        self._held: np.ndarray | None = None
        self._turn_back = np.zeros(3)

    @property
    def is_on_plane(self) -> bool:
        return abs(self.height - self.limits.plane_height) <= self.limits.height_margin

    def observe_cup(self, cup: CupPose, now_s: float, age_s: float = 0.0) -> None:
        size = math.hypot(*cup.orientation)
        if not (math.isfinite(cup.height) and 0 < size < math.inf):
            self.observe_pose(Pose(complex(math.nan)), now_s, age_s)
            return
        self.observe_pose(Pose(cup.position), now_s, age_s)
        orientation = np.array(cup.orientation) / size
        if self._held is None:
            self._held = orientation
        self.height, self._turn_back = cup.height, _turn_between(orientation, self._held)
        if not self.fault and (turned := math.hypot(*self._turn_back)) > TURNED_RAD:
            self.fault = f'the cup has turned by {turned:.2f} rad'

    def twist(self, now_s: float, sent: bool = True) -> Twist:
        velocity = self.command(now_s, sent).velocity
        if not velocity:
            return Twist()
        climb = capped((self.limits.plane_height - self.height) / SETTLING_M, MAX_CLIMB_M)
        turned = math.hypot(*self._turn_back)
        turn = self._turn_back / max(SETTLING_M, turned / MAX_TURN_RAD)
        # The climb must not take the cup over its top speed.
        velocity = capped(velocity, self.limits.max_speed / math.hypot(1, climb))
        x, y, z = (abs(velocity) * turn).tolist()
        return Twist((velocity.real, velocity.imag, abs(velocity) * climb), (x, y, z))

    def clear_fault(self) -> None:
        if self.fault:
            self._let_go()
        super().clear_fault()

    def release(self) -> None:
        self._let_go()
        super().release()

    def explain_outside(self) -> str:
        if self.is_on_plane:
            return super().explain_outside()
        return (
            f"the cup's z is {self.height:.3f} m, not {self.limits.plane_height:g}: "
            'move the cup to the plane, or set plane_height'
        )

    def _let_go(self) -> None:
        self._held, self._turn_back = None, np.zeros(3)

    def _is_inside(self, field: Pose) -> bool:
        return self.is_on_plane and super()._is_inside(field)


def _turn_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The rotation vector from one unit quaternion to another, in the frame they are given in."""
    axis = start[3] * end[:3] - end[3] * start[:3] + np.cross(start[:3], end[:3])
    sine, cosine = math.hypot(*axis), float(start @ end)
    return axis * math.copysign(2 * math.atan2(sine, abs(cosine)) / sine, cosine) if sine else axis
