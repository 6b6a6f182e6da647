"""A picture of some episodes with their labels, to check an import by eye."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import cv2
import numpy as np
from PIL import Image

from srl_common.files import atomic_write
from srl_common.task import POINTS
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label
from srl_data.dataset.store import CONTACT_SHEET

ROWS, COLUMNS, TILE_PX = 8, 6, 224
COLORS = {True: (80, 255, 80), False: (255, 200, 60)}


def write_contact_sheet(
    dataset: Dataset,
    keys: Collection[str],
    marks: Mapping[str, Callable[[np.ndarray], Any]],
    name: str = CONTACT_SHEET,
) -> None:
    """A row for each of a few episodes from the sources `keys`, or a tile for single pictures.

    `marks` give, by source, where a target lies in the frame, from 0 to 1, or None.
    """
    key_of = [dataset.sources[source].key for source in dataset.source]
    episodes = np.flatnonzero(np.isin(key_of, list(keys)))
    if (np.diff(dataset.starts)[episodes] == 1).all():
        shown = dataset.starts[_spread(episodes, min(ROWS, len(episodes) // COLUMNS + 1) * COLUMNS)]
    else:
        shown = np.array([_frames_of(dataset, e) for e in np.unique(_spread(episodes, ROWS))])
    rows = [
        np.hstack([_tile(dataset, f, marks.get(key_of[dataset.episode[f]])) for f in frames])
        for frames in shown.reshape(-1, COLUMNS)
    ]
    with atomic_write(dataset.path / name) as file:
        Image.fromarray(np.vstack(rows)).save(file, 'PNG')


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, count).astype(int)]


def _frames_of(dataset: Dataset, episode: int) -> list[int]:
    frames = np.arange(*dataset.starts[episode : episode + 2])
    present = frames[dataset.labels[frames] >= Label.PRESENT]
    # The last but one ends the labelled part, where an object should have reached its mark.
    return [*_spread(present if len(present) else frames, COLUMNS - 1), frames[-1]]


def _places(dataset: Dataset, target: np.ndarray, mark: Callable[[np.ndarray], Any] | None) -> Any:
    """Where a target lies in the frame, from 0 to 1: a row for each place."""
    if dataset.task.target.role != POINTS:
        place = mark(target) if mark else None
        return [] if place is None else [place]
    camera = dataset.task.window.cameras[0]
    scale, offset = camera.frame_from_source()
    places = (target.reshape(-1, 2) * scale + offset + 0.5) / (camera.width_px, camera.height_px)
    return places[np.isfinite(places[:, 0])]


def _tile(dataset: Dataset, frame: int, mark: Callable[[np.ndarray], Any] | None) -> np.ndarray:
    frames = [
        dataset.frames(np.array([frame]), n)[0] for n in range(len(dataset.task.window.cameras))
    ]
    views = [cv2.resize(each, (TILE_PX, TILE_PX * len(each) // each.shape[1])) for each in frames]
    tile = np.vstack(views)
    episode, target = dataset.episode[frame], dataset.targets[frame]
    present = bool(dataset.labels[frame] >= Label.PRESENT)
    extras = zip(dataset.task.extra_names, dataset.extras[frame], strict=True)
    when = ', '.join(f'{name} {value:.2f}' for name, value in extras)
    when = when or f'{dataset.stamps_s[frame]:.2f} s'
    what = 'no target' if dataset.labels[frame] == Label.ABSENT else 'no label'
    if present:
        what = ', '.join(f'{value:.3g}' for value in target[:3]) + ', ...' * (len(target) > 3)
    places = _places(dataset, target, mark) if present else []
    radius = 9 if len(places) == 1 else 3
    for color, thickness in (((0, 0, 0), 3), (COLORS[present], 1)):
        for text, y in ((f'{episode}: {when}', 16), (what, len(tile) - 8)):
            cv2.putText(
                tile, text, (5, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, color, thickness, cv2.LINE_AA
            )
        for place in places:
            centre = np.clip(place, -1, 2) * views[0].shape[1::-1]
            cv2.circle(tile, centre.astype(int).tolist(), radius, color, thickness, cv2.LINE_AA)
    return cv2.copyMakeBorder(tile, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
