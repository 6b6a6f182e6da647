"""Turns a camera image into a network input, for training and live alike."""

import numpy as np

from srl_common.errors import SrlError
from srl_common.images import MayHalve
from srl_common.task import Camera
from srl_encoder.model import ModelCard
from srl_encoder.shrinking import shrink

# Binned camera modes round their sides, so equal shapes differ by up to this much.
ASPECT_TOLERANCE = 0.01
# With so many pixels along a frame's pixel, halving them first changes it less than JPEG does.
MIN_HALVED_CELL_PX = 5


def crop_box(width: int, height: int, camera: Camera) -> tuple[int, int, int, int]:
    """The x, y, width and height of the part of such an image that the network sees."""
    crop = camera.crop
    if crop is None:
        scale = min(width / camera.width_px, height / camera.height_px)
        box_width, box_height = round(camera.width_px * scale), round(camera.height_px * scale)
        return (width - box_width) // 2, (height - box_height) // 2, box_width, box_height
    is_source = (width, height) == (crop.source_width, crop.source_height)
    if (width, height) == (camera.width_px, camera.height_px) and not is_source:
        # It is prepared already, as the frames of a dataset are.
        return 0, 0, width, height
    scale = width / crop.source_width
    if abs(height / crop.source_height / scale - 1) > ASPECT_TOLERANCE:
        raise SrlError(
            f'a picture from {camera.name} is {width}×{height}, where they were '
            f'{crop.source_width}×{crop.source_height}: use a camera mode of that shape'
        )
    x, y, box_width, box_height = (
        round(value * scale) for value in (crop.x, crop.y, crop.width, crop.height)
    )
    return x, y, max(box_width, 1), max(box_height, 1)


def halving(card: ModelCard, camera: Camera) -> MayHalve | None:
    """Which JPEG pictures are decoded at half size. A model of format 1 sees them as released."""

    def may_halve(width: int, height: int) -> bool:
        box = crop_box(width, height, camera)
        cell_px = min(box[2] / camera.width_px, box[3] / camera.height_px)
        if cell_px < MIN_HALVED_CELL_PX or width % 2 or height % 2:
            return False
        return box == tuple(2 * each for each in crop_box(width // 2, height // 2, camera))

    return may_halve if card.format_version > 1 else None


def check_frame(rgb: np.ndarray) -> None:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise SrlError(
            f'a frame must be height × width × 3 RGB of type uint8, not {rgb.shape} of {rgb.dtype}'
        )


def prepare_frame(rgb: np.ndarray, camera: Camera) -> np.ndarray:
    """Crop an RGB image and average it down to the size of the camera's frames."""
    check_frame(rgb)
    if camera.crop is None and rgb.shape == camera.shape:
        return rgb
    x, y, width, height = crop_box(rgb.shape[1], rgb.shape[0], camera)
    part = rgb[y : y + height, x : x + width]
    if part.shape == camera.shape:
        return part
    return shrink(part, camera.width_px, camera.height_px)
