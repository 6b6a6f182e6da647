"""The voting trunk's config."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from srl_common.errors import SrlError
from srl_common.task import Camera, Window
from srl_training.objectives.problem import Problem
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.estimating import TargetCode
from srl_training.trunks.fitter import Fitter, Start
from srl_training.trunks.votes.layers import NumberReader, PointReader
from srl_training.trunks.votes.numbers import NumberFitter
from srl_training.trunks.votes.points import PointFitter

# Larger frames are averaged down, which bounds the time for each.
MAX_PIXELS, MAX_POINTS_PIXELS = 40_000, 160_000
# So are frames in which the points span more than a cell sees, but not below this side.
MAX_SPAN_PX, MIN_SIDE_PX = 70, 200
CHANNELS, LARGE_FRAME_CHANNELS, LARGE_FRAME_PIXELS = 16, 12, 100_000


class Votes(Trunk):
    """Convolutions on a whole window. What is None is set by the data."""

    sees_window: ClassVar[bool] = True
    needless_below: ClassVar[float] = 0.015

    schedule: Schedule = Schedule(steps=1800, rate=0.04, batch_windows=16, head_steps=300)
    channels: int | None = Field(None, ge=4, description='Of the first convolution.')
    shifts: bool | None = Field(
        None, description='Train on shifted, cluttered and compressed pictures too.'
    )
    points: bool = Field(False, description='Set by the dataset: whether the target is points.')
    numbers: int = Field(1, ge=1, description='Set by the dataset: how many are estimated.')
    shrink: int | None = Field(None, ge=1, description='Frames are averaged down by this factor.')

    def settled_for(self, problem: Problem) -> Self:
        cameras = problem.window.cameras
        if problem.is_points and len(cameras) > 1:
            raise SrlError('points are found in one picture: make a dataset of that camera alone')
        found = problem.start.card.trunk['config'] if problem.start else {}
        pixels = max(camera.width_px * camera.height_px for camera in cameras)
        shrink = math.ceil(
            math.sqrt(pixels / (MAX_POINTS_PIXELS if problem.is_points else MAX_PIXELS))
        )
        if problem.is_points:
            shrink = max(shrink, _shrink_for_span(problem.train.targets, cameras[0]))
        shrink = self.shrink or found.get('shrink') or shrink
        usual = LARGE_FRAME_CHANNELS if pixels / shrink**2 > LARGE_FRAME_PIXELS else CHANNELS
        return self.replace(
            points=problem.is_points,
            numbers=TargetCode.of(problem).size,
            shrink=shrink,
            channels=self.channels or found.get('channels') or usual,
        )

    def layers(self, window: Window) -> list[Any]:
        sizes = (window.frames, self.channels or CHANNELS, self.shrink or 1, self.numbers)
        reader = PointReader if self.points else NumberReader
        return [reader(camera, *sizes) for camera in window.cameras]

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return (PointFitter if self.points else NumberFitter)(problem, start, self)


def _shrink_for_span(targets: np.ndarray, camera: Camera) -> int:
    points = targets.reshape(len(targets), -1, 2) * camera.frame_from_source()[0]
    spans_px = np.hypot(*(np.nanmax(points, axis=1) - np.nanmin(points, axis=1)).T)
    return min(math.ceil(np.median(spans_px) / MAX_SPAN_PX), min(camera.shape[:2]) // MIN_SIDE_PX)
