"""What a LeRobot dataset records at each frame, and the numbers that a user names in it."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from srl_common.errors import SrlError
from srl_common.fields import MAX_CHOICES
from srl_data.sources.slices import pick

# The columns by which LeRobot finds its rows.
BOOKKEEPING = ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index')


class Feature(BaseModel):
    dtype: str
    shape: tuple[int, ...] = (1,)
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None

    @property
    def is_depth(self) -> bool:
        facts = (self.video_info or {}) | (self.info or {})
        return bool(facts.get('is_depth_map') or facts.get('video.is_depth_map'))

    @property
    def is_camera(self) -> bool:
        return self.dtype in ('video', 'image') and not self.is_depth

    @property
    def is_numeric(self) -> bool:
        return self.dtype.startswith(('float', 'int', 'uint', 'bool'))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def element_names(self) -> list[str]:
        """A name for each number; empty if the metadata has none, or names only the axes."""
        names = _flattened(self.names)
        return names if len(set(names)) == len(names) == self.size else []


class Numbers(NamedTuple):
    """Some of a feature's numbers: their `places` in it, and their full `names`."""

    key: str
    places: list[int]
    names: list[str]


def find_numbers(features: Mapping[str, Feature], text: str) -> Numbers:
    """`text` is a key, or `KEY[...]` with names, indices or slices, and commas between them."""
    match = None if text in features else re.fullmatch(r'([^\[]+)\[(.*)\]', text)
    key, parts = (match[1], match[2].split(',')) if match else (text, [':'])
    if key not in features or not features[key].is_numeric:
        raise SrlError(f'there are no numbers in {key}: choose from {numeric_keys(features)}')
    size, names = features[key].size, features[key].element_names
    places: list[int] = []
    for part in map(str.strip, parts):
        if not (found := [names.index(part)] if part in names else pick(part, size)):
            by_name = f', or one of {", ".join(names[:MAX_CHOICES])}' if names else ''
            raise SrlError(f'{key} has no [{part}]: give an index or a slice in 0:{size}{by_name}')
        places += found
    places = list(dict.fromkeys(places))
    full_names = [f'{key}[{names[place] if names else place}]' for place in places]
    return Numbers(key, places, [key] if size == 1 else full_names)


def numeric_keys(features: Mapping[str, Feature]) -> str:
    keys = (key for key, each in features.items() if each.is_numeric and key not in BOOKKEEPING)
    return ', '.join(keys) or 'none'


def _flattened(names: Any) -> list[str]:
    """LeRobot has a list, a list in a list, lists by group, or a dict of each name's index."""
    if isinstance(names, dict):
        if all(isinstance(index, int) for index in names.values()):
            return sorted(names, key=names.__getitem__)
        names = list(names.values())
    if isinstance(names, list):
        return [name for each in names for name in _flattened(each)]
    return [] if names is None else [str(names)]
