"""Known points on the floor, and the cameras that they suggest."""

import logging
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from srl_common.errors import SrlError
from srl_tasks.catching.finding.lens import Lens
from srl_tasks.catching.finding.marker import CORNERS, Marker
from srl_tasks.catching.finding.physics import Setup
from srl_tasks.catching.labels.label_file import floor_homography

GUESSED_VIEWS_DEG = (25, 40, 55, 70, 90, 110)
GUESSED_MARKER_M = 0.25
# Of the picture's shorter side: a marker that shifts by more has been moved, or the camera has.
MAX_SHIFT_SHARE = 0.006

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Floor:
    """The `places` of the `pixels` are in metres, and right to within the share `size_error`.

    With `is_mirrored`, the user's y is the negative of theirs.
    """

    name: str
    pixels: np.ndarray
    places: np.ndarray
    noise_px: float
    size_error: float
    is_marker: bool = False
    is_mirrored: bool = False

    @property
    def is_sized(self) -> bool:
        return self.size_error < 1

    @classmethod
    def of_marker(cls, marker: Marker, size_m: float | None, size_px: tuple[int, int]) -> Self:
        centres = marker.sightings.mean(axis=1)
        shift_px = np.linalg.norm(centres - np.median(centres, axis=0), axis=1)
        # One still may show the marker partly covered, but not the first or the last two.
        if np.sort(shift_px)[-min(2, len(shift_px))] > MAX_SHIFT_SHARE * min(size_px):
            raise SrlError(
                f'the marker shifts by {shift_px.max():.0f} pixels during the recording: fix it '
                'and the camera in place, and record again'
            )
        places = np.pad(CORNERS * (size_m or GUESSED_MARKER_M), ((0, 0), (0, 1)))
        corners = np.median(marker.sightings, axis=0).astype(float)
        return cls(marker.name, corners, places, 0.15, 0.005 if size_m else 10, is_marker=True)

    @classmethod
    def of_points(cls, points: np.ndarray, size_px: tuple[int, int]) -> Self:
        to_floor, pixels = floor_homography(points), points[:, :2]
        if (np.abs(pixels / size_px - 0.5) > 1).any():
            raise SrlError(
                'a --floor-point is far outside the {}×{} picture: give its pixel first, '
                'then its place'.format(*size_px)
            )
        # A picture's y runs down, so axes with z up are seen mirrored.
        is_mirrored = bool(np.linalg.det(to_floor) * (to_floor[2] @ [*pixels[0], 1]) > 0)
        if is_mirrored:
            logger.warning("The floor points' z axis points down: a robot needs y to be left of x.")
        places = np.pad(points[:, 2:] * (1, -1 if is_mirrored else 1), ((0, 0), (0, 1)))
        return cls(f'{len(points)} floor points', pixels, places, 0.7, 0.003, False, is_mirrored)

    def cameras(self, lens: Lens | None, size_px: tuple[int, int]) -> list[Setup]:
        """A small marker looks much the same from two sides, and through any lens."""
        setups = []
        for each in [lens] if lens else [Lens.guessed(size_px, d) for d in GUESSED_VIEWS_DEG]:
            known = (self.places, each.slopes(self.pixels), np.eye(3), np.zeros(4))
            poses = [
                pose
                for method in (cv2.SOLVEPNP_IPPE, cv2.SOLVEPNP_SQPNP)
                for pose in zip(*cv2.solvePnPGeneric(*known, flags=method)[1:3], strict=True)
            ]
            for turn, shift in poses:
                position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
                if position[2] > 0:
                    pose = {'turn': tuple(turn.ravel()), 'position_m': tuple(position)}
                    setups.append(Setup(lens=each, **pose))
        if not setups:
            raise SrlError(f'no camera above the floor would see {self.name} so: check them')
        return setups
