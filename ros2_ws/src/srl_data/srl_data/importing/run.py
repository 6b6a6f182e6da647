"""Makes a dataset from bags, videos and other datasets, and accounts for all that it read."""

import hashlib
import logging
import math
import os
import shutil
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_common.files import atomic_write
from srl_data.dataset import pieces, store
from srl_data.dataset.contact_sheet import write_contact_sheet
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import StoredEpisode
from srl_data.dataset.windows import find_windows
from srl_data.importing.labelling import Cut, Labeller
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Survey
from srl_data.sources.recordings import Recording, open_recording
from srl_encoder.frames import crop_box, prepare_frame

PIECE_EPISODES = 10
# Frames being decoded at once. It bounds the memory, whatever the recording's length.
IN_FLIGHT = 8

logger = logging.getLogger(__name__)


def import_sources(
    paths: Sequence[Path],
    out: Path,
    settings: ImportSettings,
    labeller: type[Labeller],
    append: bool,
    overwrite: bool,
) -> dict[str, Any]:
    """Every source is checked before anything is written. Run again, it resumes."""
    if (settings.labels or settings.values) and len(paths) > 1:
        raise SrlError('a CSV describes one recording: import each with its own, and --append')
    if any(path.resolve() == out.resolve() for path in paths):
        raise SrlError(f'{out} is also a source: name another folder to write to')
    with ExitStack() as files:
        jobs: list[_Copy | _Import] = [
            _Copy(path)
            if (path / store.MANIFEST).is_file()
            else _Import(
                files.enter_context(open_recording(path, settings.topic)), settings, labeller
            )
            for path in paths
        ]
        for path, job in zip(paths, jobs, strict=True):
            if differences := jobs[0].task.differences(job.task):
                raise SrlError(f'{paths[0]} and {path} cannot share a dataset: {differences}')
        sources = [source for job in jobs for source in job.sources]
        writer = files.enter_context(store.writing(out, jobs[0].task, sources, append, overwrite))
        accounts = {str(path): job.write(writer) for path, job in zip(paths, jobs, strict=True)}
    dataset = Dataset(out)
    marks = {job.sources[0].key: job.mark for job in jobs if isinstance(job, _Import)}
    write_contact_sheet(dataset, {source.key for source in sources}, marks)
    windows = find_windows(dataset)
    unscored = len(dataset) - len(np.unique(windows.episode[windows.scored]))
    if unscored and dataset.task.scored_at:
        logger.warning('%d episodes have no window to score: see --scored-lead-s.', unscored)
    return {
        'sources': accounts,
        'episodes': len(dataset),
        'frames': len(dataset.stamps_s),
        'contact_sheet': str(out / store.CONTACT_SHEET),
    }


class _Copy:
    """A dataset whose pieces are taken over as they are."""

    def __init__(self, path: Path) -> None:
        self._dataset = Dataset(path)
        self.task, self.sources = self._dataset.task, list(self._dataset.sources)
        if any(source.pieces is None for source in self.sources):
            raise SrlError(f'{path} is unfinished: run its own command again first')

    def write(self, writer: store.DatasetWriter) -> dict[str, Any]:
        for source in self.sources:
            paths = store.piece_paths(self._dataset.path, source)
            for path in paths:
                with path.open('rb') as piece, atomic_write(writer.folder / path.name) as copy:
                    shutil.copyfileobj(piece, copy)
            writer.finish(source, len(paths))
        return {'episodes_kept': len(self._dataset)}


