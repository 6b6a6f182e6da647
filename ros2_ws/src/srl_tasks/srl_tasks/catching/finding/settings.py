"""What can be set about labelling. The command's options are made from these fields."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from srl_common.config import Config
from srl_data.importing.settings import FOUR_NUMBERS, option


class LabelSettings(Config):
    topic: str | None = option(None, 'The image topic; by default, the only one.', 'TOPIC')
    camera_info: Path | None = Field(
        None, description="A ROS calibration file; by default, the bag's camera_info."
    )
    marker_size_m: float | None = Field(
        None,
        gt=0,
        le=100,
        description="The side of the marker's black square; by default, the throws measure it.",
    )
    marker_id: int | None = Field(
        None, ge=0, description='The marker at the origin; by default, the only one, or else 0.'
    )
    dictionary: str | None = option(
        None, "The marker's, such as 4X4_50 or APRILTAG_36h11; by default, any.", 'NAME'
    )
    floor_point: tuple[Annotated[tuple[float, float, float, float], FOUR_NUMBERS], ...] = option(
        (), 'A pixel and its place in metres. Give four or more in place of a marker.', 'PX,PY,X,Y'
    )
    plane_height_m: float = Field(
        0.0, ge=0, le=100, description="For an arm: label where the ball's centre falls to this."
    )
    max_error_m: float | None = Field(
        None,
        gt=0,
        description='Leave out a landing point that is less sure; by default, two ball widths.',
    )
    rate_hz: float | None = Field(
        None, description='The rate of a video or of pictures, if their files omit or misstate it.'
    )

    @model_validator(mode='after')
    def _has_one_kind_of_field(self) -> Self:
        if 0 < len(self.floor_point) < 4:
            raise ValueError('--floor-point is needed four times')
        if self.floor_point and {self.marker_size_m, self.marker_id, self.dictionary} != {None}:
            raise ValueError("--floor-point takes the marker's place: leave out its options")
        return self
