"""From arcs in the picture to flights in the room, and to the camera and the ball that fit them."""

from dataclasses import dataclass, replace

import numpy as np

from srl_common.errors import SrlError
from srl_tasks.catching.finding.arcs import Chains, bend, find_arcs, fit_curve
from srl_tasks.catching.finding.blobs import Blobs
from srl_tasks.catching.finding.bounces import vanishing_s, with_bounces
from srl_tasks.catching.finding.clock import with_best_clock
from srl_tasks.catching.finding.fitting import (
    Flight,
    first_guess,
    fit_flights,
    fit_together,
    measure_noise,
)
from srl_tasks.catching.finding.floor import Floor
from srl_tasks.catching.finding.following import (
    diameter_m,
    follow,
    is_ballistic,
    join,
    past_the_swing,
)
from srl_tasks.catching.finding.physics import Setup

# The setup is fitted to at most so many flights.
MAX_SHARING = 80
MIN_LANDINGS = 3
# Shares of the camera's height: how far the ends of flights may be from one level, and that level
# from the floor.
MAX_SCATTER, MAX_OFFSET = 0.04, 0.08
ROUGH_ERROR_M, BOUNCE_ERROR_M = 0.08, 0.006


@dataclass(frozen=True)
class Calibration:
    """`strays` are the arcs that are no flights. `bounces` counts those that placed the floor."""

    blobs: Blobs
    setup: Setup
    floor: Floor
    flights: list[Flight]
    strays: list[np.ndarray]
    bounces: int = 0


def calibrate(blobs: Blobs, floor: Floor, cameras: list[Setup], plane_m: float) -> Calibration:
    """The ball may bounce on the floor, or on a table that is `plane_m` high."""
    chains = Chains(blobs)
    arcs = find_arcs(blobs, chains)
    blobs = with_best_clock(blobs, arcs)
    setup, core = _first_setup(blobs, floor, cameras, arcs)
    flights, bounces = [], 0
    if core:
        setup, _ = _with_ball(blobs, setup, core)
        guesses = [first_guess(blobs, setup, past_the_swing(blobs, arc)) for arc in arcs]
        flights = fit_flights(blobs, setup, [f for f in guesses if _fits_size(blobs, setup, f, 4)])
    # The first round only brings the floor near enough to tell which flights end on it.
    for error_m in (ROUGH_ERROR_M, BOUNCE_ERROR_M):
        flights = [replace(f, ground_error_m=np.inf) for f in flights if _may_be(blobs, setup, f)]
        flights = follow(blobs, setup, join(blobs, setup, flights), chains)
        if not (flights := [flight for flight in flights if _may_be(blobs, setup, flight)]):
            break
        flights = with_bounces(blobs, setup, flights, chains)
        before = setup
        setup, core = _with_ball(blobs, setup, flights)
        setup, floor, core = _grounded(blobs, setup, floor, core, plane_m, error_m)
        for rounds in (12, 3):
            setup, core, factor = fit_together(blobs, setup, floor, core, rounds)
            floor = floor if floor.is_sized else replace(floor, places=floor.places * factor)
            setup = measure_noise(blobs, setup, core)
        bounces = len(_bouncing(core))
        known = {flight.members[0] for flight in core}
        others = [_moved(f, before, setup) for f in flights if f.members[0] not in known]
        others = _tied_if_near(blobs, setup, fit_flights(blobs, setup, others), core)
        flights = sorted(core + others, key=lambda flight: flight.members[0])
    is_used = np.zeros(len(blobs.frame), bool)
    for flight in flights:
        is_used[flight.members] = True
    strays = [arc for arc in arcs if is_used[arc].mean() < 0.5]
    return Calibration(blobs, setup, floor, flights, strays, bounces)


def _fits_size(blobs: Blobs, setup: Setup, flight: Flight, most: float) -> bool:
    """Whatever moves smoothly fits the fall of something, but mostly of a huge and distant one."""
    return 1 / most < diameter_m(blobs, setup, flight) / (2 * setup.radius_m) < most


def _may_be(blobs: Blobs, setup: Setup, flight: Flight) -> bool:
    return _fits_size(blobs, setup, flight, 2.5) and is_ballistic(blobs, setup, flight)


def _moved(flight: Flight, before: Setup, after: Setup) -> Flight:
    """The same flight as seen from the camera, whose pose has been corrected."""
    place, velocity, swerve = flight.state.reshape(3, 3)
    turn = after.rotation.T @ before.rotation
    place = turn @ (place - before.position_m) + after.position_m
    return replace(flight, state=np.concatenate([place, turn @ velocity, swerve]))


