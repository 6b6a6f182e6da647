"""Targets that are points in the first camera's picture: x, y pairs in its pixels."""

from collections.abc import Sequence

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Camera

# A point may be marked this share of a side beyond the edge, as a half-hidden limb is.
MAX_OUTSIDE = 0.25
# No pixel coordinates are all below this, but fractions from 0 or −1 to 1 are.
MAX_FRACTION = 1.5
# What trackers write for a point that they lost, and the share of points that gives it away.
PLACEHOLDERS, MAX_PLACEHOLDER_SHARE = (0, -1), 0.05


def point_names(size: int) -> list[str]:
    return [f'point_{index // 2}_{"xy"[index % 2]}' for index in range(size)]


def in_source_pixels(
    targets: np.ndarray, sizes: Sequence[tuple[int, int]], camera: Camera, origin: str
) -> np.ndarray:
    """From the pixels of pictures of these `sizes`: one for each row, or one for all.

    Half a point is unseen, and so is one that the camera's crop cuts off.
    """
    crop = camera.crop
    assert crop
    if targets.shape[1] % 2:
        raise SrlError(f'{origin} has {targets.shape[1]} numbers: give an x and a y for each point')
    points = targets.reshape(len(targets), -1, 2).astype(float)
    points[~np.isfinite(points).all(axis=2)] = np.nan
    own = np.broadcast_to(sizes, (len(points), 2))[:, None]
    for row, point, _ in np.argwhere(np.abs((points + 0.5) / own - 0.5) > 0.5 + MAX_OUTSIDE)[:1]:
        (x, y), (width, height) = points[row, point], own[row, 0]
        raise SrlError(
            f'{origin} has a point at {x:g}, {y:g}, far outside its {width}×{height} picture: '
            'give x, then y, in pixels of that picture, and NaN or nothing for an unseen point'
        )
    scale = (crop.source_width, crop.source_height) / own
    points = points * scale + (scale - 1) / 2
    if (crop.width, crop.height) != (crop.source_width, crop.source_height):
        inside = (points + 0.5 - (crop.x, crop.y)) / (crop.width, crop.height)
        points[((inside < 0) | (inside > 1)).any(axis=2)] = np.nan
    return points.reshape(targets.shape)


def check_points(targets: np.ndarray, origin: str) -> None:
    """Raise if all the points of a source, taken together, can't be places in its pictures."""
    points = targets.reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise SrlError(f'no point is seen in {origin}: label some, with both x and y')
    if np.abs(points).max() <= MAX_FRACTION:
        raise SrlError(
            f'the points in {origin} are fractions of the picture: multiply x by its width and y '
            'by its height'
        )
    for value in PLACEHOLDERS:
        count = (points == value).all(axis=1).sum()
        if count > max(MAX_PLACEHOLDER_SHARE * len(points), 2):
            raise SrlError(
                f'{count} points in {origin} are at exactly {value}, {value}: give NaN or nothing '
                'for an unseen point'
            )
