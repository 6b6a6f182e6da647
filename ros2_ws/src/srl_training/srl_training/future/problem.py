"""An unlabelled dataset as a problem: each window's target is what follows it."""

from copy import copy
from dataclasses import replace

import numpy as np

from srl_common.errors import SrlError
from srl_common.task import FUTURE, Target, ahead
from srl_data.dataset.windows import Windows
from srl_encoder.model import SensorScaling
from srl_training.future.footage import FAINT_SHARE, Footage, principal_axes
from srl_training.objectives.labels import LabelSpread
from srl_training.objectives.problem import Problem
from srl_training.settings import SearchSettings

MAX_COMPONENTS = 24
# The reward's variance, beside that of the whole picture.
REWARD_WEIGHT = 0.3
# A rare reward is not scaled up beyond this many standard deviations.
MAX_REWARD_RANGE = 6
MAX_ACTION_SPELLS = 12


class FutureProblem(Problem):
    """The target has a total variance of about 1. At each horizon it holds the `picture`, which is
    the principal components of `shown`, and then the mean reward since the horizon before.

    `shown` and `picture` have a row for each frame. By default, all the features are shown.
    """

    def __init__(
        self, footage: Footage, settings: SearchSettings, shown: np.ndarray | None = None
    ) -> None:
        self.footage, self.settings = footage, settings
        self.start, self.standardised = None, False
        dataset, timeline, pace = footage.dataset, footage.timeline, footage.pace
        frames = np.arange(len(dataset.stamps_s))
        self.picture = _components(footage.features if shown is None else shown)
        names = [f'picture_{index}' for index in range(self.picture.shape[1])]
        future = np.stack([timeline.later(self.picture, frames, s) for s in pace.horizons_s], 1)
        if has_varying_rewards(footage):
            rewards = np.roll(dataset.rewards, -1)[:, None]
            means = timeline.means(rewards, frames, pace.horizons_s)
            spread = max(np.nanstd(rewards), _range(rewards) / MAX_REWARD_RANGE)
            weight = REWARD_WEIGHT**0.5 if names else 1
            future = np.dstack([future, (means - np.nanmean(rewards)) / spread * weight])
            names.append('reward')
        self._actions = _future_actions(footage)

        target = Target(
            names=tuple(ahead(name, round(s, 4)) for s in pace.horizons_s for name in names),
            horizon_s=pace.horizons_s[-1],
            role=FUTURE,
        )
        self.window = pace.window
        self.task = dataset.task.replace(window=self.window, target=target, gap_is_given=True)
        self.dataset = copy(dataset)
        self.dataset.task = self.task
        self.dataset.targets = targets = future.reshape(len(frames), -1) / pace.horizons**0.5
        windows = timeline.windows(self.window)
        windows = replace(windows, targets=targets[windows.end])
        known = np.isfinite(np.hstack([windows.targets, self.actions(windows)])).all(axis=1)
        self.wild_windows, self.windows = windows[:0], windows[known]
        self._divide(self.windows)
        self.labels = LabelSpread.of(self.train.targets)

    def _require(self, enough: bool | np.bool_, found: str) -> None:
        if not enough:
            task = self.task
            known = ['actions'] * bool(task.action_names) + ['rewards'] * task.has_rewards
            raise SrlError(
                f'{self.dataset.path} is too short to learn from and to test on: it needs many '
                f'unbroken spells of {self.window.span_s + task.target.horizon_s:.3g} s'
                f'{", with known " * bool(known)}{" and ".join(known)}; record more'
            )

    @property
    def sensor_scaling(self) -> SensorScaling:
        return self.footage.sensor_scaling

    @property
    def action_size(self) -> int:
        return self._actions.shape[1]

    def actions(self, windows: Windows) -> np.ndarray:
        """Those from each window to its last horizon, scaled. The usual action is zero."""
        return self._actions[windows.end]

    def features(self, windows: Windows) -> np.ndarray:
        return windows.blend(self.footage.features).astype(np.float32)

    def pictures(self, targets: np.ndarray) -> np.ndarray:
        """Targets, or predictions of them, as windows × horizons × the numbers of `picture`."""
        horizons = self.footage.pace.horizons
        by_horizon = targets.reshape(len(targets), horizons, -1) * horizons**0.5
        return by_horizon[..., : self.picture.shape[1]]


def has_varying_rewards(footage: Footage) -> bool:
    return bool(_range(footage.dataset.rewards) > 0)


def _range(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values) - np.fmin.reduce(values)


def _components(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    known = values[np.isfinite(values).all(axis=1)]
    if len(known) < 2:
        raise SrlError("hardly a frame has all the sensors' readings: check the sensors' streams")
    axes, variances = principal_axes(known)
    count = min(np.count_nonzero(variances > FAINT_SHARE * variances[0]), MAX_COMPONENTS)
    return (values - known.mean(axis=0)) @ axes[:, :count] / variances[:count].sum() ** 0.5


def _future_actions(footage: Footage) -> np.ndarray:
    """By frame. An action that is always the same is left out."""
    actions, timeline = footage.dataset.actions, footage.timeline
    actions = actions[:, _range(actions) > 0]
    if not actions.size:
        return actions.astype(np.float32)
    actions = (actions - np.nanmean(actions, axis=0)) / np.nanstd(actions, axis=0)
    horizon_s = footage.pace.horizons_s[-1]
    spells = min(round(horizon_s / timeline.step_s), MAX_ACTION_SPELLS)
    ends_s = horizon_s * np.arange(1, spells + 1) / spells
    means = timeline.means(actions, np.arange(len(actions)), ends_s).reshape(len(actions), -1)
    return (means / means.shape[1] ** 0.5).astype(np.float32)
