"""Fits flights to their blobs by robust least squares, alone or together with the setup."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from srl_tasks.catching.finding.blobs import Blobs
from srl_tasks.catching.finding.floor import Floor
from srl_tasks.catching.finding.physics import GRAVITY, Setup

# The least and the most that spin and draughts are taken to add to an acceleration, in m/s².
SWERVES = (0.02, 0.5)
# A blob that is a pixel larger or smaller than expected may be off by this much.
MISSHAPEN_PX = 0.4
NUDGE = 1e-5
# A miss of so many standard deviations counts half.
OUTLIER = 2.5
# The setup counts as no surer than so many flights would make it.
INDEPENDENT_FLIGHTS = 12


@dataclass(frozen=True)
class Flight:
    """`state` is that at `epoch_s`, and `members` are its blobs.

    It is seen to bounce at `bounce_s`, at a place that is right to `bounce_error_m`. At `ground_s`,
    the ball lay on a surface `ground_m` high, give or take `ground_error_m`. Both times are the
    stamps of frames that would show it. `miss_px` is how far its blobs usually are beside its path.
    """

    members: np.ndarray
    epoch_s: float
    state: np.ndarray
    release_s: float = np.nan
    bounce_s: float = np.nan
    bounce_error_m: float = 0.0
    ground_s: float = np.nan
    ground_m: float = 0.0
    ground_error_m: float = np.inf
    miss_px: float = np.inf
    covariance: np.ndarray = field(default_factory=lambda: np.eye(9))

    def at(self, setup: Setup, stamps_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return setup.fly(self.state, stamps_s - self.epoch_s)


def first_guess(blobs: Blobs, setup: Setup, members: np.ndarray) -> Flight:
    """Without drag, each sighting is two linear equations. Gravity gives the distance."""
    epoch_s = float(blobs.time_s[members[[0, -1]]].mean())
    times_s = (blobs.time_s[members] - epoch_s)[:, None, None]
    slopes, rotation = setup.lens.slopes(blobs.pixel[members]), setup.rotation
    normals = rotation[:2] - slopes[..., None] * rotation[2]
    rows = np.concatenate([normals, normals * times_s], axis=2).reshape(-1, 6)
    falls = normals[..., 2:] * GRAVITY * times_s**2 / 2
    state = np.linalg.lstsq(rows, falls.ravel(), rcond=None)[0]
    return Flight(
        members, epoch_s, np.concatenate([state[:3] + setup.position_m, state[3:], [0] * 3])
    )


def split_misses(misses: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their parts across and along the motion in the picture."""
    along = flow / (np.linalg.norm(flow, axis=-1, keepdims=True) + 1e-9)
    across = misses[..., 0] * along[..., 1] - misses[..., 1] * along[..., 0]
    return across, (misses * along).sum(axis=-1)


