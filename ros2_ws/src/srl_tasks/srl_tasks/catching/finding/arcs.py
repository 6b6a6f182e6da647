"""Links blobs into arcs: smooth, bent paths in the picture. This needs no camera."""

from collections.abc import Callable

import numpy as np

from srl_tasks.catching.finding.blobs import Blobs

MIN_BLOBS, SEED_S, MIN_ARC_S = 5, 0.16, 0.2
# How long an arc may go unseen. Its parts on both sides of a longer gap are joined in space.
MAX_GAP_S = 0.14
# What is allowed for the stamps' jitter.
JITTER_S = 0.008
# The fastest fall in the picture, in the ball's widths: a table tennis ball's is 250.
MAX_FALL_PER_S2 = 400
MAX_WIDTH_RATIO, MIN_BEND = 1.8, 0.4

Curve = Callable[[np.ndarray], np.ndarray]
"""From times to pixels."""


class Chains:
    """Lists of blobs of successive frames that move smoothly, the longest first."""

    def __init__(self, blobs: Blobs) -> None:
        self.all = sorted(_link(blobs), key=len, reverse=True)
        self._ends_s = np.reshape([blobs.time_s[chain[[0, -1]]] for chain in self.all], (-1, 2))

    def during(self, start_s: float, end_s: float) -> list[np.ndarray]:
        overlaps = (self._ends_s[:, 0] <= end_s) & (self._ends_s[:, 1] >= start_s)
        return [self.all[place] for place in np.flatnonzero(overlaps)]


def _link(blobs: Blobs) -> list[np.ndarray]:
    before, after = np.full((2, len(blobs.frame)), -1)
    for frame in range(1, len(blobs.stamps_s) - 1):
        first, middle, last = (blobs.of_frame(frame + step) for step in (-1, 0, 1))
        if len(first) and len(middle) and len(last):
            costs = _costs(blobs, first, middle, last).reshape(len(middle), -1)
            is_smooth = costs.min(axis=1) < 1
            earlier, later = np.divmod(costs.argmin(axis=1)[is_smooth], len(last))
            before[middle[is_smooth]], after[middle[is_smooth]] = first[earlier], last[later]
    is_linked = (after >= 0) & (before[after] == np.arange(len(after)))
    chains = []
    for start in np.setdiff1d(np.flatnonzero(after >= 0), after[is_linked]):
        chain = [before[start], start]
        while is_linked[chain[-1]]:
            chain.append(after[chain[-1]])
        chains.append(np.array([*chain, after[chain[-1]]]))
    return chains


