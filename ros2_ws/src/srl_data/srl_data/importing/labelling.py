"""What all kinds of labels have in common."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import Task, Window
from srl_data.importing.series import Series
from srl_data.importing.settings import ImportSettings
from srl_data.importing.survey import Run, Survey
from srl_data.sources.base import Recording


@dataclass(frozen=True)
class EpisodePlan:
    """An episode before its frames are read: their `places` in the recording, and their labels."""

    places: np.ndarray
    stamps_s: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    extras: np.ndarray
    actions: Any = None
    rewards: Any = None

    def __getitem__(self, rows: Any) -> Self:
        held = {name: column for name, column in vars(self).items() if column is not None}
        return type(self)(**{name: column[rows] for name, column in held.items()})


class Labeller(ABC):
    """The survey fills `series`; those that are `unchecked` need not be on the camera's clock.

    `left_out` counts what gave no episode, by reason.
    """

    time_remedy = 'give the times in seconds, or set --clock-offset-s'

    def __init__(self, recording: Recording, settings: ImportSettings) -> None:
        self.recording, self.settings = recording, settings
        self.series: list[Series] = []
        self.unchecked: list[Series] = []
        self.left_out: Counter[str] = Counter()

    @property
    def role(self) -> str:
        """The target's role, where that changes the window's defaults."""
        return ''

    def plan(self, survey: Survey, window: Window) -> tuple[Task, list[EpisodePlan]]:
        self.left_out.clear()
        return self.cut(survey, window)

    @abstractmethod
    def cut(self, survey: Survey, window: Window) -> tuple[Task, list[EpisodePlan]]: ...

    def refuse_as_inputs(self, sensors: Iterable[Series]) -> None:  # noqa: B027
        """Raise if one of these gives the target away."""

    def pixel_of(self, target: np.ndarray) -> Any:
        """Where a target lies in the source image, if that is known."""
        return None

    def chosen(self, stamps_s: np.ndarray, survey: Survey) -> np.ndarray:
        """Which stamps lie in the part of the recording that is to be imported."""
        start_s, end_s = self.settings.span_s
        if (start_s, end_s) == (0, math.inf):
            return np.ones(len(stamps_s), bool)
        since_s = stamps_s - self.only_run(survey, '--start-s and --end-s').stamps_s[0]
        return (since_s >= start_s) & (since_s < end_s)

    def check_rows(
        self,
        path: Path,
        times_s: Mapping[int, float],
        survey: Survey,
        margins_s: tuple[float, float],
    ) -> None:
        """Raise unless the time of each row of a file is in the recording, or near enough."""
        stamps_s = self.only_run(survey, f'the times in {path}').stamps_s
        for row, time_s in times_s.items():
            if not stamps_s[0] - margins_s[0] <= time_s <= stamps_s[-1] + margins_s[1]:
                what = f'{path}, row {row} is outside the recording'
                raise self.mismatch(what, np.array([*times_s.values()]), survey)

    def only_run(self, survey: Survey, times: str) -> Run:
        if len(survey.runs) > 1:
            raise SrlError(
                f'the clock of {self.recording.path} restarts, so {times} are ambiguous: '
                'import each part on its own'
            )
        return survey.runs[0]

    def mismatch(self, what: str, stamps_s: np.ndarray, survey: Survey) -> SrlError:
        frames_s = [
            stamp_s for run in survey.runs for stamp_s in (run.stamps_s[0], run.stamps_s[-1])
        ]
        return SrlError(
            f'{what}: the labels run from {np.min(stamps_s):.3f} to {np.max(stamps_s):.3f} s, and '
            f'the frames from {min(frames_s):.3f} to {max(frames_s):.3f} s; '
            f'{self.time_remedy}'
        )