class _Problem:
    """Flights as padded arrays, so that they are all computed at once."""

    def __init__(self, blobs: Blobs, flights: Sequence[Flight]) -> None:
        counts = np.array([len(flight.members) for flight in flights])
        members = np.array([np.resize(flight.members, counts.max()) for flight in flights])
        self.is_real = np.arange(counts.max()) < counts[:, None]
        self.pixels = blobs.pixel[members]
        self._widths_px, self._lengths_px = blobs.width_px[members], blobs.length_px[members]
        self.ground_m = np.array([flight.ground_m for flight in flights])
        self.ground_error_m = np.array([flight.ground_error_m for flight in flights])
        bounces_s = [f.ground_s if np.isfinite(f.ground_error_m) else f.epoch_s for f in flights]
        epochs_s = np.array([[flight.epoch_s] for flight in flights])
        self.times_s = np.column_stack([blobs.time_s[members], bounces_s]) - epochs_s

    def misses(self, setup: Setup, states: np.ndarray) -> tuple[np.ndarray, ...]:
        """Across and along the path, the speed in the picture, and the height at the bounce."""
        places, velocities = setup.fly(states, self.times_s)
        pixels, flow, _ = setup.see(places, velocities)
        across, along = split_misses(pixels[:, :-1] - self.pixels, flow[:, :-1])
        heights_m = places[:, -1, 2] + velocities[:, -1, 2] * setup.row_delay_s(pixels[:, -1])
        return across, along, np.linalg.norm(flow[:, :-1], axis=-1), heights_m - setup.radius_m

    def spreads(self, setup: Setup, states: np.ndarray) -> np.ndarray:
        """The standard deviations of the misses across and along the path.

        A misshapen blob is partly hidden, or has been joined by a shadow or a hand.
        """
        _, flow, scales = setup.see(*setup.fly(states, self.times_s[:, :-1]))
        speeds = np.linalg.norm(flow, axis=-1)
        widths_px = scales * np.median(self._widths_px / scales, axis=1, keepdims=True)
        excess_px = self._lengths_px - np.hypot(widths_px, 1.15 * setup.exposure_s * speeds)
        excess_px -= np.median(excess_px, axis=1, keepdims=True)
        odd_px = (np.hypot(self._widths_px - widths_px, excess_px) - 0.08 * widths_px).clip(0)
        across_px = np.hypot(setup.noise_px, MISSHAPEN_PX * odd_px)
        return np.array([across_px, np.hypot(across_px, setup.jitter_s * speeds)])

    def residuals(self, setup: Setup, states: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """Flights × residuals, in standard deviations. The last three are of the swerve."""
        across, along, _, height_m = self.misses(setup, states)
        return np.column_stack(
            [
                self.is_real * across / spreads[0],
                self.is_real * along / spreads[1],
                (height_m - self.ground_m) / self.ground_error_m,
                states[:, 6:] / setup.swerve,
            ]
        )

    def linearised(self, setup: Setup, states: np.ndarray) -> tuple[np.ndarray, ...]:
        """The spreads, the residuals, their weights, and their slopes by the state."""
        spreads = self.spreads(setup, states)
        residuals = self.residuals(setup, states, spreads)
        weights = 1 / (1 + (residuals / OUTLIER) ** 2)
        weights[:, -3:] = 1
        nudged = [self.residuals(setup, states + nudge, spreads) for nudge in NUDGE * np.eye(9)]
        return spreads, residuals, weights, np.stack([n - residuals for n in nudged], 2) / NUDGE

    def results(
        self, setup: Setup, flights: Sequence[Flight], states: np.ndarray, inverses: np.ndarray
    ) -> list[Flight]:
        across = np.where(self.is_real, np.abs(self.misses(setup, states)[0]), np.nan)
        # Two thirds of normal misses are within one standard deviation.
        misses_px = np.nanquantile(across, 0.68, axis=1)
        return [
            replace(flight, state=state, miss_px=miss_px, covariance=inverse)
            for flight, state, miss_px, inverse in zip(
                flights, states, misses_px, inverses, strict=True
            )
        ]


def _cost(residuals: np.ndarray) -> np.ndarray:
    robust = OUTLIER**2 * np.log1p((residuals[:, :-3] / OUTLIER) ** 2)
    return robust.sum(axis=1) + (residuals[:, -3:] ** 2).sum(axis=1)


def _inverse(slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    normal = (slopes * weights[..., None]).swapaxes(1, 2) @ slopes
    return np.linalg.inv(normal * (1 + 1e-10 * np.eye(9)) + 1e-4 * np.eye(9))


def fit_flights(
    blobs: Blobs, setup: Setup, flights: Sequence[Flight], rounds: int = 5
) -> list[Flight]:
    """Each on its own."""
    order = np.argsort([len(flight.members) for flight in flights])
    fitted = list(flights)
    for start in range(0, len(order), 64):
        batch = [flights[place] for place in order[start : start + 64]]
        problem, states = _Problem(blobs, batch), np.array([flight.state for flight in batch])
        for _ in range(rounds):
            spreads, residuals, weights, slopes = problem.linearised(setup, states)
            inverses = _inverse(slopes, weights)
            gradients = np.einsum('fri,fr->fi', slopes, weights * residuals)
            steps = np.einsum('fij,fj->fi', inverses, gradients)
            tried = np.array([states - share * steps for share in (0, 1, 0.3, 0.05)])
            costs = [_cost(problem.residuals(setup, each, spreads)) for each in tried]
            states = tried[np.argmin(costs, axis=0), np.arange(len(states))]
        results = problem.results(setup, batch, states, inverses)
        for place, flight in zip(order[start:], results, strict=False):
            fitted[place] = flight
    return fitted


def measure_noise(blobs: Blobs, setup: Setup, flights: Sequence[Flight]) -> Setup:
    problem = _Problem(blobs, flights)
    misses = problem.misses(setup, np.array([flight.state for flight in flights]))
    across, along, speeds = (np.abs(each[problem.is_real]) for each in misses[:3])
    noise_px = max(1.2 * np.quantile(across, 0.68), 0.1 * blobs.pixel_px)
    is_fast = speeds >= np.median(speeds)
    excess_px = np.sqrt(max(np.quantile(along[is_fast], 0.68) ** 2 - (noise_px / 1.2) ** 2, 0))
    jitter_s = 1.1 * excess_px / np.median(speeds[is_fast])
    # A fit shrinks each swerve towards zero, as far as the flight leaves it unsure.
    known = sum(max(3 - np.trace(f.covariance[6:, 6:]) / setup.swerve**2, 0) for f in flights)
    squares = sum(np.square(flight.state[6:]).sum() for flight in flights)
    swerve = np.clip(np.sqrt((squares + setup.swerve**2) / (known + 1)), *SWERVES)
    return setup.replace(noise_px=noise_px, jitter_s=jitter_s, swerve=swerve)


class _Shared:
    """The unknowns that all flights share, as one vector.

    They are the camera's turn and position, the log of a factor on the focal length, the lens's
    first term of distortion, the two drags, the readout, and the log of a factor on the floor.
    """

    def __init__(self, setup: Setup, floor: Floor) -> None:
        self._setup, self._floor = setup, floor
        lens = setup.lens
        air = setup.linear_drag, setup.square_drag
        pose = *setup.turn, *setup.position_m
        self.start = np.array([*pose, 0, lens.distortion[0], *air, setup.readout_s, 0])
        self._usual = np.zeros(6)
        self._usual[1] = lens.distortion[0] * lens.is_calibrated
        lens_errors = (1e-4, 1e-5) if lens.is_calibrated else (0.5, 0.1)
        self._errors = np.array([*lens_errors, 0.1, 0.05, 0.015, floor.size_error])

    def setup(self, values: np.ndarray) -> Setup:
        lens, numbers = self._setup.lens, values.tolist()
        focal_px = tuple((np.exp(values[6]) * np.array(lens.focal_px)).tolist())
        distortion = numbers[7], *lens.distortion[1:]
        changes = dict(zip(('linear_drag', 'square_drag', 'readout_s'), numbers[8:], strict=False))
        changes |= {'turn': tuple(numbers[:3]), 'position_m': tuple(numbers[3:6])}
        lens = lens.model_copy(update={'focal_px': focal_px, 'distortion': distortion})
        return self._setup.model_copy(update=changes | {'lens': lens})

    def residuals(self, values: np.ndarray) -> np.ndarray:
        pixels = self.setup(values).project(self._floor.places * np.exp(values[11]))[0]
        misses = (pixels - self._floor.pixels).ravel() / self._floor.noise_px
        return np.concatenate([misses, (values[6:] - self._usual) / self._errors])


def fit_together(
    blobs: Blobs, setup: Setup, floor: Floor, flights: Sequence[Flight], rounds: int = 12
) -> tuple[Setup, list[Flight], float]:
    """Also gives the factor by which the floor is larger than stated.

    Gravity tells which way is down far better than a small marker does. The flights'
    covariances include what is unsure of the setup.
    """
    problem, shared = _Problem(blobs, flights), _Shared(setup, floor)
    states, values = np.array([flight.state for flight in flights]), shared.start
    nudges = NUDGE * np.eye(len(values))

    def cost(values: np.ndarray, states: np.ndarray, spreads: np.ndarray) -> float:
        own = _cost(problem.residuals(shared.setup(values), states, spreads)).sum()
        return float(own + (shared.residuals(values) ** 2).sum())

    for _ in range(rounds):
        spreads, residuals, weights, slopes = problem.linearised(shared.setup(values), states)
        nudged = [problem.residuals(shared.setup(values + n), states, spreads) for n in nudges]
        by_shared = np.stack([each - residuals for each in nudged], 2) / NUDGE
        priors = shared.residuals(values)
        prior_slopes = np.stack([shared.residuals(values + n) - priors for n in nudges], 1) / NUDGE
        # Each flight's own unknowns are eliminated, which leaves a small system.
        inverses = _inverse(slopes, weights)
        solvers = inverses @ (slopes * weights[..., None]).swapaxes(1, 2)
        follows, own_steps = solvers @ by_shared, (solvers @ residuals[..., None])[..., 0]
        reduced = (by_shared - slopes @ follows).reshape(-1, len(values))
        weighted = reduced.T * weights.ravel()
        normal = weighted @ by_shared.reshape(reduced.shape) + prior_slopes.T @ prior_slopes
        covariance = np.linalg.inv(normal + 1e-4 * np.eye(len(values)))
        step = covariance @ (weighted @ residuals.ravel() + prior_slopes.T @ priors)
        before = cost(values, states, spreads)
        for share in (1, 0.5, 0.2, 0.05, 0.01, 0):
            tried = values - share * step, states - share * (own_steps - follows @ step)
            if (after := cost(*tried, spreads)) <= before:
                values, states = tried
                break
        if not before - after > 0.3:
            break
    setup = shared.setup(values)
    # What misleads in one flight, such as a ball's shaded side, misleads alike in the others.
    covariance *= max(len(flights) / INDEPENDENT_FLIGHTS, 1)
    inverses = inverses + follows @ covariance @ follows.swapaxes(1, 2)
    return setup, problem.results(setup, flights, states, inverses), float(np.exp(values[11]))
