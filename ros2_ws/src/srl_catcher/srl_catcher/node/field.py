"""Where the field lies in the odometry's frame: by tf2, or as the parameters say."""

import math
from typing import Any

from srl_catcher.node.transforms import Transforms, plain_frame
from srl_common.planar import Pose

# The catcher takes the field for level in the odometry's frame, and refuses one that leans more.
MAX_TILT_RAD = 0.2


class FieldLocator:
    """`given` is the pose in the parameters, or None if they hold none that can be relied on."""

    def __init__(self, frame: str, transforms: Transforms | None, given: Pose | None) -> None:
        self.frame = plain_frame(frame)
        self._transforms, self._given = transforms, given
        self._tilt_rad = 0.0

    def locate(self, odometry_frame: str) -> Pose | None:
        self._tilt_rad = 0.0
        if self._given and not self._transforms:
            return self._given
        if odometry_frame == self.frame:
            return Pose()
        if not (self._transforms and (found := self._transforms.find(odometry_frame, self.frame))):
            return None
        place, turn = found.transform.translation, found.transform.rotation
        self._tilt_rad = 2 * math.atan2(math.hypot(turn.x, turn.y), math.hypot(turn.z, turn.w))
        return planar_pose(place, turn) if self._tilt_rad <= MAX_TILT_RAD else None

    def explain(self, odometry_frame: str) -> str:
        """Why `locate` finds nothing."""
        if self._tilt_rad:
            return (
                f'{self.frame!r} leans by {self._tilt_rad:.2f} rad in {odometry_frame!r}: '
                'the z axes of both must point up'
            )
        cause = 'use_tf2 is true, but tf2 is not installed: install it'
        if self._transforms:
            cause = f'tf2 has no transform from {odometry_frame!r} to {self.frame!r}: publish one'
        return f'{cause}, or set use_tf2 to false and give field_x, field_y and field_yaw'


def planar_pose(position: Any, turn: Any) -> Pose:
    """The yaw is NaN if the quaternion holds none, as when it is all zeros."""
    sine = 2 * (turn.w * turn.z + turn.x * turn.y)
    cosine = turn.w * turn.w + turn.x * turn.x - turn.y * turn.y - turn.z * turn.z
    yaw = math.atan2(sine, cosine) if sine or cosine else math.nan
    return Pose(complex(position.x, position.y), yaw)
