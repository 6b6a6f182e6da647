"""Finds when each throw left the hand, from a second look at the frames around that time.

Near its thrower, a ball is part of one large moving blob. But by now its look and its path are
known, so it can be followed back to where it leaves that path.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from srl_tasks.catching.finding.calibrating import Calibration
from srl_tasks.catching.finding.judging import Finding

# The release is sought this long before and after the first guess, and the ball's look is taken
# from the sightings up to this long after it.
EARLIER_S, LATER_S, LOOK_S = 0.35, 0.1, 0.3
# For this long before the release, a hand gives the ball one of these accelerations beyond gravity.
SWING_S, PUSHES = 0.12, (10, 15, 22, 32, 48)
# Patches are scaled to a ball of this radius, and reach this far from its path.
RADIUS_PX, REACH_PX = 3.5, 44
# A spot is the ball if it is this much like it, as a share of how like it the sightings are.
MIN_LIKENESS = 0.45


class Releases:
    """Give `see` the frames at the `wanted` stamps. `findings` then have their better releases."""

    def __init__(self, found: Calibration, findings: Sequence[Finding]) -> None:
        self._blobs, self._setup, self.findings = found.blobs, found.setup, list(findings)
        self.wanted: dict[float, list[tuple[int, int]]] = defaultdict(list)
        self._frames: dict[int, range] = {}
        self._patches: dict[int, list[np.ndarray]] = defaultdict(list)
        for n, finding in enumerate(findings):
            if not finding.reason:
                ends_s = finding.release_s + np.array([-EARLIER_S - SWING_S, LOOK_S])
                self._frames[n] = range(*found.blobs.stamps_s.searchsorted(ends_s))
                for frame in self._frames[n]:
                    self.wanted[found.blobs.recorded_s[frame]].append((n, frame))

    def see(self, stamp_s: float, rgb: np.ndarray) -> None:
        for n, frame in self.wanted.pop(stamp_s, ()):
            self._patches[n].append(self._patch(rgb, self.findings[n], frame))
            if len(self._patches[n]) == len(self._frames[n]):
                self.findings[n] = self._released(n, np.array(self._patches.pop(n), np.float32))

    def _patch(self, rgb: np.ndarray, finding: Finding, frame: int) -> np.ndarray:
        """Centred where the ball would be, had it always flown."""
        assert finding.flight
        setup = self._setup
        pixels, _, scales = setup.see(*finding.flight.at(setup, self._blobs.stamps_s[[frame]]))
        step = setup.radius_m * scales[0] / RADIUS_PX
        warp = np.column_stack([step * np.eye(2), pixels[0] - step * REACH_PX])
        size = (2 * REACH_PX + 1,) * 2
        return cv2.warpAffine(rgb, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def _released(self, n: int, patches: np.ndarray) -> Finding:
        finding, frames = self.findings[n], self._frames[n]
        is_seen = np.isin(frames, self._blobs.frame[finding.members])
        if not is_seen.any():
            return finding
        times_s = self._blobs.stamps_s[frames] - finding.release_s
        maps = _likeness(patches, is_seen)
        if (usual := np.median(maps[is_seen, REACH_PX, REACH_PX])) < 0.1:
            return finding
        # By release, push and frame: how far the ball is from the middle of the patch.
        releases_s = np.arange(-EARLIER_S, LATER_S, 0.004)
        before_s = (releases_s[:, None] - times_s)[:, None]
        pushes = np.outer(PUSHES, np.exp(2j * np.pi * np.arange(36) / 36)).reshape(-1, 1)
        offsets = pushes * before_s.clip(0) ** 2 / 2 * RADIUS_PX / self._setup.radius_m
        places = np.broadcast_arrays(
            range(len(maps)), *np.add([offsets.imag, offsets.real], REACH_PX)
        )
        evidence = ndimage.map_coordinates(maps / usual, places, order=1) - MIN_LIKENESS
        # A hand may hide the ball that it holds, but a ball in flight should be seen.
        held = evidence.clip(0) * (before_s < SWING_S)
        scores = np.where(before_s > 0, held, evidence.clip(-0.2)).sum(axis=2).max(axis=1)
        release_s = finding.release_s + np.average(
            releases_s, weights=np.exp(8 * (scores - scores.max()))
        )
        return replace(finding, release_s=float(release_s))


def _likeness(patches: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """At each pixel, how much more a disc has the colours of the seen ball than the ring around."""
    distances = np.hypot(*np.indices(patches.shape[1:3]) - REACH_PX)
    colors = patches[is_seen][:, distances < 0.75 * RADIUS_PX].reshape(-1, 3)
    whitening = np.linalg.cholesky(np.linalg.inv(np.cov(colors.T) + 6**2 * np.eye(3)))
    surprises = np.square((patches - colors.mean(axis=0)) @ whitening).sum(axis=3)
    reach = round(2 * RADIUS_PX)
    near = distances[
        REACH_PX - reach : REACH_PX + reach + 1, REACH_PX - reach : REACH_PX + reach + 1
    ]
    disc, ring = near < RADIUS_PX, (near >= 1.1 * RADIUS_PX) & (near < 1.7 * RADIUS_PX)
    kernel = disc / disc.sum() - ring / ring.sum()
    return np.array([cv2.filter2D(each, -1, kernel) for each in np.exp(-surprises / 8)])
