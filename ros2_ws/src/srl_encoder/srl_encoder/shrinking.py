"""The mean of each cell of a grid over a picture, as OpenCV's INTER_AREA gives it, but sooner.

Where cells are no whole number of pixels, INTER_AREA visits each pixel with scalar code. A table of
running sums is made with vector code, and is then read only at the grid's corners.
"""

from functools import lru_cache

import cv2
import numpy as np

# On cells of fewer pixels, OpenCV is as quick.
MIN_CELL_PX = 7.5


def shrink(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    rows, columns = rgb.shape[:2]
    cell_px = rows * columns / (height * width)
    is_whole = not rows % height and not columns % width
    if is_whole or cell_px < MIN_CELL_PX or rows < height or columns < width:
        return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    places, down, across = _corners(rows, columns, height, width)
    around = cv2.remap(cv2.integral(rgb), places, np.empty(0), cv2.INTER_NEAREST)
    sums, right, below, diagonal = around.reshape(4, height + 1, -1)
    # Differences come before fractions, which keeps them exact even where the sums overflow.
    column, row = right - sums, below - sums
    pixel = diagonal - below - column
    partial = column.astype(np.float32) * across
    partial += (pixel.astype(np.float32) * across + row.astype(np.float32)) * down
    totals = _by_cell(sums).astype(np.float32) + _by_cell(partial)
    return cv2.convertScaleAbs(totals, alpha=1 / cell_px).reshape(height, width, 3)


def _by_cell(sums: np.ndarray) -> np.ndarray:
    bands = sums[1:] - sums[:-1]
    return bands[:, 3:] - bands[:, :-3]


@lru_cache(maxsize=8)
def _corners(rows: int, columns: int, height: int, width: int) -> tuple[np.ndarray, ...]:
    """The x and y of the table's four entries around each corner, and how far in it lies."""
    (y, down), (x, across) = _edges(rows, height), _edges(columns, width)
    places = np.stack(np.broadcast_arrays(x[None, :, None, :], y[:, None, :, None]), axis=-1)
    return places.reshape(-1, width + 1, 2), down[:, None], across.repeat(3)


def _edges(pixels: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The whole numbers on both sides of each edge, and its distance from the first."""
    edges = np.linspace(0, pixels, cells + 1)
    before = np.minimum(edges.astype(np.int16), pixels - 1)
    return np.stack([before, before + 1]), (edges - before).astype(np.float32)
