"""Frames in, estimates out. The node is a shell over this class."""

import math
import os
from enum import Enum
from typing import Self

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import LEAD_NAME
from srl_encoder.familiarity import Familiarity
from srl_encoder.frames import prepare_frame
from srl_encoder.model import HEAD, TRUNK, Estimate, ModelCard, ModelFolder
from srl_encoder.runtime import Graph
from srl_encoder.window import FeatureHistory

MIN_CONFIDENCE = 0.5


class Status(Enum):
    """Why the last frame did or did not give an estimate."""

    NO_FRAMES = 'no frames yet'
    UNFAMILIAR = 'the picture is unlike the training data'
    NO_WINDOW = 'waiting for a window of frames'
    NO_TARGET = 'no target in the picture'
    UNSURE = 'too unsure of the target, as when something hides it'
    PREDICTING = 'predicting'


class Encoder:
    """A trained model on a stream of frames. The trunk runs once for each frame.

    `frame` and `features` are the last frame as prepared, and the trunk's output for it.
    """

    frame: np.ndarray
    features: np.ndarray

    def __init__(self, model: ModelFolder) -> None:
        self.card = model.card
        self.status = Status.NO_FRAMES
        self.trunk, self.head = Graph(model.read(TRUNK)), Graph(model.read(HEAD))
        self.is_familiar = Familiarity(self.card.looks)
        self._history = FeatureHistory(self.card.task.window)
        self._timed = self.card.task.scored_lead_s is not None
        self.latent_names = [f'z{index}' for index in range(self.card.dimension)]
        self.prediction_names = list(self.card.task.target.names)
        if self._timed:
            self.prediction_names.append(LEAD_NAME)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Open a model folder; by default, the catching model that ships with srl."""
        return cls(ModelFolder(path))

    def prediction_values(self, estimate: Estimate) -> list[float]:
        """The numbers that go with `prediction_names`."""
        values = estimate.prediction.tolist()
        return [*values, float(estimate.lead_s)] if self._timed else values

    def reset(self) -> None:
        """Forget the frames so far, as between episodes."""
        self._history.clear()

    def push(self, rgb: np.ndarray, stamp_s: float) -> Estimate | None:
        """Take an RGB image of any size. None means that there is no estimate; `status` says why.

        An estimate has `latent`, `prediction`, `covariance`, `confidence` and, for catching,
        `lead_s`, the time to touchdown.
        """
        if not math.isfinite(stamp_s):
            raise SrlError(f'a stamp must be a finite number of seconds, not {stamp_s}')
        task = self.card.task
        self.frame = prepare_frame(rgb, task.window)
        self.features = self.trunk(self.frame)
        if not self.is_familiar(self.frame):
            self.status = Status.UNFAMILIAR
            self.reset()
            return None
        window = self._history.push(self.features, float(stamp_s))
        if window is None:
            self.status = Status.NO_WINDOW
            return None
        estimate = Estimate.of(self.head(window), task)
        self.status = judge(estimate, self.card)
        return estimate if self.status is Status.PREDICTING else None


def judge(estimate: Estimate, card: ModelCard) -> Status:
    """Whether one window's estimate is fit to publish."""
    if not estimate.confidence >= MIN_CONFIDENCE:
        return Status.NO_TARGET
    if card.max_spread and estimate.spread > card.max_spread:
        return Status.UNSURE
    return Status.PREDICTING
