"""Tables of numbers, as people, spreadsheets and tracking tools save them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.tables.sheet import no_header, read_sheet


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


def read_table(path: Path, names: Mapping[str, Sequence[str]], required: Sequence[str]) -> Table:
    """The columns that `names` lists, each by the headers it may have. No cell may be empty."""

    def first_required(keys: list[str]) -> int | None:
        if not all(set(names[name]) & set(keys) for name in required):
            return None
        return next(place for place, key in enumerate(keys) if key in names[required[0]])

    wanted = 'the columns ' + ', '.join(names[name][0] for name in required)
    sheet, chosen = read_sheet(path, first_required, wanted), {}
    for name, spellings in names.items():
        found = [column for column in sheet.columns if column.key in spellings]
        if len(found) > 1:
            raise SrlError(f'{path} has {len(found)} columns for {name}: keep one')
        if found:
            chosen[name] = found[0]
        elif name in required:
            raise no_header(path, wanted)
    headers = {name: column.key for name, column in chosen.items()}
    return Table(sheet.numbers(chosen, whole=chosen), headers, sheet.rows)
