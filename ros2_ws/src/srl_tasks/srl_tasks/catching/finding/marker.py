"""The ArUco marker on the floor: a page to print, and its corners in a recording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from srl_common.errors import SrlError
from srl_common.files import atomic_write

USUAL_DICTIONARY = '4X4_50'
# A smaller dictionary of one of these families is the start of the largest.
FAMILIES = (
    *('4X4_1000', '5X5_1000', '6X6_1000', '7X7_1000', 'ARUCO_ORIGINAL'),
    *('APRILTAG_36h11', 'APRILTAG_25h9', 'ARUCO_MIP_36h12'),
)
# Of a marker with a side of 1, in the order of detection: x is to its right and y to its top.
CORNERS = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]])
MAX_STILLS, FRAMES_AVERAGED = 12, 3
MAX_PRINTED_M, PRINT_DPI = 1.0, 200
# Enlarged, a letter or a speck can pass for a smaller marker.
MIN_AREA_PX = 150
# The wrappers' names changed in OpenCV 4.7, and its type hints know only the new ones.
aruco: Any = cv2.aruco


class Marker(NamedTuple):
    """`sightings` are its corners in the stills that show it, in the order of time."""

    name: str
    sightings: np.ndarray


def dictionary_named(name: str) -> Any:
    known = {key[5:].upper(): getattr(aruco, key) for key in dir(aruco) if key.startswith('DICT_')}
    if (key := name.upper().removeprefix('DICT_')) not in known:
        raise SrlError(f'there is no dictionary {name}: name one of {", ".join(known)}')
    return aruco.getPredefinedDictionary(known[key])


def draw_marker(dictionary: str, marker_id: int, side_px: int) -> np.ndarray:
    codes = dictionary_named(dictionary)
    if marker_id >= len(codes.bytesList):
        raise SrlError(f'{dictionary} has the ids 0 to {len(codes.bytesList) - 1}')
    draw = getattr(aruco, 'generateImageMarker', None) or aruco.drawMarker
    return draw(codes, marker_id, side_px)


def write_page(path: Path, dictionary: str, marker_id: int, size_m: float) -> None:
    """A PDF or PNG that prints at that size, with the white border that detection needs."""
    if path.suffix.lower() not in ('.pdf', '.png'):
        raise SrlError(f'cannot write {path}: name a .pdf or a .png file')
    if not 0.02 <= size_m <= MAX_PRINTED_M:
        raise SrlError(f'--size-m must be from 0.02 to {MAX_PRINTED_M:g} metres, not {size_m:g}')
    side_px = round(size_m / 0.0254 * PRINT_DPI)
    page = Image.fromarray(
        np.pad(draw_marker(dictionary, marker_id, side_px), side_px // 8, constant_values=255)
    )
    notes = ('+y is up, +x is to the right', f'{dictionary} id {marker_id}, {size_m:g} m across')
    for note, y in zip(notes, (side_px // 30, page.height - side_px // 20), strict=True):
        strip = Image.new('L', (240, 12), 255)
        ImageDraw.Draw(strip).text((0, 0), note, fill=110)
        page.paste(strip.resize((side_px // 2, side_px // 40)), (side_px // 8, y))
    with atomic_write(path) as file:
        page.save(file, path.suffix[1:], dpi=(PRINT_DPI, PRINT_DPI), quality=98)


class Stills:
    """A few grey pictures, spread evenly over a recording of unknown length."""

    def __init__(self) -> None:
        self.pictures: list[np.ndarray] = []

    def taken_from(
        self, frames: Iterable[tuple[float, np.ndarray]]
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Passes the frames on."""
        stride, grays = 4 * FRAMES_AVERAGED, []
        for number, (stamp_s, rgb) in enumerate(frames):
            yield stamp_s, rgb
            if number % stride < FRAMES_AVERAGED:
                grays.append(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
            if len(grays) == FRAMES_AVERAGED:
                self.pictures.append(np.mean(grays, axis=0, dtype=np.float32).astype(np.uint8))
                grays = []
                if len(self.pictures) > MAX_STILLS:
                    self.pictures, stride = self.pictures[::2], 2 * stride


def find_marker(stills: list[np.ndarray], dictionary: str | None, marker_id: int | None) -> Marker:
    families = [name for name in FAMILIES if hasattr(aruco, f'DICT_{name}')]
    seen: list[str] = []
    for name in [dictionary] if dictionary else [USUAL_DICTIONARY, *families]:
        found: dict[int, list[np.ndarray]] = defaultdict(list)
        for still in stills:
            for number, corners in _detect(still, dictionary_named(name)).items():
                found[number].append(_refined(still, corners, name, number))
        # A pattern in the room may look like a marker once.
        ids = sorted(number for number in found if len(found[number]) >= min(len(stills), 2))
        seen += [f'{name} id {number}' for number in ids]
        wanted = ids[0] if marker_id is None and len(ids) == 1 else marker_id or 0
        if wanted in ids:
            return Marker(f'{name} id {wanted}', np.array(found[wanted]))
    if seen:
        raise SrlError(f'choose the marker with --marker-id and --dictionary: {", ".join(seen)}')
    raise SrlError(
        'no marker is seen: lay one on the floor (srl marker prints it), large enough to be '
        '20 pixels across its shorter way, or give four --floor-point'
    )


def _detect(gray: np.ndarray, codes: Any) -> dict[int, np.ndarray]:
    """Enlarging the picture finds markers with cells of only two or three pixels."""
    for zoom in (1, 2, 3) if gray.size <= 1280 * 720 else (1,):
        large = cv2.resize(gray, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        if hasattr(aruco, 'ArucoDetector'):
            corners, ids, _ = aruco.ArucoDetector(codes).detectMarkers(large)
        else:
            corners, ids, _ = aruco.detectMarkers(large, codes)
        places = (np.reshape(corners, (-1, 4, 2)).astype(np.float32) + 0.5) / zoom - 0.5
        pairs = zip([] if ids is None else ids.ravel().tolist(), places, strict=True)
        if found := {n: own for n, own in pairs if cv2.contourArea(own) >= MIN_AREA_PX}:
            return found
    return {}


def _refined(gray: np.ndarray, corners: np.ndarray, dictionary: str, marker_id: int) -> np.ndarray:
    """Fits the whole pattern. Blur rounds the corners off, but leaves the edges in place."""
    cells = dictionary_named(dictionary).markerSize + 2
    across_px = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).mean()
    cell_px = 2 * int(np.clip(across_px / cells, 4, 10))
    pattern = np.pad(draw_marker(dictionary, marker_id, cells * cell_px), cell_px, 'constant')
    pattern[:cell_px] = pattern[-cell_px:] = pattern[:, :cell_px] = pattern[:, -cell_px:] = 255
    half = cell_px // 2
    pattern = cv2.GaussianBlur(pattern, (0, 0), cells * cell_px / across_px)[half:-half, half:-half]
    own = (CORNERS * (1, -1) * cells * cell_px + (len(pattern) - 1) / 2).astype(np.float32)
    corner = np.maximum(corners.min(axis=0) - across_px / 2, 0).astype(int)
    right, bottom = (corners.max(axis=0) + across_px / 2).astype(int)
    around = gray[corner[1] : bottom, corner[0] : right]
    warp = cv2.getPerspectiveTransform(own, (corners - corner).astype(np.float32))
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
    try:
        arguments: Any = (warp.astype(np.float32), cv2.MOTION_HOMOGRAPHY, criteria, None, 1)
        warp = cv2.findTransformECC(pattern, around, *arguments)[1]
    except cv2.error:
        return corners
    fitted = cv2.perspectiveTransform(own[None], warp)[0] + corner
    return fitted if np.abs(fitted - corners).max() < 3 else corners
