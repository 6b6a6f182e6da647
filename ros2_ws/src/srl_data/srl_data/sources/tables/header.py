"""Finds a table's header among its titles and comments, and the rows that group its columns."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from srl_data.sources.tables.cells import header_key, is_number

# The header may follow this many lines of titles and notes.
MAX_TITLE_LINES = 30
DELIMITERS = ',;\t| '
TUM_HEADER = ['timestamp', 'tx', 'ty', 'tz', 'qx', 'qy', 'qz', 'qw']
# What Motive and DeepLabCut write at the start of the rows above a header, and whether such a row
# tells columns apart by a name that a user would know.
ROW_LABELS = {
    **dict.fromkeys(('name', 'individuals', 'bodyparts'), True),
    **dict.fromkeys(('type', 'id', 'parent', 'scorer'), False),
}
_COMMENT_SIGN = re.compile(r'\s*[#%]+\s*')

FindIndex = Callable[[list[str]], int | None]
"""From a row's keys to the place of the column that orders the rows; None if it is no header."""


class Header(NamedTuple):
    """`line` counts from 0, and `index_place` is the place of the column that orders the rows."""

    line: int
    delimiter: str
    cells: list[str]
    index_place: int
    is_comment: bool = False


def cells_of(line: str, delimiter: str) -> list[str]:
    try:
        row = next(csv.reader([line.rstrip()], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in row]


def find_header(lines: list[str], find_index: FindIndex) -> Header | None:
    """Titles and comments may mention the columns too, so the last before the numbers counts.

    But no comment counts against a line that is plainly a row of cells.
    """
    starts = range(min(len(lines), MAX_TITLE_LINES))
    headers = [header for line in starts for header in _headers_at(lines, line, find_index)]
    firsts = [_first_numbers(lines, header) for header in headers]
    if min(firsts, default=math.inf) < math.inf:
        nearest = (h for h, first in zip(headers, firsts, strict=True) if first == min(firsts))
        return max(nearest, key=lambda h: (not h.is_comment and h.delimiter != ' ', h.line))
    # Reading its rows will say what is wrong with them.
    plain = (header for header in headers if not header.is_comment)
    return max(plain, key=lambda h: h.delimiter != ' ', default=None) or _tum(lines, find_index)


def is_units(row: list[str]) -> bool:
    """Whether the first row below a header holds units, as Vicon's does."""
    return not any(map(is_number, row)) and all(len(cell) <= 8 for cell in row)


def groups_above(lines: list[str], header: Header) -> list[tuple[str, ...]]:
    """For each column, the names over it, from the top. One that spans columns is written once."""
    width = len(header.cells)
    levels: list[tuple[list[str], bool]] = []
    for line in reversed(lines[: header.line]):
        row = cells_of(line, header.delimiter) + [''] * width
        # Motive's labels stand over the frame numbers or over the times.
        place = 0 if row[0] or len(row) < 2 else 1
        if (label := header_key(row[place])) in ROW_LABELS:
            row[place] = ''
        if header.is_comment or any(row[: header.index_place + 1]):
            break
        for place in range(1, width):
            row[place] = row[place] or row[place - 1]
        levels.insert(0, (row, ROW_LABELS.get(label, True)))

    def above(place: int, in_full: bool) -> tuple[str, ...]:
        return tuple(row[place] for row, named in levels if row[place] and (named or in_full))

    # Motive gives a marker one name as it was measured, and as its rigid body places it.
    titles = [(above(place, False), cell) for place, cell in enumerate(header.cells)]
    counts = Counter(titles)
    return [above(place, counts[title] > 1) for place, title in enumerate(titles)]


def _rows_after(lines: list[str], line: int) -> Iterator[tuple[int, str]]:
    for number, text in islice(enumerate(lines), line + 1, None):
        if text.strip().strip(DELIMITERS + '"') and not _COMMENT_SIGN.match(text):
            yield number, text


def _headers_at(lines: list[str], line: int, find_index: FindIndex) -> Iterator[Header]:
    sign = _COMMENT_SIGN.match(lines[line])
    splits = {each: cells_of(lines[line][sign.end() if sign else 0 :], each) for each in DELIMITERS}
    for delimiter, cells in sorted(splits.items(), key=lambda split: len(split[1]) < 2):
        if (index := find_index(list(map(header_key, cells)))) is None:
            continue
        if not sign:
            yield Header(line, delimiter, cells, index)
            return
        # A header in a comment may have another delimiter than its rows, or # as a column's name.
        row = next(_rows_after(lines, line), (0, ''))[1].rstrip()
        for shift in (0, 1):
            for own in delimiter + DELIMITERS:
                sizes = {len(cells_of(text, own)) for text in (row, row.rstrip(own))}
                if len(cells) + shift in sizes:
                    yield Header(line, own, [''] * shift + cells, index + shift, True)
                    return


def _first_numbers(lines: list[str], header: Header) -> float:
    """The line at which the numbers start, if they come right below the header."""
    for number, text in islice(_rows_after(lines, header.line), 2):
        row = cells_of(text, header.delimiter)
        if len(row) > header.index_place and len(row) > 1 and is_number(row[header.index_place]):
            return number
        if not is_units(row):
            break
    return math.inf


def _tum(lines: list[str], find_index: FindIndex) -> Header | None:
    """A trajectory in TUM's format needs no header: a time, a position and a unit quaternion."""
    number, text = next(_rows_after(lines, -1), (0, ''))
    try:
        row = [float(cell) for cell in text.split(' ')]
    except ValueError:
        return None
    is_tum = len(row) == len(TUM_HEADER) and abs(math.hypot(*row[4:]) - 1) < 0.01
    index = find_index(TUM_HEADER)
    return Header(number - 1, ' ', TUM_HEADER, index, True) if is_tum and index == 0 else None
