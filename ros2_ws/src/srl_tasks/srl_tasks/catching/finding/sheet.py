"""A picture of all that was found, to check by eye."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from srl_common.files import atomic_write
from srl_tasks.catching.finding.calibrating import Calibration
from srl_tasks.catching.finding.judging import BOUNCE, NO_THROWS, Finding

COLUMNS, TILE_PX, CAPTION_PX = 5, 400, 34
MAX_THROWS, MAX_DOUBTFUL, MAX_OTHERS = 100, 40, 10
SIGHTINGS = 9
GREEN, ORANGE, RED, BLUE = (80, 255, 80), (255, 190, 60), (255, 70, 70), (90, 160, 255)


class Sheet:
    """A tile for the field, each throw, each doubtful flight, and the longest other motions.

    A tile shows its last frame, with the ball pasted in from earlier ones.
    """

    def __init__(self, found: Calibration, findings: Sequence[Finding]) -> None:
        self._blobs, self._found, self._findings = found.blobs, found, findings
        throws = [n for n, each in enumerate(findings) if not each.reason]
        self._rows = {n: row for row, n in enumerate(throws, 1)}
        doubtful = [n for n, each in enumerate(findings) if each.reason not in ('', *NO_THROWS)]
        others = [n for n, each in enumerate(findings) if each.reason in NO_THROWS]
        others.sort(key=lambda n: (findings[n].reason == BOUNCE, -len(findings[n].members)))
        self._shown = [
            *_spread(throws, MAX_THROWS),
            *_spread(doubtful, MAX_DOUBTFUL),
            *sorted(others[:MAX_OTHERS]),
        ]
        width, height = found.setup.lens.size_px
        self._zoom = TILE_PX / max(width, height)
        self._size = round(width * self._zoom), round(height * self._zoom)
        self._tiles: dict[int, np.ndarray] = {}
        self._patches: dict[int, list[tuple[tuple[slice, slice], np.ndarray]]] = defaultdict(list)
        self.wanted: dict[float, list[tuple[int, int]]] = defaultdict(list)
        self.wanted[found.blobs.recorded_s[0]] = []
        for n in self._shown:
            for blob in _spread(findings[n].members.tolist(), SIGHTINGS):
                self.wanted[found.blobs.recorded_s[found.blobs.frame[blob]]].append((n, blob))

    def see(self, stamp_s: float, rgb: np.ndarray) -> None:
        """Takes the frames at the `wanted` stamps."""
        if (sightings := self.wanted.pop(stamp_s, None)) is None:
            return
        small = cv2.resize(rgb, self._size, interpolation=cv2.INTER_AREA)
        self._tiles.setdefault(-1, small.copy())
        for n, blob in sightings:
            x, y = self._point(self._blobs.pixel[blob])
            reach = round(self._blobs.length_px[blob] * self._zoom / 2) + 2
            box = np.s_[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
            self._patches[n].append((box, small[box].copy()))
            self._tiles[n] = small.copy()
            for box, patch in self._patches[n]:
                self._tiles[n][box] = patch

    def write(self, path: Path, findings: Sequence[Finding]) -> None:
        """The `findings` are those that it was made for, with their final releases."""
        self._findings = findings
        tiles = [self._field(), *map(self._tile, self._shown)]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % min(COLUMNS, len(tiles)))
        rows = [np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)]
        with atomic_write(path) as file:
            Image.fromarray(np.vstack(rows)).save(file, 'PNG', compress_level=3)

    def _point(self, pixel: np.ndarray) -> list[int]:
        return np.clip((pixel + 0.5) * self._zoom, -1e4, 1e4).astype(int).tolist()

    def _line(self, tile: np.ndarray, pixels: np.ndarray, color: tuple[int, ...]) -> None:
        cv2.polylines(tile, [np.array(self._point(pixels))], False, color, 1, cv2.LINE_AA)

    def _field(self) -> np.ndarray:
        tile, setup, floor = self._tiles[-1], self._found.setup, self._found.floor
        self._line(tile, floor.pixels[[*range(len(floor.pixels)), 0]], ORANGE)
        axes = np.diag([1, -1 if floor.is_mirrored else 1, 1])
        for axis, color in zip(axes, (RED, GREEN, BLUE), strict=True):
            self._line(tile, setup.project(np.linspace(0, 1, 9)[:, None] * axis)[0], color)
        for n in self._rows:
            pixel = setup.project(np.array(self._findings[n].landing_m))[0]
            cv2.circle(tile, self._point(pixel), 2, (255, 255, 255), -1, cv2.LINE_AA)
        lines = floor.name, '1 m along x (red), y (green), z (blue); landings'
        return _captioned(tile, lines, (255, 255, 255))

    def _tile(self, n: int) -> np.ndarray:
        tile, finding, setup = self._tiles[n], self._findings[n], self._found.setup
        color = ORANGE if finding.reason else GREEN
        for blob in _spread(finding.members.tolist(), SIGHTINGS):
            radius = round(self._blobs.length_px[blob] * self._zoom / 2) + 3
            cv2.circle(tile, self._point(self._blobs.pixel[blob]), radius, color, 1, cv2.LINE_AA)
        since_s = finding.release_s - self._blobs.stamps_s[0]
        if finding.reason:
            seen = (
                f'left out: {since_s:.2f} s in, for {finding.last_seen_s - finding.release_s:.2f} s'
            )
            return _captioned(tile, (seen, finding.reason), color)
        x, y, z = finding.landing_m
        pixels = setup.project(np.array([[x, y, z], [x, y, 0]]))[0]
        self._line(tile, pixels, RED)
        cv2.drawMarker(tile, self._point(pixels[0]), RED, cv2.MARKER_TILTED_CROSS, 9)
        y *= -1 if self._found.floor.is_mirrored else 1
        flight_s = finding.touchdown_s - finding.release_s
        when = f'throw {self._rows[n]}: {since_s:.2f} s in, flies {flight_s:.2f} s'
        return _captioned(tile, (when, f'{x:.2f}, {y:.2f} m +- {finding.error_m:.3f}'), color)


def _spread(items: list[int], count: int) -> list[int]:
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def _captioned(tile: np.ndarray, lines: Sequence[str], color: tuple[int, ...]) -> np.ndarray:
    height, spare = len(tile), TILE_PX - tile.shape[1]
    tile = cv2.copyMakeBorder(tile, 0, CAPTION_PX, 0, spare + 2, cv2.BORDER_CONSTANT)
    for text, y in zip(lines, (height + 13, height + 27), strict=True):
        cv2.putText(tile, text, (3, y), cv2.FONT_HERSHEY_SIMPLEX, 0.38, color, 1, cv2.LINE_AA)
    return tile
