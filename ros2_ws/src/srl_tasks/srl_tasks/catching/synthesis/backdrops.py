"""The frames of a real flight with its ball taken out. People and robots still move in them."""

from dataclasses import dataclass

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label
from srl_tasks.catching.finding.flights_file import FittedThrow
from srl_tasks.catching.synthesis.look import Box, Shape, Sighting
from srl_tasks.catching.synthesis.view import View

# What is taken out is wider than the ball, whose size and place are not exact.
ERASED_SIZE, ERASED_BLUR_PX = 1.3, 0.7
# What lies behind the ball is the median of so many other frames.
DONORS = 3


@dataclass(frozen=True)
class Backdrops:
    """`taken_s` is the best guess of when each frame was taken, which its stamp may miss."""

    stamps_s: np.ndarray
    taken_s: np.ndarray
    frames: np.ndarray
    sightings: list[Sighting]


def without_ball(dataset: Dataset, episode: int, throw: FittedThrow, view: View) -> Backdrops:
    rows = np.arange(*dataset.starts[episode : episode + 2])
    rows = rows[dataset.labels[rows] == Label.PRESENT]
    stamps_s, real = dataset.stamps_s[rows], dataset.frames(rows)
    seen = np.array(throw.sightings)
    nearest = seen[np.abs(stamps_s[:, None] - seen[:, 0]).argmin(axis=1)]
    is_seen = np.abs(nearest[:, 0] - stamps_s) < 1e-4
    taken_s = np.where(is_seen, nearest[:, 1], stamps_s)
    spots = view.spots(*throw.at(view.setup, taken_s))
    for n in np.flatnonzero(is_seen).tolist():
        spots[n] = spots[n]._replace(pixel=view.in_frame(nearest[n, 2:]))
    erased = Shape(ERASED_SIZE, ERASED_BLUR_PX, view.setup.exposure_s)
    boxes = [erased.box(spot, real[0].shape) for spot in spots]
    # The light may flicker.
    lights = real[:, ::7, ::7].mean(axis=(1, 2), dtype=np.float32) + 1
    frames, sightings = real.copy(), []
    for n, (spot, box) in enumerate(zip(spots, boxes, strict=True)):
        by_time = np.argsort(np.abs(stamps_s - stamps_s[n])).tolist()
        donors = [other for other in by_time if not _overlap(box, boxes[other])][:DONORS]
        if not real[n][box].size:
            continue
        # A ball that flies straight at the camera never uncovers what is behind it.
        donors = donors or by_time[-1:]
        behind = np.median([real[d][box] * (lights[n] / lights[d]) for d in donors], axis=0)
        frames[n][box] = (behind + 0.5).clip(0, 255)
        if is_seen[n]:
            within = spot._replace(pixel=spot.pixel - (box[1].start, box[0].start))
            sightings.append(Sighting(within, real[n][box].copy(), frames[n][box].copy()))
    return Backdrops(stamps_s, taken_s, frames, sightings)


def _overlap(one: Box, other: Box) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))
