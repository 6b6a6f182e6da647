"""Turns a camera image into a network input, for training and live alike."""

import cv2
import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Window

# Binned camera modes round their sides, so equal shapes differ by up to this much.
ASPECT_TOLERANCE = 0.01


def crop_box(width: int, height: int, window: Window) -> tuple[int, int, int, int]:
    """The x, y, width and height of the part of such an image that the network sees."""
    crop = window.crop
    if crop is None:
        side = min(width, height)
        return (width - side) // 2, (height - side) // 2, side, side
    scale = width / crop.source_width
    if abs(height / crop.source_height / scale - 1) > ASPECT_TOLERANCE:
        raise SrlError(
            f'the image is {width}×{height}, but the crop was set on {crop.source_width}×'
            f'{crop.source_height}: use a camera mode of that shape'
        )
    x, y, box_width, box_height = (
        round(value * scale) for value in (crop.x, crop.y, crop.width, crop.height)
    )
    return x, y, max(box_width, 1), max(box_height, 1)


def prepare_frame(rgb: np.ndarray, window: Window) -> np.ndarray:
    """Crop an RGB image and average it down to the window's size."""
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise SrlError(
            f'a frame must be height × width × 3 RGB of type uint8, not {rgb.shape} of {rgb.dtype}'
        )
    x, y, width, height = crop_box(rgb.shape[1], rgb.shape[0], window)
    part = rgb[y : y + height, x : x + width]
    size = (window.size_px, window.size_px)
    return part if part.shape[:2] == size else cv2.resize(part, size, interpolation=cv2.INTER_AREA)
