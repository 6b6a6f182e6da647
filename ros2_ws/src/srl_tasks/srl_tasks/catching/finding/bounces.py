"""When a flight ends on something: its ball bounces, rolls on, comes to rest, or just vanishes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from srl_tasks.catching.finding.arcs import Chains, Curve, is_like
from srl_tasks.catching.finding.blobs import APART_S, Blobs
from srl_tasks.catching.finding.fitting import Flight
from srl_tasks.catching.finding.physics import Setup

# The path after a bounce is first seen within this time, and is judged over at most this long.
MAX_PAUSE_S, LEAVING_S = 0.2, 0.3
# A bounce changes the motion in the picture by at least this share.
MIN_TURN = 0.4


def with_bounces(
    blobs: Blobs, setup: Setup, flights: Sequence[Flight], chains: Chains
) -> list[Flight]:
    """A flight bounces when its path meets that of a ball which leaves in another direction."""
    firsts_s = blobs.time_s[[flight.members[0] for flight in flights]]

    def bounced(flight: Flight) -> Flight:
        last_s = blobs.time_s[flight.members[-1]]
        width_px = np.median(blobs.width_px[flight.members[-5:]])
        times_s = last_s + np.linspace(-0.7, 3.5, 200) * blobs.step_s
        pixels, flow, scales = setup.see(*flight.at(setup, times_s))
        is_next = (firsts_s > last_s - blobs.step_s) & (firsts_s < last_s + MAX_PAUSE_S)
        rebounds = [_path(setup, flights[n]) for n in np.flatnonzero(is_next).tolist()]
        # A whole flight says more than a few blobs, which the ball's shadow may have joined.
        for curves, doubt in (
            (rebounds, 0.02),
            (_leaving(blobs, chains, last_s, width_px), 0.1),
            (_resting(blobs, last_s, width_px), 0.15),
        ):
            meetings = []
            for curve in curves:
                places = curve(times_s)
                apart_px = np.linalg.norm(places - pixels, axis=1)
                at = int(apart_px.argmin())
                turn = np.gradient(places, times_s - last_s, axis=0)[at] - flow[at]
                is_turned = np.linalg.norm(turn) > MIN_TURN * np.linalg.norm(flow[at])
                if is_turned and 0 < at < len(times_s) - 1:
                    meetings.append((apart_px[at], at))
            apart, at = min(meetings, default=(np.inf, 0))
            if apart < max(4 * setup.noise_px, 0.4 * width_px):
                error_m = np.linalg.norm([apart, doubt * width_px, setup.noise_px]) / scales[at]
                return replace(flight, bounce_s=times_s[at], bounce_error_m=error_m)
        return replace(flight, bounce_s=np.nan)

    return list(map(bounced, flights))


def vanishing_s(blobs: Blobs, setup: Setup, flight: Flight) -> float:
    """Halfway from the last frame with any blob on the path to the next."""
    frame = blobs.frame[flight.members[-1]]
    width_px = np.median(blobs.width_px[flight.members[-5:]])
    while frame + 1 < len(blobs.stamps_s):
        pixel = setup.see(*flight.at(setup, blobs.stamps_s[[frame + 1]]))[0]
        distances_px = np.linalg.norm(blobs.pixel[blobs.of_frame(frame + 1)] - pixel, axis=1)
        if not (distances_px < width_px / 2).any():
            break
        frame += 1
    return float(blobs.stamps_s[frame : frame + 2].mean())


def _path(setup: Setup, flight: Flight) -> Curve:
    return lambda times_s: setup.see(*flight.at(setup, times_s))[0]


def _polynomial(terms: np.ndarray, zero_s: float) -> Curve:
    return lambda times_s: np.vander(times_s - zero_s, len(terms)) @ terms


def _leaving(blobs: Blobs, chains: Chains, last_s: float, width_px: float) -> Iterator[Curve]:
    for chain in chains.during(last_s, last_s + MAX_PAUSE_S):
        since_s = blobs.time_s[chain] - last_s
        after = chain[(since_s > 0) & (since_s < max(LEAVING_S, 5.5 * blobs.step_s))]
        if len(after) >= 3 and is_like(np.median(blobs.width_px[after]), width_px):
            # The first may still be of the fall.
            after = after[len(after) > 5 :]
            since_s = blobs.time_s[after] - last_s
            yield _polynomial(np.polyfit(since_s, blobs.pixel[after], 1 + (len(after) > 3)), last_s)


def _resting(blobs: Blobs, last_s: float, width_px: float) -> Iterator[Curve]:
    since_s = blobs.rests[:, 0] - last_s
    for rest in blobs.rests[(since_s > 0) & (since_s < 2 * APART_S + 2 * blobs.step_s)]:
        if is_like(rest[3:], width_px).all():
            yield _polynomial(rest[None, 1:3], last_s)
