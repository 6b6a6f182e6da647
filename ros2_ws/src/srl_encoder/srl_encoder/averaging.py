"""One estimate from all the windows of an event, for a point that holds until the event ends.

Windows are averaged by their covariances. Part of their error is common to them, and doesn't
average out. This runs on every frame, so it is in plain numbers: a point is a complex one.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from srl_common.config import Config
from srl_encoder.estimate import Estimate

# In squared standard deviations from the average: beyond the first a window counts for less, and
# beyond the second it is of something else.
DOUBTFUL, FOREIGN = 6.0, 100.0
# So is one whose end is off by more than a gap and this share of the time that is left.
END_TOLERANCE_SHARE = 0.1
# A window's weight falls by e in this many gaps, since the common error changes on the way.
MEMORY_GAPS = 3.0
# Windows close in time share this much more of their error. That falls by e in so many gaps.
PASSING_CORRELATION, PASSING_GAPS = 0.6, 0.5
# The usual scatter counts as this many windows, beside the scatter that is seen.
PRIOR_WINDOWS = 3.0
# Beyond this many times the usual scatter, some windows are sure but wrong, and may have won.
SUSPECT_SCATTER = 3.0
# An estimate outlasts the last window by this many times as long as sure ones came in a row. A
# look-alike passes for a target only briefly, so the first part of a gap earns nothing.
COASTING_FACTOR, TRIAL_GAPS = 10.0, 0.3
# Among more windows than this, one that is sure while its neighbours aren't is so by chance.
FEW_WINDOWS = 3
# Where windows come quickly, a lone one needs this confidence, or else waits for the next.
LONE_CONFIDENCE = 0.9


class Averaging(Config):
    """The target's first two numbers hold until the output named `countdown` reaches zero.

    `correlation` is that of the errors of two windows that share no frame. `state_slopes` has, for
    each number of the state, how it changes with those two.
    """

    countdown: str
    correlation: float = Field(ge=0, lt=1)
    state_slopes: tuple[tuple[float, float], ...]


@dataclass(slots=True)
class Ellipse:
    """A symmetric 2×2 matrix, which takes z to `mean` z + `stretch` z̄.

    Its eigenvalues are `mean` ± |`stretch`|.
    """

    mean: float
    stretch: complex

    @property
    def determinant(self) -> float:
        return self.mean**2 - abs(self.stretch) ** 2

    def inverse(self) -> 'Ellipse':
        determinant = self.determinant
        return Ellipse(self.mean / determinant, -self.stretch / determinant)

    def times(self, point: complex) -> complex:
        return self.mean * point + self.stretch * point.conjugate()

    def plus(self, other: 'Ellipse', weight: float = 1.0, own_weight: float = 1.0) -> 'Ellipse':
        return Ellipse(
            own_weight * self.mean + weight * other.mean,
            own_weight * self.stretch + weight * other.stretch,
        )


@dataclass(slots=True)
class Sighting:
    """What one window says. It `is_sure` if it could be published alone.

    `previous_s` is the stamp of the window before, whatever that showed.
    """

    estimate: Estimate
    stamp_s: float
    previous_s: float
    point: complex
    covariance: Ellipse
    end_s: float
    is_sure: bool


class Track:
    """The average of sightings that agree. `support` counts the sure ones of about the last gap."""

    def __init__(self, first: Sighting, gap_s: float, correlation: float) -> None:
        self._gap_s, self._lasting_correlation = gap_s, correlation
        self.last, self.point, self.end_s = first, first.point, first.end_s
        self._information = self._covariance = Ellipse(0.0, 0j)
        # Sums over the windows of weight × precision, weight² × precision and weight × its root.
        self._total = self._own = self._common = 0.0
        self._surprises = self._count = self._support = self._sure_s = 0.0
        self._start_s = first.stamp_s
        self._include(first, 1.0)

    def support(self, stamp_s: float) -> float:
        return self._support * math.exp((self.last.stamp_s - stamp_s) / self._gap_s)

    def holds_at(self, stamp_s: float) -> bool:
        """Whether it may be published at that frame."""
        if stamp_s == self.last.stamp_s:
            return self._sure_s > 0 or self._stands_alone()
        coasting_s = COASTING_FACTOR * (self._sure_s - TRIAL_GAPS * self._gap_s)
        return self.last.stamp_s < stamp_s < min(self.last.stamp_s + coasting_s, self.end_s)

    def _stands_alone(self) -> bool:
        last = self.last
        is_quick = last.stamp_s - last.previous_s < self._gap_s / 2
        waits = is_quick and last.estimate.confidence < LONE_CONFIDENCE
        return last.is_sure and self._count < FEW_WINDOWS and not waits

    def is_current(self, stamp_s: float) -> bool:
        return self.last.stamp_s < stamp_s < self.end_s + self._gap_s

    def add(self, sighting: Sighting) -> bool:
        """False if it is of something else."""
        miss = sighting.point - self.point
        expected = sighting.covariance.plus(self._covariance)
        surprise = (miss.conjugate() * expected.inverse().times(miss)).real
        left_s = self.end_s - sighting.stamp_s
        tolerance_s = self._gap_s + END_TOLERANCE_SHARE * left_s
        if surprise > FOREIGN or abs(sighting.end_s - self.end_s) > tolerance_s:
            return False
        # It has two numbers, and the error that it shares with the average doesn't show.
        self._surprises += surprise / 2 / (1 - self._correlation)
        self._count += 1
        if sighting.is_sure and self.last.is_sure and sighting.previous_s == self.last.stamp_s:
            self._sure_s += min(sighting.stamp_s - sighting.previous_s, self._gap_s)
        self._include(sighting, DOUBTFUL / max(surprise, DOUBTFUL))
        return True

    def scatter(self) -> float:
        """The variance of its windows about it, as a multiple of what they claim."""
        return (self._surprises + PRIOR_WINDOWS) / (self._count + PRIOR_WINDOWS)

    def covariance(self) -> Ellipse:
        """Wider where the windows scatter more than usual, and narrower where less."""
        if (scatter := self.scatter()) < 1:
            # The more of their error is common, the less their agreement proves.
            scatter **= (1 - self._lasting_correlation) ** 2
        shares = (1 - self._correlation) * self._own + self._correlation * self._common**2
        factor = scatter * shares / self._total
        return Ellipse(factor * self._covariance.mean, factor * self._covariance.stretch)

    def _include(self, sighting: Sighting, weight: float) -> None:
        stamp_s = sighting.stamp_s
        kept = math.exp((self.last.stamp_s - stamp_s) / (MEMORY_GAPS * self._gap_s))
        information = sighting.covariance.inverse()
        self._information = self._information.plus(information, weight, kept)
        self._covariance = self._information.inverse()
        pull = information.times(sighting.point - self.point)
        self.point += weight * self._covariance.times(pull)
        precision = math.sqrt(information.determinant)
        self._total = kept * self._total + weight * precision
        self._own = kept**2 * self._own + weight**2 * precision
        self._common = kept * self._common + weight * math.sqrt(precision)
        self.end_s += weight * precision / self._total * (sighting.end_s - self.end_s)
        self._support = self.support(stamp_s) + sighting.is_sure
        youth = math.exp((self._start_s - stamp_s) / (PASSING_GAPS * self._gap_s))
        self._correlation = 1 - (1 - self._lasting_correlation) * (1 - PASSING_CORRELATION * youth)
        self.last = sighting


class Averager:
    """Keeps the track with the most support, and one rival: the next event, or a run of errors."""

    def __init__(self, settings: Averaging, gap_s: float, names: tuple[str, ...]) -> None:
        """`names` are the target's, among which the countdown may be."""
        self._settings, self._gap_s = settings, gap_s
        self._column = names.index(settings.countdown) if settings.countdown in names else None
        self._tracks: list[Track] = []
        self._window_s = math.nan

    def clear(self) -> None:
        self._tracks = []

    def add(self, estimate: Estimate, stamp_s: float, has_target: bool, is_sure: bool) -> None:
        """Take a window. Tracks that have ended go, as do those ahead of a clock that went back."""
        self._tracks = [track for track in self._tracks if track.is_current(stamp_s)]
        if has_target and (sighting := self._sighting(estimate, stamp_s, is_sure)):
            if not any(track.add(sighting) for track in self._tracks):
                self._tracks[1:] = [Track(sighting, self._gap_s, self._settings.correlation)]
            if len(self._tracks) > 1:
                self._tracks.sort(key=lambda track: -track.support(stamp_s))
        self._window_s = stamp_s

    def _sighting(self, estimate: Estimate, stamp_s: float, is_sure: bool) -> Sighting | None:
        x, y = estimate.prediction.tolist()[:2]
        variance_x, variance_y = (sigma * sigma for sigma in estimate.sigma.tolist()[:2])
        shared = complex(*estimate.shared.tolist()[:2])
        covariance = Ellipse(
            (variance_x + variance_y + abs(shared) ** 2) / 2,
            (variance_x - variance_y + shared * shared) / 2,
        )
        if self._column is None:
            end_s = stamp_s + float(estimate.extras[self._settings.countdown])
        else:
            end_s = stamp_s + float(estimate.prediction[self._column])
        if not (covariance.determinant > 0 and math.isfinite(x + y + end_s + covariance.mean)):
            return None
        return Sighting(
            estimate, stamp_s, self._window_s, complex(x, y), covariance, end_s, is_sure
        )

    def doubt(self) -> float:
        """How many times surer than one window the last estimate must be, to be published."""
        return max(self._tracks[0].scatter() / SUSPECT_SCATTER, 1.0)

    def coast(self, stamp_s: float) -> Estimate | None:
        """At a frame that ends no window. One with a repeated or earlier stamp gets nothing."""
        return self.estimate(stamp_s) if stamp_s > self._window_s else None

    def estimate(self, stamp_s: float) -> Estimate | None:
        """That of the track's last window, moved to the average."""
        if not self._tracks or not (track := self._tracks[0]).holds_at(stamp_s):
            return None
        last, point = track.last.estimate, track.point
        ellipse = track.covariance()
        least = math.sqrt(ellipse.mean - abs(ellipse.stretch))
        longest = cmath.sqrt(2 * ellipse.stretch)
        prediction = np.array([point.real, point.imag, *last.prediction.tolist()[2:]])
        others = list(map(math.hypot, last.sigma.tolist()[2:], last.shared.tolist()[2:]))
        extras, left_s = dict(last.extras), max(track.end_s - stamp_s, 0.0)
        if self._column is None:
            extras[self._settings.countdown] = np.array(left_s)
        else:
            prediction[self._column] = left_s
        shift = point - track.last.point
        moves = [x * shift.real + y * shift.imag for x, y in self._settings.state_slopes]
        return Estimate(
            latent=last.latent + np.array(moves, np.float32),
            prediction=prediction,
            confidence=last.confidence,
            sigma=np.array([least, least, *others]),
            shared=np.array([longest.real, longest.imag] + [0.0] * len(others)),
            extras=extras,
        )
