"""The keypoint trunk's config."""

from typing import Any, Self

import numpy as np
from pydantic import Field

from srl_common.task import Window
from srl_training.network.fitting import WEIGHT_DECAY
from srl_training.objectives.problem import Problem
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.fitter import HEAD_RATE, HEAD_STEPS, Fitter, Start
from srl_training.trunks.keypoints.fitter import KeypointFitter
from srl_training.trunks.keypoints.layers import KeypointTrunk, Locator


class Keypoints(Trunk):
    """Follows up to four things in each camera. What is None is set by the dataset's size."""

    schedule: Schedule = Schedule(
        steps=700, rate=HEAD_RATE, batch_windows=96, head_steps=HEAD_STEPS
    )
    step_share: float | None = Field(None, gt=0, description="Of the schedule's steps.")
    weight_decay: float | None = Field(None, ge=0, description="The head's.")
    occluded_share: float | None = Field(
        None, ge=0, description='Of the windows, copied with a keypoint partly hidden.'
    )
    deep_patches: bool | None = Field(None, description='A wider, deeper network on each patch.')
    compact: tuple[tuple[bool, ...], ...] = Field(
        (), description='Found in training: by camera, whether each keypoint fits in a patch.'
    )

    def settled_for(self, problem: Problem) -> Self:
        episodes = len(np.unique(problem.train.episode))
        occludes = 'occlusions' in problem.task.augmentations and episodes < 2000
        by_size = {
            # Small datasets are learned in fewer steps, and only overfitted in more.
            'step_share': np.clip(np.sqrt(max(episodes, len(problem.train) / 20) / 3000), 0.3, 1),
            'weight_decay': np.clip(40 / episodes, WEIGHT_DECAY, 0.5),
            # Few episodes show too few occlusions to learn from.
            'occluded_share': occludes / 12,
            'deep_patches': episodes >= 10_000,
        }
        return self.replace(**{k: v for k, v in by_size.items() if getattr(self, k) is None})

    def layers(self, window: Window) -> list[Any]:
        return [
            KeypointTrunk(Locator(len(compact), camera), compact, bool(self.deep_patches))
            for camera, compact in zip(window.cameras, self.compact, strict=True)
        ]

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return KeypointFitter(problem, start, self)
