"""An exported model on a dataset. It runs in LiteRT, as the node does, and needs no TensorFlow."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.errors import SrlError
from srl_encoder.encoder import MIN_CONFIDENCE, Encoder
from srl_encoder.model import Estimate
from srl_training.data.dataset import Dataset
from srl_training.data.windows import Windows, find_windows
from srl_training.statistics import distances, ellipse_sizes, summarize

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """An estimate for each window, whether or not the node would have published it."""

    windows: Windows
    estimate: Estimate

    @property
    def errors(self) -> np.ndarray:
        return distances(self.estimate.prediction, self.windows.targets)

    @property
    def published(self) -> np.ndarray:
        return self.estimate.confidence >= MIN_CONFIDENCE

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
            'inside_95_ellipse': float(inside.mean()),
        }


def estimate_windows(encoder: Encoder, dataset: Dataset, windows: Windows) -> Estimate:
    indices, windows = windows.compact()
    frames = (frame for part in dataset.iter_frames(indices) for frame in part)
    progress = tqdm(frames, 'Evaluating', len(indices), disable=None, delay=1, leave=False)
    blended = windows.blend(np.array([encoder.trunk(frame) for frame in progress]))
    return Estimate.of(np.array([encoder.head(window) for window in blended]), encoder.card.task)


def evaluate(
    encoder: Encoder, dataset: Dataset, scored_only: bool = True, most: int | None = None
) -> Evaluation:
    """Throws that the model was trained on are left out. `most` thins the windows to about so many."""
    theirs, ours = dataset.task, encoder.card.task
    for name, in_dataset, in_model in (
        ('target', theirs.target.names, ours.target.names),
        ('unit', theirs.target.unit, ours.target.unit),
        ('frame size', theirs.window.size_px, ours.window.size_px),
        ('crop', theirs.window.crop, ours.window.crop),
    ):
        if in_dataset != in_model:
            raise SrlError(
                f"the {name} of {dataset.path} is {in_dataset!r}, and the model's is {in_model!r}: "
                'use a dataset made like the one it was trained on'
            )
    windows = find_windows(dataset, ours.window)
    keys, trained_on = [source.key for source in dataset.sources], encoder.card.trained_on
    seen = np.isin(keys, trained_on)[dataset.source]
    # The split goes by position, so it is the training one only if the sources are in that order.
    if all(key == known for key, known in zip(keys, trained_on, strict=False)):
        seen &= ~dataset.validation
    if seen.any() and most is None:
        logger.info('Left out %d episodes that the model may have been trained on.', seen.sum())
    windows = windows[~seen[windows.episode] & (windows.scored | (not scored_only))]
    if not windows.scored.any():
        raise SrlError(
            f'{dataset.path} has no unseen window of {ours.window.frames} frames '
            f'{ours.window.gap_s:g} s apart to score: make a dataset with that window and a new seed'
        )
    if most and len(windows) > most:
        episodes = np.unique(windows.episode[windows.scored])
        windows = windows[np.isin(windows.episode, episodes[:: math.ceil(len(windows) / most)])]
    return Evaluation(windows, estimate_windows(encoder, dataset, windows))
