"""Writing results so that a crash loses nothing and no other results are destroyed."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from srl_common.errors import SrlError

PARTIAL = '.partial'
RECIPE = 'recipe.json'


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


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Make ready to write the file `path`."""
    if path.exists() and not overwrite:
        raise SrlError(f'{path} exists already: name another file, or pass --overwrite')
    path.parent.mkdir(parents=True, exist_ok=True)


def refuse_occupied(folder: Path, overwrite: bool, owned: Sequence[str]) -> None:
    """Make `folder` ready for new results.

    With `overwrite`, what matches the `owned` patterns is removed. Other files are never touched.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not overwrite and any(entry.suffix != PARTIAL for entry in folder.iterdir()):
        raise SrlError(
            f'{folder} already holds other results: name another folder, or pass --overwrite'
        )
    for pattern in owned:
        for entry in list(folder.glob(pattern)):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def claim_folder(folder: Path, recipe: Any, overwrite: bool, owned: Sequence[str]) -> None:
    """Take `folder` for the job that `recipe` describes. The same job finds its work again."""
    path = folder / RECIPE
    same_job = path.is_file() and json.loads(path.read_bytes()) == json.loads(json.dumps(recipe))
    if overwrite or not same_job:
        refuse_occupied(folder, overwrite, owned)
        write_json(path, recipe)
