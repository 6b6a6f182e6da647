"""What is drawn on the picture itself: the part that the network sees, and keypoints or points."""

import cv2
import numpy as np

from srl_common.task import POINTS
from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_encoder.frames import crop_box
from srl_encoder.overlay.drawing import BLACK, SHIFT, WHITE, color_of, fixed_point, outline

KEYPOINT_RADIUS_PX, POINT_RADIUS_PX = 14, 3
# Of a normal distribution in a plane, 95% lies within this many standard deviations.
ELLIPSE_95 = 2.448
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def marked(
    source: np.ndarray, size: tuple[int, int], encoder: Encoder, estimate: Estimate | None
) -> np.ndarray:
    """The first camera's picture at that width and height, after the encoder has taken it."""
    task = encoder.card.task
    camera, (height, width) = task.window.cameras[0], source.shape[:2]
    method = cv2.INTER_AREA if size[1] < height / 2 else cv2.INTER_LINEAR
    picture = cv2.resize(source, size, interpolation=method)
    box = np.reshape(crop_box(width, height, camera), (2, 2)) * size / (width, height)
    _dim_outside(picture, *box)
    frame_size = np.array([camera.width_px, camera.height_px])

    def shown(frame_px: np.ndarray) -> np.ndarray:
        return box[0] + (frame_px + 0.5) * box[1] / frame_size - 0.5

    if estimate and task.target.role == POINTS:
        scale, offset = camera.frame_from_source()
        for index, point, ellipse in _ellipses(estimate):
            outline(picture, shown(ellipse * scale + offset), color_of(index))
            centre = fixed_point(shown(point * scale + offset)).tolist()
            for color, radius in ((BLACK, POINT_RADIUS_PX + 1), (color_of(index), POINT_RADIUS_PX)):
                cv2.circle(picture, centre, radius << SHIFT, color, -1, cv2.LINE_AA, SHIFT)
    elif len(encoder.features):
        for column in encoder.card.keypoint_columns:
            # Keypoints run from -1 to 1 along the frame's shorter side.
            from_middle = encoder.features[column : column + 2] * frame_size.min() / 2
            centre = shown((frame_size - 1) / 2 + from_middle)
            outline(picture, centre + KEYPOINT_RADIUS_PX * _CIRCLE, WHITE)
    return picture


def _dim_outside(picture: np.ndarray, corner: np.ndarray, sides: np.ndarray) -> None:
    (left, top), (right, bottom) = np.round([corner, corner + sides]).astype(int)
    beside = picture[top:bottom]
    for part in (picture[:top], picture[bottom:], beside[:, :left], beside[:, right:]):
        part >>= 1


def _ellipses(estimate: Estimate) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """The index, the place and the 95% ellipse of each point that is seen."""
    parts = np.reshape([estimate.prediction, estimate.sigma, estimate.shared], (3, -1, 2))
    found = []
    for index in np.flatnonzero(np.isfinite(parts).all(axis=(0, 2))).tolist():
        point, sigma, shared = parts[:, index]
        variances, axes = np.linalg.eigh(np.diag(sigma**2) + np.outer(shared, shared))
        radii = ELLIPSE_95 * np.sqrt(np.abs(variances))
        found.append((index, point, point + _CIRCLE * radii @ axes.T))
    return found
