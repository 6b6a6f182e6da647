"""A picture of some episodes with their labels, to check an import by eye."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import cv2
import numpy as np
from PIL import Image

from srl_common.files import atomic_write
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label
from srl_data.dataset.store import CONTACT_SHEET

ROWS, COLUMNS, TILE_PX = 8, 6, 224
COLORS = {True: (80, 255, 80), False: (255, 200, 60)}


def write_contact_sheet(
    dataset: Dataset, keys: Collection[str], marks: Mapping[str, Callable[[np.ndarray], Any]]
) -> None:
    """A row for each of a few episodes from the sources `keys`.

    `marks` give, by source, where a target lies in the frame, from 0 to 1, or None.
    """
    key_of = [dataset.sources[source].key for source in dataset.source]
    episodes = np.flatnonzero(np.isin(key_of, list(keys)))
    rows = []
    for episode in episodes[np.unique(np.linspace(0, len(episodes) - 1, ROWS).astype(int))]:
        frames = np.arange(*dataset.starts[episode : episode + 2])
        present = frames[dataset.labels[frames] >= Label.PRESENT]
        present = present if len(present) else frames
        # The last but one ends the labelled part, where an object should have reached its mark.
        shown = [*present[np.linspace(0, len(present) - 1, COLUMNS - 1).astype(int)], frames[-1]]
        rows.append(
            np.hstack([_tile(dataset, frame, marks.get(key_of[episode])) for frame in shown])
        )
    with atomic_write(dataset.path / CONTACT_SHEET) as file:
        Image.fromarray(np.vstack(rows)).save(file, 'PNG')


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
    place = mark(target) if mark and present else None
    for color, thickness in (((0, 0, 0), 3), (COLORS[present], 1)):
        for text, y in ((f'{episode}: {when}', 16), (what, len(tile) - 8)):
            cv2.putText(
                tile, text, (5, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, color, thickness, cv2.LINE_AA
            )
        if place is not None:
            centre = np.clip(place, -1, 2) * views[0].shape[1::-1]
            cv2.circle(tile, centre.astype(int).tolist(), 9, color, thickness, cv2.LINE_AA)
    return cv2.copyMakeBorder(tile, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
