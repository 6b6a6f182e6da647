"""From streams as users name them to the order in which a window lists them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Window


def by_camera(pictures: Any, window: Window) -> list[Any]:
    """`pictures` is a dict by camera name. The only camera's need not be named."""
    if len(window.cameras) == 1 and not hasattr(pictures, 'keys'):
        return [pictures]
    names = [camera.name for camera in window.cameras]
    if not isinstance(pictures, Mapping):
        raise SrlError(f'there are {len(names)} cameras: give a dict with {", ".join(names)}')
    return _picked(pictures, names, 'camera')


def sensor_row(sensors: Any, window: Window, frames: tuple[int, ...] = ()) -> np.ndarray:
    """All sensors' numbers side by side, from a dict by sensor name or from such a row.

    With `frames`, the count of them, each sensor has a row for each frame.
    """
    names = [sensor.name for sensor in window.sensors]
    if sensors is not None and not names:
        raise SrlError('sensors are given, but only cameras are read: leave them out')
    if sensors is None or isinstance(sensors, Mapping):
        parts = _picked(sensors or {}, names, 'sensor')
        sizes = [len(sensor.names) for sensor in window.sensors]
    else:
        parts, names, sizes = [sensors], [', '.join(names)], [window.sensor_size]
    columns = [np.zeros((*frames, 0))]
    for name, part, size in zip(names, parts, sizes, strict=True):
        values = np.asarray(part, float)
        if values.shape != (*frames, size) and (size > 1 or values.shape != frames):
            raise SrlError(f'{name} must have the shape {(*frames, size)}, not {values.shape}')
        columns.append(values.reshape(*frames, size))
    return np.concatenate(columns, axis=-1)


def _picked(given: Mapping[str, Any], names: Sequence[str], kind: str) -> list[Any]:
    if len(given) == len(names) == 1:
        return list(given.values())
    if missing := [name for name in names if name not in given]:
        raise SrlError(f'the {kind} {missing[0]} is missing: give a dict with {", ".join(names)}')
    return [given[name] for name in names]
