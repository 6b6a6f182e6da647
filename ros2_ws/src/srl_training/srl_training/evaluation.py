"""An exported model on a dataset. It runs in LiteRT, as the node does, and needs no TensorFlow."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.errors import SrlError
from srl_common.task import FUTURE, Camera
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows, find_windows
from srl_encoder.encoder import Encoder, Status
from srl_encoder.estimate import Estimate
from srl_encoder.frames import prepare_frame
from srl_encoder.model import CARD
from srl_training.lineage import TESTED, trained_frames
from srl_training.objectives import metrics

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """An estimate from each window alone, and whether it is fit to be `published`.

    For a target of points, `seen` says which have a label. The others lie where they are predicted.
    """

    windows: Windows
    estimate: Estimate
    published: np.ndarray
    encoder: Encoder
    seen: np.ndarray | None = None

    @property
    def errors(self) -> np.ndarray:
        scales = self.encoder.error_scales
        return metrics.distances(self.estimate.prediction, self.windows.targets, scales, self.seen)

    def summary(self, threshold: float | None) -> dict[str, Any]:
        """Figures over the scored windows. Those withheld still count."""
        scored, scales = self.windows.scored, self.encoder.error_scales
        errors, (predictions, targets) = self.errors[scored], self._scored_pairs()
        inside = metrics.ellipse_sizes(self.estimate, self.windows.targets)[scored] <= 1
        return metrics.summarize(errors) | {
            'windows': len(errors),
            'r2': metrics.r_squared(predictions / scales, targets / scales),
            'threshold': threshold,
            'under_threshold': threshold and float(np.mean(errors < threshold)),
            'withheld': float(np.mean(~self.published[scored])),
            'max_published': float(errors[self.published[scored]].max(initial=0)),
            'inside_95_ellipse': float(inside.mean()),
            'unit': self.encoder.card.error_unit,
            'averaged_when_live': self.encoder.card.averaging is not None,
        }

    def rms(self) -> dict[str, float]:
        """Each number's error over the scored windows, in its own unit."""
        labels = self.encoder.card.task.target.labels
        return dict(zip(labels, metrics.rms(np.subtract(*self._scored_pairs())), strict=True))

    def _scored_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        scored = self.windows.scored
        return self.estimate.prediction[scored], self.windows.targets[scored]


def moments(
    encoder: Encoder, dataset: Dataset, indices: np.ndarray
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """At each of the rising `indices`, the frames as the model takes them, and the readings."""

    def frames(index: int, camera: Camera) -> Iterator[np.ndarray]:
        stored = dataset.task.window.cameras[index]
        # The same crop has been cut already, so at most its size is left to change.
        if stored.crop and stored.crop == camera.crop:
            size = (camera.width_px, camera.height_px)
            camera = Camera.of_source(stored.width_px, stored.height_px, size)
        parts = dataset.iter_frames(indices, index)
        return (prepare_frame(frame, camera) for part in parts for frame in part)

    streams = (frames(*pair) for pair in enumerate(encoder.card.task.window.cameras))
    return zip(map(list, zip(*streams, strict=True)), dataset.sensors[indices], strict=True)


def estimate_windows(
    encoder: Encoder, dataset: Dataset, windows: Windows
) -> tuple[Estimate, np.ndarray]:
    """The estimates, and whether the live encoder would give each from its window alone."""
    outputs: list[dict[str, np.ndarray]] = []
    familiar = []
    with tqdm(desc='Evaluating', total=len(windows), disable=None, delay=1, leave=False) as bar:
        for run in windows.in_runs() if encoder.card.sees_window else [windows]:
            indices, run = run.compact()
            each = zip(moments(encoder, dataset, indices), dataset.stamps_s[indices], strict=True)
            seen = [(encoder.encode(*m, at_s), encoder.is_familiar(m[0])) for m, at_s in each]
            features, is_familiar = map(np.array, zip(*seen, strict=True))
            stacks = features[run.nearest] if encoder.card.sees_window else run.blend(features)
            outputs += map(encoder.head, stacks)
            familiar.append(is_familiar[run.after].all(axis=1))
            bar.update(len(run))
    estimate = encoder.estimate({key: np.array([o[key] for o in outputs]) for key in outputs[0]})
    statuses = map(encoder.judge, estimate.confidence, estimate.spread(encoder.error_scales))
    fit = [status is Status.PREDICTING for status in statuses]
    return estimate, np.concatenate(familiar) & fit


def evaluate(encoder: Encoder, dataset: Dataset, others: int = 0) -> Evaluation:
    """On every scored window and about so many `others`, but not on those it was trained on."""
    window = encoder.card.task.window
    _check_suits(encoder, dataset)
    windows = find_windows(dataset, window)
    seen = trained_frames(encoder.model, dataset)[windows.end]
    if seen[windows.scored].all() and (encoder.model.path / TESTED / CARD).is_file():
        logger.info('The model has trained on all of this, so it is scored as it was before that.')
        return evaluate(Encoder.load(encoder.model.path / TESTED), dataset, others)
    if (count := (seen & windows.scored).sum()) and not others:
        logger.info('Left out %d windows that the model was trained on.', count)
    windows = windows[~seen]
    if not windows.scored.any():
        raise SrlError(
            f'{dataset.path} has no unseen window of {window.frames} frames to score, '
            f'{window.gap_s:g} s apart: make a dataset with that window from other episodes'
        )
    if encoder.card.averaging and not others:
        logger.info('Each window is scored alone. Live, the encoder averages them over time.')
    episodes = np.unique(windows.episode)
    sampled = episodes[:: math.ceil(len(windows) / others)] if others else episodes[:0]
    windows = windows[windows.scored | np.isin(windows.episode, sampled)]
    estimate, published = estimate_windows(encoder, dataset, windows)
    targets, points = metrics.fill_unseen(estimate.prediction, windows.targets, dataset.task.target)
    return Evaluation(replace(windows, targets=targets), estimate, published, encoder, points)


def _check_suits(encoder: Encoder, dataset: Dataset) -> None:
    ours, theirs = encoder.card.task, dataset.task
    if FUTURE in (ours.target.role, theirs.target.role):
        which = encoder.model.path if ours.target.role == FUTURE else dataset.path
        raise SrlError(
            f"{which} was made without labels, so there is no error to measure: see a model's "
            'report.html, or watch it with srl predict'
        )
    keys = ['names', 'unit', 'units', 'sensors']
    if max(len(ours.window.cameras), len(theirs.window.cameras)) > 1:
        keys.append('cameras')
    differences = theirs.differences(ours, *keys)
    for given, camera in zip(theirs.window.cameras, ours.window.cameras, strict=False):
        if given.crop != camera.crop and not (_is_whole(given) and _is_whole(camera)):
            differences = f'the crop is {given.crop} against {camera.crop}'
        elif min(given.shape[:2]) != min(camera.shape[:2]):
            differences = f'the size is {min(given.shape[:2])} against {min(camera.shape[:2])}'
    if differences:
        raise SrlError(
            f'{dataset.path} does not suit the model ({differences}): '
            'use a dataset made like the one it was trained on'
        )


def _is_whole(camera: Camera) -> bool:
    crop = camera.crop
    return not crop or (crop.width, crop.height) == (crop.source_width, crop.source_height)
