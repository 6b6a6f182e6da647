"""The text of a table's cells as names and numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Collection, Iterable

from srl_common.errors import SrlError

_GROUPED = re.compile(r'[+-]?[1-9]\d{0,2}([.,])\d{3}')
_SMALL_GROUPED = re.compile(r'[+-]?[1-9]\d?[.,]\d{3}')
_IN_GROUPS = re.compile(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)([.,]\d+)?")  # noqa: RUF001
_MARKED = re.compile(r'[.,]\d')
_NUMBER = re.compile(r'[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?', re.IGNORECASE)


def header_key(cell: str) -> str:
    """`Time (s)` is `time_s`."""
    return '_'.join(re.findall(r'[^\W_]+', cell.lower()))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(cell)))


def decimal_marks(cells: Iterable[str], delimiter: str) -> set[str]:
    """A file has one decimal mark, told by the cells that can be read in only one way."""
    marked = set(filter(_MARKED.search, cells))
    marks = {
        max('.,', key=cell.rfind)
        for cell in marked
        if not _GROUPED.fullmatch(cell) and cell.count(max('.,', key=cell.rfind)) == 1
    }
    if not marks and not any(',' in cell for cell in marked):
        return {'.'}
    if not marks and delimiter == ';' and not any('.' in cell for cell in marked):
        return {','}
    return marks


def may_be_thousands(cells: Collection[str]) -> bool:
    """Whether a column goes from 967 to 1,000, whatever the decimal mark of the others."""
    marked = [cell for cell in cells if _MARKED.search(cell)]
    if not marked or not all(map(_SMALL_GROUPED.fullmatch, marked)):
        return False
    return any(re.fullmatch(r'[+-]?[1-9]\d\d', cell) for cell in cells)


def as_number(cell: str, marks: set[str]) -> float:
    """An error's text goes on from the place of the cell."""
    # Among decimal commas, "1.234" may be a thousand, or a cell typed the other way.
    if (grouped := _GROUPED.fullmatch(cell)) and marks != {grouped[1]}:
        raise SrlError('which is ambiguous: write it without a thousands mark')
    plain = _plain(cell)
    if not _NUMBER.fullmatch(plain) or not math.isfinite(number := float(plain)):
        raise SrlError('which is not a number: correct it, or delete the row')
    return number


def _plain(cell: str) -> str:
    """With a decimal point, and without the marks between groups of three digits."""
    if grouped := _IN_GROUPS.fullmatch(cell):
        whole, mark, fraction = grouped.groups('')
        if not _GROUPED.fullmatch(cell) and not fraction.startswith(mark):
            cell = whole.replace(mark, '') + fraction
    return cell.replace(',', '.')
