"""Finds the small things that move in each frame, whatever their colour."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import cv2
import numpy as np

from srl_common.errors import SrlError
from srl_data.importing.survey import split_at_restarts

# A frame is held against those this long before and after it. A ball has moved on by then, even
# from the top of its flight, and a change of scene or light shows in only one of the two.
APART_S = 0.2
# Larger pictures are averaged down, and faster cameras are thinned.
MAX_PIXELS, MAX_RATE_HZ = 1280 * 720, 90
MIN_CONTRAST, MIN_AREA_PX = 7, 3
MAX_BLOBS = 24
# Of the picture's shorter side.
MAX_WIDTH_SHARE = 0.2


@dataclass(frozen=True)
class Blobs:
    """`stamps_s`, `recorded_s` and `starts` are by frame; the rest are by blob, in their order.

    `recorded_s` are the stamps as the source has them, which `stamps_s` may improve on.
    Lengths are in the source's pixels, of which `pixel_px` made one when the blobs were measured.
    `brightening` is the most that a colour channel is above the background: a shadow has none.
    `rests` are things that have just come to lie still: rows of stamp, x, y, width and length.
    """

    stamps_s: np.ndarray
    recorded_s: np.ndarray
    frame: np.ndarray
    pixel: np.ndarray
    width_px: np.ndarray
    length_px: np.ndarray
    contrast: np.ndarray
    brightening: np.ndarray
    starts: np.ndarray
    time_s: np.ndarray
    pixel_px: float
    rests: np.ndarray

    def of_frame(self, frame: int) -> np.ndarray:
        return np.arange(self.starts[frame], self.starts[frame + 1])

    @cached_property
    def step_s(self) -> float:
        """With jitter, dropped frames would move a median."""
        steps_s = np.diff(self.stamps_s)
        middle_s = np.quantile(steps_s, 0.5, method='lower')
        return float(steps_s[np.abs(steps_s / middle_s - 1) < 0.5].mean())


def find_blobs(frames: Iterable[tuple[float, np.ndarray]]) -> Blobs:
    """Holds under half a second of pictures at a time."""
    frames = iter(frames)
    first = list(islice(frames, 9))
    steps_s = np.diff([stamp_s for stamp_s, _ in first])
    if len(first) < 9 or not (steps_s > 0).any():
        raise SrlError('the recording is too short to hold a throw, or its stamps stand still')
    step_s, shape = float(np.median(steps_s[steps_s > 0])), first[0][1].shape
    stride = math.ceil(1 / (step_s * MAX_RATE_HZ))
    shrink = max(math.sqrt(shape[0] * shape[1] / MAX_PIXELS), 1)
    size = round(shape[1] / shrink), round(shape[0] / shrink)
    steadied = _in_steady_light(islice(chain(first, frames), 0, None, stride), shape, size)
    apart = int(np.clip(round(APART_S / (step_s * stride)), 2, 18))
    restless = np.zeros(size[::-1], np.float32)
    stamps_s, tables, rests = [], [], [np.zeros((0, 5))]
    samples: deque[np.ndarray] = deque(maxlen=3)
    for stamp_s, rgb, before, after in _with_neighbours(steadied, apart):
        stamps_s.append(stamp_s)
        tables.append(_measure(rgb, before, after, restless))
        if len(stamps_s) % apart == 0:
            samples.append(rgb)
            if len(samples) == 3:
                rests.append(np.insert(_arrivals([*samples, after]), 0, stamp_s, axis=1))
    runs, _ = split_at_restarts(stamps_s)
    if len(runs) > 1:
        raise SrlError("the camera's clock restarts, so times are ambiguous: label each part alone")
    counts = [len(tables[place]) for place in runs[0].places]
    table = np.concatenate([tables[place] for place in runs[0].places])
    frame, kept_s = np.repeat(np.arange(len(counts)), counts), np.array(runs[0].stamps_s)
    rest, zoom = np.concatenate(rests), np.divide(shape[1::-1], size)
    rest[:, 1:3], rest[:, 3:] = (rest[:, 1:3] + 0.5) * zoom - 0.5, rest[:, 3:] * shrink
    return Blobs(
        stamps_s=kept_s,
        recorded_s=kept_s,
        frame=frame,
        pixel=(table[:, :2] + 0.5) * zoom - 0.5,
        width_px=table[:, 2] * shrink,
        length_px=table[:, 3] * shrink,
        contrast=table[:, 4],
        brightening=table[:, 5],
        starts=np.cumsum([0, *counts]),
        time_s=kept_s[frame],
        pixel_px=shrink,
        rests=rest,
    )


def _in_steady_light(
    frames: Iterable[tuple[float, np.ndarray]], shape: tuple[int, ...], size: tuple[int, int]
) -> Iterator[tuple[float, np.ndarray]]:
    """Smoothed, and without flicker. A rolling shutter turns that into bands, so rows differ."""
    usual = None
    for stamp_s, rgb in frames:
        if rgb.shape != shape:
            raise SrlError(f'the pictures change their size at {stamp_s:.3f} s: label each part')
        if rgb.shape[1::-1] != size:
            rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        rgb = cv2.GaussianBlur(rgb, (3, 3), 0)
        coarse = cv2.resize(rgb, (41, 48)).astype(np.float32) + 1
        usual = coarse if usual is None else usual + 0.03 * (coarse - usual)
        gains = np.median(usual / coarse, axis=1, keepdims=True)
        if np.abs(gains - 1).max() > 0.015:
            by_row = cv2.resize(np.clip(64 * gains, 0, 1e3), (1, size[1]))
            everywhere = cv2.repeat(by_row, 1, size[0])
            rgb = cv2.multiply(rgb, everywhere, scale=1 / 64, dtype=cv2.CV_8U)
        yield stamp_s, rgb


def _with_neighbours(
    frames: Iterable[tuple[float, np.ndarray]], apart: int
) -> Iterator[tuple[float, np.ndarray, np.ndarray, np.ndarray]]:
    """Each frame with two others. At the recording's ends, both lie on one side."""
    held: deque[tuple[float, np.ndarray]] = deque(maxlen=2 * apart + 1)
    is_start = True
    for frame in frames:
        held.append(frame)
        if len(held) < 2 * apart + 1:
            continue
        for place in range(apart) if is_start else ():
            yield *held[place], held[place + apart][1], held[-1][1]
        is_start = False
        yield *held[apart], held[0][1], held[-1][1]
    if is_start:
        raise SrlError('the recording is too short to hold a throw')
    for place in range(apart + 1, len(held)):
        yield *held[place], held[0][1], held[place - apart][1]


