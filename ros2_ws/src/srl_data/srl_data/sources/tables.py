"""Tables of numbers, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np

from srl_common.errors import SrlError

MAX_BYTES = 20_000_000
ENCODINGS = ['utf_8', 'utf_16', 'cp1252']
# The header may follow this many lines of titles and notes.
MAX_TITLE_LINES = 30
_DELIMITERS = ',;\t| '
_COMMENT_SIGN = re.compile(r'\s*[#%]+\s*')
_GROUPED = re.compile(r'[+-]?[1-9]\d{0,2}([.,])\d{3}')
_NUMBER = re.compile(r'[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?', re.IGNORECASE)


def time_headers(*names: str) -> list[str]:
    """The headers that a column of seconds may have."""
    names = ('time', 't', 'stamp', 'timestamp', *names)
    return [f'{name}{unit}' for name in names for unit in ('_s', '', '_sec', '_seconds')]


@dataclass(frozen=True)
class Table:
    """`columns` and `headers` are by the reader's names; `rows` are line numbers in the file."""

    columns: dict[str, np.ndarray]
    headers: dict[str, str]
    rows: list[int]


def read_table(
    path: Path, names: Mapping[str, Sequence[str]], required: Sequence[str], others: bool = False
) -> Table:
    """The columns that `names` lists, each by the headers it may have, and `others` by theirs."""
    if path.stat().st_size > MAX_BYTES:
        raise SrlError(f'{path} is over the limit of {MAX_BYTES // 10**6} MB for a table')
    decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    text = unicodedata.normalize('NFKC', str(decoded or ''))
    lines = io.StringIO(text.replace('−', '-'), newline=None).readlines()
    start, delimiter, header = _find_header(path, lines, names, required)
    if others:
        taken = {spelling for spellings in names.values() for spelling in spellings}
        names = {**names, **{cell: [cell] for cell in header if cell and cell not in taken}}
    places = {}
    for name, spellings in names.items():
        found = [index for index, cell in enumerate(header) if cell in spellings]
        if len(found) > 1:
            raise SrlError(f'{path} has {len(found)} columns for {name}: keep one')
        if found:
            places[name] = found[0]

    cells: dict[int, list[str]] = {}
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            number, row = start + 1 + reader.line_num, [cell.strip() for cell in row]
            if not any(row) or row[0].partition(' ')[0] == '#':
                continue
            if all(header_key(cell) == key for cell, key in zip_longest(row, header, fillvalue='')):
                continue
            if any(row[len(header) :]):
                raise SrlError(
                    f'{path}, row {number}: more cells than the header has; '
                    'with decimal commas, separate the cells by semicolons'
                )
            cells[number] = [row[index] if index < len(row) else '' for index in places.values()]
    except csv.Error as error:
        raise SrlError(f'{path}, row {start + 1 + reader.line_num}: {error}') from None
    if not cells:
        raise SrlError(f'{path} has a header but no rows')
    for index, name in enumerate(places):
        column = [row[index] for row in cells.values()]
        if others and name not in required and not any(map(_is_number, column)):
            raise SrlError(
                f'{path}: the column {name} holds no numbers: choose the columns with --target'
            )
    values = _numbers(path, cells, list(places), delimiter)
    headers = {name: header[index] for name, index in places.items()}
    return Table(dict(zip(places, values.T, strict=True)), headers, list(cells))


def header_key(cell: str) -> str:
    """`Time (s)` is `time_s`."""
    return '_'.join(re.findall(r'[^\W_]+', cell.lower()))


def _find_header(
    path: Path, lines: list[str], names: Mapping[str, Sequence[str]], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The line of the header, the delimiter of the rows, and the header's keys."""
    found = None
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        sign = _COMMENT_SIGN.match(line)
        for delimiter in _DELIMITERS:
            header = [header_key(cell) for cell in _cells(line, delimiter)]
            if all(set(names[name]) & set(header) for name in required):
                if not sign:
                    return start, delimiter, header
                # Comments may mention the columns too, so the last one before the rows counts.
                found = start, [header_key(cell) for cell in _cells(line[sign.end() :], delimiter)]
                break
        else:
            if found and not sign and line.strip():
                return found[0], *_fitted(path, found[1], line)
    if found:
        return found[0], ',', found[1]
    wanted = ', '.join(names[name][0] for name in required)
    raise SrlError(f'{path} has no header row with the columns {wanted}: add one, and save as CSV')


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip()], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _fitted(path: Path, header: list[str], row: str) -> tuple[str, list[str]]:
    """A header in a comment may have another delimiter than its rows, or # as a column's name."""
    for keys in (header, ['', *header]):
        for delimiter in _DELIMITERS:
            if len(_cells(row.rstrip().rstrip(delimiter), delimiter)) == len(keys):
                return delimiter, keys
    raise SrlError(f'{path}: its rows do not have the {len(header)} columns of its header')


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(cell)))


def _numbers(
    path: Path, cells: dict[int, list[str]], names: list[str], delimiter: str
) -> np.ndarray:
    """The whole file has one decimal mark, told by the cells that can be read in only one way."""
    marked = {
        cell for row in cells.values() for cell in row if re.fullmatch(r'.*\d*[.,]\d.*', cell)
    }
    marks = {
        max('.,', key=cell.rfind)
        for cell in marked
        if not _GROUPED.fullmatch(cell) and cell.count(max('.,', key=cell.rfind)) == 1
    }
    if not marks and not any(',' in cell for cell in marked):
        marks = {'.'}
    elif not marks and delimiter == ';' and not any('.' in cell for cell in marked):
        marks = {','}
    values = np.empty((len(cells), len(names)))
    for (number, row), out in zip(cells.items(), values, strict=True):
        for index, (name, cell) in enumerate(zip(names, row, strict=True)):
            place = f'{path}, row {number}: {name} is {cell!r}'
            # Among decimal commas, "1.234" may be a thousand, or a cell typed the other way.
            if (grouped := _GROUPED.fullmatch(cell)) and marks != {grouped[1]}:
                raise SrlError(f'{place}, which is ambiguous: write it without a thousands mark')
            plain = _plain(cell)
            if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
                raise SrlError(f'{place}, which is not a number: correct it, or delete the row')
            out[index] = float(plain)
    return values


def _plain(cell: str) -> str:
    """With a decimal point, and without the marks between groups of three digits."""
    if grouped := re.fullmatch(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)([.,]\d+)?", cell):  # noqa: RUF001
        whole, mark, fraction = grouped.groups('')
        if not _GROUPED.fullmatch(cell) and not fraction.startswith(mark):
            cell = whole.replace(mark, '') + fraction
    return cell.replace(',', '.')
