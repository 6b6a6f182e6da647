"""Divides a dataset by time into parts that share nothing, and finds how much of it is independent.

A frame's place is counted in steps. Each separate episode is one step; in an unbroken recording, a
step is the time from a window's first frame to its target's horizon.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_encoder.window import MAX_HOLE, longest_step_s

# Each held-out part is a tenth, or as much more as this many steps need, up to its own limit.
MIN_SHARE, ENOUGH_STEPS = 0.1, 150
MAX_VALIDATION_SHARE, MAX_TEST_SHARE = 0.15, 0.2
MAX_GAP_SHARE = 0.03
# Each source is split on its own, unless it is this short or there are this many to hold out.
MIN_SOURCE_STEPS, MANY_SOURCES = 5, 10
# Labels that correlate less than this are taken to be independent.
MAX_CORRELATION = 0.3
# The held-out parts come last, unless the labels vary by less than this share in one of the parts.
MIN_VARIANCE_SHARE, ROTATIONS = 0.3, 20


class Part(IntEnum):
    GAP = 0
    TRAINING = 1
    VALIDATION = 2
    TEST = 3


@dataclass(frozen=True)
class Split:
    """By frame: its `part`, and its `group`. Different groups count as independent episodes."""

    part: np.ndarray
    group: np.ndarray


def split(dataset: Dataset, labelled: np.ndarray) -> Split:
    """`labelled` lists the frames that end a window with a target."""
    labelled = labelled[~dataset.is_synthetic[dataset.episode[labelled]]]
    if not len(labelled):
        return Split(np.full(len(dataset.episode), Part.TRAINING), dataset.episode)
    steps = _steps(dataset)
    targets = _standardised(dataset.targets[labelled])
    whole_steps = np.floor(steps + 1e-6).astype(int)
    count = len(np.unique(whole_steps[labelled]))
    memory = _memory_steps(whole_steps[labelled], targets)
    gap = max(min(memory, MAX_GAP_SHARE * count), 1)
    share = max(ENOUGH_STEPS / count, MIN_SHARE)
    test, validation = min(share, MAX_TEST_SHARE), min(share, MAX_VALIDATION_SHARE)
    progress = _progress(dataset, steps, labelled)

    best, best_variance = np.zeros(0), -np.inf
    for rotation in range(ROTATIONS):
        turned = (progress + rotation / ROTATIONS) % 1
        part = Part.TRAINING + np.digitize(turned, [1 - test - validation, 1 - test])
        part = _with_gaps(part, steps, gap)
        variance = min(_variance(targets[part[labelled] == each]) for each in list(Part)[1:])
        if variance > best_variance:
            best, best_variance = part, variance
        if variance >= MIN_VARIANCE_SHARE:
            break
    best[_only_for_training(dataset)[dataset.episode]] = Part.TRAINING
    return Split(best, whole_steps // (2 * memory - 1))


def _only_for_training(dataset: Dataset) -> np.ndarray:
    """By episode: the synthetic ones, and those that they were made from."""
    only = dataset.is_synthetic.copy()
    for origin in filter(None, (source.made_from for source in dataset.sources)):
        own = dataset.episodes_of(origin.key)
        only[own] |= np.isin(dataset.number[own], origin.episodes)
    return only


def _standardised(targets: np.ndarray) -> np.ndarray:
    """The numbers that vary. An unknown one, as of a point that is unseen, counts as its mean."""
    targets = targets[:, np.fmax.reduce(targets) > np.fmin.reduce(targets)]
    return np.nan_to_num((targets - np.nanmean(targets, axis=0)) / np.nanstd(targets, axis=0))


def _steps(dataset: Dataset) -> np.ndarray:
    task, firsts = dataset.task, dataset.starts[1:-1]
    window, elapsed_s = task.window, np.diff(dataset.stamps_s, prepend=dataset.stamps_s[0])
    continues = (elapsed_s[firsts] > 0) & (elapsed_s[firsts] <= longest_step_s(window))
    # Episodes that are each scored at one moment are separate events, even in one recording.
    continues &= (np.diff(dataset.source) == 0) & (task.scored_at is None)
    unbroken = np.append(continues, False) | np.append(False, continues)
    step_s = window.span_s + MAX_HOLE * window.gap_s + task.target.horizon_s
    advance = np.where(unbroken[dataset.episode], elapsed_s / max(step_s, window.gap_s), 0)
    advance[firsts[~continues]] = 1
    return advance.cumsum()


def _memory_steps(steps: np.ndarray, targets: np.ndarray) -> int:
    """After how many steps the standardised labels no longer resemble what they were."""
    _, firsts, counts = np.unique(steps, return_index=True, return_counts=True)
    means = np.add.reduceat(targets, firsts) / counts[:, None]
    means -= means.mean(axis=0)
    limit = max(MAX_CORRELATION, 2 / math.sqrt(len(means))) * (means**2).sum()
    lag = 1
    while lag < len(means) and (means[lag:] * means[:-lag]).sum() > limit:
        lag = math.ceil(1.2 * lag)
    return lag


def _progress(dataset: Dataset, steps: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """How far each frame is through the labelled part of its source, from 0 to 1."""
    source = dataset.source[dataset.episode]
    apart = np.zeros(len(dataset.sources), bool)
    count = sum(not each.made_from for each in dataset.sources)
    for index in range(len(apart)) if count < MANY_SOURCES else ():
        own = steps[labelled[source[labelled] == index]]
        apart[index] = len(np.unique(own.astype(int))) >= MIN_SOURCE_STEPS
    block = np.where(apart[source], source, -1)
    progress = np.zeros(len(steps))
    for each in np.unique(block[labelled]):
        places = np.unique(steps[labelled[block[labelled] == each]])
        ranks = np.minimum(places.searchsorted(steps[block == each]), len(places) - 1)
        progress[block == each] = (ranks + 0.5) / len(places)
    return progress


def _with_gaps(part: np.ndarray, steps: np.ndarray, gap: float) -> np.ndarray:
    """Nothing is used within `gap` of the test part, nor trained on within it of validation."""
    part = part.copy()
    for held_out in (Part.TEST, Part.VALIDATION):
        places = np.concatenate([[-np.inf], steps[part == held_out], [np.inf]])
        after = places.searchsorted(steps)
        distance = np.minimum(places[after] - steps, steps - places[after - 1])
        part[(part < held_out) & (distance < gap - 1e-6)] = Part.GAP
    return part


def _variance(targets: np.ndarray) -> float:
    return float(np.minimum(targets.var(axis=0), 1).mean()) if targets.size else -1.0
