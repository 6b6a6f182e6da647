"""The pinhole camera of a scene."""

import itertools
import math

import numpy as np

from srl_sim.scene import Camera, Scene

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in rendered pixels."""

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Pinhole:
    """Pixel coordinates run right and down from the image's corner: a pixel's centre is at 0.5."""

    def __init__(self, scene: Scene, camera: Camera | None = None) -> None:
        camera = camera or scene.camera
        self.size_px = scene.window.size_px
        self.supersampling = camera.supersampling
        self.rendered_px = self.size_px * camera.supersampling
        self.focal_px = self.size_px / 2 / math.tan(math.radians(camera.fov_deg) / 2)
        self.position = np.array(camera.position)
        forward = np.subtract(camera.look_at, camera.position)
        right = np.cross(forward, camera.up)
        axes = np.array([right, np.cross(forward, right), forward])
        self.axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        """Rows are the optical x (right), y (down) and z (forward), in the field's frame."""
        self._near = scene.field_size / 200
        self._far = 10 * (scene.field_size + float(np.linalg.norm(self.position)))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixel coordinates and the depths of points in the field's frame."""
        local = (points - self.position) @ self.axes.T
        depth = local[..., 2]
        scale = self.focal_px / np.maximum(depth, self._near)[..., None]
        return local[..., :2] * scale + self.size_px / 2, depth

    def sees(self, points: np.ndarray) -> np.ndarray:
        pixels, depth = self.project(points)
        return (depth > 0) & ((pixels >= 0) & (pixels <= self.size_px)).all(axis=-1)

    def region_of(self, centre: np.ndarray, half_extents: np.ndarray) -> Region | None:
        """The rendered pixels that a box can touch, or None if it is out of sight."""
        pixels, depth = self.project(centre + _CORNERS * half_extents)
        if depth.min() <= self._near:
            return self.whole if depth.max() > 0 else None
        pixels *= self.supersampling
        left, top = (max(math.floor(low) - 1, 0) for low in pixels.min(axis=0))
        right, bottom = (min(math.ceil(high) + 1, self.rendered_px) for high in pixels.max(axis=0))
        return (left, top, right, bottom) if left < right and top < bottom else None

    @property
    def whole(self) -> Region:
        return 0, 0, self.rendered_px, self.rendered_px

    def view_matrix(self) -> list[float]:
        """In OpenGL's convention, column by column."""
        view = np.eye(4)
        view[:3, :3] = self.axes * [[1], [-1], [-1]]
        view[:3, 3] = -view[:3, :3] @ self.position
        return view.T.ravel().tolist()

    def frustum(self, region: Region) -> tuple[float, ...]:
        """Left, right, bottom, top, near and far planes that show just `region`."""
        scale = self._near / (self.focal_px * self.supersampling)
        # TinyRenderer samples a pixel at its lower left corner; this moves that to its centre.
        left, top, right, bottom = (edge - self.rendered_px / 2 for edge in region)
        planes = (left + 0.5, right + 0.5, 0.5 - bottom, 0.5 - top)
        return (*(plane * scale for plane in planes), self._near, self._far)
