"""The pictures that were labelled in DeepLabCut, and their points. Only its CSV files are read."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PureWindowsPath

import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.base import Recording, StampedImage
from srl_data.sources.pictures import read_picture
from srl_data.sources.tables import choosing
from srl_data.sources.tables.sheet import Sheet, read_sheet

PREFIX = 'CollectedData_'


def label_files(path: Path, suffix: str = '.csv') -> list[Path]:
    """Those of a project, of its `labeled-data` folder or of a folder in that, or the file."""
    if path.is_file():
        return [path] * (path.name.startswith(PREFIX) and path.suffix == suffix)
    levels = (sorted(path.glob(f'{up}{PREFIX}*{suffix}')) for up in ('', '*/', 'labeled-data/*/'))
    return next(filter(None, levels), [])


def is_deeplabcut(path: Path) -> bool:
    return bool(label_files(path) or label_files(path, '.h5'))


class LabelledPictures(Recording):
    """`files` and the rows of `points` are in the order of the folders, and of their labels.

    `wanted` chooses among the body parts and animals, as the columns of any table are chosen.
    """

    kind = 'a DeepLabCut project'

    def __init__(self, path: Path, wanted: tuple[str, ...] = ()) -> None:
        super().__init__(path)
        self.files: list[Path] = []
        tables = []
        for sheet in map(_read, _checked_files(path)):
            self.files += [sheet.path.parent / _file_name(sheet, row) for row in sheet.rows]
            coordinates = [column for column in sheet.columns if column.key in ('x', 'y')]
            columns = {} if wanted else choosing.by_name(sheet, coordinates)
            for text in wanted:
                columns |= choosing.named_columns(sheet, text, '--target')
            tables.append((len(sheet.rows), sheet.numbers(columns, takes_nan=True)))
        # Body parts may have been added to a project after some of its folders were labelled.
        self.names = list(dict.fromkeys(name for _, table in tables for name in table))
        self.points = np.hstack(
            [[table.get(name, np.full(n, np.nan)) for name in self.names] for n, table in tables]
        ).T

    def undecoded_frames(self) -> Iterator[StampedImage]:
        return (StampedImage(0, read_picture(file)) for file in self.files if file.is_file())


def _checked_files(path: Path) -> list[Path]:
    files = label_files(path)
    folders = [file.parent for file in files]
    for file in label_files(path, '.h5'):
        if file.parent not in folders:
            raise SrlError(
                f'{file} is not read, since such a file can run code: use the CSV that DeepLabCut '
                'saves beside it'
            )
    for file, after in pairwise(files):
        if file.parent == after.parent:
            raise SrlError(
                f'{file.parent} has both {file.name} and {after.name}: name the files to import'
            )
    return files


def _read(path: Path) -> Sheet:
    def find_coords(keys: list[str]) -> int | None:
        return 0 if keys[:1] == ['coords'] and {'x', 'y'} <= set(keys) else None

    return read_sheet(path, find_coords, "DeepLabCut's coords, x and y")


def _file_name(sheet: Sheet, row: int) -> str:
    """The path is in one cell, with either kind of slash, or in three. A folder may be renamed."""
    first_x = next(place for place, column in enumerate(sheet.columns) if column.key == 'x')
    return PureWindowsPath(sheet.columns[first_x - 1].cells.get(row, '')).name
