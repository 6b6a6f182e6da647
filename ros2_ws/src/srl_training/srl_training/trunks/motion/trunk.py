"""The motion trunk's config."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from srl_common.errors import SrlError
from srl_common.task import Window
from srl_training.network.fitting import WEIGHT_DECAY
from srl_training.objectives.problem import Problem
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.fitter import Fitter, Start
from srl_training.trunks.motion.fitter import MotionFitter
from srl_training.trunks.motion.layers import MotionTrunk
from srl_training.trunks.motion.spots import PATCH_PX

MIN_FRAMES = 3


class Motion(Trunk):
    """Follows one small, roundish thing that moves before each camera, which must stand still."""

    sees_window: ClassVar[bool] = True
    by_frame: ClassVar[bool] = True
    needless_below: ClassVar[float] = 0.1
    # The later trunks place a small thing far less exactly.
    ends_trials: ClassVar[bool] = True

    schedule: Schedule = Schedule(steps=1200, rate=6e-3, batch_windows=16, head_steps=3000)
    weight_decay: float | None = Field(
        None, ge=0, description="The head's; by default, set by the dataset's size."
    )
    shrinks: tuple[int, ...] = Field(
        (), description='Found in training: by camera, how many times its frames are averaged down.'
    )

    @staticmethod
    def suits(window: Window) -> bool:
        sides_px = [min(camera.shape[:2]) for camera in window.cameras]
        return window.frames >= MIN_FRAMES and min(sides_px) >= PATCH_PX

    def settled_for(self, problem: Problem) -> Self:
        if not self.suits(problem.window):
            raise SrlError(
                f'the motion trunk needs windows of at least {MIN_FRAMES} frames, and frames of at '
                f'least {PATCH_PX} pixels a side: use another trunk'
            )
        if self.weight_decay is not None:
            return self
        episodes = len(np.unique(problem.train.episode))
        return self.replace(weight_decay=np.clip(160 / episodes, WEIGHT_DECAY, 0.3))

    def layers(self, window: Window) -> list[Any]:
        return list(map(MotionTrunk, window.cameras, self.shrinks))

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return MotionFitter(problem, start, self)
