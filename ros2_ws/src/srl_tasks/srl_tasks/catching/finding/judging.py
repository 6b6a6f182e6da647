"""Which flights are throws whose landing is sure, and why the others are left out."""

from dataclasses import dataclass, replace

import numpy as np

from srl_tasks.catching.finding.arcs import bend
from srl_tasks.catching.finding.blobs import Blobs
from srl_tasks.catching.finding.calibrating import Calibration
from srl_tasks.catching.finding.fitting import NUDGE, Flight
from srl_tasks.catching.finding.following import diameter_m, is_ballistic
from srl_tasks.catching.finding.physics import GRAVITY, Setup

# Most motions are of these kinds, which are only counted.
NO_FALL = 'it does not fall freely'
OTHER_SIZE = "it is not the ball's size"
BOUNCE = 'it is a bounce'
SHADOW = 'it is the shadow or the reflection of a throw'
BRIEF = 'too little of its fall is seen to tell its distance'
NO_THROWS = (NO_FALL, OTHER_SIZE, BOUNCE, SHADOW, BRIEF)
# These may be throws.
TOO_LOW = 'it does not come down through the plane'
DROPPED = 'it is dropped, not thrown'
STOPPED = 'it is caught, hits something or is lost to sight before it lands'
UNSURE = 'its landing point is unsure'
CROWDED = 'something else flies at the same time'

MIN_SEEN_S, MIN_SEEN_FRAMES, MIN_SEEN_SHARE = 0.25, 7, 0.45
# As a share. A piece of a path that leaves the distance less sure shows no fall.
MAX_DISTANCE_ERROR = 0.06
# By default, a landing point must be sure to this share of its distance, and to so many radii.
MAX_ERROR_SHARE, MAX_ERROR_RADII = 0.02, 4
# A hand may fall like a ball, but not for long: its arc is bent by under this share of a throw's.
HAND_BEND_SHARE = 0.45
# How long before its touchdown a ball may last be seen: in the picture, and on leaving it.
MAX_UNSEEN_S, MAX_OUTSIDE_S = 0.13, 0.35
MAX_SIZE_RATIO = 1.6
MIN_SPEED = 1.0
MIN_RELEASE_M = 0.2
# The misses of neighbouring frames are alike, which a fit's covariance doesn't know.
ERROR_MARGIN = 1.2


@dataclass(frozen=True)
class Finding:
    """Something that moved along an arc. It is a throw unless there is a `reason`."""

    members: np.ndarray
    release_s: float
    last_seen_s: float
    reason: str = ''
    flight: Flight | None = None
    touchdown_s: float = np.nan
    landing_m: tuple[float, ...] = ()
    error_m: float = np.nan


def judge(found: Calibration, plane_m: float, max_error_m: float | None) -> list[Finding]:
    """In the order of time."""
    blobs, setup = found.blobs, found.setup
    findings = [_alone(blobs, setup, flight, plane_m, max_error_m) for flight in found.flights]
    findings = _without_rivals(blobs, _without_bounces(blobs, setup, findings))
    for arc in found.strays:
        findings.append(Finding(arc, blobs.time_s[arc[0]], blobs.time_s[arc[-1]], NO_FALL))
    return sorted(findings, key=lambda finding: finding.release_s)


def _alone(
    blobs: Blobs, setup: Setup, flight: Flight, plane_m: float, max_error_m: float | None
) -> Finding:
    ends_s = blobs.time_s[flight.members[[0, -1]]]
    places, velocities = flight.at(setup, ends_s)
    states = flight.state + NUDGE * np.vstack([np.zeros(9), np.eye(9)])
    falls_s = setup.time_down_to(states, max(plane_m, setup.radius_m))
    landings = setup.fly(states, falls_s[:, None])[0][:, 0]
    slopes = (landings[1:, :2] - landings[0, :2]) / NUDGE
    error_m = ERROR_MARGIN * np.sqrt(np.trace(slopes.T @ flight.covariance @ slopes))
    touchdown_s = flight.epoch_s + falls_s[0]
    soon = setup.see(*flight.at(setup, ends_s[1:] + 2.5 * blobs.step_s))[0]
    unseen_s = max(MAX_UNSEEN_S, 3 * blobs.step_s) if setup.lens.shows(soon)[0] else MAX_OUTSIDE_S
    ratio = diameter_m(blobs, setup, flight) / (2 * setup.radius_m)
    is_underground = places[:, 2].min() < -0.05 * setup.position_m[2]
    frames = np.arange(blobs.frame[flight.members[0]], blobs.frame[flight.members[-1]] + 1)
    is_inside = setup.lens.shows(setup.see(*flight.at(setup, blobs.stamps_s[frames]))[0])
    is_patchy = len(flight.members) < MIN_SEEN_SHARE * is_inside.sum()
    distance_m = np.linalg.norm(flight.state[:3] - setup.position_m)
    is_vague = np.trace(flight.covariance[:3, :3]) > (MAX_DISTANCE_ERROR * distance_m) ** 2
    usual_limit_m = min(MAX_ERROR_SHARE * distance_m, MAX_ERROR_RADII * setup.radius_m)
    faults = {
        NO_FALL: not is_ballistic(blobs, setup, flight) or is_underground or is_patchy,
        OTHER_SIZE: not 1 / MAX_SIZE_RATIO < ratio < MAX_SIZE_RATIO,
        BRIEF: np.ptp(ends_s) < MIN_SEEN_S or len(flight.members) < MIN_SEEN_FRAMES or is_vague,
        TOO_LOW: not touchdown_s > ends_s[0] + MIN_SEEN_S,
        DROPPED: np.linalg.norm(velocities[0]) < MIN_SPEED,
        STOPPED: touchdown_s - ends_s[1] > unseen_s,
        UNSURE: not error_m <= (max_error_m or usual_limit_m),
    }
    reason = next((reason for reason, applies in faults.items() if applies), '')
    landing_m = tuple(landings[0].tolist())
    return Finding(
        flight.members, flight.release_s, ends_s[1], reason, flight, touchdown_s, landing_m, error_m
    )


