"""The marked picture, with the panel on its right."""

import cv2
import numpy as np

from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_encoder.overlay import panel
from srl_encoder.overlay.marks import marked


class Overlay:
    """The picture keeps its height, between that of the panel and `max_height_px`.

    All that it draws have the size of the first, with even sides, as video needs.
    """

    def __init__(self, encoder: Encoder, max_height_px: int = panel.HEIGHT_PX) -> None:
        self._encoder, self._panel = encoder, panel.Panel(encoder)
        self._max_height_px = max_height_px
        self._first_shape: tuple[int, ...] = ()

    def draw(self, source: np.ndarray, stamp_s: float, estimate: Estimate | None) -> np.ndarray:
        """`source` is the first camera's picture, which the encoder has just taken."""
        self._first_shape = self._first_shape or source.shape
        height_px = min(max(self._first_shape[0], panel.HEIGHT_PX), self._max_height_px)
        picture = marked(source, _size(self._first_shape, height_px), self._encoder, estimate)
        side = self._panel.draw(stamp_s, estimate)
        return np.hstack([picture, cv2.resize(side, _size(side.shape, height_px))])


def _size(shape: tuple[int, ...], height_px: int) -> tuple[int, int]:
    return 2 * round(shape[1] * height_px / shape[0] / 2), 2 * round(height_px / 2)
