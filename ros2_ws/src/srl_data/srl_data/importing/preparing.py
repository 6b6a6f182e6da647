"""From a source's pictures to the frames and pieces of a dataset."""

import hashlib
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.task import Camera, Window
from srl_data.dataset import pieces, store
from srl_data.dataset.episode import StoredEpisode
from srl_encoder.frames import crop_box, prepare_frame

PIECE_EPISODES = 10
# Frames being decoded at once. It bounds the memory, whatever the recording's length.
MAX_PENDING = 8

Frames = Generator[np.ndarray | None, None, None]


def prepared(pictures: Iterable[Any], camera: Camera) -> Frames:
    """A frame for each picture, None for a broken or missing one. They are decoded on all cores."""

    def prepare(image: Any) -> np.ndarray | None:
        if image is None:
            return None
        try:
            return prepare_frame(images.decode(image, camera.bits), camera)
        except images.BrokenFrame:
            return None

    pending: deque[Future[np.ndarray | None]] = deque()
    last = None
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for image in pictures:
            # A slower camera's picture serves for several frames.
            pending.append(
                pending[-1] if pending and image is last else pool.submit(prepare, image)
            )
            last = image
            if len(pending) > MAX_PENDING:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b''.join(array.tobytes() for array in arrays)).hexdigest()[:12]


def whole_frames(moments: Iterable[tuple[Any, ...]]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which moments have a frame from every camera, and those frames, by camera."""
    taken = list(moments)
    whole = [all(frame is not None for frame in views) for views in taken]
    kept = (views for views, is_whole in zip(taken, whole, strict=True) if is_whole)
    return np.array(whole), [np.array(camera) for camera in zip(*kept, strict=True)]


def picture_account(sizes: Sequence[tuple[int, int]], window: Window) -> dict[str, str]:
    """The size of each camera's pictures, and the part of them that is kept."""
    boxes = [crop_box(*size, camera) for size, camera in zip(sizes, window.cameras, strict=True)]
    return {
        'image': '; '.join(f'{width}×{height}' for width, height in sizes),
        'crop': '; '.join(','.join(map(str, box)) for box in boxes),
    }


def missing_pieces(
    writer: store.DatasetWriter, source: store.Source, episodes: int
) -> dict[int, range]:
    """The pieces that are still to be written, each with the places of its episodes."""
    return {
        piece: range(episodes)[first : first + PIECE_EPISODES]
        for piece, first in enumerate(range(0, episodes, PIECE_EPISODES))
        if not writer.has_piece(source, piece)
    }


def write_source(
    writer: store.DatasetWriter,
    source: store.Source,
    episodes: int,
    read: Callable[[int], StoredEpisode],
) -> list[int]:
    """Write the missing pieces, but no episode without frames. `read` takes an episode's place.

    Returns the length of each episode that the pieces hold, from this run or an earlier one.
    """
    todo = missing_pieces(writer, source, episodes)
    for piece, places in tqdm(todo.items(), 'Importing', disable=None):
        writer.write_piece(source, piece, (e for e in map(read, places) if len(e.stamps_s)))
    count = math.ceil(episodes / PIECE_EPISODES)
    writer.finish(source, count)
    lengths: list[int] = []
    for piece in range(count):
        with pieces.open_piece(source.piece_path(writer.folder, piece)) as archive:
            lengths.extend(map(int, pieces.read_columns(archive).get('count', ())))
    return lengths
