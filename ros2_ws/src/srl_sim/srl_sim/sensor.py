"""What a lens and a sensor do to a picture, and the texture of a floor."""

from dataclasses import dataclass, field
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

    def expose(self, rendered: np.ndarray, size_px: int) -> np.ndarray:
        """From the rendered RGBA picture to an RGB frame."""
        if self.jpeg_quality < 100:
            bgr = cv2.cvtColor(rendered, cv2.COLOR_RGBA2BGR)
            jpeg = cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            unpacked: Any = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
            rendered = cv2.cvtColor(unpacked, cv2.COLOR_BGR2RGBA)
        averaged = cv2.resize(rendered, (size_px, size_px), interpolation=cv2.INTER_AREA)
        rgb = cv2.cvtColor(averaged, cv2.COLOR_RGBA2RGB)
        if not (self.blur_px or self.noise or self.gain != (1, 1, 1)):
            return rgb
        light: np.ndarray = rgb * np.array(self.gain, np.float32)
        if self.blur_px:
            light = cv2.GaussianBlur(light, (0, 0), self.blur_px)
        if self.noise:
            light += 255 * self.noise * self.rng.standard_normal(light.shape, np.float32)
        return np.clip(light + 0.5, 0, 255).astype(np.uint8)


def floor_texture(strength: float, seed: int) -> np.ndarray:
    """Blotches of several sizes that darken the floor by up to `strength`."""
    rng, size = np.random.default_rng(seed), (TEXTURE_PX, TEXTURE_PX)
    layers = [cv2.resize(rng.random((cells, cells), np.float32), size) for cells in (24, 60, 150)]
    darkness = np.clip((np.mean(layers, axis=0) - 0.25) * 2, 0, 1)
    return np.repeat(255 * (1 - strength * darkness)[..., None], 3, axis=2).astype(np.uint8)
