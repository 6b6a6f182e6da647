"""What a search is given: the windows to learn from, those to decide on, and the bar to meet."""

from dataclasses import replace

import numpy as np
from scipy import stats

from srl_common.errors import SrlError
from srl_data.dataset.dataset import VALIDATION_EVERY, Dataset
from srl_data.dataset.windows import find_windows
from srl_training.results import Probe
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.statistics import Judge, distances, scaled

# With no tolerance, a width passes within this share of the widest model's error.
RELATIVE_TOLERANCE = 0.1


class Problem:
    """`train` holds all training windows; `validation`, the scored ones of the other throws.

    Their targets are scaled, so the networks never see a standardised target's own units.
    """

    def __init__(self, dataset: Dataset, settings: SearchSettings) -> None:
        self.dataset, self.settings = dataset, settings
        window = dataset.task.window
        if settings.frames and settings.frames > window.frames:
            raise SrlError(f'{dataset.path} was made for {window.frames} frames: ask for no more')
        self.window = window.replace(frames=settings.frames or window.frames)
        windows = find_windows(dataset, self.window)
        held_out = dataset.validation[windows.episode]
        self.train = windows[~held_out & windows.trainable]
        self.validation = windows[held_out & windows.scored]
        if not self.train.present.any() or not len(self.validation):
            raise SrlError(
                f'{dataset.path} has {self.train.present.sum()} windows to train on and '
                f'{len(self.validation)} to validate on: it needs at least {VALIDATION_EVERY} '
                f'episodes with {window.frames} labelled frames {window.gap_s:g} s apart; '
                'check the gap and the scored lead time'
            )
        targets = self.train.targets[self.train.present]
        if not np.ptp(targets, axis=0).any():
            raise SrlError(f'the target never changes in {dataset.path}: there is nothing to learn')
        target = dataset.task.target
        if bool(target.units) if settings.standardise is None else settings.standardise:
            scales = np.where(np.ptp(targets, axis=0), targets.std(axis=0), 1)
            target = target.replace(scales=scales.tolist())
        self.task = dataset.task.replace(window=self.window, target=target)
        self.train, self.validation = (
            replace(part, targets=scaled(part.targets, target))
            for part in (self.train, self.validation)
        )
        self.judge = Judge(settings.statistic, self.validation.episode)
        self.constant_errors = self.errors(scaled(targets.mean(axis=0), target))

    @property
    def target_size(self) -> int:
        return len(self.task.target.names)

    def errors(self, predictions: np.ndarray) -> np.ndarray:
        return distances(predictions, self.validation.targets)

    def fits_whole_target(self, width: int) -> bool:
        """Whether a state this wide cannot be too small."""
        return width >= min(self.target_size, MAX_WIDTH)

    def tolerance(self, widest: Probe | None) -> float | None:
        """The one that was asked for, or else the one that the widest model sets."""
        if widest and self.settings.tolerance is None:
            return widest.bound * (1 + RELATIVE_TOLERANCE)
        return self.settings.tolerance

    def tolerates(self, errors: np.ndarray, bound: float, widest: Probe | None) -> bool:
        tolerance = self.tolerance(widest)
        within = tolerance is None or bound <= tolerance
        if widest and self.settings.tolerance is None:
            # A few wild misses can lift the widest model's bound to that of a useless width.
            return within and errors.mean() <= widest.errors['mean'] * (1 + RELATIVE_TOLERANCE)
        return within

    def beats_constant(self, errors: np.ndarray) -> bool:
        """By 5% or more and, given throws enough to tell, by more than chance."""
        if errors.mean() > 0.95 * self.constant_errors.mean():
            return False
        episode = self.validation.episode
        gains = np.bincount(episode, self.constant_errors - errors)[np.unique(episode)]
        return len(gains) < 10 or bool(stats.ttest_1samp(gains, 0, alternative='greater')[1] < 0.01)
