"""What a lens and a sensor do to a picture, and the texture of a floor."""

import cv2
import numpy as np

TEXTURE_PX = 512


class Sensor:
    """The faults of one throw's pictures. `blur_px` and `noise` are standard deviations."""

    def __init__(self, gain: np.ndarray, blur_px: float, noise: float, seed: int) -> None:
        self._gain, self._blur_px, self._noise = gain.astype(np.float32), blur_px, noise
        self._rng = np.random.default_rng(seed)

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        if not (self._blur_px or self._noise or (self._gain != 1).any()):
            return rgb
        light = rgb * self._gain
        if self._blur_px:
            light = cv2.GaussianBlur(light, (0, 0), self._blur_px)
        if self._noise:
            light += 255 * self._noise * self._rng.standard_normal(light.shape, np.float32)
        return np.clip(light + 0.5, 0, 255).astype(np.uint8)


def floor_texture(strength: float, seed: int) -> np.ndarray:
    """Blotches of several sizes that darken the floor by up to `strength`."""
    rng, size = np.random.default_rng(seed), (TEXTURE_PX, TEXTURE_PX)
    layers = [cv2.resize(rng.random((cells, cells), np.float32), size) for cells in (24, 60, 150)]
    darkness = np.clip((np.mean(layers, axis=0) - 0.25) * 2, 0, 1)
    return np.repeat(255 * (1 - strength * darkness)[..., None], 3, axis=2).astype(np.uint8)
