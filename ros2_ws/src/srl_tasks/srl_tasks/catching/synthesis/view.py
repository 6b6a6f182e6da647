"""Where a dataset's frames show a ball, by the fitted camera."""

from typing import NamedTuple

import numpy as np

from srl_common.task import Camera
from srl_encoder.frames import crop_box
from srl_tasks.catching.finding.physics import Setup


class Spot(NamedTuple):
    """A ball in a frame, in its pixels: the centre, the half axes, and the motion in a second."""

    pixel: np.ndarray
    radii_px: np.ndarray
    flow: np.ndarray


class View:
    def __init__(self, setup: Setup, camera: Camera) -> None:
        self.setup = setup
        box = np.array(crop_box(*setup.lens.size_px, camera))
        self._corner, self._scale = box[:2], (camera.width_px, camera.height_px) / box[2:]
        self.noise_px = setup.noise_px * self._scale

    def in_frame(self, source_pixels: np.ndarray) -> np.ndarray:
        return (source_pixels + 0.5 - self._corner) * self._scale - 0.5

    def spots(self, places: np.ndarray, velocities: np.ndarray) -> list[Spot]:
        """Off the axis a ball is stretched, and a lens may squeeze it again."""
        setup = self.setup
        pixels, flows, _ = setup.see(places, velocities)
        rays = places - setup.position_m
        sideways = np.cross(setup.rotation[1], rays)
        rims = np.stack([sideways, np.cross(rays, sideways)])
        rims *= setup.radius_m / np.linalg.norm(rims, axis=2, keepdims=True)
        reaches = setup.project(places + rims)[0] - setup.project(places)[0]
        radii_px = np.linalg.norm(reaches, axis=0) * self._scale
        return list(map(Spot, self.in_frame(pixels), radii_px, flows * self._scale))
