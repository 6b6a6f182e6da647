"""Whether a frame looks like those that the model was trained on.

The training frames give a histogram of each trait of each cell. A frame is familiar if those
explain it better than each rival does: a picture of anything, one with red and blue swapped, one
turned upside down, and one flipped. How much better is learned from stretches that are held out,
so a rival that the training frames can't be told from refuses nothing.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from math import prod
from operator import ge
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import model_validator

from srl_common.config import Config
from srl_encoder.picture_traits import BINS, SHAPE, negated, sketch, traits_of

# Few and long, so that a stretch shares little with the rest.
STRETCHES = 5
# In nats for each trait: of a camera that may see anything, of one that moves, and of a still one.
USUAL_SCORES = (0, 0.25, 1)
# The share of cells that may show anything at all, which bounds what a new object can weigh.
STRAY_SHARE = 0.3
STEPS_PER_NAT = 32
LOWEST_SCORE = np.iinfo(np.int8).min / STEPS_PER_NAT
CONTRAST_FACTOR, CONTRAST_SLACK = 0.5, 0.02
THUMBNAIL_PX = 16
MAX_MISSED_SHARE = 0.1
# In a stream, up to so many frames pass unchecked if they differ from the last one that passed by
# under this share of its light. A still camera's frames mostly do, and the check is slow.
MAX_UNCHECKED_FRAMES, MAX_UNCHECKED_CHANGE = 7, 0.03


class Rival(NamedTuple):
    """Another explanation of a frame. `histograms` makes its own from those of training.

    The limit lies below all but `rare_percent` of the held-out scores, by `margin` times their
    distance from the usual score. However alike those are, a frame needs no more than `enough`,
    which has a score for each of `USUAL_SCORES`.

    A frame that is changed as a rival that `is_mirror` describes gets minus its score. If many
    such frames would pass, the limit is no guard and would only refuse new scenery, so it has none.
    """

    histograms: Callable[[np.ndarray], np.ndarray]
    rare_percent: float = 0.5
    margin: float = 0.3
    enough: tuple[float, ...] = (-0.06, -0.085, -0.16)
    is_mirror: bool = True

    def limit(self, scores: np.ndarray) -> float:
        rare, usual = np.percentile(scores, [self.rare_percent, 50])
        enough = np.interp(usual, USUAL_SCORES, self.enough)
        limit = min(rare - self.margin * (usual - rare), enough)
        is_weak = self.is_mirror and np.mean(-scores >= limit) > MAX_MISSED_SHARE
        return LOWEST_SCORE if is_weak else limit


RIVALS = (
    # Anything: the usual traits in no order, and others. Wrong pictures score only a little below
    # zero against it, so one odd stretch must not set the limit.
    Rival(
        lambda shares: (shares.mean(axis=(1, 2), keepdims=True) + 1 / BINS) / 2,
        rare_percent=3,
        margin=0.18,
        enough=(-0.04, 0, 0.5),
        is_mirror=False,
    ),
    Rival(lambda shares: negated(shares, 'redness')),
    Rival(lambda shares: negated(shares[:, ::-1, ::-1], 'down', 'across')),
    Rival(lambda shares: negated(shares[:, ::-1], 'down')),
)


class UsualPicture(Config):
    """`histograms` are of `SHAPE`, in 255ths, as base 64. `min_scores` has one for each rival.

    Earlier cards have a thumbnail instead: `usual`, `spread` and `max_strangeness`.
    """

    min_contrast: float
    histograms: str = ''
    min_scores: tuple[float, ...] = ()
    usual: tuple[int, ...] = ()
    spread: tuple[int, ...] = ()
    max_strangeness: float = 0

    @model_validator(mode='after')
    def _is_whole(self) -> Self:
        sizes = len(b64decode(self.histograms)), len(self.min_scores)
        has_thumbnail = len(self.usual) == len(self.spread) == 3 * THUMBNAIL_PX**2
        if sizes != (prod(SHAPE), len(RIVALS)) and (self.histograms or not has_thumbnail):
            raise ValueError('some of its numbers are missing')
        return self

    @classmethod
    def of(cls, frames: Iterable[np.ndarray]) -> Self:
        """The frames are in order of time."""
        rng = np.random.default_rng(0)
        pairs = [(traits_of(each), traits_of(_relit(each, rng))) for each in map(sketch, frames)]
        bins = np.array([[traits.bins for traits in pair] for pair in pairs], np.int32)
        stretches = np.array_split(bins, min(STRETCHES, len(bins)))
        counts = np.array([np.bincount(each.ravel(), minlength=prod(SHAPE)) for each in stretches])
        scores = []
        for stretch, others in zip(stretches, counts.sum(axis=0) - counts, strict=True):
            evidence = _evidence(_histograms(others))
            scores += [_scores(evidence, each) for pair in stretch for each in pair]
        contrast = np.percentile([plain.contrast for plain, _ in pairs], 0.5)
        return cls(
            min_contrast=CONTRAST_FACTOR * contrast - CONTRAST_SLACK,
            histograms=b64encode(_histograms(counts.sum(axis=0)).tobytes()).decode(),
            min_scores=tuple(map(Rival.limit, RIVALS, np.transpose(scores))),
        )


class Familiarity:
    """Called on a prepared frame. A covered lens or a dark room also fails for lack of contrast."""

    def __init__(self, picture: UsualPicture) -> None:
        self._picture = picture
        if picture.histograms:
            self._evidence = _evidence(np.frombuffer(b64decode(picture.histograms), np.uint8))
        else:
            self._usual = np.array(picture.usual, np.float32)
            self._limits = np.array(picture.spread, np.float32) * picture.max_strangeness

    def __call__(self, frame: np.ndarray) -> bool:
        picture = self._picture
        if not picture.histograms:
            return self._is_near_thumbnail(frame)
        bins, contrast = traits_of(sketch(frame))
        scores = _scores(self._evidence, bins)
        return contrast >= picture.min_contrast and all(map(ge, scores, picture.min_scores))

    def _is_near_thumbnail(self, frame: np.ndarray) -> bool:
        """Most of the thumbnail, less its median colour, must be within its usual spread."""
        size = (THUMBNAIL_PX, THUMBNAIL_PX)
        cells = cv2.resize(frame, size, interpolation=cv2.INTER_AREA).reshape(-1, 3)
        middle = np.sort(cells.T.copy(), kind='stable')[:, len(cells) // 2]
        thumbnail = np.subtract(cells, middle, dtype=np.float32).ravel()
        strange = np.count_nonzero(np.abs(thumbnail - self._usual) > self._limits)
        darkest, brightest = cv2.minMaxLoc(thumbnail)[:2]
        has_contrast = brightest - darkest >= self._picture.min_contrast
        return bool(2 * strange <= len(thumbnail) and has_contrast)


class StreamFamiliarity:
    """Called on one camera's frames in turn."""

    def __init__(self, check: Familiarity) -> None:
        self._check, self._unchecked_left = check, 0
        self._passed: np.ndarray = np.zeros(0)

    def __call__(self, frame: np.ndarray) -> bool:
        sample = cv2.resize(frame, (THUMBNAIL_PX, THUMBNAIL_PX))
        if self._unchecked_left:
            change = cv2.norm(sample, self._passed, cv2.NORM_RELATIVE | cv2.NORM_L1)
            if change < MAX_UNCHECKED_CHANGE:
                self._unchecked_left -= 1
                return True
        is_familiar = self._check(frame)
        self._passed, self._unchecked_left = sample, MAX_UNCHECKED_FRAMES * is_familiar
        return is_familiar


