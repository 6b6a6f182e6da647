"""Frames in, estimates out. The node is a shell over this class."""

import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from itertools import repeat
from typing import Any, Self

import numpy as np

from srl_encoder import format_1
from srl_encoder.averaging import Averager
from srl_encoder.estimate import Estimate
from srl_encoder.familiarity import Familiarity, StreamFamiliarity
from srl_encoder.frames import prepare_frame
from srl_encoder.inputs import by_camera, sensor_row
from srl_encoder.model import HEAD, TRUNK, ModelFolder
from srl_encoder.retiming import at_instants
from srl_encoder.runtime import UNNAMED, Graph
from srl_encoder.window import FeatureHistory, check_stamp

MIN_CONFIDENCE = 0.5
SENSORS, STAMP = 'sensors', 'stamp_s'


class Status(Enum):
    """Why the last frame did or did not give an estimate."""

    NO_FRAMES = 'no frames yet'
    UNFAMILIAR = 'the picture is unlike the training data'
    NO_READING = "a sensor's reading is not a number"
    NO_WINDOW = 'waiting for a window of frames'
    NO_TARGET = 'no target in the picture'
    UNSURE = 'too unsure of the target, as when something hides it'
    PREDICTING = 'predicting'


class Encoder:
    """A trained model on a stream of frames. The trunk runs once for each frame.

    If the card has `averaging`, an estimate draws on all the windows of its event so far, and
    outlasts some that show no target. Otherwise it is that of the last window alone.

    `frames` and `features` are each camera's last frame as prepared, and the trunk's output,
    which is empty while a trunk that sees whole windows has none.
    """

    frames: list[np.ndarray]

    def __init__(self, model: ModelFolder) -> None:
        self.model, self.card = model, model.card
        task = self.card.task
        self.status = Status.NO_FRAMES
        self.latent_names = [f'z{index}' for index in range(self.card.dimension)]
        self.prediction_names = [*task.target.names, *task.extra_names]
        self._trunk, self._head = Graph(model.read(TRUNK)), Graph(model.read(HEAD))
        self._familiarities = list(map(Familiarity, self.card.usual_pictures))
        self._stream_checks: Sequence[Callable[[np.ndarray], bool]] = self._familiarities
        if self.card.format_version > 1:
            self._stream_checks = list(map(StreamFamiliarity, self._familiarities))
        self._camera_inputs = [f'camera_{n}' for n in range(len(task.window.cameras))]
        self._extras = task.extra_names
        self._offsets = np.array(self.card.target_offsets)
        self.error_scales = np.array(self.card.error_scales or 1.0)
        self._history = FeatureHistory(task.window, interpolates=not self.card.sees_window)
        shapes = zip(self._camera_inputs, task.window.cameras, strict=True)
        self._moment = np.dtype(
            [(name, np.uint8, camera.shape) for name, camera in shapes]
            + [(SENSORS, np.float32, (task.window.sensor_size,)), (STAMP, np.float64)]
        )
        self.features = np.zeros(0)
        self._last_seen, self._was_sure = b'', False
        settings = self.card.averaging
        self._averager = settings and Averager(settings, task.window.gap_s, task.target.names)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Open a model folder; by default, the catching model that ships with srl."""
        return cls(ModelFolder(path))

    def prediction_values(self, estimate: Estimate) -> list[float]:
        """The numbers that go with `prediction_names`."""
        return [*estimate.prediction.tolist(), *map(float, estimate.extras.values())]

    def reset(self) -> None:
        """Forget the frames so far, as between episodes."""
        self._forget_window()
        if self._averager:
            self._averager.clear()

    def push(
        self, rgb: np.ndarray | Mapping[str, np.ndarray], stamp_s: float, sensors: Any = None
    ) -> Estimate | None:
        """Take an RGB image, or a dict of them by camera, and a dict of the sensors' numbers.

        None means that there is no estimate; `status` says why.
        """
        check_stamp(stamp_s)
        task = self.card.task
        pictures = zip(by_camera(rgb, task.window), task.window.cameras, strict=True)
        self.frames = [prepare_frame(picture, camera) for picture, camera in pictures]
        readings = None
        if sensors is not None or task.window.sensors:
            readings = sensor_row(sensors, task.window)
        moment = self.encode(self.frames, readings, stamp_s)
        self.features = self.features[:0] if self.card.sees_window else moment
        stamp_s = float(stamp_s)
        if not all(map(operator.call, self._stream_checks, self.frames)):
            self._forget_window()
            return self._answer(None, Status.UNFAMILIAR)
        if readings is not None and not np.isfinite(readings).all():
            return self._answer(None, Status.NO_READING)
        if task.always_moves and self._is_repeated():
            # A hidden target can leave a still picture, but one that is in plain sight cannot.
            if self._was_sure:
                return self._answer(None, Status.NO_TARGET)
            return self._coast(stamp_s, Status.NO_TARGET)
        window = self._history.push(moment, stamp_s)
        if window is None:
            return self._coast(stamp_s, Status.NO_WINDOW)
        estimate = self.estimate(self.head(window))
        self.status = status = self._judged(estimate)
        self._was_sure = status is Status.PREDICTING
        if not self._averager:
            return estimate if self._was_sure else None
        self._averager.add(estimate, stamp_s, status is not Status.NO_TARGET, self._was_sure)
        reason = Status.UNSURE if self._was_sure else status
        return self._answer(self._averager.estimate(stamp_s), reason)

    def is_familiar(self, frames: Sequence[np.ndarray]) -> bool:
        return all(map(operator.call, self._familiarities, frames))

    def encode(
        self, frames: Sequence[np.ndarray], readings: np.ndarray | None, stamp_s: float = 0.0
    ) -> np.ndarray:
        """The features of one moment: those of each camera's prepared frame, then the sensors.

        A trunk that sees whole windows runs with the head, so the frames are only kept for it.
        """
        if self.card.sees_window:
            scaled = self.card.sensor_scaling(np.zeros(0) if readings is None else readings)
            return np.array((*frames, scaled, stamp_s), self._moment)
        if self.card.format_version == 1:
            return self._trunk({UNNAMED: frames[0]})[UNNAMED]
        features = self._trunk(dict(zip(self._camera_inputs, frames, strict=True)))['features']
        if readings is None or not len(readings):
            return features
        return np.concatenate([features, self.card.sensor_scaling(readings)])

    def head(self, window: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs for one window's features, by name."""
        if self.card.format_version == 1:
            return format_1.name_outputs(self._head({UNNAMED: window})[UNNAMED], len(self._offsets))
        if self.card.sees_window:
            pictures = {name: np.ascontiguousarray(window[name]) for name in self._camera_inputs}
            seen = self._trunk(pictures)['features']
            # It gives features either for each frame or for the window as a whole.
            if seen.ndim == 2:
                joined = np.hstack([seen, window[SENSORS]])
                timing = self.card.task.window
                window = at_instants(joined, window[STAMP], timing.gap_s, timing.jitter_s)
            else:
                window = np.concatenate([seen, window[SENSORS].ravel()])[None]
            self.features = window[-1]
        return self._head({'window': window})

    def estimate(self, outputs: Mapping[str, np.ndarray]) -> Estimate:
        return Estimate.of(outputs, self._offsets, self._extras)

    def judge(self, confidence: Any, spread: Any) -> Status:
        """Whether one window's estimate is fit to publish."""
        if not confidence >= MIN_CONFIDENCE:
            return Status.NO_TARGET
        if self.card.max_spread and not spread <= self.card.max_spread:
            return Status.UNSURE
        return Status.PREDICTING

    def _judged(self, estimate: Estimate, doubt: float = 1.0) -> Status:
        """On every frame, where `Estimate.spread` in NumPy would take several times as long."""
        spread = 0.0
        if self.card.max_spread:
            sigmas = map(math.hypot, estimate.sigma.tolist(), estimate.shared.tolist())
            spread = math.hypot(*map(operator.truediv, sigmas, self.card.error_scales or repeat(1)))
        return self.judge(float(estimate.confidence), doubt * spread)

    def _coast(self, stamp_s: float, reason: Status) -> Estimate | None:
        return self._answer(self._averager.coast(stamp_s) if self._averager else None, reason)

    def _answer(self, average: Estimate | None, reason: Status) -> Estimate | None:
        """`average`, if it is fit to publish. `reason` is the status if there is none."""
        self.status = reason
        if average and self._averager:
            self.status = self._judged(average, self._averager.doubt())
        return average if self.status is Status.PREDICTING else None

    def _forget_window(self) -> None:
        self._history.clear()
        self._last_seen, self._was_sure = b'', False

    def _is_repeated(self) -> bool:
        """As from a camera that has frozen, but whose driver goes on stamping.

        A lone camera's features tell that too, and are quicker to compare than its pixels.
        """
        is_lone = len(self.frames) == 1 and not self.card.task.window.sensors
        is_lone &= not self.card.sees_window
        last, self._last_seen = (
            self._last_seen,
            (self.features if is_lone else self.frames[0]).tobytes(),
        )
        return last == self._last_seen
