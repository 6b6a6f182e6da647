"""What all the throws of a recording share: the camera, and how the ball flies."""

import cv2
import numpy as np

from srl_common.config import Config
from srl_tasks.catching.finding.lens import Lens

GRAVITY = 9.81
# Of the Runge-Kutta method, from a flight's state to any time.
STEPS = 2
MAX_FLIGHT_S = 6.0


class Setup(Config):
    """In metres, with the floor at z = 0. `turn` is the rotation vector from field to camera.

    The air slows the ball by `linear_drag` × speed + `square_drag` × speed². A rolling shutter
    reads the bottom row `readout_s` after the top one. A sighting is off by `noise_px`, and its
    stamp by `jitter_s`. Spin and draughts usually add `swerve` to each axis of the acceleration.

    A flight's *state* is nine numbers: position, velocity, and a steady swerve, as from spin.
    Methods take states as ... × 9, and the times since them as ... × times.
    """

    lens: Lens
    turn: tuple[float, float, float]
    position_m: tuple[float, float, float]
    readout_s: float = 0.0
    exposure_s: float = 0.0
    linear_drag: float = 0.0
    square_drag: float = 0.0
    radius_m: float = 0.0
    noise_px: float = 1.0
    jitter_s: float = 0.003
    swerve: float = 0.15

    @property
    def rotation(self) -> np.ndarray:
        return cv2.Rodrigues(np.array(self.turn))[0]

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their pixels, and how many pixels a metre spans there."""
        local = (points - self.position_m) @ self.rotation.T
        depth = np.maximum(local[..., 2], 0.01)
        return self.lens.pixels(local[..., :2] / depth[..., None]), self.lens.focal_px[0] / depth

    def fly(self, states: np.ndarray, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities."""
        # With the axes first, NumPy's inner loops are long.
        columns = np.moveaxis(states, -1, 0)[..., None]
        place, velocity, pull = columns[:3], columns[3:6], columns[6:].copy()
        pull[2] -= GRAVITY
        steps = STEPS if abs(self.square_drag) < 0.05 else 4 * STEPS
        step_s = times_s / steps

        def acceleration(velocity: np.ndarray) -> np.ndarray:
            speed = np.sqrt((velocity * velocity).sum(axis=0))
            # The limit keeps a wild guess from overflowing.
            return pull - velocity * np.minimum(self.linear_drag + self.square_drag * speed, 10)

        for _ in range(steps):
            a = acceleration(velocity)
            b = acceleration(velocity + step_s / 2 * a)
            c = acceleration(velocity + step_s / 2 * b)
            d = acceleration(velocity + step_s * c)
            place = place + step_s * (velocity + step_s / 6 * (a + b + c))
            velocity = velocity + step_s / 6 * (a + 2 * (b + c) + d)
        return np.moveaxis(place, 0, -1), np.moveaxis(velocity, 0, -1)

    def row_delay_s(self, pixels: np.ndarray) -> np.ndarray:
        """How long after a frame's stamp these were exposed."""
        return self.readout_s * np.clip(pixels[..., 1] / self.lens.size_px[1] - 0.5, -0.5, 0.5)

    def see(
        self, places: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where frames show balls that are so at their stamps, their pixels/s, and pixels/m."""
        pixels, scales = self.project(places)
        flow = (self.project(places + 1e-3 * velocities)[0] - pixels) / 1e-3
        return pixels + flow * self.row_delay_s(pixels)[..., None], flow, scales

    def time_down_to(self, states: np.ndarray, height_m: float) -> np.ndarray:
        """When the ball's centre falls through that height; NaN if it never does."""
        above_m, rise = states[..., 2] - height_m, states[..., 5]
        times_s = (rise + np.sqrt(np.maximum(rise**2 + 2 * GRAVITY * above_m, 0.1))) / GRAVITY
        for _ in range(6):
            place, velocity = (each[..., 0, 2] for each in self.fly(states, times_s[..., None]))
            miss_m = place - height_m
            times_s = times_s - miss_m / np.minimum(velocity, -0.1)
            times_s = np.clip(times_s, -MAX_FLIGHT_S, MAX_FLIGHT_S)
        return np.where((np.abs(miss_m) < 1e-3) & (velocity < 0), times_s, np.nan)
