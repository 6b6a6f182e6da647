"""Checks an episode as a user gives it in Python, and prepares it for storing."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import CAMERA, POINTS, Camera, Sensor, Window, default_size_px
from srl_data.dataset.episode import Episode, StoredEpisode, labels_of
from srl_data.dataset.points import in_source_pixels
from srl_encoder.frames import check_frame, prepare_frame
from srl_encoder.inputs import by_camera, sensor_row
from srl_encoder.window import check_stamp

# Frames this many gaps apart form no window, so their stamps are in another unit.
MAX_STEP_GAPS = 20


def as_episode(number: int, given: Any) -> Episode:
    if isinstance(given, Episode):
        return replace(given)
    if len(given) not in (2, 3):
        raise SrlError(f'episode {number} must be an srl.Episode or (stamps_s, frames, targets)')
    return Episode(*given)


def streams_of(
    episode: Episode, size_px: int | tuple[int, int] | None, role: str
) -> dict[str, Any]:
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
        height, width = picture.shape[:2]
        size = default_size_px(role, width, height) if size_px is None else size_px
        cameras.append(Camera.of_source(width, height, size, name=name))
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


def to_stored(number: int, episode: Episode, window: Window, role: str) -> StoredEpisode:
    stamps_s = np.atleast_1d(np.asarray(episode.stamps_s, float))
    prepared = map(_prepared, by_camera(episode.frames, window), window.cameras)
    frames, sizes = zip(*prepared, strict=True)
    count = len(frames[0])
    targets = _target_rows(episode.targets, count, role)
    counts = {len(each) for each in (*frames, targets)}
    if not count or stamps_s.shape != (count,) or targets.ndim != 2 or len(counts) > 1:
        raise SrlError(
            f'episode {number} has {" and ".join(str(len(each)) for each in frames)} frames, '
            f'stamps of shape {stamps_s.shape} and targets of shape {targets.shape}: give one '
            'stamp and one target for each frame'
        )
    _check_stamps(number, stamps_s, window)
    if role == POINTS and targets.size:
        targets = in_source_pixels(targets, sizes[0], window.cameras[0], f'episode {number}')
    actions = _by_frame(episode.actions, count, (0, 1), f'the actions of episode {number}')
    rewards = _by_frame(episode.rewards, count, (1, 0), f'the rewards of episode {number}')
    if rewards is not None and rewards.shape[1] != 1:
        raise SrlError(f'episode {number} has rewards of {rewards.shape[1]} numbers: give one each')
    return StoredEpisode(
        number,
        stamps_s,
        list(frames),
        targets,
        labels_of(targets, role),
        actions=actions,
        rewards=None if rewards is None else rewards[:, 0],
        sensors=sensor_row(episode.sensors, window, (count,)),
    )


def _prepared(pictures: Iterable[Any], camera: Camera) -> tuple[np.ndarray, list[Any]]:
    """The frames, and the width and height of each picture."""
    frames, sizes = [], []
    for picture in map(np.asarray, pictures):
        frames.append(prepare_frame(picture, camera))
        sizes.append(picture.shape[1::-1])
    return np.array(frames), sizes


def _target_rows(given: Any, count: int, role: str) -> np.ndarray:
    if given is None:
        return np.zeros((count, 0))
    targets = np.asarray(given, float)
    if role == POINTS and targets.shape[-1:] == (2,) and (targets.ndim == 3 or count == 1):
        # Each point has a row of its own.
        return targets.reshape(len(targets) if targets.ndim == 3 else 1, -1)
    if targets.ndim < 2 and targets.size == count and role != POINTS:
        return targets.reshape(count, 1)
    return np.tile(targets, (count, 1)) if targets.ndim < 2 else targets


def _by_frame(given: Any, count: int, padding: tuple[int, int], what: str) -> np.ndarray | None:
    """A row for each frame. If one is missing, `padding` says at which end."""
    if given is None:
        return None
    rows = np.atleast_1d(np.asarray(given, float))
    if len(rows) not in (count, count - 1):
        raise SrlError(
            f'{what} have {len(rows)} rows for {count} frames: give one for each, or one fewer'
        )
    rows = rows.reshape(len(rows), int(np.prod(rows.shape[1:])))
    rows = np.where(np.isfinite(rows), rows, np.nan)
    return rows if len(rows) == count else np.pad(rows, (padding, (0, 0)), constant_values=np.nan)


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
