"""The camera of a scene: a pinhole, and the lens that bends its picture."""

import itertools
import math
from functools import lru_cache

import cv2
import numpy as np

from srl_sim import lens
from srl_sim.scene import Camera, Scene

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in rendered pixels: those before the lens."""

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Pinhole:
    """Pixel coordinates run right and down from the image's corner: a pixel's centre is at 0.5."""

    def __init__(self, scene: Scene, camera: Camera | None = None) -> None:
        camera = camera or scene.camera
        self.size_px = scene.window.size_px
        self.width_px, self.height_px = scene.frame_px
        self.supersampling = camera.supersampling
        self.distortion = camera.distortion
        self.focal_px = self.size_px / 2 / math.tan(math.radians(camera.fov_deg) / 2)
        self._centre_px = np.array(scene.frame_px) / 2
        # A lens may show more than the pinhole would, so more is rendered.
        self._reach_px = self._centre_px
        if any(self.distortion):
            edge = lens.undistort(lens.outline(*self._centre_px / self.focal_px), self.distortion)
            self._reach_px = np.ceil(np.abs(edge).max(axis=0) * self.focal_px) + 1
        self._rendered_px = (2 * self.supersampling * self._reach_px).astype(int).tolist()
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
        pixels, depth = self._off_axis_px(points)
        if any(self.distortion):
            # Far outside the picture the polynomial folds back, so it is not followed there.
            inside = np.clip(pixels, -self._reach_px, self._reach_px)
            bent = lens.distort(inside / self.focal_px, self.distortion) * self.focal_px
            pixels = pixels - inside + bent
        return pixels + self._centre_px, depth

    def sees(self, points: np.ndarray) -> np.ndarray:
        pixels, depth = self.project(points)
        return (depth > 0) & ((pixels >= 0) & (pixels <= 2 * self._centre_px)).all(axis=-1)

    def matrix(self, size_px: tuple[int, int] | None = None) -> np.ndarray:
        """The K of `camera_info`, for the picture as it is or resized to a width and a height.

        As in ROS, whole coordinates are the centres of pixels. D is `distortion` at any size.
        """
        width, height = size_px or (self.width_px, self.height_px)
        focal_x, focal_y = self.focal_px * np.array([width, height]) / (2 * self._centre_px)
        return np.array([[focal_x, 0, (width - 1) / 2], [0, focal_y, (height - 1) / 2], [0, 0, 1]])

    def through_lens(self, rendered: np.ndarray) -> np.ndarray:
        """The rendered picture as it falls on the sensor, still supersampled."""
        if not any(self.distortion):
            return rendered
        size = self.width_px * self.supersampling, self.height_px * self.supersampling
        focal_px = self.focal_px * self.supersampling
        maps = _lens_maps(size, self.whole[2:], focal_px, self.distortion)
        return cv2.remap(rendered, *maps, cv2.INTER_LINEAR)

    def region_of(self, centre: np.ndarray, half_extents: np.ndarray) -> Region | None:
        """The rendered pixels that a box can touch, or None if it is out of sight."""
        pixels, depth = self._off_axis_px(centre + _CORNERS * half_extents)
        if depth.min() <= self._near:
            return self.whole if depth.max() > 0 else None
        pixels = (pixels + self._reach_px) * self.supersampling
        left, top = (max(math.floor(low) - 1, 0) for low in pixels.min(axis=0))
        right, bottom = (
            min(math.ceil(high) + 1, side)
            for high, side in zip(pixels.max(axis=0), self._rendered_px, strict=True)
        )
        return (left, top, right, bottom) if left < right and top < bottom else None

    @property
    def whole(self) -> Region:
        return 0, 0, self._rendered_px[0], self._rendered_px[1]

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
        left, top, right, bottom = (
            edge - side / 2 for edge, side in zip(region, [*self._rendered_px] * 2, strict=True)
        )
        planes = (left + 0.5, right + 0.5, 0.5 - bottom, 0.5 - top)
        return (*(plane * scale for plane in planes), self._near, self._far)

    def _off_axis_px(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local = (points - self.position) @ self.axes.T
        depth = local[..., 2]
        return local[..., :2] * (self.focal_px / np.maximum(depth, self._near)[..., None]), depth


@lru_cache(maxsize=2)
def _lens_maps(
    size: tuple[int, int], rendered: tuple[int, int], focal_px: float, distortion: lens.Distortion
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel behind the lens, the place in the rendered picture that it shows."""
    axes = [(np.arange(side, dtype=np.float32) - (side - 1) / 2) / focal_px for side in size]
    ideal = lens.undistort(np.stack(np.meshgrid(*axes), axis=-1), distortion)
    places = (ideal * focal_px + (np.array(rendered) - 1) / 2).astype(np.float32)
    return cv2.convertMaps(places[..., 0], places[..., 1], cv2.CV_16SC2)
