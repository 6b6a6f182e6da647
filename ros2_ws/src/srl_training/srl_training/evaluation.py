"""An exported model on a dataset. It runs in LiteRT, as the node does, and needs no TensorFlow."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.errors import SrlError
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.store import share_frames
from srl_data.dataset.windows import Windows, find_windows
from srl_encoder.encoder import Encoder, Status, judge
from srl_encoder.model import Estimate, ModelCard
from srl_training.statistics import distances, ellipse_sizes, rms_by_number, scaled, summarize

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """An estimate for each window, whether or not the node would have `published` it."""

    windows: Windows
    estimate: Estimate
    published: np.ndarray
    card: ModelCard

    @property
    def errors(self) -> np.ndarray:
        pair = (self.estimate.prediction, self.windows.targets)
        return distances(*(scaled(values, self.card.task.target) for values in pair))

    def summary(self, threshold: float) -> dict[str, Any]:
        """Figures over the scored windows. Those withheld still count."""
        scored = self.windows.scored
        errors = self.errors[scored]
        inside = ellipse_sizes(self.estimate, self.windows.targets)[scored] <= 1
        return summarize(errors) | {
            'windows': len(errors),
            'threshold': threshold,
            'under_threshold': float(np.mean(errors < threshold)),
            'withheld': float(np.mean(~self.published[scored])),
            'max_published': float(errors[self.published[scored]].max(initial=0)),
            'inside_95_ellipse': float(inside.mean()),
            'unit': self.card.task.target.error_unit,
        }

    def rms(self) -> dict[str, float]:
        """Each number's error over the scored windows, in its own unit."""
        misses = (self.estimate.prediction - self.windows.targets)[self.windows.scored]
        return rms_by_number(misses, self.card.task.target)


def estimate_windows(
    encoder: Encoder, dataset: Dataset, windows: Windows
) -> tuple[Estimate, np.ndarray]:
    """The estimates, and whether the live encoder would give each."""
    indices, windows = windows.compact()
    frames = (frame for part in dataset.iter_frames(indices) for frame in part)
    progress = tqdm(frames, 'Evaluating', len(indices), disable=None, delay=1, leave=False)
    seen = [(encoder.trunk(frame), encoder.is_familiar(frame)) for frame in progress]
    features, familiar = map(np.array, zip(*seen, strict=True))
    outputs = np.array([encoder.head(window) for window in windows.blend(features)])
    card = encoder.card
    fit = [judge(Estimate.of(output, card.task), card) is Status.PREDICTING for output in outputs]
    return Estimate.of(outputs, card.task), familiar[windows.after].all(axis=1) & fit


def evaluate(encoder: Encoder, dataset: Dataset, others: int = 0) -> Evaluation:
    """On every scored window and about so many `others`, but not on throws it was trained on."""
    ours = encoder.card.task
    if differences := dataset.task.differences(ours, 'names', 'unit', 'units', 'size_px', 'crop'):
        raise SrlError(
            f'{dataset.path} does not suit the model ({differences}): '
            'use a dataset made like the one it was trained on'
        )
    windows = find_windows(dataset, ours.window)
    keys, trained_on = [source.key for source in dataset.sources], encoder.card.trained_on
    seen = np.array([any(share_frames(key, known) for known in trained_on) for key in keys])
    seen = seen[dataset.source]
    # The split goes by position, so it is the training one only if the sources are in that order.
    if all(key == known for key, known in zip(keys, trained_on, strict=False)):
        seen &= ~dataset.validation
    if seen.any() and not others:
        logger.info('Left out %d episodes that the model may have been trained on.', seen.sum())
    windows = windows[~seen[windows.episode]]
    if not windows.scored.any():
        raise SrlError(
            f'{dataset.path} has no unseen window of {ours.window.frames} frames to score, '
            f'{ours.window.gap_s:g} s apart: make a dataset with that window and a new seed'
        )
    episodes = np.unique(windows.episode)
    sampled = episodes[:: math.ceil(len(windows) / others)] if others else episodes[:0]
    windows = windows[windows.scored | np.isin(windows.episode, sampled)]
    return Evaluation(windows, *estimate_windows(encoder, dataset, windows), encoder.card)
