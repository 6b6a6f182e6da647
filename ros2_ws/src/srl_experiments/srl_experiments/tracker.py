"""The baseline that a lab would write, told the ball's colour, the camera and gravity."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares

from srl_sim.camera import Pinhole
from srl_sim.scene import Scene

# How far a pixel's hue may be from the ball's, as the cosine between the two colours.
MIN_SIMILARITY = 0.975
MIN_BRIGHTNESS = 0.5
# The standard deviations of a measured centre and of a measured diameter.
CENTRE_NOISE_PX, DIAMETER_NOISE_PX = 0.04, 0.1
PATCH_RADIUS_PX = 8


class Tracker:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._camera = scene, Pinhole(scene)
        self._color = 255 * np.array(scene.ball.color, np.float32)

    def measure(self, rgb: np.ndarray) -> np.ndarray:
        """The ball's centre and diameter in pixels; NaN if it is not seen."""
        pixels, norm = rgb.astype(np.float32), np.linalg.norm(self._color)
        along = pixels @ self._color / norm
        length = np.sqrt(np.einsum('ijk,ijk->ij', pixels, pixels))
        is_ball = (along > MIN_SIMILARITY * length) & (along > MIN_BRIGHTNESS * norm)
        count, blobs, boxes, centres = cv2.connectedComponentsWithStats(is_ball.astype(np.uint8))
        if count < 2:
            return np.full(3, np.nan)
        # The largest blob that is small enough to be the ball.
        areas = boxes[1:, cv2.CC_STAT_AREA]
        blob = 1 + np.argmax(areas * (areas < PATCH_RADIUS_PX**2))
        left, top = np.maximum(centres[blob].round().astype(int) - PATCH_RADIUS_PX, 0)
        patch = np.s_[top : top + 2 * PATCH_RADIUS_PX + 1, left : left + 2 * PATCH_RADIUS_PX + 1]
        cover = _coverage(pixels[patch], blobs[patch] == blob, self._color)
        row, column = ndimage.center_of_mass(cover)
        return np.array([left + column + 0.5, top + row + 0.5, 2 * np.sqrt(cover.sum() / np.pi)])

    def landing_point(self, stamps_s: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """Fit a parabola to the measurements, each weighted by its noise, and follow it down."""
        seen = np.isfinite(measured).all(axis=1)
        if seen.sum() < 2:
            return np.zeros(2)
        times_s, measured = (stamps_s - stamps_s[-1])[seen, None], measured[seen]
        camera, gravity, ball = self._camera, self._scene.gravity, self._scene.ball
        fall = times_s**2 * (0, 0, gravity / 2)
        noise = (CENTRE_NOISE_PX, CENTRE_NOISE_PX, DIAMETER_NOISE_PX)

        def misses(state: np.ndarray) -> np.ndarray:
            points = state[:3] + times_s * state[3:] - fall
            pixels, depths = camera.project(points)
            # Off the axis, a sphere's image is stretched along the radius.
            stretch = np.linalg.norm(points - camera.position, axis=1) / np.abs(depths)
            diameters = camera.focal_px * ball.diameter / depths * np.sqrt(stretch)
            return ((np.column_stack([pixels, diameters]) - measured) / noise).ravel()

        rays = np.column_stack(
            [measured[:, :2] - camera.size_px / 2, np.full(len(measured), camera.focal_px)]
        )
        rough = camera.position + rays * ball.diameter / np.median(measured[:, 2]) @ camera.axes
        velocity, position = np.polyfit(times_s[:, 0], rough + fall, 1)
        state = least_squares(misses, [*position, *velocity], loss='soft_l1', f_scale=2).x
        drop = max(state[5] ** 2 + 2 * gravity * (state[2] - ball.radius), 0)
        landing = state[:2] + state[3:5] * (state[5] + np.sqrt(drop)) / gravity
        return np.clip(landing, -self._scene.field_size / 2, self._scene.field_size / 2)


def _coverage(pixels: np.ndarray, core: np.ndarray, color: np.ndarray) -> np.ndarray:
    """The share of each pixel that the ball covers, from its mix with the nearest background."""
    near = ndimage.binary_dilation(core, np.ones((3, 3)))
    nearest = ndimage.distance_transform_edt(near, return_distances=False, return_indices=True)
    background = pixels[tuple(nearest)]
    # Shading varies across the ball, so what is measured is the loss of background: the part of
    # it that no shade of the ball's colour can explain. A little of the rest keeps that stable.
    unit = color / np.linalg.norm(color)
    contrast = background - pixels[core].mean(axis=0)
    probe = contrast - 0.9 * (contrast @ unit)[..., None] * unit
    shares = ((background - pixels) * probe).sum(axis=2) / ((contrast * probe).sum(axis=2) + 1e-6)
    return np.where(ndimage.binary_erosion(core), 1, np.clip(shares, 0, 1) * near) + 1e-9