class _Import:
    """A recording that has been surveyed and cut into episodes."""

    def __init__(
        self, recording: Recording, settings: ImportSettings, labeller: type[Labeller]
    ) -> None:
        self._recording = recording
        self._labeller = labeller(recording, settings)
        self._survey = survey = Survey(recording, self._labeller.readers)
        window = settings.window(survey.width, survey.height)
        self._box = crop_box(survey.width, survey.height, window.cameras[0])
        self.task, self._cuts = self._labeller.cut(survey, window)
        self._left_out = self._labeller.left_out
        if not self._cuts:
            reasons = ', '.join(f'{count} {reason}' for reason, count in (+self._left_out).items())
            raise SrlError(f'nothing in {recording.path} can be used: {reasons}')
        digest = hashlib.sha256()
        for cut in self._cuts:
            for column in (cut.shots, cut.labels, cut.targets.round(9)):
                digest.update(column.tobytes())
        source = store.Source(
            key=store.part_key(f'recording {survey.fingerprint}', *settings.span_s),
            name=recording.path.resolve().name,
            recipe={'labels': digest.hexdigest()[:16]},
        )
        self.sources = [source]

    def mark(self, target: np.ndarray) -> Any:
        pixel = self._labeller.pixel_of(target)
        return None if pixel is None else (pixel + 0.5 - self._box[:2]) / self._box[2:]

    def write(self, writer: store.DatasetWriter) -> dict[str, Any]:
        source, survey = self.sources[0], self._survey
        count = math.ceil(len(self._cuts) / PIECE_EPISODES)
        numbers = range(len(self._cuts))
        missing = [piece for piece in range(count) if not writer.has_piece(source, piece)]
        todo = {piece: numbers[piece * PIECE_EPISODES :][:PIECE_EPISODES] for piece in missing}
        shots = {
            shot for part in todo.values() for n in part for shot in self._cuts[n].shots.tolist()
        }
        assert len(shots) == sum(len(self._cuts[n].shots) for part in todo.values() for n in part)
        frames = self._prepared(shots)
        for piece, part in tqdm(todo.items(), 'Importing', disable=None):
            episodes = (self._episode(number, frames) for number in part)
            writer.write_piece(source, piece, (e for e in episodes if len(e.stamps_s)))
        frames.close()
        writer.finish(source, count)

        kept_episodes = kept_frames = 0
        for piece in range(count):
            with pieces.open_piece(source.piece_path(writer.folder, piece)) as archive:
                counts = pieces.read_columns(archive).get('count', ())
            kept_episodes, kept_frames = kept_episodes + len(counts), kept_frames + int(sum(counts))
        cut_frames = sum(len(cut.shots) for cut in self._cuts)
        left_out = self._left_out + Counter(
            {
                'episodes whose frames are all broken': len(self._cuts) - kept_episodes,
                'broken frames': cut_frames - kept_frames,
                'frames with a repeated or out-of-order stamp': survey.out_of_order,
                'frames outside any episode': survey.frames - survey.out_of_order - cut_frames,
            }
        )
        read = {topic: len(series.stamps_s) for topic, series in survey.series.items()}
        return {
            'messages_read': {getattr(self._recording, 'topic', 'video'): survey.frames} | read,
            'image': f'{survey.width}×{survey.height}',
            'crop': ','.join(map(str, self._box)),
            'episodes_kept': kept_episodes,
            'frames_kept': kept_frames,
            'left_out': dict(left_out),
            'losses': self._recording.losses,
        }

    def _episode(self, number: int, frames: Iterator[np.ndarray | None]) -> StoredEpisode:
        cut: Cut = self._cuts[number]
        taken = list(islice(frames, len(cut.shots)))
        whole = np.array([frame is not None for frame in taken])
        pixels = np.array([frame for frame in taken if frame is not None])
        stamps_s, targets, labels = cut.stamps_s[whole], cut.targets[whole], cut.labels[whole]
        return StoredEpisode(number, stamps_s, [pixels], targets, labels, extras=cut.extras[whole])

    def _prepared(self, wanted: set[int]) -> Generator[np.ndarray | None, None, None]:
        """The wanted frames in order, None for a broken one. OpenCV decodes them on all cores."""
        pending: deque[Future[np.ndarray | None]] = deque()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for index, shot in enumerate(self._recording.shots()):
                if index in wanted:
                    pending.append(pool.submit(self._prepare, shot.image))
                if len(pending) > IN_FLIGHT:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _prepare(self, image: Any) -> np.ndarray | None:
        try:
            return prepare_frame(images.decode(image), self.task.window.cameras[0])
        except images.BrokenFrame:
            return None
