"""The dataset format on disk: `dataset.json`, and one zip file for each piece of episodes."""

import hashlib
import io
import math
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from srl_common.config import Config, Stored
from srl_common.errors import SrlError
from srl_common.files import atomic_write, refuse_occupied
from srl_common.task import Task
from srl_data.dataset.episode import Episode

MANIFEST, CONTACT_SHEET = 'dataset.json', 'contact-sheet.png'
OWNED = ('piece-*.zip*', CONTACT_SHEET, MANIFEST)
# Frames compressed together: enough to share their background, few enough to read at random.
BLOCK_FRAMES = 16


class Source(Config):
    """One run of `generate` or one imported recording.

    Sources with the same `key` hold the same throws. `pieces` is None until all are written.
    """

    key: str
    name: str
    recipe: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    truth_names: tuple[str, ...] = ()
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
    format_version: int = 1
    task: Task
    sources: tuple[Source, ...] = ()


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise SrlError(
            f'{folder} is not a dataset (no {MANIFEST}): make one with srl generate or srl import'
        )
    return Manifest.read(folder / MANIFEST)


class DatasetWriter:
    """Adds `sources` to a folder, piece by piece. Run again, it finds the pieces already there."""

    def __init__(
        self,
        folder: Path,
        task: Task,
        sources: list[Source],
        *,
        append: bool = False,
        overwrite: bool = False,
    ) -> None:
        self.folder = folder
        if overwrite or not (folder / MANIFEST).is_file():
            refuse_occupied(folder, overwrite, OWNED)
            self._manifest = Manifest(task=task)
        else:
            self._manifest = read_manifest(folder)
        held = {source.key: source for source in self._manifest.sources}
        new = [source for source in sources if source.key not in held]
        if any(share_frames(one.key, other.key) for one, other in combinations(sources, 2)):
            raise SrlError('the same throws are given twice: name each source once')
        changed = self._manifest.task != task or any(
            held[source.key].recipe != source.recipe for source in sources if source.key in held
        )
        changed |= any(share_frames(source.key, key) for source in new for key in held)
        if append and changed:
            cause = self._manifest.task.differences(task) or 'it holds these throws already'
            raise SrlError(f'cannot append to {folder} ({cause}): use its settings, and new throws')
        if changed or (held and new and not append):
            raise SrlError(
                f'{folder} already holds other results: name another folder, '
                'or pass --append or --overwrite'
            )
        self._save([*held.values(), *new])

    def has_piece(self, source: Source, number: int) -> bool:
        return source.piece_path(self.folder, number).is_file()

    def write_piece(self, source: Source, number: int, episodes: Iterable[Episode]) -> None:
        """Store a piece, holding one episode's frames at a time. Safe in a worker process."""
        compressor = zstandard.ZstdCompressor(level=3)
        rows: list[dict[str, Any]] = []
        path = source.piece_path(self.folder, number)
        with atomic_write(path) as file, zipfile.ZipFile(file, 'w') as archive:
            for episode in episodes:
                count = len(episode.stamps_s)
                for block, start in enumerate(range(0, count, BLOCK_FRAMES)):
                    pixels = episode.frames[start : start + BLOCK_FRAMES].tobytes()
                    # A bare ZipInfo carries no date, so a seed repeats a dataset byte for byte.
                    member = zipfile.ZipInfo(f'frames/{len(rows)}/{block}.zst')
                    archive.writestr(member, compressor.compress(pixels))
                truth = np.zeros((count, 0)) if episode.truth is None else episode.truth
                rows.append(
                    {
                        'number': [episode.number],
                        'count': [count],
                        'touchdown_s': [episode.touchdown_s],
                        'stamps_s': episode.stamps_s.astype(np.float64),
                        'targets': episode.targets.astype(np.float64),
                        'labels': episode.labels.astype(np.int8),
                        'truth': truth.astype(np.float32),
                    }
                )
            for name in rows[0] if rows else ():
                buffer = io.BytesIO()
                np.save(buffer, np.concatenate([row[name] for row in rows]))
                member = zipfile.ZipInfo(f'{name}.npy')
                archive.writestr(member, buffer.getvalue(), zipfile.ZIP_DEFLATED)

    def finish(self, source: Source, pieces: int) -> None:
        """Record that `source` is whole, in pieces 0 to `pieces` − 1."""
        done = source.replace(pieces=pieces)
        self._save([done if held.key == source.key else held for held in self._manifest.sources])

    def _save(self, sources: list[Source]) -> None:
        self._manifest = self._manifest.replace(sources=tuple(sources))
        self._manifest.write(self.folder / MANIFEST)


def piece_paths(folder: Path, source: Source) -> list[Path]:
    """All pieces of a finished source; those that are there of an unfinished one."""
    if source.pieces is not None:
        return [source.piece_path(folder, number) for number in range(source.pieces)]
    return sorted(folder.glob(source.piece_path(folder, 0).name.replace('-000000.', '-*.')))


@contextmanager
def open_piece(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (FileNotFoundError, zipfile.BadZipFile, zstandard.ZstdError) as error:
        raise SrlError(
            f'{path} is missing or damaged ({error}): delete it, '
            'and run the command that made the dataset again'
        ) from None


def read_columns(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    """Everything in a piece but its frames. Empty if the piece has no episode."""
    return {
        name.removesuffix('.npy'): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith('.npy')
    }


def read_block(archive: zipfile.ZipFile, episode: int, block: int, size_px: int) -> np.ndarray:
    pixels = zstandard.decompress(archive.read(f'frames/{episode}/{block}.zst'))
    return np.frombuffer(pixels, np.uint8).reshape(-1, size_px, size_px, 3)
