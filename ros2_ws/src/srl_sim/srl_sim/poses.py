"""Poses in space, as 4 × 4 matrices."""

import math

import numpy as np


def turned(axis: int, angle: float) -> np.ndarray:
    """The pose that is turned about x, y or z."""
    pose, first, second = np.eye(4), (axis + 1) % 3, (axis + 2) % 3
    pose[first, first] = pose[second, second] = math.cos(angle)
    pose[second, first], pose[first, second] = math.sin(angle), -math.sin(angle)
    return pose


def quaternion(pose: np.ndarray) -> tuple[float, float, float, float]:
    """The x, y, z and w of a pose's rotation. SciPy's takes half a second to import."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = pose[:3, :3].tolist()
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    # Each row is the quaternion times one of its parts. The longest has the least rounding error.
    x, y, z, w = longest = max(rows, key=lambda row: math.hypot(*row))
    size = math.hypot(*longest)
    return x / size, y / size, z / size, w / size
