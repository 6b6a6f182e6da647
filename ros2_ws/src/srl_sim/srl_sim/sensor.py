"""What a lens and a sensor do to a picture, and the texture of a floor."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

TEXTURE_PX = 512


@dataclass(frozen=True)
class Sensor:
    """The faults of one throw's pictures. `blur_px` and `noise` are standard deviations."""

    gain: tuple[float, ...] = (1.0, 1.0, 1.0)
    blur_px: float = 0.0
    noise: float = 0.0
    jpeg_quality: int = 100
    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    monochrome: bool = False

    def expose(self, rendered: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
        """From the rendered RGBA picture to an RGB frame of a width and a height."""
        if self.jpeg_quality < 100:
            bgr = cv2.cvtColor(rendered, cv2.COLOR_RGBA2BGR)
            jpeg = cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            unpacked: Any = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
            rendered = cv2.cvtColor(unpacked, cv2.COLOR_BGR2RGBA)
        averaged = cv2.resize(rendered, size_px, interpolation=cv2.INTER_AREA)
        frame = cv2.cvtColor(
            averaged, cv2.COLOR_RGBA2GRAY if self.monochrome else cv2.COLOR_RGBA2RGB
        )
        if self.blur_px or self.noise or self.gain != (1, 1, 1):
            frame = self._degrade(frame)
        return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if self.monochrome else frame

    def _degrade(self, frame: np.ndarray) -> np.ndarray:
        gains = [np.mean(self.gain)] if self.monochrome else self.gain
        rows = frame.reshape(len(frame), -1) * np.tile(np.array(gains, np.float32), frame.shape[1])
        light = rows.reshape(frame.shape)
        if self.blur_px:
            light = cv2.GaussianBlur(light, (0, 0), self.blur_px)
        start = self.rng.integers(light.size)
        noise = _noise(2 * light.size)[start : start + light.size].reshape(light.shape)
        return cv2.addWeighted(light, 1, noise, 255 * self.noise, 0, dtype=cv2.CV_8U)


@lru_cache(maxsize=2)
def _noise(count: int) -> np.ndarray:
    """Each frame takes a random stretch of this, as drawing new noise is slower than rendering."""
    return np.random.default_rng(0).standard_normal(count, np.float32)


def floor_texture(strength: float, seed: int) -> np.ndarray:
    """Blotches of several sizes that darken the floor by up to `strength`."""
    rng, size = np.random.default_rng(seed), (TEXTURE_PX, TEXTURE_PX)
    layers = [cv2.resize(rng.random((cells, cells), np.float32), size) for cells in (24, 60, 150)]
    darkness = np.clip((np.mean(layers, axis=0) - 0.25) * 2, 0, 1)
    return np.repeat(255 * (1 - strength * darkness)[..., None], 3, axis=2).astype(np.uint8)
