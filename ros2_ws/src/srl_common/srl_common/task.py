"""What a dataset is about. A model inherits it, so the live node sees frames as training did."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from srl_common.config import Config

MAX_TARGET_SIZE = 4096
MIN_FRAME_PX, MAX_FRAME_PX = 32, 2048
DEFAULT_SIZE_PX = 128
# Points are found in pictures of their own size, up to this many pixels.
MAX_POINTS_FRAME_PIXELS = 640 * 480
MIN_GAP_S, MAX_GAP_S = 0.001, 10
# The name of a camera that is the only one.
CAMERA = 'camera'
# A target's role: x, y pairs in the pixels of the first camera's pictures, NaN where unseen.
POINTS = 'points'
# A target's role: there are no labels, and what is predicted is the recording's own future.
FUTURE = 'future'


class Crop(Config):
    """A box in pixels, on a source image of the given size."""

    x: int = Field(ge=0)
    y: int = Field(ge=0)
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    source_width: int
    source_height: int

    @model_validator(mode='after')
    def _inside(self) -> Self:
        if self.x + self.width > self.source_width or self.y + self.height > self.source_height:
            raise ValueError(
                f'the crop reaches outside the {self.source_width}×{self.source_height} image'
            )
        return self


class Camera(Config):
    """A stream of pictures, and the frames that are prepared from it.

    Without a `crop`, a frame shows the centre of a picture of any shape. `bits` are the
    significant ones of 16-bit pictures.
    """

    name: str = CAMERA
    width_px: int = Field(DEFAULT_SIZE_PX, ge=MIN_FRAME_PX, le=MAX_FRAME_PX)
    height_px: int = Field(DEFAULT_SIZE_PX, ge=MIN_FRAME_PX, le=MAX_FRAME_PX)
    crop: Crop | None = None
    bits: int = Field(16, ge=8, le=16)

    @classmethod
    def of_source(
        cls,
        width: int,
        height: int,
        size_px: int | tuple[int, int],
        box: tuple[int, int, int, int] | None = None,
        **fields: Any,
    ) -> Self:
        """For the whole of such pictures, or their `box` of x, y, width and height.

        `size_px` is a frame's width and height, or its shorter side with the shape kept.
        """
        sides = dict(zip(('x', 'y', 'width', 'height'), box or (0, 0, width, height), strict=True))
        crop = Crop.parse(sides | {'source_width': width, 'source_height': height}, 'crop')
        if not isinstance(size_px, tuple | list):
            scale = size_px / min(crop.width, crop.height)
            size_px = round(crop.width * scale), round(crop.height * scale)
        size = dict(zip(('width_px', 'height_px'), size_px, strict=False))
        return cls.parse(size | {'crop': crop} | fields, 'the size of a frame')

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height_px, self.width_px, 3

    def frame_from_source(self) -> tuple[np.ndarray, np.ndarray]:
        """A scale and an offset for x and y: frame pixel = source pixel * scale + offset.

        The centres of pixels are at whole numbers.
        """
        if (crop := self.crop) is None:
            return np.ones(2), np.zeros(2)
        scale = np.array([self.width_px / crop.width, self.height_px / crop.height])
        return scale, (0.5 - np.array([crop.x, crop.y])) * scale - 0.5

    @property
    def view(self) -> str:
        """What a frame shows. It is the same for camera modes that differ only in resolution."""
        crop = self.crop
        if crop and (crop.width, crop.height) != (crop.source_width, crop.source_height):
            return '{x},{y},{width},{height} of {source_width}×{source_height}'.format(**dict(crop))
        if crop and abs(crop.width / crop.height * self.height_px - self.width_px) > 1:
            return f'all, squeezed from {crop.width / crop.height:.2f}:1'
        return 'all'


class Sensor(Config):
    """A stream of numbers, such as joint positions. One from a bag has its `message_type`."""

    name: str
    names: tuple[str, ...] = Field(min_length=1, max_length=MAX_TARGET_SIZE)
    message_type: str = ''


class Window(Config):
    """One input: all streams at `frames` instants, which end on a frame of the first camera.

    A frame within `jitter_s` of an instant is on it: that camera keeps better time than its stamps.
    """

    frames: int = Field(3, ge=1, le=8)
    gap_s: float = Field(0.3, ge=MIN_GAP_S, le=MAX_GAP_S)
    jitter_s: float = Field(0.0, ge=0)
    cameras: tuple[Camera, ...] = Field((Camera(),), min_length=1, max_length=8)
    sensors: tuple[Sensor, ...] = ()

    @model_validator(mode='after')
    def _names_differ(self) -> Self:
        names = [camera.name for camera in self.cameras] + [sensor.name for sensor in self.sensors]
        if len(set(names)) < len(names):
            raise ValueError(f'each camera and sensor needs a name of its own: {", ".join(names)}')
        return self

    @model_validator(mode='after')
    def _instants_differ(self) -> Self:
        if self.jitter_s >= self.gap_s / 2:
            raise ValueError('jitter_s must be under half of gap_s')
        return self

    @property
    def span_s(self) -> float:
        return (self.frames - 1) * self.gap_s

    @property
    def sensor_size(self) -> int:
        return sum(len(sensor.names) for sensor in self.sensors)


class Target(Config):
    """The vector to predict, which reaches `horizon_s` past its frame.

    `units` has one for each number, where they are not all in `unit`; an unknown one is empty.
    A `role` tells what the numbers are for. With that of `FUTURE`, there are none.
    """

    names: tuple[str, ...] = Field(max_length=MAX_TARGET_SIZE)
    unit: str = ''
    units: tuple[str, ...] = ()
    frame_id: str = ''
    horizon_s: float = Field(0.0, ge=0)
    role: str = ''

    @model_validator(mode='after')
    def _names_fit(self) -> Self:
        if not self.names and self.role != FUTURE:
            raise ValueError('there must be at least one number')
        if self.role == POINTS and len(self.names) % 2:
            raise ValueError(f'points need an x and a y each, not: {", ".join(self.names)}')
        if self.units and len(self.units) != len(self.names):
            raise ValueError(f'there are {len(self.units)} units for {len(self.names)} numbers')
        return self

    @property
    def labels(self) -> list[str]:
        """Each number's name, with its unit."""
        units = self.units or (self.unit,) * len(self.names)
        return [with_unit(*pair) for pair in zip(self.names, units, strict=True)]


