"""A text file as columns of cells under their headers."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.tables.cells import (
    as_number,
    decimal_marks,
    header_key,
    is_number,
    may_be_thousands,
)
from srl_data.sources.tables.header import FindIndex, Header, find_header, groups_above, is_units

MAX_BYTES = 20_000_000
ENCODINGS = ['utf_8', 'utf_16', 'cp1252']


@dataclass(frozen=True, eq=False)
class Column:
    """`groups` are the names above its `header`. `cells` are those with text, by line number."""

    header: str
    groups: tuple[str, ...]
    cells: dict[int, str]

    @property
    def key(self) -> str:
        return header_key(self.header)

    @property
    def title(self) -> str:
        """Its whole name as the file writes it, such as `ball.Position.X`."""
        return '.'.join((*self.groups, self.header))

    @property
    def name(self) -> str:
        return header_key(self.title)

    @property
    def parts(self) -> list[str]:
        """The keys of the steps of its title, without a unit in brackets."""
        steps = re.split(r'[./:]', re.sub(r'\s+[(\[][^()\[\]]*[)\]]$', '', self.title))
        return list(filter(None, map(header_key, steps)))


@dataclass(frozen=True)
class Sheet:
    """`rows` are line numbers in the file, and `top` are its lines up to the header's."""

    path: Path
    columns: list[Column]
    rows: list[int]
    top: list[str]
    delimiter: str

    def numbers(
        self, columns: Mapping[str, Column], whole: Collection[str] = (), takes_nan: bool = False
    ) -> dict[str, np.ndarray]:
        """A number for each row. An empty cell is NaN, except in the columns that are `whole`."""
        texts = (cell for column in columns.values() for cell in column.cells.values())
        marks = decimal_marks(texts, self.delimiter)
        numbers = {name: np.full(len(self.rows), np.nan) for name in columns}
        for name, column in columns.items():
            own_marks = set() if may_be_thousands(column.cells.values()) else marks
            for place, row in enumerate(self.rows):
                cell = column.cells.get(row, '')
                if name in whole or (cell and not (takes_nan and cell.lower() == 'nan')):
                    try:
                        numbers[name][place] = as_number(cell, own_marks)
                    except SrlError as error:
                        where = f'{self.path}, row {row}: {name} is {cell!r}'
                        raise SrlError(f'{where}, {error}') from None
        return numbers


def read_sheet(path: Path, find_index: FindIndex, wanted: str) -> Sheet:
    """`find_index` knows the header, and `wanted` says in words what it looks for."""
    if path.stat().st_size > MAX_BYTES:
        raise SrlError(f'{path} is over the limit of {MAX_BYTES // 10**6} MB for a table')
    decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    text = unicodedata.normalize('NFKC', str(decoded or ''))
    lines = io.StringIO(text.replace('−', '-'), newline=None).readlines()
    if (header := find_header(lines, find_index)) is None:
        raise no_header(path, wanted)
    rows, headers = _rows(path, lines, header, find_index), header.cells
    if len(rows) > 1 and is_units(rows[min(rows)]):
        units = rows.pop(min(rows)) + [''] * len(headers)
        headers = list(map(_with_unit, headers, units))
    if not rows:
        raise SrlError(f'{path} has a header but no rows')
    columns = [Column(*each, {}) for each in zip(headers, groups_above(lines, header), strict=True)]
    for number, row in rows.items():
        if any(row[len(columns) :]):
            raise SrlError(
                f'{path}, row {number}: more cells than the header has; '
                'with decimal commas, separate the cells by semicolons'
            )
        if header.delimiter == ' ' and len(row) < len(columns):
            raise SrlError(
                f'{path}, row {number}: fewer cells than the header has; '
                'separate the cells by commas, so that an empty one keeps its place'
            )
        for column, cell in zip(columns, row, strict=False):
            if cell:
                column.cells[number] = cell
    return Sheet(path, columns, list(rows), lines[: header.line + 1], header.delimiter)


def no_header(path: Path, wanted: str) -> SrlError:
    return SrlError(f'{path} has no header row with {wanted}: add one, and save as CSV')


def _with_unit(header: str, unit: str) -> str:
    key = header_key(unit)
    is_new = key and not header_key(header).endswith(f'_{key}')
    return f'{header} ({unit.strip("()[]")})' if is_new else header


def _rows(
    path: Path, lines: list[str], header: Header, find_index: FindIndex
) -> dict[int, list[str]]:
    """By line number, without comments, empty rows and repeats of the header."""
    rows, own_keys = {}, list(filter(None, map(header_key, header.cells)))
    start = header.line + 1
    reader = csv.reader(lines[start:], delimiter=header.delimiter, skipinitialspace=True)
    try:
        for row in reader:
            number, row = start + reader.line_num, [cell.strip() for cell in row]
            if not any(row) or row[0].partition(' ')[0] == '#':
                continue
            if not any(map(is_number, row)):
                keys = list(map(header_key, row))
                if list(filter(None, keys)) == own_keys:
                    continue
                if find_index(keys) is not None:
                    raise SrlError(f'{path}, row {number}: a second table starts: save only one')
            rows[number] = row
    except csv.Error as error:
        raise SrlError(f'{path}, row {start + reader.line_num}: {error}') from None
    return rows
