"""The numbers in a message's fields."""

import dataclasses
import re
from typing import Any

import numpy as np

from srl_common.errors import SrlError

# Where each kind of message keeps a position.
POSITION_FIELDS = {
    'Point': '',
    'PointStamped': 'point',
    'Vector3Stamped': 'vector',
    'Pose': 'position',
    'PoseStamped': 'pose.position',
    'PoseWithCovarianceStamped': 'pose.pose.position',
    'Odometry': 'pose.pose.position',
    'TransformStamped': 'transform.translation',
}


def numbers_in(message: Any, path: str) -> dict[str, float]:
    """All numbers under a path such as `pose.position` or `data[2]`, by their own paths.

    Where a message names its elements, as JointState does, the names stand for the indices:
    the order of joints can change from one message to the next.
    """
    value, walked = message, ''
    for index, name in re.findall(r'\[([^\]]+)\]|([^.\[]+)', path):
        children = _children(value, message)
        key = f'[{index}]' if index else f'.{name}'
        if index.isdigit() and key not in children and int(index) < len(children):
            key = list(children)[int(index)]
        if key not in children:
            choices = ', '.join(f'{walked}{child}'.lstrip('.') for child in list(children)[:30])
            raise SrlError(f'there is no field {path}: choose from {choices or "its parent"}')
        value, walked = children[key], walked + key
    numbers = _flatten(value, walked, message)
    if not numbers:
        raise SrlError(f'the field {path} holds no numbers: name a numeric one')
    return numbers


def position_in(message: Any) -> list[float]:
    point = message
    for name in filter(None, POSITION_FIELDS[message.__msgtype__.rpartition('/')[2]].split('.')):
        point = getattr(point, name)
    return [point.x, point.y, point.z]


def _children(value: Any, message: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        # Constants are the fields with a default.
        own = [f.name for f in dataclasses.fields(value) if f.default is dataclasses.MISSING]
        return {f'.{name}': getattr(value, name) for name in own if name != 'header'}
    if isinstance(value, list | np.ndarray):
        names = getattr(message, 'name', None)
        named = isinstance(names, list) and len(set(names)) == len(value)
        keys: Any = names if named else range(len(value))
        return {f'[{key}]': item for key, item in zip(keys, value, strict=False)}
    return {}


def _flatten(value: Any, path: str, message: Any) -> dict[str, float]:
    if isinstance(value, int | float | np.number | np.bool_):
        return {path.lstrip('.'): float(value)}
    numbers: dict[str, float] = {}
    for key, child in _children(value, message).items():
        numbers |= _flatten(child, path + key, message)
    return numbers
