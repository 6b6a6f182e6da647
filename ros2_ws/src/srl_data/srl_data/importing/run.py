"""Makes a dataset from recordings and other datasets, and accounts for all that it read."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_common.files import atomic_write
from srl_data.dataset import store
from srl_data.dataset.contact_sheet import write_contact_sheet
from srl_data.dataset.dataset import Dataset
from srl_data.importing.deeplabcut_import import DeepLabCutImport
from srl_data.importing.keys import refuse_shared_episodes, settle_key
from srl_data.importing.lerobot_import import LeRobotImport
from srl_data.importing.recording_import import MakeLabeller, RecordingImport
from srl_data.importing.settings import EPISODE_OPTIONS, ImportSettings
from srl_data.sources.deeplabcut import is_deeplabcut
from srl_data.sources.lerobot.folder import is_lerobot
from srl_data.sources.recordings import open_recording


class DatasetCopy:
    """A dataset whose pieces are taken over as they are."""

    def __init__(self, path: Path) -> None:
        self.dataset = Dataset(path)
        self.task, self.sources = self.dataset.task, list(self.dataset.sources)
        if any(source.pieces is None for source in self.sources):
            raise SrlError(f'{path} is unfinished: run its own command again first')

    def write(self, writer: store.DatasetWriter, sources: list[store.Source]) -> dict[str, Any]:
        for own, source in zip(self.sources, sources, strict=True):
            paths = store.piece_paths(self.dataset.path, own)
            for number, path in enumerate(paths):
                target = source.piece_path(writer.folder, number)
                with path.open('rb') as piece, atomic_write(target) as copy:
                    shutil.copyfileobj(piece, copy)
            writer.finish(source, len(paths))
        return {'episodes_kept': len(self.dataset)}


Job = DatasetCopy | RecordingImport | LeRobotImport | DeepLabCutImport


def import_sources(
    paths: Sequence[Path],
    out: Path,
    settings: ImportSettings,
    make_labeller: MakeLabeller,
    append: bool,
    overwrite: bool,
) -> tuple[dict[str, Any], list[store.Source]]:
    """An account, and the sources as the dataset lists them.

    Every source is checked before anything is written. Run again, it resumes.
    """
    if settings.values and len(paths) > 1:
        raise SrlError('a CSV describes one recording: import each with its own, and --append')
    if any(path.resolve() == out.resolve() for path in paths):
        raise SrlError(f'{out} is also a source: name another folder to write to')
    if all(map(_is_dataset, paths)) and (given := settings.given(type(settings).model_fields)):
        raise SrlError(f'datasets are combined as they are: leave out {given}')
    with ExitStack() as files:
        jobs: list[Job] = []
        for path in paths:
            if _is_dataset(path):
                jobs.append(DatasetCopy(path))
            elif is_lerobot(path):
                jobs.append(LeRobotImport(path, settings))
            elif is_deeplabcut(path) and not settings.given(['values', 'rate_hz']):
                jobs.append(DeepLabCutImport(path, settings))
            elif path.exists() and (given := settings.given(EPISODE_OPTIONS)):
                raise SrlError(
                    f'{path} has no episodes of its own: leave out {given}, '
                    'and choose a part with --start-s and --end-s'
                )
            else:
                opened = open_recording(path, next(iter(settings.topic), None), settings.rate_hz)
                jobs.append(RecordingImport(files.enter_context(opened), make_labeller))
        while True:
            held = None if overwrite else held_manifest(out)
            _plan(paths, jobs, held if append else None)
            sources = _settle_keys(paths, jobs, out, held)
            listed = [source for each in sources for source in each]
            refuse_shared_episodes(held.sources if held and append else (), listed)
            try:
                writing = store.writing(out, jobs[0].task, listed, append, overwrite)
                writer = files.enter_context(writing)
                break
            except SrlError:
                # Another command may have written to the dataset while this one waited for it.
                if overwrite or held_manifest(out) == held:
                    raise
        accounts = {
            str(path): job.write(writer, own)
            for path, job, own in zip(paths, jobs, sources, strict=True)
        }
    dataset = Dataset(out)
    pairs = zip(jobs, sources, strict=True)
    marks = {own[0].key: job.mark for job, own in pairs if isinstance(job, RecordingImport)}
    write_contact_sheet(dataset, {source.key for source in listed}, marks)
    account = {
        'sources': accounts,
        'episodes': len(dataset),
        'frames': len(dataset.stamps_s),
        'contact_sheet': str(out / store.CONTACT_SHEET),
    }
    return account, listed


def _is_dataset(path: Path) -> bool:
    return (path / store.MANIFEST).is_file()


def held_manifest(folder: Path) -> store.Manifest | None:
    return store.read_manifest(folder) if _is_dataset(folder) else None


def _plan(paths: Sequence[Path], jobs: list[Job], held: store.Manifest | None) -> None:
    """Recordings are prepared like the dataset that they join, or else like the first of them."""
    tasks = [held.task] if held else [job.task for job in jobs if isinstance(job, DatasetCopy)]
    window = tasks[0].window if tasks else None
    recordings = [job for job in jobs if not isinstance(job, DatasetCopy)]
    bits = [max(each) for each in zip(*(job.bits for job in recordings), strict=True)]
    for recording in recordings:
        recording.plan(bits, window)
        window = window or recording.task.window
    for path, job in zip(paths, jobs, strict=True):
        if differences := jobs[0].task.differences(job.task):
            raise SrlError(f'{paths[0]} and {path} cannot share a dataset: {differences}')


def _settle_keys(
    paths: Sequence[Path], jobs: list[Job], out: Path, held: store.Manifest | None
) -> list[list[store.Source]]:
    """Each job's sources, under the keys that they get in the dataset."""
    known = list(held.sources) if held else []
    folders = {source.key: out for source in known}

    def has_frames_of(job: Job, source: store.Source) -> bool:
        if not isinstance(job, RecordingImport):
            return True
        return job.has_frames_of(Dataset(folders[source.key]), source)

    settled: dict[int, list[store.Source]] = {}
    # Datasets go first, since those of format 1 can't take another key.
    for index in sorted(range(len(jobs)), key=lambda n: isinstance(jobs[n], RecordingImport)):
        job = jobs[index]
        settled[index] = [settle_key(s, known, partial(has_frames_of, job)) for s in job.sources]
        known += settled[index]
        folders = {source.key: paths[index] for source in settled[index]} | folders
    return [settled[index] for index in range(len(jobs))]
