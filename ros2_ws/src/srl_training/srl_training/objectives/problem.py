"""What a search is given: the windows to learn from, to decide on, and to be tested on."""

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import POINTS
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.splits import Part, split
from srl_data.dataset.windows import Windows, find_windows
from srl_encoder.model import ModelFolder, SensorScaling
from srl_training.lineage import trained_frames
from srl_training.objectives.labels import LabelSpread, wild_labels
from srl_training.objectives.metrics import fill_unseen
from srl_training.objectives.scores import Scores
from srl_training.settings import MAX_WIDTH, SearchSettings


class Problem:
    """`train` holds all training windows; `validation` and `test`, the scored ones of theirs.

    `held_out` says by frame which are in those two parts. `start` is the model to fine-tune.
    """

    def __init__(self, dataset: Dataset, settings: SearchSettings) -> None:
        self.dataset, self.settings = dataset, settings
        window = dataset.task.window
        if settings.frames and settings.frames > window.frames:
            raise SrlError(f'{dataset.path} was made for {window.frames} frames: ask for no more')
        self.window = window.replace(frames=settings.frames or window.frames)
        self.task = dataset.task.replace(window=self.window)
        self.start = None if settings.start_from is None else ModelFolder(settings.start_from)

        windows = find_windows(dataset, self.window)
        wild = np.zeros(len(windows), bool)
        if windows.present.any() and not self.is_points:
            wild[windows.present] = wild_labels(windows.targets[windows.present])
        self.wild_windows, self.windows = windows[wild], windows[~wild]
        self._divide(self.windows)
        targets = self._whole(self.train.targets[self.train.present])
        by_units = bool(self.task.target.units)
        self.standardised = by_units if settings.standardise is None else settings.standardise
        self.labels = LabelSpread.of(targets, self.standardised)

    def _divide(self, windows: Windows) -> None:
        dataset = self.dataset
        self._require(windows.present.any(), 'no labelled window')
        if not np.ptp(windows.targets[windows.present], axis=0).any():
            raise SrlError(f'the target never changes in {dataset.path}: there is nothing to learn')
        ends = windows.end[windows.present]
        division = split(dataset, ends)
        # What the model to start from has trained on can prove nothing of the new one.
        seen = (
            trained_frames(self.start, dataset)
            if self.start
            else np.zeros(len(division.part), bool)
        )
        if (seen & (division.part > Part.TRAINING))[ends].any():
            if seen[ends].all():
                raise SrlError(
                    f'{self.settings.start_from} was trained on all of {dataset.path}, which '
                    'leaves nothing to test on: add new episodes'
                )
            division = split(dataset, ends[~seen[ends]])
        part = np.where(seen & (division.part > Part.TRAINING), Part.TRAINING, division.part)
        self._group = division.group
        self.held_out = part > Part.TRAINING
        self.train = windows[(part[windows.end] == Part.TRAINING) & windows.trainable]
        self.validation = windows[(part[windows.end] == Part.VALIDATION) & windows.scored]
        self.test = windows[(part[windows.end] == Part.TEST) & windows.scored]
        counts = int(self.train.present.sum()), len(self.validation), len(self.test)
        self._require(
            all(counts),
            '{} windows to train on, {} to validate on and {} to test on'.format(*counts),
        )
        if not np.ptp(self.train.targets[self.train.present], axis=0).any():
            raise SrlError(
                f'the target changes only in a small part of {dataset.path}, which leaves nothing '
                'to learn from: record more motion'
            )

    def _whole(self, targets: np.ndarray) -> np.ndarray:
        """The rows with every point seen or, if few are, all with the mean for an unseen one."""
        unseen = np.isnan(targets)
        if (never := unseen.all(axis=0)).any():
            raise SrlError(
                f'{self.task.target.names[never.argmax()]} has no label in the training part of '
                f'{self.dataset.path}: label it in more pictures, or leave it out'
            )
        if (whole := ~unseen.any(axis=1)).sum() >= min(len(targets), 4 * self.target_size):
            return targets[whole]
        return np.where(unseen, np.nanmean(targets, axis=0), targets)

    def _require(self, enough: bool | np.bool_, found: str) -> None:
        if not enough:
            raise SrlError(
                f'{self.dataset.path} has {found}: it needs at least 5 episodes, or a longer '
                f'recording, with {self.window.frames} labelled frames {self.window.gap_s:g} s '
                'apart; check the gap and which windows are scored'
            )

    @property
    def is_points(self) -> bool:
        return self.task.target.role == POINTS

    @property
    def training_episodes(self) -> int:
        """How many independent ones."""
        return len(np.unique(self._group[self.train.end]))

    @property
    def target_size(self) -> int:
        return len(self.task.target.names)

    @property
    def sensor_scaling(self) -> SensorScaling:
        readings = self.dataset.sensors[self.train.end]
        spread = np.where(np.ptp(readings, axis=0), readings.std(axis=0), 1)
        return SensorScaling(centre=readings.mean(axis=0).tolist(), spread=spread.tolist())

    def fits_whole_target(self, width: int) -> bool:
        """Whether a state this wide cannot be too small."""
        return width >= min(self.target_size, MAX_WIDTH)

    def scores(self, predictions: np.ndarray, windows: Windows) -> Scores:
        targets, seen = fill_unseen(predictions, windows.targets, self.task.target)
        return Scores(predictions, targets, self._group[windows.end], self.labels, seen)
