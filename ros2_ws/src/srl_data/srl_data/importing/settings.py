"""What can be set about an import. `srl import --help` describes each of these."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from srl_common.config import Config
from srl_common.task import Camera, Window


def _four_numbers(value: Any) -> Any:
    parts = _listed(value)
    if len(parts) != 4:
        raise ValueError('give four numbers with commas between')
    return parts


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(',')] if isinstance(value, str) else value


class ImportSettings(Config):
    topic: str | None = None
    touchdown_topic: str | None = None
    release_topic: str | None = None
    pose_topic: str | None = None
    touchdown_z: float | None = None
    labels: Path | None = None
    floor_point: tuple[
        Annotated[tuple[float, float, float, float], BeforeValidator(_four_numbers)], ...
    ] = ()
    target: tuple[str, ...] = ()
    values: Path | None = None
    horizons_s: Annotated[
        tuple[Annotated[float, Field(ge=0, le=3600)], ...], BeforeValidator(_listed)
    ] = ()
    start_s: float = Field(0.0, ge=0)
    end_s: float | None = Field(None, gt=0)
    flight_s: float | None = Field(None, gt=0, le=60)
    clock_offset_s: float = 0.0
    crop: Annotated[tuple[int, int, int, int], BeforeValidator(_four_numbers)] | None = None
    frames: int = 3
    gap_s: float = 0.3
    size: int = 128
    scored_lead_s: float = Field(1.0, ge=0, le=60)
    unit: str | None = None
    units: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    frame_id: str | None = None
    allow_chasing: bool = False

    @model_validator(mode='after')
    def _has_one_kind_of_label(self) -> Self:
        kinds = (self.touchdown_topic, self.pose_topic, self.labels, self.values or self.target)
        if sum(map(bool, kinds)) > 1:
            raise ValueError(
                'give only one of --touchdown-topic, --pose-topic, --labels, and --values '
                'or --target'
            )
        if (self.horizons_s or self.units) and not (self.values or self.target):
            raise ValueError('--horizons-s and --units go with --values or --target')
        if len(set(self.horizons_s)) < len(self.horizons_s):
            raise ValueError('--horizons-s names a time twice')
        if self.span_s[0] >= self.span_s[1]:
            raise ValueError('--end-s must come after --start-s')
        if self.floor_point and (len(self.floor_point) < 4 or not self.labels):
            raise ValueError('--floor-point goes with --labels, and is needed four times')
        return self

    @property
    def span_s(self) -> tuple[float, float]:
        return self.start_s, self.end_s or math.inf

    def window(self, width: int, height: int) -> Window:
        """For a source of this size."""
        camera = Camera.of_source(width, height, self.size, self.crop)
        values = {'frames': self.frames, 'gap_s': self.gap_s, 'cameras': [camera]}
        return Window.parse(values, 'window')