def _costs(blobs: Blobs, first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Middle × first × last: under 1 where the three could be one thing in flight."""
    a, b, c = first[None, :, None], middle[:, None, None], last[None, None, :]
    early_s, late_s = np.diff(blobs.time_s[[first[0], middle[0], last[0]]])
    width = blobs.width_px
    at_a, at_b, at_c = (blobs.pixel[each] @ np.array([1, 1j]) for each in (a, b, c))
    velocity = (at_c - at_a) / (early_s + late_s)
    bend_px = MAX_FALL_PER_S2 * width[b] * early_s * late_s / 2
    allowed_px = blobs.pixel_px + bend_px + JITTER_S * np.abs(velocity)
    unlike = sum(
        np.log(sizes[other] / sizes[b]) ** 2 * weight
        for sizes, weight in ((width, 1.0), (blobs.contrast, 0.2))
        for other in (a, c)
    )
    # Far enough apart, any three blobs lie on a line within the jitter.
    leap = np.abs(velocity) / (600 * width[b])
    return (np.abs(at_a + velocity * early_s - at_b) / allowed_px) ** 2 + unlike + leap


def find_arcs(blobs: Blobs, chains: Chains) -> list[np.ndarray]:
    """Each is a list of blobs, and no two share one. Flights, bounces and swings are all arcs."""
    is_free = np.ones(len(blobs.frame), bool)
    count = max(MIN_BLOBS, round(SEED_S / blobs.step_s))
    seeds = [
        chain[start : start + count]
        for chain in chains.all
        # From the middle outwards, since a chain may begin in the thrower's hand.
        for start in sorted(
            range(0, len(chain) - count + 1, max(count // 3, 1)),
            key=lambda start: abs(2 * start + count - len(chain)),
        )
    ]
    arcs, is_tried = [], np.zeros(len(blobs.frame), bool)
    for seed in seeds:
        if not is_free[seed].all() or is_tried[seed].all() or not _moves_like_a_ball(blobs, seed):
            continue
        if (_misses(blobs, seed, fit_curve(blobs, seed)) > 0.6).any():
            continue
        arc = _grow(blobs, seed, is_free)
        is_tried[arc] = True
        if np.ptp(blobs.time_s[arc]) >= MIN_ARC_S and bend(blobs, arc) >= MIN_BEND:
            arcs.append(arc)
            is_free[arc] = False
    return sorted(arcs, key=lambda arc: arc[0])


def _moves_like_a_ball(blobs: Blobs, seed: np.ndarray) -> bool:
    """It outruns its own width, and is round but for its blur. Most blobs are edges of people."""
    travel_px = np.linalg.norm(np.ptp(blobs.pixel[seed], axis=0))
    width_px, length_px = blobs.width_px[seed].mean(), blobs.length_px[seed].mean()
    blur_px = travel_px / (len(seed) - 1)
    return bool(travel_px > width_px and length_px < MAX_WIDTH_RATIO * width_px + 1.2 * blur_px)


def bend(blobs: Blobs, members: np.ndarray) -> float:
    """How far the path's middle is from where a steady motion would be, in the blobs' widths."""
    times_s = blobs.time_s[members] - blobs.time_s[members[0]]
    sag = np.polyfit(times_s, blobs.pixel[members], 2)[0] * times_s[-1] ** 2 / 4
    return float(np.linalg.norm(sag) / np.median(blobs.width_px[members]))


def fit_curve(blobs: Blobs, members: np.ndarray) -> Curve:
    """A parabola in perspective: the ratio of two quadratics, of which the lower is near 1."""
    middle_s, centre = blobs.time_s[members].mean(), blobs.pixel[members].mean(axis=0)
    powers = np.vander(blobs.time_s[members] - middle_s, 3, increasing=True)
    offsets, count = blobs.pixel[members] - centre, len(members)
    rows = np.zeros((2 * count + 2, 8))
    rows[:count, :3] = rows[count:-2, 3:6] = powers
    rows[:-2, 6:] = -offsets.T.reshape(-1, 1) * np.tile(powers[:, 1:], (2, 1))
    rows[-2:, 6:] = 2 * blobs.pixel_px * np.eye(2)
    terms = np.linalg.solve(rows.T @ rows, rows[:-2].T @ offsets.T.ravel())

    def curve(times_s: np.ndarray) -> np.ndarray:
        at = np.vander(times_s - middle_s, 3, increasing=True)
        depth = np.maximum(1 + at[:, 1:] @ terms[6:], 0.05)
        return centre + at @ terms[:6].reshape(2, 3).T / depth[:, None]

    return curve


def _misses(blobs: Blobs, members: np.ndarray, curve: Curve, slack: float = 1) -> np.ndarray:
    """How far blobs are from a curve, where 1 is the most that is allowed."""
    times_s = blobs.time_s[members]
    place = curve(times_s) @ np.array([1, 1j])
    velocity = (curve(times_s + 1e-3) @ np.array([1, 1j]) - place) / 1e-3 + 1e-9
    miss = (blobs.pixel[members] @ np.array([1, 1j]) - place) * np.abs(velocity) / velocity
    across_px = slack * (1.5 * blobs.pixel_px + 0.15 * blobs.width_px[members])
    return np.hypot(miss.imag / across_px, miss.real / (across_px + JITTER_S * np.abs(velocity)))


def _grow(blobs: Blobs, seed: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    arc, curve = seed, fit_curve(blobs, seed)
    # Forwards first: a bounce ends a flight sharply, where a hand begins it smoothly.
    for end, direction in ((-1, 1), (0, -1)):
        frame = blobs.frame[arc[end]] + direction
        while 0 <= frame < len(blobs.stamps_s):
            gap_s = abs(blobs.stamps_s[frame] - blobs.time_s[arc[end]])
            if gap_s > MAX_GAP_S and abs(frame - blobs.frame[arc[end]]) > 2:
                break
            width_px = np.median(blobs.width_px[arc[-5:] if end else arc[:5]])
            near = blobs.of_frame(frame)
            near = near[is_free[near] & is_like(blobs.width_px[near], width_px)]
            slack = 1 + 2 * gap_s / np.ptp(blobs.time_s[arc])
            if len(near) and (misses := _misses(blobs, near, curve, slack)).min() < 1:
                arc = np.sort(np.append(arc, near[misses.argmin()]))
                curve = fit_curve(blobs, arc)
            frame += direction
    return arc


def is_like(widths: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    return np.abs(np.log(widths / usual)) < np.log(MAX_WIDTH_RATIO)
