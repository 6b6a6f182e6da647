"""A dataset's folder: `dataset.json`, which lists its sources, and their pieces."""

import hashlib
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.config import Config, Stored
from srl_common.errors import SrlError
from srl_common.files import STAGING, is_occupied, locked, refuse_occupied, replacing
from srl_common.task import Task
from srl_data.dataset import pieces
from srl_data.dataset.episode import StoredEpisode
from srl_encoder.format_1 import upgrade_task

MANIFEST, CONTACT_SHEET, SYNTHETIC_SHEET = 'dataset.json', 'contact-sheet.png', 'synthetic.png'
OWNED = (f'piece-{"[0-9a-f]" * 12}-{"[0-9]" * 6}.zip', CONTACT_SHEET, SYNTHETIC_SHEET, MANIFEST)


class Origin(Config):
    """Some episodes of the source with that key, by their numbers."""

    key: str
    episodes: tuple[int, ...]


class Source(Config):
    """One run of `generate` or one imported recording.

    Sources with the same `key` hold the same episodes. `pieces` is None until all are written.
    One that is `made_from` other episodes is synthetic. It and they are never held out.
    """

    key: str
    name: str
    recipe: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    truth_names: tuple[str, ...] = ()
    simulated: bool = False
    made_from: Origin | None = None
    pieces: int | None = None

    def piece_path(self, folder: Path, number: int) -> Path:
        digest = hashlib.sha256(self.key.encode()).hexdigest()[:12]
        return folder / f'piece-{digest}-{number:06d}.zip'


def part_key(key: str, start_s: float, end_s: float) -> str:
    """The key of that stretch of a source."""
    return key if (start_s, end_s) == (0, math.inf) else f'{key}, seconds {start_s!r} to {end_s!r}'


def share_frames(one_key: str, other_key: str) -> bool:
    def parse(key: str) -> tuple[str, float, float]:
        whole, _, span = key.partition(', seconds ')
        start_s, end_s = map(float, (span or '0 to inf').split(' to '))
        return whole, start_s, end_s

    (one, *ours), (other, *theirs) = parse(one_key), parse(other_key)
    return one == other and ours[0] < theirs[1] and theirs[0] < ours[1]


class Manifest(Stored):
    format_version: int = 2
    task: Task
    sources: tuple[Source, ...] = ()

    @classmethod
    def upgrade(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The pieces of format 1 are read as they are."""
        for source in values['sources']:
            source['simulated'] = not source['key'].startswith(('recording ', 'arrays '))
            if scene := source['recipe'].get('scene'):
                scene.setdefault('target', 'landing')
                del scene['window']['crop']
        return {'task': upgrade_task(values['task']), 'sources': values['sources']}


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise SrlError(
            f'{folder} is not a dataset (no {MANIFEST}): make one with srl generate or srl import'
        )
    return Manifest.read(folder / MANIFEST)


@contextmanager
def writing(
    folder: Path, task: Task, sources: list[Source], append: bool = False, overwrite: bool = False
) -> Iterator['DatasetWriter']:
    """One command writes at a time, and a dataset is replaced only by a finished one."""
    if append and overwrite:
        raise SrlError('--append keeps the dataset and --overwrite replaces it: give only one')
    if any(share_frames(one.key, other.key) for one, other in combinations(sources, 2)):
        raise SrlError('the same episodes are given twice: name each source once')
    with locked(folder):
        if not (overwrite and is_occupied(folder)):
            yield DatasetWriter(folder, task, sources, append)
            return
        if not _is_begun(folder / STAGING, task, sources):
            shutil.rmtree(folder / STAGING, ignore_errors=True)
        with replacing(folder, OWNED) as staging:
            yield DatasetWriter(staging, task, sources, append)


def _is_begun(folder: Path, task: Task, sources: list[Source]) -> bool:
    with suppress(SrlError):
        held = read_manifest(folder)
        recipes = [[(s.key, s.recipe) for s in each] for each in (held.sources, sources)]
        return held.task == task and recipes[0] == recipes[1]
    return False


class DatasetWriter:
    """Adds `sources` to a folder, piece by piece. Run again, it finds the pieces already there."""

    def __init__(self, folder: Path, task: Task, sources: list[Source], append: bool) -> None:
        self.folder = folder
        if (folder / MANIFEST).is_file():
            self._manifest = read_manifest(folder)
        else:
            refuse_occupied(folder)
            self._manifest = Manifest(task=task)
        held = {source.key: source for source in self._manifest.sources}
        new = [source for source in sources if source.key not in held]
        differences = self._manifest.task.differences(task)
        changed = bool(differences) or any(
            held[source.key].recipe != source.recipe for source in sources if source.key in held
        )
        changed |= any(share_frames(source.key, key) for source in new for key in held)
        if append and changed:
            cause = differences or 'it holds these episodes already'
            raise SrlError(
                f'cannot append to {folder} ({cause}): use its settings, and new episodes'
            )
        if changed or (held and new and not append):
            raise SrlError(
                f'{folder} already holds other results: name another folder, '
                'or pass --append or --overwrite'
            )
        self._save([*held.values(), *new])

    def has_piece(self, source: Source, number: int) -> bool:
        return source.piece_path(self.folder, number).is_file()

    def write_piece(
        self,
        source: Source,
        number: int,
        episodes: Iterable[StoredEpisode],
        backdrops: np.ndarray | None = None,
    ) -> None:
        """Safe in a worker process."""
        pieces.write_piece(source.piece_path(self.folder, number), episodes, backdrops)

    def finish(self, source: Source, count: int) -> None:
        """Record that `source` is whole, in pieces 0 to `count` − 1."""
        done = source.replace(pieces=count)
        self._save([done if held.key == source.key else held for held in self._manifest.sources])

    def _save(self, sources: list[Source]) -> None:
        if tuple(sources) != self._manifest.sources:
            self._manifest = self._manifest.replace(sources=tuple(sources))
            self._manifest.write(self.folder / MANIFEST)


def piece_paths(folder: Path, source: Source) -> list[Path]:
    """All pieces of a finished source; those that are there of an unfinished one."""
    if source.pieces is not None:
        return [source.piece_path(folder, number) for number in range(source.pieces)]
    return sorted(folder.glob(source.piece_path(folder, 0).name.replace('-000000.', '-*.')))
