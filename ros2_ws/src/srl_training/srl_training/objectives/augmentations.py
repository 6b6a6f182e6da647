"""Made-up windows without a target, from the features of real ones.

Real recordings show few of the motions that a target could be mistaken for.
"""

from collections.abc import Callable

import numpy as np

from srl_common.task import Augmentation

# How many windows of a batch each augmentation replaces.
WINDOWS_EACH = 32

Maker = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""From two arrays of windows × frames × features to a third."""


def _jumps(windows: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One window's start and another's end: something appears, vanishes or jumps."""
    count, frames = windows.shape[:2]
    after_cut = np.arange(frames)[:, None] >= rng.integers(1, frames, (count, 1, 1))
    return np.where(after_cut, others, windows)


def _other_motions(windows: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same thing at rest, moving evenly, or accelerating as the target never does."""
    count, frames, features = windows.shape
    time = np.linspace(-1, 1, frames)[:, None]

    def line_and_bend(each: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        line = time * (each[:, -1:] - each[:, :1]) / 2
        return line, each - line - (each[:, -1:] + each[:, :1]) / 2

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (count, 1, 1))

    (line, bend), (other_line, _) = line_and_bend(windows), line_and_bend(others)
    place = windows[np.arange(count), rng.integers(frames, size=count)][:, None]
    line = np.where(rng.random((count, 1, features)) < 0.5, other_line, line)
    # Products of uniform numbers are mostly small, as the motions of a thing in a hand are.
    swerve = rng.normal(size=(count, 1, features)) * np.median(np.abs(bend), axis=0)
    swerve *= uniform(0, 3) * uniform(0, 1)
    return place + line * uniform(0, 1.2) + bend * uniform(-1, 0.9) * uniform(0, 1) ** 0.5 + swerve


_MAKERS: dict[Augmentation, Maker] = {'jumps': _jumps, 'other_motions': _other_motions}


def add_counterexamples(
    batches: np.ndarray,
    present: np.ndarray,
    pool: np.ndarray,
    names: tuple[Augmentation, ...],
    rng: np.random.Generator,
) -> None:
    """Replace the first windows of each batch by ones made from `pool`, and mark them absent."""
    # Any two positions could belong to one motion, so these show only from three frames on.
    makers = [_MAKERS[name] for name in names if name in _MAKERS and pool.shape[1] > 2]
    for index, make in enumerate(makers):
        rows = np.s_[:, index * WINDOWS_EACH : (index + 1) * WINDOWS_EACH]
        windows, others = pool[rng.integers(len(pool), size=(2, len(batches) * WINDOWS_EACH))]
        batches[rows] = make(windows, others, rng).reshape(batches[rows].shape)
        present[rows] = 0
