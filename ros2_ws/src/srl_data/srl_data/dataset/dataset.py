"""Reading a dataset: labels in memory, frames on demand."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_data.dataset import store
from srl_data.dataset.episode import Label

VALIDATION_EVERY = 5

logger = logging.getLogger(__name__)


class Dataset:
    """A dataset folder. Frames and episodes are numbered through all of its sources.

    By frame: `stamps_s`, `targets`, `labels`, `episode`. By episode: `starts` (its first frame,
    with the frame count as a last entry), `touchdown_s`, `validation`, `source`, `number`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        manifest = store.read_manifest(self.path)
        self.task, self.sources = manifest.task, manifest.sources
        pieces: list[dict[str, np.ndarray]] = []
        self._places: list[tuple[Path, int]] = []
        for index, source in enumerate(self.sources):
            if source.pieces is None:
                logger.warning('%s is unfinished: run its command again to add the rest', path)
            for piece_path in store.piece_paths(self.path, source):
                with store.open_piece(piece_path) as archive:
                    columns = store.read_columns(archive)
                if columns:
                    episodes = len(columns['count'])
                    pieces.append(columns | {'source': np.full(episodes, index)})
                    self._places += [(piece_path, place) for place in range(episodes)]
        if not pieces:
            raise SrlError(f'{path} holds no episodes: run the command that makes it again')

        def join(name: str) -> np.ndarray:
            return np.concatenate([piece[name] for piece in pieces])

        self.stamps_s, self.targets, self.labels = join('stamps_s'), join('targets'), join('labels')
        self.touchdown_s, self.source = join('touchdown_s'), join('source')
        self.number = join('number')
        self.validation = np.arange(len(self)) % VALIDATION_EVERY == VALIDATION_EVERY - 1
        self.starts = np.concatenate([[0], np.cumsum(join('count'))])
        self.episode = np.repeat(np.arange(len(self)), join('count'))
        self.truth: dict[str, np.ndarray] = {}
        """True quantities by frame, where every source has the same ones. For reports only."""
        if len({source.truth_names for source in self.sources}) == 1:
            self.truth = dict(zip(self.sources[0].truth_names, join('truth').T, strict=True))

    @classmethod
    def from_episodes(
        cls, episodes: Iterable[Sequence[Any]], path: str | os.PathLike[str], **settings: Any
    ) -> 'Dataset':
        """Store `(stamps_s, frames, targets)` episodes; `write_episodes` lists the settings."""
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
        **settings: Any,
    ) -> 'Dataset':
        """Store one unbroken recording, with a stamp and a target for each frame."""
        return cls.from_episodes([(stamps_s, frames, targets)], path, **settings)

    def episodes(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each as `from_episodes` takes it. Targets are NaN where there is none to learn from."""
        targets = np.where((self.labels == Label.PRESENT)[:, None], self.targets, np.nan)
        for start, stop in pairwise(self.starts):
            yield (
                self.stamps_s[start:stop],
                self.frames(np.arange(start, stop)),
                targets[start:stop],
            )

    def __len__(self) -> int:
        return len(self.number)

    @property
    def fingerprint(self) -> str:
        """Changes when the task, the sources or the labels do."""
        digest = hashlib.sha256((self.path / store.MANIFEST).read_bytes())
        for column in (self.stamps_s, self.targets, self.labels):
            digest.update(column.tobytes())
        return digest.hexdigest()[:16]

    def iter_frames(self, indices: np.ndarray) -> Iterator[np.ndarray]:
        """The frames at the rising `indices`, a few at a time."""
        episodes = self.episode[indices]
        blocks, offsets = np.divmod(indices - self.starts[episodes], store.BLOCK_FRAMES)
        firsts = np.flatnonzero(np.diff(episodes, prepend=-1) | np.diff(blocks, prepend=-1))
        runs = zip(episodes[firsts], blocks[firsts], np.split(offsets, firsts[1:]), strict=False)
        size_px = self.task.window.size_px
        for path, in_piece in groupby(runs, lambda run: self._places[run[0]][0]):
            with store.open_piece(path) as archive:
                for episode, block, wanted in in_piece:
                    place = self._places[episode][1]
                    yield store.read_block(archive, place, block, size_px)[wanted]

    def frames(self, indices: np.ndarray) -> np.ndarray:
        """The frames at the rising `indices`, as one array."""
        size_px = self.task.window.size_px
        frames = np.empty((len(indices), size_px, size_px, 3), np.uint8)
        filled = 0
        for part in self.iter_frames(indices):
            frames[filled : filled + len(part)] = part
            filled += len(part)
        return frames

    def summary(self) -> dict[str, Any]:
        return {
            'kind': 'dataset',
            'episodes': len(self),
            'validation_episodes': int(self.validation.sum()),
            'frames': len(self.stamps_s),
            'finished': all(source.pieces is not None for source in self.sources),
            'sources': [source.name for source in self.sources],
            'task': self.task.model_dump(mode='json'),
        }
