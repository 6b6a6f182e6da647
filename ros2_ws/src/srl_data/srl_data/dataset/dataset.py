"""Reading a dataset: labels in memory, frames on demand."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import FUTURE
from srl_data.dataset import pieces, store
from srl_data.dataset.episode import Episode, Label

logger = logging.getLogger(__name__)


class Dataset:
    """A dataset folder. Frames and episodes are numbered through all of its sources.

    By frame: `stamps_s`, `targets`, `labels`, `sensors`, `extras`, `episode`, `actions` (the one
    taken at it) and `rewards` (the one that came with it), which are NaN where unknown.
    By episode: `starts` (its first frame, with the frame count as a last entry), `source`,
    `number`, `is_synthetic`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        manifest = store.read_manifest(self.path)
        self.task, self.sources = manifest.task, manifest.sources
        self._tables: list[dict[str, np.ndarray]] = []
        self._places: list[tuple[Path, int]] = []
        optional = ['actions'] * bool(self.task.action_names) + ['rewards'] * self.task.has_rewards
        for index, source in enumerate(self.sources):
            if source.pieces is None:
                logger.warning('%s is unfinished: run its command again to add the rest', path)
            for piece_path in store.piece_paths(self.path, source):
                with pieces.open_piece(piece_path) as archive:
                    columns = pieces.read_columns(archive, optional)
                if columns:
                    episodes = len(columns['count'])
                    self._tables.append(columns | {'source': np.full(episodes, index)})
                    self._places += [(piece_path, place) for place in range(episodes)]
        if not self._tables:
            raise SrlError(f'{path} holds no episodes: run the command that makes it again')

        def join(name: str) -> np.ndarray:
            return np.concatenate([table[name] for table in self._tables])

        self.stamps_s, self.targets, self.labels = join('stamps_s'), join('targets'), join('labels')
        self.sensors, self.source, self.number = join('sensors'), join('source'), join('number')
        self.is_synthetic = np.array([bool(each.made_from) for each in self.sources])[self.source]
        count = len(self.stamps_s)
        self.actions = join('actions') if self.task.action_names else np.zeros((count, 0))
        self.rewards = join('rewards') if self.task.has_rewards else np.full(count, np.nan)
        extras = [table['extras'][:, : len(self.task.extras)] for table in self._tables]
        self.extras = np.concatenate(extras)
        self.starts = np.concatenate([[0], np.cumsum(join('count'))])
        self.episode = np.repeat(np.arange(len(self)), join('count'))
        self.truth: dict[str, np.ndarray] = {}
        """True quantities by frame, where every source has the same ones. For reports only."""
        if len({source.truth_names for source in self.sources}) == 1:
            self.truth = dict(zip(self.sources[0].truth_names, join('truth').T, strict=True))

    @classmethod
    def from_episodes(
        cls, episodes: Iterable[Any], path: str | os.PathLike[str], **settings: Any
    ) -> 'Dataset':
        """Store `Episode`s or `(stamps_s, frames, targets)`; `write_episodes` has the settings."""
        from srl_data.dataset.arrays import write_episodes

        write_episodes(episodes, Path(path), **settings)
        return cls(path)

    @classmethod
    def from_arrays(
        cls,
        stamps_s: Any,
        frames: Any,
        targets: Any,
        path: str | os.PathLike[str],
        /,
        sensors: Any = None,
        actions: Any = None,
        rewards: Any = None,
        **settings: Any,
    ) -> 'Dataset':
        """Store one unbroken recording, with a stamp for each frame. `targets` may be None."""
        streams = {'actions': actions, 'rewards': rewards, 'sensors': sensors}
        return cls.from_episodes([Episode(stamps_s, frames, targets, **streams)], path, **settings)

    def episodes(self) -> Iterator[Episode]:
        """Each as `from_episodes` takes it. Targets are NaN where there is none to learn from.

        The frames are the prepared ones, but points stay in the pixels of the source's pictures.
        """
        task, window = self.task, self.task.window
        targets = np.where((self.labels == Label.PRESENT)[:, None], self.targets, np.nan)
        ends = np.cumsum([len(sensor.names) for sensor in window.sensors], dtype=int)
        for start, stop in pairwise(self.starts):
            rows = np.arange(start, stop)
            frames = {each.name: self.frames(rows, n) for n, each in enumerate(window.cameras)}
            readings = zip(window.sensors, np.split(self.sensors[rows], ends, 1), strict=False)
            yield Episode(
                self.stamps_s[rows],
                frames if len(frames) > 1 else frames.popitem()[1],
                None if task.target.role == FUTURE else targets[rows],
                actions=self.actions[rows] if task.action_names else None,
                rewards=self.rewards[rows] if task.has_rewards else None,
                sensors={sensor.name: values for sensor, values in readings} or None,
            )

    def episodes_of(self, key: str) -> np.ndarray:
        """Those of the source with that key."""
        return np.flatnonzero(np.array([each.key == key for each in self.sources])[self.source])

    def __len__(self) -> int:
        return len(self.number)

    @property
    def fingerprint(self) -> str:
        """Changes when the task, the sources or the labels do."""
        digest = hashlib.sha256((self.path / store.MANIFEST).read_bytes())
        for column in (self.stamps_s, self.targets, self.labels, self.actions, self.rewards):
            digest.update(column.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def frame_ids(self) -> np.ndarray:
        """By frame, what tells it from the frames of other datasets."""
        parts, start = [], 0
        for table in self._tables:
            rows = start + np.arange(len(table['stamps_s']))
            ids = table.get('frame_ids')
            if ids is None:
                ids = pieces.frame_ids(self.stamps_s[rows], self.frames(rows))
            parts.append(ids)
            start += len(rows)
        return np.concatenate(parts)

    def iter_frames(self, indices: np.ndarray, camera: int = 0) -> Iterator[np.ndarray]:
        """That camera's frames at the rising `indices`, a few at a time."""
        episodes = self.episode[indices]
        blocks, offsets = np.divmod(indices - self.starts[episodes], pieces.BLOCK_FRAMES)
        firsts = np.flatnonzero(np.diff(episodes, prepend=-1) | np.diff(blocks, prepend=-1))
        runs = zip(episodes[firsts], blocks[firsts], np.split(offsets, firsts[1:]), strict=False)
        shape = self.task.window.cameras[camera].shape
        for path, in_piece in groupby(runs, lambda run: self._places[run[0]][0]):
            with pieces.open_piece(path) as archive:
                reader = pieces.FrameReader(archive, camera, shape)
                for episode, block, wanted in in_piece:
                    yield reader.read(self._places[episode][1], block, wanted)

    def frames(self, indices: np.ndarray, camera: int = 0) -> np.ndarray:
        """That camera's frames at the rising `indices`, as one array."""
        frames = np.empty((len(indices), *self.task.window.cameras[camera].shape), np.uint8)
        filled = 0
        for part in self.iter_frames(indices, camera):
            frames[filled : filled + len(part)] = part
            filled += len(part)
        return frames

    def summary(self) -> dict[str, Any]:
        return {
            'kind': 'dataset',
            'episodes': len(self),
            'synthetic_episodes': int(self.is_synthetic.sum()),
            'frames': len(self.stamps_s),
            'finished': all(source.pieces is not None for source in self.sources),
            'sources': [source.name for source in self.sources],
            'task': self.task.model_dump(mode='json'),
        }
