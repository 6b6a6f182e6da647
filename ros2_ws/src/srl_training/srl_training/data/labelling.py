"""What the two kinds of labels, landing points and numeric fields, have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Task, Window
from srl_training.data.bags import Bag
from srl_training.data.frames import BagRecording, Recording
from srl_training.data.import_settings import ImportSettings
from srl_training.data.survey import Reader, Survey


@dataclass(frozen=True)
class Cut:
    """An episode before its frames are read. `shots` are their places in the recording."""

    shots: np.ndarray
    stamps_s: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    touchdown_s: float = np.nan


class Labeller(ABC):
    """`readers` are the topics to survey. `left_out` counts what gave no episode, by reason."""

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        self.recording, self.settings = recording, settings
        self.readers: dict[str, Reader] = {}
        self.left_out: Counter[str] = Counter()

    @abstractmethod
    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[Cut]]: ...

    def pixel_of(self, target: np.ndarray) -> Any:
        """Where a target lies in the source image, if that is known."""
        return None

    @property
    def bag(self) -> Bag:
        if not isinstance(self.recording, BagRecording):
            raise SrlError(f'{self.recording.path} is a video, with no topics: give --labels a CSV')
        return self.recording.bag

    def mismatch(self, what: str, stamps_s: np.ndarray, survey: Survey) -> SrlError:
        frames_s = [
            stamp_s for run in survey.runs for stamp_s in (run.stamps_s[0], run.stamps_s[-1])
        ]
        return SrlError(
            f'{what}: the labels run from {np.min(stamps_s):.3f} to {np.max(stamps_s):.3f} s, and '
            f'the frames from {min(frames_s):.3f} to {max(frames_s):.3f} s; '
            'give the times in seconds, or set --clock-offset-s'
        )