def _change(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(one, other))
    return cv2.max(cv2.max(red, green), blue)


def _least_change(change: np.ndarray) -> float:
    """What stands out from the noise."""
    return max(MIN_CONTRAST, 2.5 * float(np.quantile(change[::9, ::9], 0.85)))


def _arrivals(samples: list[np.ndarray]) -> np.ndarray:
    """Rows of x, y, width and length of what is in the last two of four frames, and no others."""
    oldest, before, rgb, after = samples
    change, later = cv2.min(_change(rgb, oldest), _change(rgb, before)), _change(rgb, after)
    table = _components(cv2.subtract(change, later), _least_change(later), change, rgb, before)
    table = table[table[:, 3] < 2 * table[:, 2]]
    return table[np.argsort(-table[:, 4])[:MAX_BLOBS], :4]


def _measure(
    rgb: np.ndarray, before: np.ndarray, after: np.ndarray, restless: np.ndarray
) -> np.ndarray:
    """A row for each blob. `restless` is each pixel's usual change, and is brought up to date."""
    background = cv2.max(cv2.min(before, after), cv2.min(rgb, cv2.max(before, after)))
    change = _change(rgb, background)
    least = _least_change(change)
    above_usual = cv2.subtract(change, cv2.convertScaleAbs(restless, alpha=2))
    cv2.accumulateWeighted(cv2.threshold(change, 3 * least, 0, cv2.THRESH_TRUNC)[1], restless, 0.02)
    table = _components(above_usual, least, change, rgb, background)
    # A ball in front of a person who moves is part of one large blob, but may stand out of it.
    if len(table) and table[:, 4].max() > 6 * least:
        strong = _components(above_usual, 4 * least, change, rgb, background)
        distances = np.linalg.norm(strong[:, None, :2] - table[:, :2], axis=2)
        is_known = (distances < table[:, 2] / 2) & (table[:, 3] < 2 * strong[:, None, 3] + 2)
        table = np.concatenate([table, strong[~is_known.any(axis=1)]])
    table = table[table[:, 2] < MAX_WIDTH_SHARE * min(change.shape)]
    # The middle of a ball that the picture's edge cuts is not where its blob's is.
    inside_px = np.minimum(table[:, :2], np.subtract(rgb.shape[1::-1], 1) - table[:, :2])
    table = table[inside_px.min(axis=1) > table[:, 2] / 2]
    merit = table[:, 4] * table[:, 2] / table[:, 3] * np.minimum(table[:, 2], 5)
    return table[np.argsort(-merit)[:MAX_BLOBS]]


def _components(
    evidence: np.ndarray, least: float, change: np.ndarray, rgb: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """Rows of x, y, width, length, contrast and brightening."""
    mask = cv2.threshold(evidence, least, 1, cv2.THRESH_BINARY)[1]
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    if (found := cv2.findNonZero(mask)) is None:
        return np.zeros((0, 6))
    x, y = found.reshape(-1, 2).T.astype(np.int64)
    count, labels = cv2.connectedComponents(mask)
    blob, values = labels[y, x].astype(int) - 1, change[y, x].astype(float)
    peaks = np.zeros(count - 1)
    np.maximum.at(peaks, blob, values)
    # The weights level off, so that a ball's dim side counts like its bright one.
    weights = np.clip((values / peaks[blob] - 0.15) / 0.3, 0, 1)
    areas = np.bincount(blob, weights)

    def mean(numbers: np.ndarray) -> np.ndarray:
        return np.bincount(blob, weights * numbers) / areas

    mean_x, mean_y = mean(x), mean(y)
    xx, yy, xy = mean(x * x) - mean_x**2, mean(y * y) - mean_y**2, mean(x * y) - mean_x * mean_y
    middle, half = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    # A disc is four standard deviations across.
    width, length = 4 * np.sqrt(middle - half), 4 * np.sqrt(middle + half)
    brightening = mean((rgb[y, x].astype(int) - background[y, x]).max(axis=1).clip(0))
    return np.stack([mean_x, mean_y, width, length, peaks, brightening], 1)[areas >= MIN_AREA_PX]