class Extra(Config):
    """A number that is learned beside the target, and that the state need not hold."""

    name: str
    minimum: float | None = None


class ScoredAt(Config):
    """One window of each episode: that in which the `extra` time has this value."""

    extra: str
    value_s: float = Field(ge=0)


Augmentation = Literal['jumps', 'other_motions', 'occlusions']


class Task(Config):
    """What to learn, and how it is judged. By default, every labelled window is scored.

    With `always_moves`, there is no target in a picture that repeats the one before. With
    `withholds_unsure`, a model keeps back an estimate that is much less sure than usual.
    Unless `gap_is_given`, the window's gap is only the usual step between frames.
    """

    window: Window = Window()
    target: Target
    extras: tuple[Extra, ...] = ()
    scored_at: ScoredAt | None = None
    augmentations: tuple[Augmentation, ...] = ()
    always_moves: bool = False
    withholds_unsure: bool = False
    action_names: tuple[str, ...] = Field((), max_length=MAX_TARGET_SIZE)
    has_rewards: bool = False
    gap_is_given: bool = True

    @property
    def extra_names(self) -> list[str]:
        return [extra.name for extra in self.extras]

    def differences(self, other: 'Task', *keys: str) -> str:
        """In words, of these settings or else of all; empty if there are none."""
        ours, theirs = self._settings(), other._settings()
        shared = [key for key in keys or ours if key in ours and key in theirs]
        different = [key for key in shared if ours[key] != theirs[key]]
        return '; '.join(f'{key} is {ours[key]!r} against {theirs[key]!r}' for key in different)

    def _settings(self) -> dict[str, Any]:
        settings = self.model_dump(exclude={'gap_is_given'})
        settings |= settings.pop('window') | settings.pop('target')
        for camera in self.window.cameras:
            own = camera.model_dump() | {'crop': camera.view}
            settings |= {f"{camera.name}'s {key}": value for key, value in own.items()}
        if self.target.role == POINTS and (crop := self.window.cameras[0].crop):
            settings['the picture of the points'] = f'{crop.source_width}×{crop.source_height}'
        return settings | {'cameras': [camera.name for camera in self.window.cameras]}


def default_size_px(role: str, width: int, height: int) -> int:
    """The shorter side of a frame that shows that many pixels of a picture."""
    if role != POINTS:
        return DEFAULT_SIZE_PX
    shorter, longer = sorted((width, height))
    scale = min(1, math.sqrt(MAX_POINTS_FRAME_PIXELS / (width * height)), MAX_FRAME_PX / longer)
    return max(int(shorter * scale + 1e-6), MIN_FRAME_PX)


def ahead(name: str, horizon_s: float) -> str:
    """The name of a number that long after the frame."""
    return f'{name}+{horizon_s:g}s'


def with_unit(name: str, unit: str) -> str:
    return f'{name} ({unit})' if unit else name
