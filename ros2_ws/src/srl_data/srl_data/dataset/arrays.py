"""A dataset from frames and targets that are already in Python."""

import itertools
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.files import STAGING, locked, refuse_occupied, replacing
from srl_common.task import FUTURE, POINTS, Target, Task, Window
from srl_data.dataset import pieces, store
from srl_data.dataset.episode import StoredEpisode, stretches, usual_gap_s
from srl_data.dataset.given import as_episode, streams_of, to_stored
from srl_data.dataset.points import check_points, point_names

PIECE_EPISODES = 50
# Fewer episodes than this can't be split as they are, so they are cut into stretches.
MIN_EPISODES = 5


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
    given = itertools.starmap(as_episode, enumerate(episodes))
    if (example := next(given, None)) is None:
        raise SrlError('there are no episodes: give at least one (stamps_s, frames, targets)')
    role = POINTS if points else FUTURE if example.targets is None else ''
    if example.targets is None and (points or names or unit or units):
        raise SrlError('episode 0 has no targets: give a row of numbers for each frame')
    if points and {unit, *units} - {'', 'px'}:
        raise SrlError('points are in pixels: leave out unit and units')
    asked = {'frames': frames, 'gap_s': gap_s}
    timing = {key: value for key, value in asked.items() if value is not None}
    window = Window.parse(timing | streams_of(example, size_px, role), 'window')
    first = [to_stored(0, example, window, role)]
    described = {'role': role} | ({'unit': 'px'} if points else {'unit': unit, 'units': units})
    task = _task(first[0], window, described, names, action_names)
    task = task.replace(gap_is_given=gap_s is not None or not role)
    later = (_alike(to_stored(n, each, window, role), task) for n, each in enumerate(given, 1))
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
