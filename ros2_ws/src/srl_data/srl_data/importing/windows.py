"""The window of an import. What the user didn't set is as in the dataset that it joins."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from srl_common.task import CAMERA, Camera, Sensor, Window, default_size_px
from srl_data.dataset.episode import usual_gap_s
from srl_data.importing.settings import ImportSettings


class View(NamedTuple):
    """A camera as its source has it. `size` is width and height."""

    name: str
    size: tuple[int, int]
    bits: int = 16


def make_window(
    settings: ImportSettings,
    views: Sequence[View],
    sensors: Sequence[Sensor],
    held: Window | None,
    role: str,
    episodes_s: Iterable[np.ndarray],
) -> Window:
    """`held` is the window of the dataset to be joined, and `episodes_s` are the stamps."""
    views = views if len(views) > 1 else [views[0]._replace(name=CAMERA)]
    held_cameras = {camera.name: camera for camera in held.cameras} if held else {}
    values: dict[str, Any] = {}
    if held:
        values = {'frames': held.frames, 'gap_s': held.gap_s, 'jitter_s': held.jitter_s}
    elif role:
        step_s = usual_gap_s(episodes_s)
        values = {'gap_s': step_s} if step_s else {'frames': 1}
    keys = ('frames', 'gap_s', 'jitter_s')
    values |= {key: getattr(settings, key) for key in keys if settings.given([key])}
    values['cameras'] = [_camera(settings, v, held_cameras.get(v.name), role) for v in views]
    return Window.parse(values | {'sensors': sensors}, 'window')


def shared_bits(own: int, others: int) -> int:
    """A dim recording takes the scale of brighter ones.

    But 16 is also what 8-bit cameras are given, and at that scale a 12-bit one would be black.
    """
    return own if others == 16 and own <= 12 else max(own, others)


def _camera(settings: ImportSettings, view: View, held: Camera | None, role: str) -> Camera:
    name, size, bits = view
    size_px = settings.size
    if size_px is None:
        size_px = default_size_px(role, *(settings.crop[2:] if settings.crop else size))
    asked = Camera.of_source(*size, size_px, settings.crop, name=name, bits=bits)
    if held is None:
        return asked
    changes: dict[str, Any] = {'bits': shared_bits(bits, held.bits)}
    if settings.crop:
        changes['crop'] = asked.crop
    if settings.given(['size']) and settings.size != min(held.width_px, held.height_px):
        changes |= {'width_px': asked.width_px, 'height_px': asked.height_px}
    return held.replace(**changes)