def _relit(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With another exposure, gamma and white balance, some noise, and compression."""
    gains = np.exp(rng.uniform(-0.4, 0.3) + rng.uniform(-0.07, 0.07, 3))
    levels = np.linspace(0, 1, 256)[None, :, None] ** np.exp(rng.uniform(-0.2, 0.2))
    relit = cv2.LUT(picture, (255 * levels * gains + rng.uniform(-10, 10)).astype(np.float32))
    noisy = relit + rng.uniform(0, 10) * (rng.random(relit.shape, np.float32) - 0.5)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 100)))
    _, jpeg = cv2.imencode('.jpg', noisy.clip(0, 255).astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def _histograms(counts: np.ndarray) -> np.ndarray:
    # A value near the edge of a bin could as well have been in the next.
    padded = np.pad(counts.reshape(-1, BINS), ((0, 0), (1, 1)), 'edge')
    blurred = padded[:, :-2] + 14 * padded[:, 1:-1] + padded[:, 2:]
    totals = np.maximum(blurred.sum(axis=1, keepdims=True), 1)
    return np.round(255 * blurred / totals).astype(np.uint8)


def _evidence(histograms: np.ndarray) -> np.ndarray:
    """For each bin, the log odds against the four rivals, as the four bytes of one number."""
    shares = histograms.reshape(SHAPE) / 255
    rivals = (rival.histograms(shares) for rival in RIVALS)
    stray = STRAY_SHARE / BINS
    odds = np.stack([np.log((shares + stray) / (rival + stray)) for rival in rivals], axis=-1)
    return np.round(STEPS_PER_NAT * odds).astype(np.int8).view(np.int32).ravel()


def _scores(evidence: np.ndarray, bins: np.ndarray) -> list[float]:
    """The mean log odds of a frame's traits against each rival."""
    means = cv2.mean(evidence.take(bins).view(np.int8).reshape(1, -1, 4))
    return [mean / STEPS_PER_NAT for mean in means]
