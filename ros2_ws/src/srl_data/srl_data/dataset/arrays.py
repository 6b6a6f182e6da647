"""A dataset from frames and targets that are already in Python."""

import itertools
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import STAGING, locked, refuse_occupied, replacing
from srl_common.task import (
    CAMERA,
    FUTURE,
    POINTS,
    Camera,
    Sensor,
    Target,
    Task,
    Window,
    default_size_px,
)
from srl_data.dataset import pieces, store
from srl_data.dataset.episode import Episode, StoredEpisode, labels_of, stretches, usual_gap_s
from srl_data.dataset.points import check_points, in_source_pixels, point_names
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
    frames: int | None = None,
    gap_s: float | None = None,
    size_px: int | tuple[int, int] | None = None,
    points: bool = False,
    names: Sequence[str] | None = None,
    unit: str = '',
    units: Sequence[str] = (),
    action_names: Sequence[str] | None = None,
    overwrite: bool = False,
) -> None:
    """Store `Episode`s or `(stamps_s, frames, targets)`; frames are RGB images of any size.

    `targets` has a row for each frame, or is one vector for the whole episode. A row with NaN is
    unlabelled. With `points`, a row is x, y pairs in the frame's pixels, NaN where one is unseen.
    Without targets, the dataset's objective is its own future.

    `frames` and `gap_s` set the window: 3 frames, or 1 if no episode has more; 0.3 s apart, or one
    step for points and without targets. `size_px` is a prepared frame's shorter side, or its width
    and height: 128, or for points the pictures' own size, up to as many pixels as 640×480.
    `names` and `unit` describe the target; numbers in different `units` are standardised by the
    search.
    """
    given = itertools.starmap(_as_episode, enumerate(episodes))
    if (example := next(given, None)) is None:
        raise SrlError('there are no episodes: give at least one (stamps_s, frames, targets)')
    role = POINTS if points else FUTURE if example.targets is None else ''
    if example.targets is None and (points or names or unit or units):
        raise SrlError('episode 0 has no targets: give a row of numbers for each frame')
    if points and {unit, *units} - {'', 'px'}:
        raise SrlError('points are in pixels: leave out unit and units')
    asked = {'frames': frames, 'gap_s': gap_s}
    timing = {key: value for key, value in asked.items() if value is not None}
    window = Window.parse(timing | _streams(example, size_px, role), 'window')
    first = [_checked(0, example, window, role)]
    described = {'role': role} | ({'unit': 'px'} if points else {'unit': unit, 'units': units})
    task = _task(first[0], window, described, names, action_names)
    task = task.replace(gap_is_given=gap_s is not None or not role)
    later = (_alike(_checked(n, each, window, role), task) for n, each in enumerate(given, 1))
    first += itertools.islice(later, MIN_EPISODES - 1)
    if len(first) < MIN_EPISODES:
        window = _settled(task, frames, [episode.stamps_s for episode in first]).window
        first = [episode[part] for episode in first for part in stretches(episode.stamps_s, window)]
    source = store.Source(key=f'arrays {uuid.uuid4()}', name='episodes from Python')
    with _staged(path, overwrite) as folder:
        count, stamps_s, targets = _write_pieces(itertools.chain(first, later), source, folder)
        if points:
            check_points(np.concatenate(targets), 'the episodes')
        sources = (source.replace(pieces=count),)
        manifest = store.Manifest(task=_settled(task, frames, stamps_s), sources=sources)
        manifest.write(folder / store.MANIFEST)


@contextmanager
def _staged(path: Path, overwrite: bool) -> Iterator[Path]:
    """Whole or not at all: unlike a bag, the episodes can't be read again to resume."""
    with locked(path):
        if not overwrite:
            refuse_occupied(path)
        shutil.rmtree(path / STAGING, ignore_errors=True)
        with replacing(path, store.OWNED) as staging:
            yield staging


def _write_pieces(
    episodes: Iterable[StoredEpisode], source: store.Source, folder: Path
) -> tuple[int, list[np.ndarray], list[np.ndarray]]:
    """Returns the count of pieces, and each episode's stamps and targets."""
    stamps_s, targets = [], []

    def noted(episode: StoredEpisode) -> StoredEpisode:
        stamps_s.append(episode.stamps_s)
        targets.append(episode.targets)
        return episode

    remaining, count = map(noted, episodes), 0
    for count, head in enumerate(remaining, 1):
        rest = itertools.islice(remaining, PIECE_EPISODES - 1)
        pieces.write_piece(source.piece_path(folder, count - 1), itertools.chain([head], rest))
    return count, stamps_s, targets


def _task(
    episode: StoredEpisode,
    window: Window,
    described: dict[str, Any],
    names: Sequence[str] | None,
    action_names: Sequence[str] | None,
) -> Task:
    size, action_size, has_rewards = _sizes(episode)
    if names is None and described['role'] == POINTS:
        names = point_names(size)
    target = Target.parse(described | {'names': _named(names, size, 'target')}, 'target')
    streams = {
        'action_names': _named(action_names, action_size, 'action'),
        'has_rewards': has_rewards,
    }
    return Task.parse({'window': window, 'target': target} | streams, 'the episodes')


def _named(names: Sequence[str] | None, size: int, what: str) -> Sequence[str]:
    if names is not None and len(names) != size:
        raise SrlError(f'there are {len(names)} names for {what}s of {size} numbers')
    return [f'{what}_{index}' for index in range(size)] if names is None else names


def _sizes(episode: StoredEpisode) -> tuple[int, int, bool]:
    """How many numbers a target and an action have, and whether there are rewards."""
    action_size = 0 if episode.actions is None else episode.actions.shape[1]
    return episode.targets.shape[1], action_size, episode.rewards is not None


def _alike(episode: StoredEpisode, task: Task) -> StoredEpisode:
    wanted = len(task.target.names), len(task.action_names), task.has_rewards
    kinds = ('targets', 'actions', 'rewards')
    for what, own, size in zip(kinds, _sizes(episode), wanted, strict=True):
        if own != size:
            has = f'{what} of {own:d} numbers' if own else f'no {what}'
            raise SrlError(
                f'episode {episode.number} has {has}, and episode 0 has {int(size) or "none"}: '
                'give all episodes the same, with NaN for what is unknown'
            )
    return episode


def _settled(task: Task, frames: int | None, episodes_s: list[np.ndarray]) -> Task:
    """With what the user left open of the window taken from the episodes' stamps."""
    window, step_s = task.window, usual_gap_s(episodes_s)
    if step_s is None and task.target.role == FUTURE:
        raise SrlError('single pictures have no future: give them targets, or longer episodes')
    if step_s is None:
        return task.replace(window=window.replace(frames=frames or 1))
    return task if task.gap_is_given else task.replace(window=window.replace(gap_s=step_s))


def _as_episode(number: int, given: Any) -> Episode:
    if isinstance(given, Episode):
        return replace(given)
    if len(given) not in (2, 3):
        raise SrlError(f'episode {number} must be an srl.Episode or (stamps_s, frames, targets)')
    return Episode(*given)


def _streams(episode: Episode, size_px: int | tuple[int, int] | None, role: str) -> dict[str, Any]:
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


def _checked(number: int, episode: Episode, window: Window, role: str) -> StoredEpisode:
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
