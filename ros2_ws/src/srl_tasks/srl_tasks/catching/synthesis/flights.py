"""New flights like the real ones: a release, a landing and a duration, each near a real one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from srl_tasks.catching.finding.flights_file import FittedThrow
from srl_tasks.catching.finding.physics import Setup

# A new value scatters around a real one by this share of the way to its third neighbour, and by
# no less than these.
SCATTER_SHARE, MIN_SCATTER_M, MIN_SCATTER_SHARE = 0.6, 0.05, 0.03
# How long a hand takes to bring the ball up to speed.
SWING_S = 0.25
RESTITUTIONS = (0.2, 0.85)


@dataclass(frozen=True)
class NewFlight:
    """Times count from the release, at which the ball has its `state`.

    It lands after `duration_s`, reaches the floor at `bounce_s`, and leaves that as `rebound`.
    """

    state: np.ndarray
    duration_s: float
    landing_m: np.ndarray
    bounce_s: float
    rebound: np.ndarray

    def at(self, setup: Setup, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities: in the hand, in flight, and after the bounce."""
        places, velocities = setup.fly(self.state, times_s.clip(0))
        swung = 1 + times_s.clip(-SWING_S, 0)[:, None] / SWING_S
        places = places + velocities * SWING_S * (swung**2 - 1) / 2
        velocities = velocities * swung
        if (is_late := times_s > self.bounce_s).any():
            late = setup.fly(self.rebound, times_s[is_late] - self.bounce_s)
            places[is_late], velocities[is_late] = late
            places[:, 2] = places[:, 2].clip(setup.radius_m)
        return places, velocities


def draw_flights(
    setup: Setup,
    real: Sequence[FittedThrow],
    landing_height_m: float,
    count: int,
    rng: np.random.Generator,
) -> list[NewFlight]:
    releases = np.array([t.at(setup, np.array([t.release_s]))[0][0] for t in real])
    spans_s = np.array([[t.touchdown_s - t.release_s] for t in real])
    heights = _near(releases[:, 2:], MIN_SCATTER_M, count, rng).clip(setup.radius_m)
    starts = np.hstack([_near(releases[:, :2], MIN_SCATTER_M, count, rng), heights])
    ends = _near(np.array([t.landing_m for t in real]), MIN_SCATTER_M, count, rng)
    ends = np.column_stack([ends, np.full(count, landing_height_m)])
    durations_s = np.exp(_near(np.log(spans_s), MIN_SCATTER_SHARE, count, rng))
    swerves = rng.choice(np.array([t.state[6:] for t in real]), count)
    states = np.hstack([starts, np.zeros((count, 3)), swerves])
    for _ in range(30):
        states[:, 3:6] += (ends - setup.fly(states, durations_s)[0][:, 0]) / durations_s
    # The labels are where the ball does land, even if heavy drag keeps it from the aim.
    durations_s = setup.time_down_to(states, landing_height_m)
    landings = setup.fly(states, durations_s[:, None])[0][:, 0, :2]
    bounces_s = setup.time_down_to(states, setup.radius_m)
    places, velocities = (each[:, 0] for each in setup.fly(states, bounces_s[:, None]))
    velocities *= rng.uniform(*RESTITUTIONS, (count, 2))[:, [0, 0, 1]] * (1, 1, -1)
    rebounds = np.hstack([places, velocities, swerves])
    flights = map(NewFlight, states, durations_s, landings, bounces_s, rebounds)
    return [flight for flight in flights if flight.duration_s > 0 and flight.bounce_s > 0]


def _near(rows: np.ndarray, least: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Further from the real rows where those lie thinly."""
    distances = np.sort(np.linalg.norm(rows[:, None] - rows, axis=2), axis=1)
    scatters = SCATTER_SHARE * distances[:, min(3, len(rows) - 1)]
    scatters = np.maximum(np.minimum(scatters, 2 * np.median(scatters)), least)
    picks = rng.integers(len(rows), size=count)
    return rows[picks] + scatters[picks, None] * rng.standard_normal((count, rows.shape[1]))
