"""A dataset's windows, as indices into its frames."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Self

import numpy as np

from srl_common.task import POINTS, Window
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label, usual_gap_s
from srl_encoder.window import MAX_HOLE, locate

RUN_WINDOWS = 64


@dataclass(frozen=True)
class Windows:
    """One row for each labelled window, in the order of the frames that end them.

    `before`, `after` and `weight` are windows × instants: the frames to blend at each instant.
    `targets` and `extras` are zero where no target is `present`. Unseen points are NaN.
    """

    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray
    episode: np.ndarray
    targets: np.ndarray
    extras: np.ndarray
    present: np.ndarray
    scored: np.ndarray
    trainable: np.ndarray

    def __len__(self) -> int:
        return len(self.episode)

    def __getitem__(self, rows: np.ndarray | slice) -> 'Windows':
        return Windows(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def end(self) -> np.ndarray:
        return self.after[:, -1]

    @property
    def nearest(self) -> np.ndarray:
        """The frame nearest to each instant."""
        return np.where(self.weight < 0.5, self.before, self.after)

    def in_runs(self) -> Iterator['Windows']:
        """A few at a time, so that their frames fit in memory."""
        return (self[first : first + RUN_WINDOWS] for first in range(0, len(self), RUN_WINDOWS))

    def compact(self) -> tuple[np.ndarray, Self]:
        """The frames in use, rising, and these windows as indices into that list."""
        frames = np.union1d(self.before, self.after)
        return frames, self.among(frames)

    def among(self, frames: np.ndarray) -> Self:
        """These windows as indices into `frames`, a rising list that holds all they use."""
        before, after = frames.searchsorted([self.before, self.after])
        return replace(self, before=before, after=after)

    def blend(self, features: np.ndarray) -> np.ndarray:
        """From features by frame to windows × instants × features."""
        before = features[self.before]
        return before + self.weight[..., None] * (features[self.after] - before)


def find_windows(dataset: Dataset, window: Window | None = None) -> Windows:
    """Every window whose label is known.

    A window has a target if all its frames do, and has none if any of them is known to have none.
    Points are labelled on few frames, so only the last one counts for them.
    """
    window = window or dataset.task.window
    blends = []
    for start, stop in zip(dataset.starts[:-1].tolist(), dataset.starts[1:], strict=True):
        stamps_s = dataset.stamps_s[start:stop].tolist()
        for last in range(len(stamps_s)):
            if found := locate(stamps_s, last, window):
                blends.append([(start + a, start + b, weight) for a, b, weight in found])
    table = np.array(blends).reshape(-1, window.frames, 3)
    before, after = table[..., 0].astype(np.int64), table[..., 1].astype(np.int64)
    end = after[:, -1]
    episode = dataset.episode[end]
    is_points = dataset.task.target.role == POINTS
    labels = dataset.labels[end[:, None] if is_points else np.concatenate([before, after], axis=1)]
    present = (labels >= Label.PRESENT).all(axis=1)
    absent = (labels == Label.ABSENT).any(axis=1)
    readable = np.isfinite(dataset.sensors).all(axis=1)
    extras = np.where(present[:, None], np.nan_to_num(dataset.extras[end]), 0)
    scored = present
    if scored_at := dataset.task.scored_at:
        times_s = extras[:, dataset.task.extra_names.index(scored_at.extra)]
        miss_s = np.where(present, np.abs(times_s - scored_at.value_s), np.inf)
        order = np.lexsort([miss_s, episode])
        nearest = order[np.flatnonzero(np.diff(episode[order], prepend=-1))]
        scored = np.zeros_like(present)
        # Where there are several frames to a gap, a near one stands in for one that was dropped.
        episodes_s = np.split(dataset.stamps_s, dataset.starts[1:-1])
        step_s = usual_gap_s(compress(episodes_s, ~dataset.is_synthetic)) or np.inf
        most_s = max(MAX_HOLE * window.gap_s / 2, 3 * step_s if step_s < window.gap_s / 2 else 0)
        scored[nearest] = miss_s[nearest] <= most_s
    return Windows(
        before=before,
        after=after,
        weight=table[..., 2].astype(np.float32),
        episode=episode,
        targets=np.where(present[:, None], dataset.targets[end], 0),
        extras=extras.astype(np.float32),
        present=present,
        scored=scored & ~dataset.is_synthetic[episode],
        trainable=dataset.labels[end] != Label.SCORING_ONLY,
    )[(present | absent) & (readable[before] & readable[after]).all(axis=1)]
