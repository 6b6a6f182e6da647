"""A CSV of touchdowns, in field units or in pixels."""

import itertools
from pathlib import Path

import cv2
import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.tables import read_table, time_headers
from srl_tasks.catching.labels.throw import LabelledThrow

_UNITS = ('', '_u', '_m', '_px')
COLUMNS = {
    'time': time_headers('touchdown', 'touchdown_time'),
    'x': [f'x{unit}' for unit in _UNITS],
    'y': [f'y{unit}' for unit in _UNITS],
    'release': [f'{name}{unit}' for name in ('release', 'release_time') for unit in ('_s', '')],
}


class LabelFile:
    """`throws` are by row. With floor points, x and y are pixels of the source image."""

    def __init__(
        self, path: Path, floor_points: tuple[tuple[float, ...], ...], offset_s: float
    ) -> None:
        table = read_table(path, COLUMNS, ('time', 'x', 'y'))
        x_unit, y_unit = (table.headers[axis].partition('_')[2] for axis in 'xy')
        if x_unit != y_unit:
            raise SrlError(f'{path} gives x and y in different units')
        if x_unit and (x_unit == 'px') != bool(floor_points):
            raise SrlError(f'{path}: labels in pixels, and only those, need four --floor-point')
        self.path = path
        self.unit = '' if floor_points else x_unit
        self._to_floor = floor_homography(np.array(floor_points)) if floor_points else None
        points = np.stack([table.columns['x'], table.columns['y']], axis=1)
        if self._to_floor is not None:
            points = cv2.perspectiveTransform(points[None], self._to_floor)[0]
        touchdowns_s = table.columns['time'] + offset_s
        releases_s = table.columns.get('release', np.full(len(points), np.nan)) + offset_s
        self.throws: dict[int, LabelledThrow] = {}
        row_at: dict[float, int] = {}
        for row, release_s, touchdown_s, (x, y) in zip(
            table.rows, releases_s, touchdowns_s, points, strict=True
        ):
            if release_s >= touchdown_s:
                raise SrlError(f'{path}, row {row}: the release must come before the touchdown')
            if row_at.setdefault(touchdown_s, row) != row:
                raise SrlError(f'{path}, row {row}: the same time as row {row_at[touchdown_s]}')
            self.throws[row] = LabelledThrow(release_s, touchdown_s, x, y)

    def pixel_of(self, point: np.ndarray) -> np.ndarray | None:
        if self._to_floor is None:
            return None
        return cv2.perspectiveTransform(point[None, None], np.linalg.inv(self._to_floor))[0, 0]


def floor_homography(floor_points: np.ndarray) -> np.ndarray:
    def spread(points: np.ndarray) -> bool:
        """Whether some four have no three on a line."""
        least = 1e-3 * np.ptp(points, axis=0).max() ** 2
        return any(
            all(
                abs(np.linalg.det([b - a, c - a])) > least
                for a, b, c in itertools.combinations(four, 3)
            )
            for four in itertools.combinations(points, 4)
        )

    pixels, places = floor_points[:, :2], floor_points[:, 2:]
    if not (spread(pixels) and spread(places)):
        raise SrlError('three floor points lie on one line: choose the corners of a rectangle')
    matrix = cv2.findHomography(pixels, places)[0]
    # A floor seen by a camera lies wholly on one side of its horizon.
    sides = np.sign(np.column_stack([pixels, np.ones(len(pixels))]) @ matrix[2])
    if abs(sides.sum()) < len(sides):
        raise SrlError('the floor points cross over: check which pixel goes with which place')
    return matrix