def _bouncing(flights: list[Flight]) -> list[Flight]:
    """Those that are tied to the ground by a bounce."""
    return [f for f in flights if np.isfinite([f.ground_error_m, f.bounce_s]).all()]


def _tied_if_near(
    blobs: Blobs, setup: Setup, flights: list[Flight], core: list[Flight]
) -> list[Flight]:
    """Ties the flights that bounce at the same level as those of the `core` to that level."""
    tied = _bouncing(core)
    if not tied:
        return flights
    ground_m = tied[0].ground_m

    def tie(flight: Flight) -> Flight:
        level_m = flight.at(setup, np.array([flight.bounce_s]))[0][0, 2] - setup.radius_m
        error_m = np.hypot(BOUNCE_ERROR_M, flight.bounce_error_m)
        is_near = abs(level_m - ground_m) < MAX_SCATTER * setup.position_m[2]
        return (
            replace(flight, ground_s=flight.bounce_s, ground_m=ground_m, ground_error_m=error_m)
            if is_near
            else flight
        )

    return fit_flights(blobs, setup, [*map(tie, flights)], 3)


def _first_setup(
    blobs: Blobs, floor: Floor, cameras: list[Setup], arcs: list[np.ndarray]
) -> tuple[Setup, list[Flight]]:
    """The camera under which the most clearly bent arcs fall best, and those that do fall."""
    bends = np.array([bend(blobs, arc) for arc in arcs])
    order = np.argsort(-bends)[:MAX_SHARING]
    clearest = [arcs[n] for n in order if bends[n] > 0.25 * np.median(bends[order[:5]])]
    clearest = [past_the_swing(blobs, arc) for arc in clearest]
    if not clearest:
        return cameras[0], []
    width_px = np.median([np.median(blobs.width_px[arc]) for arc in clearest])
    limit_px = max(1.5 * blobs.pixel_px, 0.2 * width_px)
    own_misses = [blobs.pixel[a] - fit_curve(blobs, a)(blobs.time_s[a]) for a in clearest]
    noise_px = np.clip(np.median(np.abs(np.concatenate(own_misses))), 0.3, None) * 3

    def badness(setup: Setup) -> float:
        guesses = [first_guess(blobs, setup, arc) for arc in clearest[:20]]
        misses_px = [flight.miss_px for flight in fit_flights(blobs, setup, guesses, 2)]
        floor_px = np.abs(setup.project(floor.places)[0] - floor.pixels).mean()
        return float(np.minimum(misses_px, 3 * limit_px).mean() + floor_px / 2)

    setup = min((camera.replace(noise_px=noise_px) for camera in cameras), key=badness)
    core = fit_flights(blobs, setup, [first_guess(blobs, setup, arc) for arc in clearest])
    for most_px in (6 * limit_px, 2 * limit_px):
        if not (core := [flight for flight in core if flight.miss_px < most_px]):
            return setup, []
        # The floor's size stays, for nothing tells it until the bounces are known.
        sized = replace(floor, size_error=min(floor.size_error, 0.005))
        setup, core, _ = fit_together(blobs, setup, sized, core)
        setup = measure_noise(blobs, setup, core)
    core = [flight for flight in core if flight.miss_px < limit_px]
    return (measure_noise(blobs, setup, core) if core else setup), core


def _with_ball(blobs: Blobs, setup: Setup, flights: list[Flight]) -> tuple[Setup, list[Flight]]:
    """The ball's size, blur and best flights. The most bent arcs tell which is the ball."""
    diameters_m = np.array([diameter_m(blobs, setup, flight) for flight in flights])
    contrasts = np.array([np.median(blobs.contrast[flight.members]) for flight in flights])
    bends = np.array([bend(blobs, flight.members) for flight in flights])
    usual_m = _weighted_median(diameters_m, bends**2 * contrasts)
    is_ball = np.abs(np.log(diameters_m / usual_m)) < 0.35
    is_clear = bends >= 0.15 * np.quantile(bends[is_ball], 0.9)
    best = [n for n in np.argsort(-bends) if is_ball[n] and is_clear[n]]
    core = [flights[n] for n in best[:MAX_SHARING]]
    members = np.concatenate([flight.members for flight in core])
    flows = [setup.see(*flight.at(setup, blobs.time_s[flight.members]))[1] for flight in core]
    speeds = np.linalg.norm(np.concatenate(flows), axis=1)
    # A streak of length s adds s²/12 to a blob's variance, and blobs are four deviations long.
    streaks_px = np.sqrt(0.75 * (blobs.length_px[members] ** 2 - blobs.width_px[members] ** 2))
    is_fast = speeds >= np.quantile(speeds, 0.75)
    exposure_s = min(np.median(streaks_px[is_fast] / speeds[is_fast]), blobs.step_s)
    return setup.replace(radius_m=usual_m / 2, exposure_s=exposure_s), core


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    votes = weights[order].cumsum()
    return float(values[order[votes.searchsorted(votes[-1] / 2)]])


