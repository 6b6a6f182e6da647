"""Text and charts on RGB pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

Color = tuple[int, int, int]
BLACK, WHITE, GREY, CHART = (0, 0, 0), (255, 255, 255), (150, 150, 150), (38, 38, 42)
# Okabe and Ito's, which the colour-blind can tell apart.
COLORS: tuple[Color, ...] = (
    (86, 180, 233),
    (230, 159, 0),
    (0, 158, 115),
    (240, 228, 66),
    (204, 121, 167),
    (213, 94, 0),
    (0, 114, 178),
)
FONT, FONT_SCALE, LINE_PX = cv2.FONT_HERSHEY_SIMPLEX, 0.42, 16
# OpenCV draws at sixteenths of a pixel.
SHIFT = 4


def color_of(index: int) -> Color:
    return COLORS[index % len(COLORS)]


def fixed_point(pixels: np.ndarray) -> np.ndarray:
    return np.round(np.clip(pixels, -1e4, 1e4) * 2**SHIFT).astype(np.int32)


def write(picture: np.ndarray, text: str, x: int, y: int, color: Color = WHITE) -> None:
    cv2.putText(picture, text, (x, y), FONT, FONT_SCALE, color, 1, cv2.LINE_AA)


def width_of(text: str) -> int:
    return cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0]


def outline(picture: np.ndarray, path: np.ndarray, color: Color) -> None:
    """A closed line that shows on any background."""
    for shade, thickness in ((BLACK, 3), (color, 1)):
        cv2.polylines(picture, [fixed_point(path)], True, shade, thickness, cv2.LINE_AA, SHIFT)


def chart(
    area: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    colors: Sequence[Color],
    margins: np.ndarray | None = None,
) -> None:
    """Fills `area` with a line for each column of `values`, broken where they are not numbers.

    `times` run from 0 at the left to 1 at the right. `margins` give each line a band.
    """
    area[:] = CHART
    reach = 0 if margins is None else margins
    lows, highs = values - reach, values + reach
    known = np.isfinite(lows) & np.isfinite(highs)
    if not known.any():
        return
    low, high = lows[known].min(), highs[known].max()
    height, width = area.shape[:2]

    def path(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
        ups = (levels[rows] - (low + high) / 2) / (high - low or 1)
        xs, ys = times[rows] * (width - 4), (height - 1) / 2 - ups * (height - 6)
        return fixed_point(np.column_stack([xs, ys]))

    for column, color in enumerate(colors):
        rows = np.flatnonzero(known[:, column])
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            if margins is not None:
                band = np.vstack([path(run, lows[:, column]), path(run[::-1], highs[:, column])])
                faint = [(2 * back + front) / 3 for back, front in zip(CHART, color, strict=True)]
                cv2.fillPoly(area, [band], faint, shift=SHIFT)
            line = path(run, values[:, column])
            cv2.polylines(area, [line], False, color, 1, cv2.LINE_AA, SHIFT)
            if len(run) == 1 or run[-1] == len(times) - 1:
                cv2.circle(area, line[-1].tolist(), 2 << SHIFT, color, -1, cv2.LINE_AA, SHIFT)