def _without_bounces(blobs: Blobs, setup: Setup, findings: list[Finding]) -> list[Finding]:
    """A bounce follows a flight with more energy, or starts at the floor."""
    balls = [n for n, each in enumerate(findings) if each.reason not in NO_THROWS]
    if not balls:
        return findings
    firsts_s, lasts_s = blobs.time_s[[findings[n].members[[0, -1]] for n in balls]].T
    flights = [findings[n].flight for n in balls]
    ends = [f.at(setup, blobs.time_s[f.members[[0, -1]]]) for f in flights if f]
    places, velocities = np.array(ends).swapaxes(0, 1)
    # The height that the ball could reach, at its first sighting and at its last.
    reach_m = places[..., 2] + (velocities**2).sum(axis=-1) / (2 * GRAVITY)
    is_low = places[:, 0, 2] - setup.radius_m < MIN_RELEASE_M + velocities[:, 0, 2] * blobs.step_s
    bends = np.array([bend(blobs, findings[n].members) for n in balls])
    follows = np.zeros(len(balls), bool)
    for n, first_s in enumerate(firsts_s):
        pause_s = first_s - lasts_s
        is_before = (pause_s > -0.05) & (firsts_s < first_s - 0.1)
        is_before &= bends > HAND_BEND_SHARE * bends[n]
        near = np.linalg.norm(places[:, 1] - places[n, 0], axis=1) < 0.3 + 6 * np.abs(pause_s)
        most = np.select([pause_s < 0.3, pause_s < 1.0], [1.05, 0.7], 0)
        follows[n] = (is_before & near & (reach_m[n, 0] < most * reach_m[:, 1])).any()
    # A machine may shoot from the floor.
    if is_low[~follows].mean() < 0.7:
        follows |= is_low
    bounces = {n for n, is_bounce in zip(balls, follows, strict=True) if is_bounce}
    return [replace(f, reason=BOUNCE) if n in bounces else f for n, f in enumerate(findings)]


def _without_rivals(blobs: Blobs, findings: list[Finding]) -> list[Finding]:
    """A shadow on a wall falls as the ball does. Of two balls, neither is the one."""
    flying = [each for each in findings if each.reason not in NO_THROWS]

    def strength(finding: Finding) -> tuple[float, float]:
        members = finding.members
        return np.median(blobs.contrast[members]), np.median(blobs.brightening[members])

    def is_shadow(one: Finding, other: Finding) -> bool:
        (contrast, brightening), (other_contrast, other_brightening) = map(strength, (one, other))
        only_darkens = brightening < 0.05 * contrast and other_brightening > 0.15 * other_contrast
        return only_darkens or contrast < 0.5 * other_contrast

    def reason(one: Finding) -> str:
        rivals = [
            other
            for other in flying
            if other is not one
            and min(one.last_seen_s, other.last_seen_s) - max(one.release_s, other.release_s) > 0.15
            and bend(blobs, other.members) > HAND_BEND_SHARE * bend(blobs, one.members)
        ]
        if any(is_shadow(one, other) and not is_shadow(other, one) for other in rivals):
            return SHADOW
        is_crowded = not all(is_shadow(other, one) for other in rivals)
        return one.reason or (CROWDED if is_crowded else '')

    return [f if f.reason in NO_THROWS else replace(f, reason=reason(f)) for f in findings]