def _grounded(
    blobs: Blobs, setup: Setup, floor: Floor, core: list[Flight], plane_m: float, error_m: float
) -> tuple[Setup, Floor, list[Flight]]:
    """Ties the flights that end on the ground to it. That also measures a marker of unknown size.

    A ball that is seen to bounce says more than one that vanishes.
    """
    ends_s = np.array([flight.bounce_s for flight in core])
    has_bounces = np.isfinite(ends_s).sum() >= max(min(MIN_LANDINGS, len(core)), len(core) / 4)
    if not has_bounces:
        ends_s = np.array([vanishing_s(blobs, setup, flight) for flight in core])
    ends = np.array([f.at(setup, s[None]) for f, s in zip(core, ends_s, strict=True)])[:, :, 0]
    drops_m = setup.position_m[2] - ends[:, 0, 2] + setup.radius_m
    is_inside = setup.lens.shows(setup.project(ends[:, 0] + ends[:, 1] * blobs.step_s)[0])
    drops_m[~((ends[:, 1, 2] < 0) & (is_inside | has_bounces))] = np.nan
    bounce_errors_m = [flight.bounce_error_m for flight in core]
    errors_m = np.hypot(
        error_m, bounce_errors_m if has_bounces else ends[:, 1, 2] * blobs.step_s / 3
    )
    # Shadows and hands may be among the flights, but are less bent than throws.
    weights = np.array([bend(blobs, f.members) ** 2 for f in core]) * np.isfinite(drops_m)
    drop_m = _weighted_median(drops_m, weights)
    agree = np.abs(drops_m - drop_m) < MAX_SCATTER * drop_m + errors_m
    is_level = agree.sum() >= MIN_LANDINGS and weights[agree].sum() >= 0.6 * weights.sum()
    ground_m, height_m = 0.0, setup.position_m[2]
    if not floor.is_sized:
        if not is_level:
            raise SrlError(
                "too few throws are seen to land on the floor to tell the marker's size: "
                'give it with --marker-size-m'
            )
        position_m = np.multiply(setup.position_m, drop_m / height_m)
        shift = np.pad(position_m - setup.position_m, (0, 6))
        core = [replace(flight, state=flight.state + shift) for flight in core]
        floor = replace(floor, places=floor.places * drop_m / height_m)
        setup = setup.replace(position_m=position_m.tolist())
    else:
        ground_m = min((0.0, plane_m), key=lambda level_m: abs(height_m - drop_m - level_m))
        most_m = (MAX_OFFSET if has_bounces else MAX_SCATTER * is_level) * height_m
        if not abs(height_m - drop_m - ground_m) < most_m:
            if is_level and has_bounces and error_m == BOUNCE_ERROR_M:
                raise SrlError(_wrong_size(floor, drop_m / height_m, height_m - drop_m))
            agree[:] = False
    tied = [
        replace(flight, ground_s=end_s, ground_m=ground_m, ground_error_m=error)
        if is_on
        else flight
        for flight, end_s, error, is_on in zip(core, ends_s, errors_m, agree, strict=True)
    ]
    return setup, floor, tied


def _wrong_size(floor: Floor, factor: float, level_m: float) -> str:
    side_m = np.linalg.norm(floor.places[0] - floor.places[1]) * factor
    doubt = (
        f'the marker would be {side_m:.3g} m across: check --marker-size-m'
        if floor.is_marker
        else f'the floor points would be {factor:.3g} times as far apart: give them in metres'
    )
    return (
        f'by its fall, the ball bounces {abs(level_m):.2f} m {"above" if level_m > 0 else "below"} '
        f"the floor. To put it there, {doubt}. Check the video's rate too, and for a table, give "
        'its height with --plane-height-m'
    )
