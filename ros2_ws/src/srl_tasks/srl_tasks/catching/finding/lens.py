"""A camera's lens, from its camera_info or as a guess."""

import logging
import math
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
from pydantic import Field

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.yaml_files import read_yaml
from srl_data.sources.base import Recording
from srl_data.sources.recordings import BagRecording
from srl_encoder.frames import ASPECT_TOLERANCE

FISHEYE_MODELS = ('equidistant', 'fisheye')
RADIAL_MODELS = ('plumb_bob', 'rational_polynomial', 'radtan', '')

logger = logging.getLogger(__name__)


class Lens(Config):
    """`distortion` is in OpenCV's order. Pixel centres are at whole numbers."""

    size_px: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = Field((0.0,) * 8, min_length=8, max_length=8)
    is_fisheye: bool = False
    is_calibrated: bool = True

    @classmethod
    def guessed(cls, size_px: tuple[int, int], view_deg: float) -> Self:
        """`view_deg` is the angle across the longer side."""
        focal = max(size_px) / 2 / math.tan(math.radians(view_deg) / 2)
        centre = (size_px[0] - 1) / 2, (size_px[1] - 1) / 2
        return cls(size_px=size_px, focal_px=(focal, focal), centre_px=centre, is_calibrated=False)

    def pixels(self, slopes: np.ndarray) -> np.ndarray:
        """From x/z and y/z in the camera's frame."""
        return self._distorted(slopes) * self.focal_px + self.centre_px

    def slopes(self, pixels: np.ndarray) -> np.ndarray:
        slopes = wanted = (pixels - self.centre_px) / self.focal_px
        for _ in range(100):
            slopes = slopes + (miss := wanted - self._distorted(slopes))
            if np.abs(miss).max() < 1e-6:
                break
        return slopes

    def shows(self, pixels: np.ndarray, margin_px: Any = 0) -> np.ndarray:
        inside_px = np.minimum(pixels, np.subtract(self.size_px, 1) - pixels).min(axis=-1)
        return inside_px >= margin_px

    def _distorted(self, slopes: np.ndarray) -> np.ndarray:
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
        x, y = slopes[..., 0], slopes[..., 1]
        r2 = x * x + y * y
        if self.is_fisheye:
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            bent = angle * np.polyval([p2, p1, k2, k1, 1], angle**2)
            return slopes * (bent / radius)[..., None]
        # Far outside the picture, the polynomial would fold points back into it.
        r2 = np.minimum(r2, (0.7 * math.hypot(*self.size_px) / self.focal_px[0]) ** 2)
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        shift_x = 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        shift_y = 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.stack([x * gain + shift_x, y * gain + shift_y], axis=-1)


def read_lens(recording: Recording, file: Path | None, size_px: tuple[int, int]) -> Lens | None:
    """From a calibration file or else the bag; None for a camera that is not calibrated."""
    is_rectified = 'rect' in recording.topic.replace('_', '/').split('/')
    if file:
        values = read_yaml(file)
        try:
            names = ('camera_matrix', 'distortion_coefficients', 'projection_matrix')
            k, d, p = (values.get(name, {}).get('data', ()) for name in names)
            size, model = (values['image_width'], values['image_height']), 'distortion_model'
            lens = _lens(file, size, size_px, k, d, p if is_rectified else (), values.get(model))
        except (AttributeError, KeyError, TypeError, ValueError):
            lens = None
        if lens is None:
            raise SrlError(
                f'{file} is no calibration: it needs image_width, image_height and the data of '
                'camera_matrix, as camera_calibration writes them'
            )
        return lens
    topics = recording.bag.of_kind('CameraInfo') if isinstance(recording, BagRecording) else []
    if not topics:
        return None
    topic = max(topics, key=lambda topic: _shared_steps(topic, recording.topic))
    for _, _, info in recording.bag.messages([topic]):
        # ROS 1 spells them in capitals.
        k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in 'kdp')
        size, p = (info.width, info.height), p if is_rectified else ()
        if lens := _lens(topic, size, size_px, k, d, p, info.distortion_model):
            return lens
        break
    logger.warning('%s holds no calibration, so the lens is fitted to the throws.', topic)
    return None


def _shared_steps(one: str, other: str) -> int:
    """How many namespaces two topics start with in common."""
    return len(set(PurePosixPath(one).parents) & set(PurePosixPath(other).parents))


def _lens(
    origin: object, size: Any, size_px: tuple[int, int], k: Any, d: Any, p: Any, model: Any
) -> Lens | None:
    """`p` is given for rectified pictures. The calibration may be of another resolution."""
    matrix = np.reshape(p, (3, 4)) if len(p) else np.reshape(k, (3, 3))
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and min(size) > 0):
        return None
    scale = np.divide(size_px, size)
    if abs(scale[0] / scale[1] - 1) > ASPECT_TOLERANCE:
        raise SrlError(
            f'{origin} is for pictures of {size[0]}×{size[1]}, and these are '
            f'{size_px[0]}×{size_px[1]}: give their calibration with --camera-info'
        )
    model, d = ('', ()) if len(p) else (model or '', d)
    if (model not in (*FISHEYE_MODELS, *RADIAL_MODELS) and any(d)) or any(d[8:]):
        raise SrlError(
            f'{origin} has a lens model that srl does not know ({model}, {len(d)} numbers): '
            'give a plumb_bob, rational_polynomial or equidistant one with --camera-info'
        )
    values = {
        'size_px': size_px,
        'focal_px': (matrix.diagonal()[:2] * scale).tolist(),
        'centre_px': ((matrix[:2, 2] + 0.5) * scale - 0.5).tolist(),
        'distortion': [*map(float, d), *[0.0] * 8][:8],
        'is_fisheye': model in FISHEYE_MODELS,
    }
    return Lens.parse(values, origin)
