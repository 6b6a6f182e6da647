"""The frame as the network sees it, with its keypoints and its prediction."""

import cv2
import numpy as np

from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate

SIZE_PX = 384


def draw_debug_image(encoder: Encoder, estimate: Estimate | None) -> np.ndarray:
    """Of the first camera."""
    zoom = SIZE_PX / min(encoder.frames[0].shape[:2])
    picture = cv2.resize(encoder.frames[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    middle = np.array(picture.shape[1::-1]) / 2
    text = encoder.status.value
    if estimate:
        pairs = zip(encoder.card.task.target.names[:3], estimate.prediction, strict=False)
        text = '  '.join(f'{name} {value:.3g}' for name, value in pairs)
    for color, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
        for column in encoder.card.keypoint_columns:
            centre = middle + encoder.features[column : column + 2] * SIZE_PX / 2
            cv2.circle(picture, centre.astype(int).tolist(), 14, color, thickness, cv2.LINE_AA)
        cv2.putText(
            picture, text, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, thickness, cv2.LINE_AA
        )
    return picture
