"""Follows each flight to its ends: over gaps, and back to the hand."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from srl_tasks.catching.finding.arcs import MAX_GAP_S, MIN_BLOBS, Chains, is_like
from srl_tasks.catching.finding.blobs import Blobs
from srl_tasks.catching.finding.fitting import Flight, first_guess, fit_flights, split_misses
from srl_tasks.catching.finding.physics import Setup

# The longest that a ball may be hidden, or above the picture, in the middle of a flight.
MAX_HIDDEN_S = 1.5
# The start of an arc may still be in the thrower's hand, for up to this long.
SWING_S = 0.12
# How much wider than the ball its blob is, in the pixels that it was measured in.
HALO_PX = 1.0


def diameter_m(blobs: Blobs, setup: Setup, flight: Flight) -> float:
    scales = setup.project(flight.at(setup, blobs.time_s[flight.members])[0])[1]
    widths_px = np.maximum(blobs.width_px[flight.members] - HALO_PX * blobs.pixel_px, 1)
    return float(np.median(widths_px / scales))


def misses(blobs: Blobs, setup: Setup, flight: Flight, members: np.ndarray) -> np.ndarray:
    """How far blobs are from a flight, where 1 is the most that is allowed."""
    return np.hypot(*_split_misses(blobs, setup, flight, members))


def _split_misses(
    blobs: Blobs, setup: Setup, flight: Flight, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pixels, flow, _ = setup.see(*flight.at(setup, blobs.time_s[members]))
    across, along = split_misses(pixels - blobs.pixel[members], flow)
    across_px = max(4 * setup.noise_px, 0.15 * np.median(blobs.width_px[flight.members]))
    along_px = np.hypot(across_px, 4 * setup.jitter_s * np.linalg.norm(flow, axis=-1))
    return across / across_px, along / along_px


def is_ballistic(blobs: Blobs, setup: Setup, flight: Flight) -> bool:
    return bool((misses(blobs, setup, flight, flight.members) < 1).mean() >= 0.7)


def join(blobs: Blobs, setup: Setup, flights: Sequence[Flight]) -> list[Flight]:
    """Makes one flight of the parts that one path explains."""
    flights = sorted(flights, key=lambda flight: flight.members[0])
    for _ in range(3):
        firsts_s, lasts_s = blobs.time_s[[flight.members[[0, -1]] for flight in flights]].T
        pairs = [
            (one, other)
            for one, last_s in enumerate(lasts_s)
            for other in range(*firsts_s.searchsorted(last_s + np.array([1e-6, MAX_HIDDEN_S])))
        ]
        parts = [(flights[one].members, flights[other].members) for one, other in pairs]
        guesses = [first_guess(blobs, setup, np.concatenate(each)) for each in parts]
        # Most pairs are far from any one path, and are not worth a fit.
        near = [
            n for n, f in enumerate(guesses) if np.median(misses(blobs, setup, f, f.members)) < 8
        ]
        taken: set[int] = set()
        joined = []
        fitted = fit_flights(blobs, setup, [guesses[n] for n in near])
        for n, flight in zip(near, fitted, strict=True):
            shares = [(misses(blobs, setup, flight, part) < 1).mean() for part in parts[n]]
            if min(shares) >= 0.7 and taken.isdisjoint(pairs[n]):
                taken.update(pairs[n])
                joined.append(flight)
        if not joined:
            break
        rest = [flight for place, flight in enumerate(flights) if place not in taken]
        flights = sorted(rest + joined, key=lambda flight: flight.members[0])
    return flights


def follow(blobs: Blobs, setup: Setup, flights: Sequence[Flight], chains: Chains) -> list[Flight]:
    """Gives each flight the blobs that lie on it, and no others. Of two alike, one is kept."""

    def refitted(changed: Iterable[Flight]) -> list[Flight]:
        return fit_flights(blobs, setup, [f for f in changed if len(f.members) >= MIN_BLOBS], 3)

    for _ in range(2):
        flights = refitted(
            replace(f, members=past_the_swing(blobs, _blobs_on(blobs, setup, f))) for f in flights
        )
    flights = refitted(_from_its_release(blobs, setup, flight, chains) for flight in flights)
    is_taken, kept = np.zeros(len(blobs.frame), bool), []
    for flight in sorted(flights, key=lambda flight: -len(flight.members)):
        if is_taken[flight.members].mean() < 0.5:
            is_taken[flight.members] = True
            kept.append(flight)
    return sorted(kept, key=lambda flight: flight.members[0])


def past_the_swing(blobs: Blobs, members: np.ndarray) -> np.ndarray:
    """Without the first blobs, if enough are left."""
    times_s = blobs.time_s[members]
    if len(members) < 2 * MIN_BLOBS or np.ptp(times_s) < 3 * SWING_S:
        return members
    return members[times_s > times_s[0] + SWING_S]


def _from_its_release(blobs: Blobs, setup: Setup, flight: Flight, chains: Chains) -> Flight:
    """Going back in time, a ball in a hand leaves its flight by the square of the time.

    One that is not seen to do so was released just before it is first seen.
    """
    members = _blobs_on(blobs, setup, flight)
    if len(members) < MIN_BLOBS:
        return replace(flight, members=members)
    first, first_s = blobs.frame[members[0]], blobs.time_s[members[0]]
    release_s = first_s - min(first_s - blobs.stamps_s[max(first - 1, 0)], 2 * blobs.step_s) / 2
    leading = [chain for chain in chains.during(first_s, first_s) if members[0] in chain]
    early = np.union1d(
        members, np.concatenate([members[:1], *(c[c < members[0]] for c in leading)])
    )
    early = early[np.abs(blobs.time_s[early] - first_s - 0.1) < 0.22]
    across, along = _split_misses(blobs, setup, flight, early)
    times_s = first_s + np.linspace(-blobs.step_s, 1.5 * SWING_S, 60)
    shapes = (times_s[:, None] - blobs.time_s[early]).clip(0) ** 2
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    explained = (shapes @ across) ** 2 + (shapes @ along) ** 2
    if explained.max() > 1.5:
        # Of times that explain it as well, the middle one.
        release_s = times_s[explained > explained.max() - 0.1].mean()
    return replace(flight, members=members[blobs.time_s[members] > release_s], release_s=release_s)


def _blobs_on(blobs: Blobs, setup: Setup, flight: Flight) -> np.ndarray:
    first_s, last_s = blobs.time_s[flight.members[[0, -1]]]
    reach_s = last_s - first_s
    near = np.arange(*blobs.time_s.searchsorted([first_s - reach_s, last_s + reach_s]))
    scales = setup.project(flight.at(setup, blobs.time_s[near])[0])[1]
    widths_px = diameter_m(blobs, setup, flight) * scales + HALO_PX * blobs.pixel_px
    near = near[is_like(blobs.width_px[near], widths_px)]
    beyond_s = np.maximum(first_s - blobs.time_s[near], blobs.time_s[near] - last_s).clip(0)
    scores = misses(blobs, setup, flight, near) / (1 + 2 * beyond_s / reach_s)
    near = near[np.argsort(scores)][: (scores < 1).sum()]
    near = near[np.unique(blobs.frame[near], return_index=True)[1]]
    if len(near) < MIN_BLOBS:
        return near
    # Time that the ball spends outside the picture is no gap.
    frames = np.arange(blobs.frame[near[0]], blobs.frame[near[-1]] + 1)
    is_inside = setup.lens.shows(setup.see(*flight.at(setup, blobs.stamps_s[frames]))[0])
    gaps_s = np.diff(is_inside.cumsum()[blobs.frame[near] - frames[0]]) * blobs.step_s
    runs = np.split(near, np.flatnonzero(gaps_s > max(MAX_GAP_S, 2.5 * blobs.step_s)) + 1)
    # A few blobs beyond a gap may lie on the path by chance.
    kept = [run for run in runs if len(run) >= 4]
    return np.concatenate(kept) if kept else near[:0]
