"""The options that catching adds to an import."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from srl_data.importing.settings import FOUR_NUMBERS, ImportSettings, option


class CatchingImportSettings(ImportSettings):
    touchdown_topic: str | None = Field(
        None, description='Labels from this topic; by default, one named touchdown.'
    )
    release_topic: str | None = Field(
        None, description='Releases from this topic; by default, one named release.'
    )
    pose_topic: str | None = Field(None, description='Labels from motion capture of the ball.')
    touchdown_z: float | None = Field(
        None, description="The pose's height at touchdown; by default, its lowest."
    )
    labels: Path | None = Field(
        None, description='Labels from a CSV with the columns time_s, x and y.'
    )
    floor_point: tuple[Annotated[tuple[float, float, float, float], FOUR_NUMBERS], ...] = option(
        (), 'A pixel and its place. Give four for labels in pixels.', 'PX,PY,X,Y'
    )
    flight_s: float | None = Field(
        None, gt=0, le=60, description='How long before touchdown a label holds, with no release.'
    )
    scored_lead_s: float = Field(
        1.0,
        ge=0,
        le=60,
        description="Score the window this long before touchdown; srl label's CSV sets it.",
    )
    synthetic_throws: int = Field(
        2500, ge=0, le=100_000, description="With srl label's CSV: draw so many more to train on."
    )
    allow_chasing: bool = Field(
        False, description='Accept a recording in which the robot goes to the ball.'
    )

    @model_validator(mode='after')
    def _has_one_kind_of_label(self) -> Self:
        if sum(map(bool, (self.touchdown_topic, self.pose_topic, self.labels))) > 1:
            raise ValueError('give only one of --touchdown-topic, --pose-topic and --labels')
        own = [name for name in type(self).model_fields if name not in ImportSettings.model_fields]
        if self.has_tracks and (given := self.given(own)):
            raise ValueError(f'with --values or --target there are no throws: leave out {given}')
        if self.touchdown_z is not None and not self.pose_topic:
            raise ValueError('--touchdown-z goes with --pose-topic')
        if self.pose_topic and (given := self.given(['flight_s', 'release_topic'])):
            raise ValueError(f'--pose-topic shows each release: leave out {given}')
        if self.floor_point and (len(self.floor_point) < 4 or not self.labels):
            raise ValueError('--floor-point goes with --labels, and is needed four times')
        return self
