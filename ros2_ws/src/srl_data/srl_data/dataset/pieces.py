"""A piece: one zip file with the frames and the columns of some episodes."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import zstandard

from srl_common.errors import SrlError
from srl_common.files import atomic_write
from srl_data.dataset.episode import StoredEpisode

# Frames compressed together: enough to share their background, few enough to read at random.
BLOCK_FRAMES = 16
# Ends the name of the list of a block's backdrops.
OVER = '.over'
# What a changed byte can raise, by whether it lies in the zip's index, an array or a block.
_DAMAGE = (
    *(OSError, EOFError, KeyError, ValueError, RuntimeError, SyntaxError, TokenError),
    *(zipfile.BadZipFile, zlib.error, zstandard.ZstdError),
)


def frame_ids(stamps_s: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A checksum of each frame with its stamp, which is the same in whatever dataset holds it."""
    pairs = zip(stamps_s, np.ascontiguousarray(frames), strict=True)
    ids = [zlib.crc32(frame.data, zlib.crc32(struct.pack('<d', at_s))) for at_s, frame in pairs]
    return np.array(ids, np.uint32)


def write_piece(
    path: Path, episodes: Iterable[StoredEpisode], backdrops: np.ndarray | None = None
) -> None:
    """Holds one episode's frames at a time.

    Of a frame that is drawn over one of the `backdrops`, only what differs is stored.
    """
    compressor = zstandard.ZstdCompressor(level=3)
    rows: list[dict[str, Any]] = []
    with atomic_write(path) as file, zipfile.ZipFile(file, 'w') as archive:

        def add(name: str, array: np.ndarray) -> None:
            # A bare ZipInfo carries no date, so a seed repeats a dataset byte for byte.
            archive.writestr(zipfile.ZipInfo(name), compressor.compress(array.tobytes()))

        for number, backdrop in enumerate(() if backdrops is None else backdrops):
            add(f'backdrops/{number}.zst', backdrop)
        for episode in episodes:
            for camera, frames in enumerate(episode.frames):
                for block, start in enumerate(range(0, len(frames), BLOCK_FRAMES)):
                    name, part = (
                        _block_name(camera, len(rows), block),
                        slice(start, start + BLOCK_FRAMES),
                    )
                    if backdrops is None or episode.backdrops is None or camera:
                        add(name, frames[part])
                    else:
                        add(name, frames[part] ^ backdrops[episode.backdrops[part]])
                        add(name + OVER, episode.backdrops[part].astype('<u4'))
            rows.append(_columns(episode))
        for name in rows[0] if rows else ():
            buffer = io.BytesIO()
            np.save(buffer, np.concatenate([row[name] for row in rows]))
            member = zipfile.ZipInfo(f'{name}.npy')
            archive.writestr(member, buffer.getvalue(), zipfile.ZIP_DEFLATED)


def _columns(episode: StoredEpisode) -> dict[str, Any]:
    count = len(episode.stamps_s)

    def table(rows: np.ndarray | None, dtype: Any) -> np.ndarray:
        return np.zeros((count, 0), dtype) if rows is None else rows.astype(dtype)

    optional = {'actions': episode.actions, 'rewards': episode.rewards}
    return {
        'number': [episode.number],
        'count': [count],
        'stamps_s': episode.stamps_s.astype(np.float64),
        'frame_ids': frame_ids(episode.stamps_s, episode.frames[0]),
        'labels': episode.labels.astype(np.int8),
        'targets': table(episode.targets, np.float64),
        'sensors': table(episode.sensors, np.float64),
        'extras': table(episode.extras, np.float64),
        'truth': table(episode.truth, np.float32),
    } | {name: table(rows, np.float64) for name, rows in optional.items() if rows is not None}


@contextmanager
def open_piece(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise SrlError(
            f'{path} is missing or damaged ({error}): delete it, '
            'and run the command that made the dataset again'
        ) from None


def read_columns(archive: zipfile.ZipFile, optional: Iterable[str] = ()) -> dict[str, np.ndarray]:
    """The columns that all pieces have, and these `optional` ones. Empty with no episode."""
    held = archive.namelist()
    if all(name.startswith('backdrops/') for name in held):
        return {}

    def read(name: str) -> np.ndarray:
        return np.load(io.BytesIO(archive.read(f'{name}.npy')), allow_pickle=False)

    names = ('number', 'count', 'stamps_s', 'labels', 'targets', 'truth', *optional)
    columns = {name: read(name) for name in names}
    if 'touchdown_s.npy' not in held:
        return columns | {name: read(name) for name in ('frame_ids', 'sensors', 'extras')}
    # Format 1 had no sensors or ids, and the time of one event where the time until it is now.
    until_s = np.repeat(read('touchdown_s'), columns['count']) - columns['stamps_s']
    return columns | {'extras': until_s[:, None], 'sensors': np.zeros((len(until_s), 0))}


class FrameReader:
    """Reads one camera's frames from an open piece, and each backdrop only once."""

    def __init__(self, archive: zipfile.ZipFile, camera: int, shape: tuple[int, ...]) -> None:
        self._archive, self._camera, self._shape = archive, camera, shape
        self._backdrops: dict[int, np.ndarray] = {}

    def read(self, episode: int, block: int, wanted: np.ndarray) -> np.ndarray:
        name = _block_name(self._camera, episode, block)
        frames = self._array(name).reshape(-1, *self._shape)[wanted]
        if name + OVER in self._archive.NameToInfo:
            for frame, number in zip(frames, self._array(name + OVER, '<u4')[wanted], strict=True):
                if number not in self._backdrops:
                    self._backdrops[number] = self._array(f'backdrops/{number}.zst')
                frame ^= self._backdrops[number].reshape(self._shape)
        return frames

    def _array(self, name: str, dtype: Any = np.uint8) -> np.ndarray:
        return np.frombuffer(zstandard.decompress(self._archive.read(name)), dtype)


def _block_name(camera: int, episode: int, block: int) -> str:
    return f'frames{camera or ""}/{episode}/{block}.zst'
