"""A dataset from frames and targets that are already in Python."""

import itertools
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import refuse_occupied
from srl_common.task import Target, Task, Window
from srl_data.dataset import store
from srl_data.dataset.dataset import VALIDATION_EVERY
from srl_data.dataset.episode import Episode, Label, stretches
from srl_encoder.frames import prepare_frame

PIECE_EPISODES = 50


def write_episodes(
    episodes: Iterable[Sequence[Any]],
    path: Path,
    *,
    frames: int = 3,
    gap_s: float = 0.3,
    size_px: int = 128,
    names: Sequence[str] | None = None,
    unit: str = '',
    units: Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """Store `(stamps_s, frames, targets)` episodes; frames are RGB images of any size.

    `targets` has a row for each frame, or is one vector for the whole episode. A row with NaN is
    unlabelled. Too few episodes to split are cut into stretches. `frames`, `gap_s` and `size_px`
    set the window. `names` and `unit` describe the target; numbers in different `units` are
    standardised by the search.
    """
    window = Window.parse({'frames': frames, 'gap_s': gap_s, 'size_px': size_px}, 'window')
    checked = (_checked(number, episode, window) for number, episode in enumerate(episodes))
    first = list(itertools.islice(checked, VALIDATION_EVERY))
    if not first:
        raise SrlError('there are no episodes: give at least one (stamps_s, frames, targets)')
    size = first[0].targets.shape[1]
    if names is not None and len(names) != size:
        raise SrlError(f'there are {len(names)} names for targets of {size} numbers')
    names = [f'target_{index}' for index in range(size)] if names is None else names
    target = Target.parse({'names': names, 'unit': unit, 'units': units}, 'target')
    if len(first) < VALIDATION_EVERY:
        first = [episode[part] for episode in first for part in stretches(episode.stamps_s, window)]
    source = store.Source(key=f'arrays {uuid.uuid4()}', name='episodes from Python')
    if not overwrite:
        refuse_occupied(path, False, [])
    # Written aside first: unlike a bag, the episodes can't be read again to resume.
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(suffix='.partial', dir=path) as aside:
        writer = store.DatasetWriter(Path(aside), Task(window=window, target=target), [source])
        remaining, pieces = _of_size(itertools.chain(first, checked), size), 0
        for pieces, head in enumerate(remaining, 1):
            rest = itertools.islice(remaining, PIECE_EPISODES - 1)
            writer.write_piece(source, pieces - 1, itertools.chain([head], rest))
        writer.finish(source, pieces)
        refuse_occupied(path, overwrite, store.OWNED)
        for file in sorted(Path(aside).iterdir(), reverse=True):
            shutil.move(file, path)


def _checked(number: int, episode: Sequence[Any], window: Window) -> Episode:
    if len(episode) != 3:
        raise SrlError(f'episode {number} must be (stamps_s, frames, targets)')
    stamps_s, targets = np.asarray(episode[0], float), np.asarray(episode[2], float)
    frames = np.array([prepare_frame(np.asarray(frame), window) for frame in episode[1]])
    count = len(frames)
    if targets.ndim < 2 and targets.size == count:
        targets = targets.reshape(count, 1)
    elif targets.ndim < 2:
        targets = np.tile(targets, (count, 1))
    if not count or stamps_s.shape != (count,) or targets.ndim != 2 or len(targets) != count:
        raise SrlError(
            f'episode {number} has {count} frames, stamps of shape {stamps_s.shape} and targets of '
            f'shape {targets.shape}: give one stamp and one target for each frame'
        )
    if not np.isfinite(stamps_s).all() or (np.diff(stamps_s) <= 0).any():
        raise SrlError(f'the stamps of episode {number} must rise: start a new episode at a jump')
    labels = np.where(np.isfinite(targets).all(axis=1), Label.PRESENT, Label.UNKNOWN)
    return Episode(number, stamps_s, frames, targets, labels)


def _of_size(episodes: Iterable[Episode], size: int) -> Iterator[Episode]:
    for episode in episodes:
        if (found := episode.targets.shape[1]) != size:
            raise SrlError(f'episode {episode.number} has targets of {found} numbers, not {size}')
        yield episode
