"""What a dataset is about. A model inherits it, so the live node sees frames as training did."""

from typing import Self

from pydantic import Field, model_validator

from srl_common.config import Config, optional

MAX_TARGET_SIZE = 4096
LEAD_NAME = 'time_to_touchdown_s'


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


class Window(Config):
    """Which frames make one input. Without a crop, each is cut to its central square."""

    frames: int = Field(3, ge=1, le=8)
    gap_s: float = Field(0.3, ge=0.001, le=10)
    size_px: int = Field(128, ge=32, le=512)
    crop: Crop | None = None

    @property
    def span_s(self) -> float:
        return (self.frames - 1) * self.gap_s


class Target(Config):
    """The vector to predict. With `landing`, it starts with a landing point in `frame_id`.

    `units` has one for each number, where they are not all in `unit`; an unknown one is empty.
    A standardised model has `scales`: each number's miss is divided by its own.
    """

    names: tuple[str, ...] = Field(min_length=1, max_length=MAX_TARGET_SIZE)
    unit: str = ''
    frame_id: str = ''
    landing: bool = False
    units: tuple[str, ...] = optional(())
    scales: tuple[float, ...] = optional(())

    @model_validator(mode='after')
    def _has_one_for_each(self) -> Self:
        for what, values in (('units', self.units), ('scales', self.scales)):
            if values and len(values) != len(self.names):
                raise ValueError(f'there are {len(values)} {what} for {len(self.names)} numbers')
        return self

    @property
    def error_unit(self) -> str:
        return 'sd' if self.scales else self.unit

    @property
    def labels(self) -> list[str]:
        """Each number's name, with its unit."""
        units = self.units or (self.unit,) * len(self.names)
        return [with_unit(*pair) for pair in zip(self.names, units, strict=True)]


class Task(Config):
    """With `scored_lead_s`, episodes end in a touchdown, and errors are taken that long before."""

    window: Window = Window()
    target: Target
    scored_lead_s: float | None = Field(None, ge=0)

    def differences(self, other: 'Task', *keys: str) -> str:
        """In words, of these settings or else of all; empty if there are none."""
        ours, theirs = (
            dict(task.window) | dict(task.target) | {'scored_lead_s': task.scored_lead_s}
            for task in (self, other)
        )
        different = [key for key in keys or ours if ours[key] != theirs[key]]
        return '; '.join(f'{key} is {ours[key]!r} against {theirs[key]!r}' for key in different)


def ahead(name: str, horizon_s: float) -> str:
    """The name of a number that long after the frame."""
    return f'{name}+{horizon_s:g}s'


def with_unit(name: str, unit: str) -> str:
    return f'{name} ({unit})' if unit else name


def landing_task(window: Window, unit: str, frame_id: str, scored_lead_s: float) -> Task:
    target = Target(names=('x', 'y'), unit=unit, frame_id=frame_id, landing=True)
    return Task(window=window, target=target, scored_lead_s=scored_lead_s)
