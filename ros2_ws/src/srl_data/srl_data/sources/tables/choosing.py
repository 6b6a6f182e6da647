"""Which columns of a table a user's name stands for, and which are no values at all."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from srl_common.errors import SrlError
from srl_common.fields import MAX_CHOICES
from srl_data.sources.tables.cells import header_key
from srl_data.sources.tables.sheet import Column, Sheet

# What trackers say of how sure they are, beside the numbers of a point.
CONFIDENCES = ('likelihood', 'visibility', 'visible')
_ABOUT_ROWS = ('track', 'timecode', 'sub_frame')


def by_track(sheet: Sheet) -> Sheet:
    """SLEAP has a row for each animal in a frame. Here each animal has columns of its own."""
    shared = {each.name: each for each in sheet.columns if each.name in ('track', 'frame_idx')}
    if len(shared) < 2 or len(set((tracks := shared['track'].cells).values())) < 2:
        return sheet
    columns = list(shared.values())
    rows = defaultdict(list)
    for row in sheet.rows:
        rows[tracks.get(row, 'untracked')].append(row)
    for track, own in rows.items():
        for column in (each for each in sheet.columns if each.name not in shared):
            cells = {row: column.cells[row] for row in own if row in column.cells}
            columns.append(Column(column.header, (track, *column.groups), cells))
    return replace(sheet, columns=columns)


def is_bookkeeping(column: Column) -> bool:
    """Whether a tool wrote it about the row or about its own confidence."""
    *above, last = column.parts or ['']
    is_score = last == 'score' and bool(above)
    return not last or last in (*_ABOUT_ROWS, *CONFIDENCES) or is_score or 'header' in above


def confidence_of(column: Column, columns: Sequence[Column]) -> Column | None:
    """The column that says whether this coordinate was really seen."""
    if column.parts[-1:] not in (['x'], ['y']):
        return None
    wanted = [[*column.parts[:-1], name] for name in CONFIDENCES]
    return next((other for other in columns if other.parts in wanted), None)


def named_columns(sheet: Sheet, text: str, option: str) -> dict[str, Column]:
    """By the name that each gets. `text` is a title, some of its steps, or those of a group."""
    key, columns = header_key(text), [column for column in sheet.columns if column.name]
    found = (
        [column for column in columns if column.title == text]
        or [column for column in columns if column.name == key]
        or [column for column in columns if _spells(key, column.parts, ends=True)]
    )
    if len(found) == 1:
        return {text: found[0]}
    if found:
        raise SrlError(
            f'{sheet.path} has {len(found)} columns for {text}: '
            f'give {option} one of {titles(found)}'
        )
    group = [c for c in columns if _spells(key, c.parts, ends=False) and not is_bookkeeping(c)]
    if not group:
        raise SrlError(f'{sheet.path} has no column {text}: give {option} one of {titles(columns)}')
    # The markers of a rigid body are under its name too, but a step further down.
    own = [column for column in group if '_'.join(column.parts[:-1]) == key]
    return by_name(sheet, own or group)


def by_name(sheet: Sheet, columns: Sequence[Column]) -> dict[str, Column]:
    named: dict[str, Column] = {}
    for column in columns:
        if named.setdefault(column.name, column) is not column:
            raise SrlError(f'{sheet.path} has several columns for {column.title}: keep one')
    return named


def titles(columns: Sequence[Column]) -> str:
    shown = ', '.join(column.title for column in columns[:MAX_CHOICES])
    return shown + ', ...' * (len(columns) > MAX_CHOICES)


def _spells(key: str, parts: list[str], ends: bool) -> bool:
    """Whether the key is some of the parts, in their order; with `ends`, the last among them."""
    if not key or not set(key.split('_')) <= set('_'.join(parts).split('_')):
        return False
    pattern = ''.join(f'(_{re.escape(part)})?' for part in parts)
    return bool(re.fullmatch(pattern.removesuffix('?') if ends else pattern, f'_{key}'))
