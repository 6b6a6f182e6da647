"""Numbers and ranges of them, written as Python's indices and slices: `3`, `7:14`, `::5`."""

import re

_SLICE = re.compile(r'(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?')


def parse_index(text: str) -> int | slice | None:
    """None if the text is neither."""
    text = text.replace(' ', '')
    if re.fullmatch(r'-?\d+', text):
        return int(text)
    match = _SLICE.fullmatch(text)
    return slice(*(part and int(part) for part in match.groups())) if match else None


def pick(text: str, count: int) -> list[int]:
    """Those of `count` places that the text names; none if it starts or ends beyond them."""
    index = parse_index(text)
    if isinstance(index, slice):
        fits = all(abs(end or 0) <= count for end in (index.start, index.stop))
        return list(range(count)[index]) if fits else []
    return [index % count] if index is not None and -count <= index < count else []
