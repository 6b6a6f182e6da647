"""Parquet files. Only this needs pyarrow."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError


class Unreadable(SrlError):
    """A damaged file, which costs only the episodes in it."""


def read_parquet(path: Path, is_wanted: Callable[[str], bool]) -> Any:
    """A pyarrow table of the columns whose names are wanted."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with path.open('rb') as file:
        try:
            parquet = ParquetFile(file)
            return parquet.read(list(filter(is_wanted, parquet.schema_arrow.names)))
        except (pyarrow.ArrowException, OSError):
            raise Unreadable(f'{path} is no whole parquet file') from None


class Rows:
    """Some columns of the data files, by episode. The last file is kept, for episodes share it."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = {'episode_index', *keys}
        self._path: Path | None = None
        self._table: Any = None

    def of(self, path: Path, episode: int) -> Any:
        """A pyarrow table."""
        if path != self._path:
            table = read_parquet(path, self._keys.__contains__)
            if missing := self._keys - set(table.column_names):
                raise Unreadable(f'{path} has no column {min(missing)}')
            self._path, self._table = path, table
        return self._table.filter(self._table['episode_index'].to_numpy() == episode)


def numbers_in(rows: Any, key: str, size: int) -> np.ndarray:
    """A row of `size` numbers for each row of a table, NaN for an empty cell."""
    cells = rows[key].to_pylist()
    try:
        flat = [np.full(size, np.nan) if cell is None else np.ravel(cell) for cell in cells]
        return np.array(flat, float).reshape(len(cells), size)
    except (ValueError, TypeError):
        raise Unreadable(f'{key} does not hold the {size} numbers that the metadata says') from None
