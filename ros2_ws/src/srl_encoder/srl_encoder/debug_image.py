"""The frame as the network sees it, with its keypoints and its prediction."""

import cv2
import numpy as np

from srl_encoder.encoder import Encoder
from srl_encoder.model import Estimate

SIZE_PX = 384


def draw_debug_image(encoder: Encoder, estimate: Estimate | None) -> np.ndarray:
    picture = cv2.resize(encoder.frame, (SIZE_PX, SIZE_PX), interpolation=cv2.INTER_NEAREST)
    text = encoder.status.value
    if estimate:
        pairs = zip(encoder.card.task.target.names[:3], estimate.prediction, strict=False)
        text = '  '.join(f'{name} {value:.3g}' for name, value in pairs)
    for color, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
        for column in encoder.card.keypoint_columns:
            centre = (encoder.features[column : column + 2] + 1) / 2 * SIZE_PX
            cv2.circle(picture, centre.astype(int).tolist(), 14, color, thickness, cv2.LINE_AA)
        cv2.putText(
            picture, text, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, thickness, cv2.LINE_AA
        )
    return picture
