"""Writing results so that a crash loses nothing and no other results are destroyed."""

import fcntl
import json
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from srl_common.errors import SrlError

PARTIAL = '.partial'
RECIPE = 'recipe.json'
# New results grow in this subfolder while the ones that they will replace stay whole.
STAGING = f'next{PARTIAL}'
LOCK = f'lock{PARTIAL}'

logger = logging.getLogger(__name__)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` whole, or not at all."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open('wb') as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=1).encode() + b'\n')


def refuse_existing(path: Path, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    """Make ready to write the file `path`, which must not be one of the files in `inputs`."""
    for given in inputs if path.exists() else ():
        # A folder may hold the results of earlier runs too, which are tables.
        inside = [file for file in given.rglob('*') if file.suffix.lower() != '.csv']
        if any(file.exists() and path.samefile(file) for file in (given, *inside)):
            raise SrlError(f'{path} is an input of this command: name another file to write')
    if path.exists() and not overwrite:
        raise SrlError(f'{path} exists already: name another file, or pass --overwrite')
    path.parent.mkdir(parents=True, exist_ok=True)


def is_occupied(folder: Path) -> bool:
    return folder.is_dir() and any(entry.suffix != PARTIAL for entry in folder.iterdir())


def refuse_occupied(folder: Path) -> None:
    if is_occupied(folder):
        raise SrlError(
            f'{folder} already holds other results: name another folder, or pass --overwrite'
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, and wait until no other command is writing to it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / LOCK
    while True:
        with path.open('a') as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                logger.warning('Waiting for another command that is writing to %s.', folder)
                fcntl.flock(file, fcntl.LOCK_EX)
            # The last holder removes the file, and a lock on a removed file keeps nobody out.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


@contextmanager
def replacing(folder: Path, owned: Sequence[str]) -> Iterator[Path]:
    """A folder for new results, which replace those in `folder` once the block has succeeded.

    Only files that match the `owned` patterns are removed. An interrupted job finds its work
    again, and a failed one leaves none.
    """
    staging = folder / STAGING
    staging.mkdir(parents=True, exist_ok=True)
    try:
        yield staging
    except SrlError:
        shutil.rmtree(staging)
        raise
    new = [path for path in staging.rglob('*') if path.is_file() and path.suffix != PARTIAL]
    places = {path: folder / path.relative_to(staging) for path in new}
    stale = {path for pattern in owned for path in folder.glob(pattern)} - {*places.values()}
    # The JSON files say what the others are, so they go last.
    for path in sorted(new, key=lambda path: path.suffix == '.json'):
        places[path].parent.mkdir(parents=True, exist_ok=True)
        path.replace(places[path])
    for path in stale:
        path.unlink()
    shutil.rmtree(staging)


@contextmanager
def job_folder(folder: Path, recipe: Any, overwrite: bool, owned: Sequence[str]) -> Iterator[Path]:
    """Where the job that `recipe` describes is to write, for its results to end in `folder`."""
    with locked(folder):
        if not (overwrite and is_occupied(folder)):
            claim_folder(folder, recipe, overwrite)
            yield folder
            return
        if not _holds(folder / STAGING, recipe):
            shutil.rmtree(folder / STAGING, ignore_errors=True)
        with replacing(folder, owned) as staging:
            write_json(staging / RECIPE, recipe)
            yield staging


def claim_folder(folder: Path, recipe: Any, overwrite: bool) -> None:
    """Take `folder` for the job that `recipe` describes. The same job finds its work again."""
    if not overwrite and not _holds(folder, recipe):
        if (folder / RECIPE).is_file() and _recipe_in(folder) is None:
            raise SrlError(
                f'{folder / RECIPE} is damaged, so the job cannot resume: name another folder, '
                'or pass --overwrite'
            )
        refuse_occupied(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / RECIPE, recipe)


def _holds(folder: Path, recipe: Any) -> bool:
    return _recipe_in(folder) == json.loads(json.dumps(recipe))


def _recipe_in(folder: Path) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads((folder / RECIPE).read_bytes())
