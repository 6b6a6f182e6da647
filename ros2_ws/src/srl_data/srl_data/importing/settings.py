"""What can be set about an import. The command's options are made from these fields."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_data.sources.slices import parse_index

# The kinds of numbers that go with a frame, as the options that name them.
KINDS = ('target', 'action', 'reward')
EPISODE_OPTIONS = ('episodes', 'skip_episodes')


def _four_numbers(value: Any) -> Any:
    parts = _listed(value)
    if len(parts) != 4:
        raise ValueError('give four numbers with commas between')
    return parts


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(',')] if isinstance(value, str) else value


def _episodes(value: Any) -> Any:
    parts = [str(part) for part in _listed(value)]
    if any(parse_index(part) is None for part in parts):
        raise ValueError('give numbers or START:STOP:STEP with commas between, such as 3,10:20,::5')
    return parts


def _size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    sides = value.lower().replace('×', 'x').split('x')
    if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
        raise ValueError('give the shorter side, such as 128, or both, such as 160x120')
    return sides if len(sides) == 2 else sides[0]


def option(default: Any, description: str, metavar: str, **limits: Any) -> Any:
    """A field whose value the command's help shows as `metavar`."""
    return Field(default, description=description, json_schema_extra={'metavar': metavar}, **limits)


FOUR_NUMBERS = BeforeValidator(_four_numbers)


class ImportSettings(Config):
    topic: tuple[str, ...] = option(
        (), 'An image topic or LeRobot key for each camera; by default, the only one.', 'TOPIC'
    )
    sensor: tuple[str, ...] = option(
        (), 'Numbers that the model reads beside the pictures; or a LeRobot key.', 'TOPIC.FIELD'
    )
    target: tuple[str, ...] = option(
        (), 'Predict this TOPIC.FIELD, LeRobot key, or column of --values.', 'NAME'
    )
    values: Path | None = Field(
        None, description='Predict the numbers of a table with a column of times or frames.'
    )
    points: bool = Field(False, description="The target is x, y pairs in the picture's pixels.")
    action: tuple[str, ...] = option((), "The robot's commands, named like a target.", 'NAME')
    reward: tuple[str, ...] = option((), 'The reward, named like a target.', 'NAME')
    time_column: str | None = option(None, "The column of --values with the rows' times.", 'NAME')
    time_unit: Literal['s', 'ms', 'us', 'ns', 'frame'] | None = Field(
        None, description='Their unit; by default, as its header says, or else seconds.'
    )
    first_frame: int | None = Field(
        None, description="The number that --values gives the recording's first frame."
    )
    horizons_s: Annotated[
        tuple[Annotated[float, Field(ge=0, le=3600)], ...], BeforeValidator(_listed)
    ] = option((), 'Predict the numbers at these later times.', 'S,S,...')
    start_s: float = Field(0.0, ge=0, description='Skip this much, counted from the first frame.')
    end_s: float | None = Field(None, gt=0, description='Take no frame from here on.')
    episodes: Annotated[tuple[str, ...], BeforeValidator(_episodes)] = option(
        (), 'Only these LeRobot episodes or DeepLabCut pictures, such as 3,10:20 or ::5.', 'RANGES'
    )
    skip_episodes: Annotated[tuple[str, ...], BeforeValidator(_episodes)] = option(
        (), 'All but these episodes.', 'RANGES'
    )
    rate_hz: float | None = Field(
        None, description='The rate of a video or of pictures, if their files omit or misstate it.'
    )
    clock_offset_s: float | None = Field(
        None,
        description="Added to the times of labels and sensors to put them on the camera's clock.",
    )
    crop: Annotated[tuple[int, int, int, int], FOUR_NUMBERS] | None = option(
        None, 'In pixels; by default, the whole picture.', 'X,Y,W,H'
    )
    frames: int = Field(3, description='Frames in a window.')
    gap_s: float | None = Field(
        None, description='Time between them; by default 0.3, or one step for points or no labels.'
    )
    jitter_s: float = Field(
        0.0, description='For a steady camera with noisy stamps: a frame this near is on time.'
    )
    size: Annotated[int | tuple[int, int] | None, BeforeValidator(_size)] = option(
        None,
        "A frame's shorter side, or both sides; by default 128, or for points up to 640x480.",
        'SIDE|WxH',
    )
    unit: str | None = Field(None, description="The labels' unit.")
    units: Annotated[tuple[str, ...], BeforeValidator(_listed)] = option(
        (), "Each number's unit, where they differ.", 'U,U,...'
    )
    frame_id: str | None = Field(None, description="The labels' frame.")

    @model_validator(mode='after')
    def _all_apply(self) -> Self:
        if not self.values and (given := self.given(['time_column', 'time_unit', 'first_frame'])):
            raise ValueError(f'{given} can only go with --values')
        if self.points and {self.unit or 'px', *self.units} != {'px'}:
            raise ValueError(f'--points are in pixels: leave out {self.given(["unit", "units"])}')
        for name in ('horizons_s', 'topic', 'sensor'):
            if len(set(getattr(self, name))) < len(getattr(self, name)):
                raise ValueError(f'{self.given([name])} names the same thing twice')
        if self.span_s[0] >= self.span_s[1]:
            raise ValueError('--end-s must come after --start-s')
        if self.crop and len(self.topic) > 1:
            raise ValueError('--crop is for one camera: leave it out with several --topic')
        return self

    def given(self, names: Iterable[str]) -> str:
        """Those of the settings that the user gave, as options; empty if there are none."""
        given = [name for name in names if name in self.model_fields_set]
        return ', '.join(f'--{name.replace("_", "-")}' for name in given)

    def refuse_others(self, names: Collection[str], source: str) -> None:
        """Raise if a setting is given that is not among these, which alone apply to `source`."""
        if given := self.given(name for name in type(self).model_fields if name not in names):
            raise SrlError(f'{source}: leave out {given}')

    def chosen_episodes(self, numbers: Collection[int], path: Path) -> set[int]:
        places = range(max(numbers) + 1)

        def named(parts: Iterable[str]) -> set[int]:
            found: set[int] = set()
            for part in parts:
                index = parse_index(part)
                asked = places[index] if isinstance(index, slice) else [index]
                if not (own := set(numbers).intersection(asked)):
                    raise SrlError(
                        f'{path} has no episode {part}: '
                        f'its episodes are numbered from {min(numbers)} to {max(numbers)}'
                    )
                found |= own
            return found

        chosen = (named(self.episodes) or set(numbers)) - named(self.skip_episodes)
        if not chosen:
            raise SrlError(f'--skip-episodes leaves no episode of {path}: skip fewer')
        return chosen

    @property
    def has_tracks(self) -> bool:
        """Whether the target is numbers that are logged over time."""
        return bool(self.values or self.target)

    @property
    def offset_s(self) -> float:
        return self.clock_offset_s or 0.0

    @property
    def span_s(self) -> tuple[float, float]:
        return self.start_s, self.end_s or math.inf
