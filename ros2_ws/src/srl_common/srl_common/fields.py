"""The stamp of a message and the numbers in its fields, read alike from bags and from rclpy."""

import array
import dataclasses
import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from srl_common.errors import SrlError
from srl_common.stamps import to_seconds

MAX_CHOICES = 30
_LISTS = (list, array.array, np.ndarray)
_STEP = re.compile(r'\[([^\]]+)\]|([^.\[]+)')


class TopicField(NamedTuple):
    """A topic, and a path into its messages such as `pose.position` or `position[elbow]`."""

    topic: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        topic, _, path = text.partition('.')
        return cls(topic, path)

    def __str__(self) -> str:
        return f'{self.topic}.{self.path}'.rstrip('.')


class Reading(NamedTuple):
    """The numbers under a path, by their own paths, with the nearest header above them."""

    numbers: dict[str, float]
    stamp_s: float | None
    frame_id: str


class NotInMessage(SrlError):
    """An element that other messages may hold, as when several publishers share a topic."""

    def __init__(self, path: str, choices: Sequence[str] = ()) -> None:
        remedy = f'choose from {", ".join(choices[:MAX_CHOICES])}' if choices else 'name another'
        super().__init__(f'there are no numbers in {path}: {remedy}')
        self.choices = choices


def own_stamp_s(message: Any) -> float | None:
    """The stamp of any message, or of a part of one. None if it has none, or one of zero.

    ROS keeps it in a header, Foxglove in `timestamp`. A list of transforms gives its first one's.
    """
    holder = getattr(message, 'header', message)
    for name in ('stamp', 'timestamp'):
        if hasattr(stamp := getattr(holder, name, None), 'nanosec'):
            return to_seconds(stamp) or None
    transforms = getattr(message, 'transforms', [])
    return own_stamp_s(transforms[0]) if len(transforms) else None


def read_field(message: Any, path: str) -> Reading:
    """Where elements have names, as joints and transforms do, the names stand for the indices.

    Their order can change from one message to the next.
    """
    value, parent, stamped, walked = message, None, message, ''
    for index, name in _STEP.findall(path):
        children = _children(value, parent)
        key = f'[{index}]' if index else f'.{name}'
        if index.isdigit() and key not in children and int(index) < len(children):
            key = list(children)[int(index)]
        if key not in children:
            choices = [f'{walked}{child}'.lstrip('.') for child in children]
            if isinstance(value, _LISTS):
                raise NotInMessage(path, choices)
            listed = ', '.join(choices[:MAX_CHOICES]) or 'its parent'
            raise SrlError(f'there is no field {path}: choose from {listed}')
        value, parent, walked = children[key], value, walked + key
        stamped = value if own_stamp_s(value) else stamped
    if not (numbers := _flatten(value, parent, walked)):
        raise NotInMessage(path)
    frame_id = getattr(getattr(stamped, 'header', None), 'frame_id', '')
    return Reading(numbers, own_stamp_s(stamped), frame_id)


@cache
def _field_names(kind: Any) -> list[str]:
    names = []
    if hasattr(kind, 'get_fields_and_field_types'):
        names = list(kind.get_fields_and_field_types())
    elif dataclasses.is_dataclass(kind):
        # Constants are the fields with a default.
        names = [f.name for f in dataclasses.fields(kind) if f.default is dataclasses.MISSING]
    return [name for name in names if name != 'header']


def _children(value: Any, parent: Any) -> dict[str, Any]:
    if not isinstance(value, _LISTS):
        kind: Any = type(value)
        return {f'.{name}': getattr(value, name) for name in _field_names(kind)}
    keys = _element_names(value, parent) or range(len(value))
    return {f'[{key}]': item for key, item in zip(keys, value, strict=True)}


def _element_names(elements: Any, parent: Any) -> list[str]:
    """From a list of names beside the elements, or else from the elements themselves."""
    beside = (getattr(parent, key, None) for key in ('name', 'joint_names'))
    within = ([getattr(each, key, None) for each in elements] for key in ('child_frame_id', 'name'))
    names: Any
    for names in chain(beside, within):
        are_names = isinstance(names, list) and all(isinstance(n, str) and n for n in names)
        if are_names and len(set(names)) == len(names) == len(elements):
            return names
    return []


def _flatten(value: Any, parent: Any, path: str) -> dict[str, float]:
    if isinstance(value, int | float | np.number | np.bool_):
        return {path.lstrip('.'): float(value)}
    numbers: dict[str, float] = {}
    for key, child in _children(value, parent).items():
        numbers |= _flatten(child, value, path + key)
    return numbers
