"""A dataset from frames and targets that are already in Python."""

import itertools
import shutil
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import STAGING, locked, refuse_occupied, replacing
from srl_common.task import CAMERA, Camera, Sensor, Target, Task, Window
from srl_data.dataset import store
from srl_data.dataset.episode import Episode, Label, StoredEpisode, stretches
from srl_encoder.frames import check_frame, prepare_frame
from srl_encoder.inputs import by_camera, sensor_row
from srl_encoder.window import check_stamp

PIECE_EPISODES = 50
# Fewer episodes than this can't be split as they are, so they are cut into stretches.
MIN_EPISODES = 5
# Frames this many gaps apart form no window, so their stamps are in another unit.
MAX_STEP_GAPS = 20


def write_episodes(
    episodes: Iterable[Any],
    path: Path,
    *,
    frames: int = 3,
    gap_s: float = 0.3,
    size_px: int | tuple[int, int] = 128,
    names: Sequence[str] | None = None,
    unit: str = '',
    units: Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """Store `Episode`s or `(stamps_s, frames, targets)`; frames are RGB images of any size.

    `targets` has a row for each frame, or is one vector for the whole episode. A row with NaN is
    unlabelled. `frames` and `gap_s` set the window. `size_px` is a prepared frame's shorter side,
    or its width and height. `names` and `unit` describe the target; numbers in different `units`
    are standardised by the search.
    """
    given = itertools.starmap(_as_episode, enumerate(episodes))
    if (example := next(given, None)) is None:
        raise SrlError('there are no episodes: give at least one (stamps_s, frames, targets)')
    streams = _streams(example, size_px)
    window = Window.parse({'frames': frames, 'gap_s': gap_s} | streams, 'window')
    first = [_checked(0, example, window)]
    size = first[0].targets.shape[1]
    if names is not None and len(names) != size:
        raise SrlError(f'there are {len(names)} names for targets of {size} numbers')
    names = [f'target_{index}' for index in range(size)] if names is None else names
    target = Target.parse({'names': names, 'unit': unit, 'units': units}, 'target')
    later = (_checked(number, episode, window, size) for number, episode in enumerate(given, 1))
    first += itertools.islice(later, MIN_EPISODES - 1)
    if len(first) < MIN_EPISODES:
        first = [episode[part] for episode in first for part in stretches(episode.stamps_s, window)]
    _store(itertools.chain(first, later), Task(window=window, target=target), path, overwrite)


def _store(episodes: Iterable[StoredEpisode], task: Task, path: Path, overwrite: bool) -> None:
    """Whole or not at all: unlike a bag, the episodes can't be read again to resume."""
    source = store.Source(key=f'arrays {uuid.uuid4()}', name='episodes from Python')
    with locked(path):
        if not overwrite:
            refuse_occupied(path)
        shutil.rmtree(path / STAGING, ignore_errors=True)
        with replacing(path, store.OWNED) as staging:
            writer = store.DatasetWriter(staging, task, [source], append=False)
            remaining, pieces = iter(episodes), 0
            for pieces, head in enumerate(remaining, 1):
                rest = itertools.islice(remaining, PIECE_EPISODES - 1)
                writer.write_piece(source, pieces - 1, itertools.chain([head], rest))
            writer.finish(source, pieces)


def _as_episode(number: int, given: Any) -> Episode:
    if not isinstance(given, Episode) and len(given) != 3:
        raise SrlError(f'episode {number} must be an srl.Episode or (stamps_s, frames, targets)')
    episode = Episode(*given, sensors=getattr(given, 'sensors', None))
    if episode.targets is None:
        raise SrlError(f'episode {number} has no targets: give a row of numbers for each frame')
    return episode


def _streams(episode: Episode, size_px: int | tuple[int, int]) -> dict[str, Any]:
    """The cameras and sensors of an episode. Its frames may come from an iterator."""
    frames, sensors = episode.frames, episode.sensors
    frames = dict(frames) if isinstance(frames, Mapping) else {CAMERA: frames}
    cameras = []
    for name, pictures in frames.items():
        pictures = iter(pictures)
        if (picture := next(pictures, None)) is None:
            raise SrlError('episode 0 has 0 frames: give one stamp and one target for each frame')
        frames[name] = itertools.chain([picture], pictures)
        check_frame(picture := np.asarray(picture))
        cameras.append(Camera.of_source(picture.shape[1], picture.shape[0], size_px, name=name))
    episode.frames = frames
    if not isinstance(sensors, Mapping):
        sensors = {} if sensors is None else {'sensors': sensors}
    sizes = {name: int(np.prod(np.shape(rows)[1:])) for name, rows in sensors.items()}
    return {
        'cameras': cameras,
        'sensors': [
            Sensor(name=name, names=tuple(f'{name}[{index}]' for index in range(size)))
            for name, size in sizes.items()
        ],
    }


def _checked(number: int, episode: Episode, window: Window, size: int = 0) -> StoredEpisode:
    stamps_s, targets = np.asarray(episode.stamps_s, float), np.asarray(episode.targets, float)
    frames = [
        np.array([prepare_frame(np.asarray(picture), camera) for picture in pictures])
        for pictures, camera in zip(by_camera(episode.frames, window), window.cameras, strict=True)
    ]
    count = len(frames[0])
    if targets.ndim < 2 and targets.size == count:
        targets = targets.reshape(count, 1)
    elif targets.ndim < 2:
        targets = np.tile(targets, (count, 1))
    counts = {len(each) for each in (*frames, targets)}
    if not count or stamps_s.shape != (count,) or targets.ndim != 2 or len(counts) > 1:
        raise SrlError(
            f'episode {number} has {" and ".join(str(len(each)) for each in frames)} frames, '
            f'stamps of shape {stamps_s.shape} and targets of shape {targets.shape}: give one '
            'stamp and one target for each frame'
        )
    if size and targets.shape[1] != size:
        raise SrlError(f'episode {number} has targets of {targets.shape[1]} numbers, not {size}')
    _check_stamps(number, stamps_s, window)
    labels = np.where(np.isfinite(targets).all(axis=1), Label.PRESENT, Label.UNKNOWN)
    sensors = sensor_row(episode.sensors, window, (count,))
    return StoredEpisode(number, stamps_s, frames, targets, labels, sensors=sensors)


def _check_stamps(number: int, stamps_s: np.ndarray, window: Window) -> None:
    steps_s = np.diff(stamps_s)
    if not np.isfinite(stamps_s).all() or (steps_s <= 0).any():
        raise SrlError(f'the stamps of episode {number} must rise: start a new episode at a jump')
    check_stamp(np.abs(stamps_s).max())
    if window.frames > 1 and len(steps_s) > 1 and steps_s.min() > MAX_STEP_GAPS * window.gap_s:
        raise SrlError(
            f'the frames of episode {number} are {np.median(steps_s):g} s apart, and gap_s is '
            f'{window.gap_s:g}: give stamps_s in seconds, not in milliseconds or nanoseconds'
        )
