"""The spots of some windows, held in memory, and the size at which to look for them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_training.network.fitting import compiled
from srl_training.network.network import window_pictures
from srl_training.trunks.motion.paths import Paths, find_paths, unexplained
from srl_training.trunks.motion.spots import SpotFinder

# Frames are averaged down by powers of two, to a shorter side between these.
MIN_SIDE_PX, MAX_SIDE_PX = 48, 512
# Spots that leave this share of a constant's error are not what the target depends on.
MAX_UNEXPLAINED = 0.65
# A larger spot doesn't fit in its patch.
MAX_AREA_PX = 45


@dataclass(frozen=True)
class Sample:
    """By window, frame and spot. `places` are those of the patches, and `centres` of the spots."""

    windows: Windows
    pixel: float
    patches: np.ndarray
    places: np.ndarray
    centres: np.ndarray
    areas_px: np.ndarray
    looks: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, windows: Windows, camera: int, shrink: int) -> Self:
        finder = SpotFinder(dataset.task.window.cameras[camera], shrink)
        find, describe, parts = compiled(finder), compiled(finder.describe), []
        for batch in window_pictures(dataset, windows, camera):
            patches, places, strengths = (part.numpy() for part in find(batch))
            described = describe(patches, places, strengths)
            parts.append([patches.round().astype(np.uint8), places, *map(np.array, described)])
        return cls(windows, finder.pixel, *map(np.concatenate, zip(*parts, strict=True)))

    def in_paths(self, values: np.ndarray) -> np.ndarray:
        """The part that paths run through: the last three frames of windows with a target."""
        return values[self.windows.present, -3:]

    def paths(self, rng: np.random.Generator) -> Paths:
        centres, looks = self.in_paths(self.centres), self.in_paths(self.looks)
        return find_paths(centres, looks, labels_of(self.windows), self.pixel, rng)


def labels_of(windows: Windows) -> np.ndarray:
    return np.hstack([windows.targets, windows.extras])[windows.present]


def choose_shrink(
    dataset: Dataset, windows: Windows, camera: int, rng: np.random.Generator
) -> tuple[int, bool]:
    """The least at which the thing is found and fits in a patch, and whether it is found at all."""
    side_px = min(dataset.task.window.cameras[camera].shape[:2])
    shrinks = [2**n for n in range(8) if MIN_SIDE_PX <= side_px / 2**n <= MAX_SIDE_PX] or [1]
    errors = {}
    for shrink in shrinks:
        sample = Sample.of(dataset, windows, camera, shrink)
        paths = sample.paths(rng)
        everywhere = Paths(paths.spots, np.ones_like(paths.is_found))
        # The labels have had a say in these paths, but among so few spots they can't invent one.
        error = unexplained(everywhere.of(sample.in_paths(sample.centres)), labels_of(windows))
        errors[shrink] = error
        area_px = np.median(paths.of(sample.in_paths(sample.areas_px)))
        if error <= MAX_UNEXPLAINED and area_px <= MAX_AREA_PX:
            return shrink, True
    best = min(errors, key=errors.__getitem__)
    return best, errors[best] <= MAX_UNEXPLAINED
