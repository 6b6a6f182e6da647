"""What a model that averages over time publishes live, on a dataset that holds every frame."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from srl_data.dataset.dataset import Dataset
from srl_encoder.encoder import Encoder
from srl_encoder.estimate import Estimate
from srl_training.evaluation import Evaluation, moments


def replayed(alone: Evaluation, dataset: Dataset) -> Evaluation | None:
    """The same windows, each with what `push` gives after the earlier frames of its episode.

    One that is withheld keeps its own estimate. None if the model doesn't average, or if the
    dataset lacks the frames between those of a window, as a generated one does.
    """
    encoder, windows = alone.encoder, alone.windows
    is_dense = windows.trainable.all() and (np.diff(windows.after) > 1).any()
    if not (encoder.card.averaging and is_dense):
        return None
    live = list(_pushed(encoder, dataset, windows.end))
    estimates = [each or alone.estimate.at(row) for row, each in enumerate(live)]
    published = np.array([each is not None for each in live])
    return replace(alone, estimate=Estimate.stacked(estimates), published=published)


def _pushed(encoder: Encoder, dataset: Dataset, ends: np.ndarray) -> Iterator[Estimate | None]:
    """The answers at the rising frames `ends`."""
    window = encoder.card.task.window
    names, wanted = [camera.name for camera in window.cameras], set(ends.tolist())
    last = np.full(len(dataset), -1)
    np.maximum.at(last, dataset.episode[ends], ends)
    indices = np.flatnonzero(np.arange(len(dataset.episode)) <= last[dataset.episode])
    each = zip(indices.tolist(), moments(encoder, dataset, indices), strict=True)
    for index, (frames, readings) in tqdm(each, 'Replaying', len(indices), disable=None, delay=1):
        if index == dataset.starts[dataset.episode[index]]:
            encoder.reset()
        pictures, stamp_s = dict(zip(names, frames, strict=True)), dataset.stamps_s[index]
        estimate = encoder.push(pictures, stamp_s, readings if window.sensors else None)
        if index in wanted:
            yield estimate
