"""Whether a frame looks like those that the model was trained on."""

from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np

from srl_common.config import Config

CELLS = 16
# In levels of 255. Less than this is noise or compression, however still the training frames.
MIN_SPREAD = 2.0
MARGIN = 2.0


class UsualPicture(Config):
    """The usual thumbnail less its median colour, and how far each of its values strays."""

    usual: tuple[int, ...]
    spread: tuple[int, ...]
    max_strangeness: float
    min_contrast: float

    @classmethod
    def of(cls, frames: Iterable[np.ndarray]) -> Self:
        thumbnails = np.array([_thumbnail(frame) for frame in frames])
        usual = np.median(thumbnails, axis=0).round()
        deviations = np.abs(thumbnails - usual)
        spread = np.maximum(np.median(deviations, axis=0), MIN_SPREAD).round()
        strangeness = np.median(deviations / spread, axis=1)
        return cls(
            usual=usual.tolist(),
            spread=spread.tolist(),
            max_strangeness=MARGIN * max(np.percentile(strangeness, 99.5), 0.5),
            min_contrast=np.percentile(np.ptp(thumbnails, axis=1), 0.5) / MARGIN,
        )


class Familiarity:
    """A covered lens or a dark room has no contrast; a moved camera shifts most of the picture."""

    def __init__(self, picture: UsualPicture) -> None:
        self._usual = np.array(picture.usual, np.float32)
        self._limits = np.array(picture.spread, np.float32) * picture.max_strangeness
        self._min_contrast = picture.min_contrast

    def __call__(self, frame: np.ndarray) -> bool:
        thumbnail = _thumbnail(frame)
        strange = np.count_nonzero(np.abs(thumbnail - self._usual) > self._limits)
        darkest, brightest = cv2.minMaxLoc(thumbnail)[:2]
        return bool(2 * strange <= len(thumbnail) and brightest - darkest >= self._min_contrast)


def _thumbnail(frame: np.ndarray) -> np.ndarray:
    cells = cv2.resize(frame, (CELLS, CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    middle = np.sort(cells.T.copy(), kind='stable')[:, len(cells) // 2]
    return np.subtract(cells, middle, dtype=np.float32).ravel()
