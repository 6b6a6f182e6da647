"""Which spots are the thing that the target depends on, from the spots and the labels alone.

A path is one spot from each of three frames. Spots of each look are tried in turn. Those that
predict the labels show how the thing moves; then each window's path is the one that moves and looks
most like that.
"""

from dataclasses import dataclass

import numpy as np

LOOKS_TRIED, SCREENING_WINDOWS = 40, 500
TRIMMING_ROUNDS, PATH_ROUNDS = 6, 4
# A fit is repeated on this share of its rows: those that it fits best.
KEPT_SHARE = 0.6
# In squared standard deviations, how far a path may be from the usual ones.
MAX_SURPRISE = 30.0
MAX_LABEL_AXES = 4
# The most that an odd look counts against a spot, as a negative log likelihood.
MAX_COST = 8.0


@dataclass(frozen=True)
class Paths:
    """`spots` is windows × 3, and holds where a path `is_found`."""

    spots: np.ndarray
    is_found: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        """From windows × 3 × spots to found paths × 3."""
        return _along(values, self.spots)[self.is_found]


def unexplained(paths: np.ndarray, labels: np.ndarray) -> float:
    """The median error of the labels that these places predict, as a share of a constant's."""
    labels = _main_axes(labels)
    return float(np.median(_errors(paths, labels)) / np.median(np.linalg.norm(labels, axis=1)))


def find_paths(
    places: np.ndarray,
    looks: np.ndarray,
    labels: np.ndarray,
    pixel: float,
    rng: np.random.Generator,
) -> Paths:
    """`places` is windows × 3 × spots × 2, exact to a `pixel`. The strongest spot is first."""
    labels = _main_axes(labels)
    chosen = _unlikeness(looks, _telling_look(places, looks, labels, rng)).argmin(axis=2)
    errors = _errors(_along(places, chosen), labels)
    trusted = errors <= np.median(errors)
    # With the labels, the middle spot all but fixes the steps to the other two.
    count, spots = len(places), places.shape[2]
    given = np.concatenate([places[:, 1], np.repeat(labels[:, None], spots, axis=1)], axis=2)
    terms = _quadratic(given.reshape(count * spots, -1)).reshape(count, spots, -1)
    rows = np.arange(count)
    for _ in range(PATH_ROUNDS):
        path = _along(places, chosen)
        steps, own = (path[:, ::2] - path[:, 1:2]).reshape(count, 4), terms[rows, chosen[:, 1]]
        fit = _ridge(own[trusted], steps[trusted])
        scale = whitening((steps - own @ fit)[trusted], pixel / 2)
        expected = (terms @ fit + np.tile(places[:, 1], 2)) @ scale
        earlier, later = places[:, 0] @ scale[:2], places[:, 2] @ scale[2:]
        offsets = (earlier[:, :, None] - expected[:, None]).astype(np.float32)
        surprises = np.square(offsets[:, :, :, None] + later[:, None, None].astype(np.float32))
        surprises = surprises.sum(axis=-1)
        first, middle, last = _costs(looks, _along(looks, chosen)[trusted]).swapaxes(0, 1)
        costs = first[:, :, None, None] + middle[:, None, :, None] + last[:, None, None]
        best = (np.minimum(surprises, 2 * MAX_SURPRISE) / 2 + costs).reshape(count, -1).argmin(1)
        chosen = np.stack(np.unravel_index(best, (spots,) * 3), axis=1)
        surprise = surprises.reshape(count, -1)[rows, best]
        trusted = surprise <= max(MAX_SURPRISE / 2, np.quantile(surprise, 0.25))
    return Paths(chosen, trusted | (surprise <= MAX_SURPRISE))


def whitening(misses: np.ndarray, least: float) -> np.ndarray:
    """The matrix that takes such rows to standard deviations, of which none is under `least`."""
    covariance = misses.T @ misses / len(misses) + least**2 * np.eye(misses.shape[1])
    return np.linalg.cholesky(np.linalg.inv(covariance))


def _along(values: np.ndarray, spots: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values))[:, None], np.arange(3), spots]


def _telling_look(
    places: np.ndarray, looks: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    rows = rng.permutation(len(places))[:SCREENING_WINDOWS]
    places, looks, labels = places[rows], looks[rows], labels[rows]

    def error(look: np.ndarray) -> float:
        paths = _along(places, _unlikeness(looks, look).argmin(axis=2))
        return float(np.median(_errors(paths, labels)))

    ranks = np.minimum(rng.geometric(0.5, LOOKS_TRIED), looks.shape[2]) - 1
    return min(looks[rng.integers(len(looks), size=LOOKS_TRIED), 1, ranks], key=error)


def _unlikeness(looks: np.ndarray, look: np.ndarray) -> np.ndarray:
    return np.square(looks - look).sum(axis=-1)


def _costs(looks: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """How much likelier each look is among all spots than among the `examples`, as a logarithm."""

    def surprise(among: np.ndarray) -> np.ndarray:
        among = among.reshape(-1, looks.shape[-1])
        centre = among.mean(axis=0)
        scale = whitening(among - centre, 0.2)
        return np.square((looks - centre) @ scale).sum(axis=-1) / 2 - np.log(scale.diagonal()).sum()

    return np.clip(surprise(examples) - surprise(looks), -MAX_COST, MAX_COST)


def _errors(paths: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of a quadratic in the place, the velocity and the bend, fitted to the rows it suits."""
    bends = np.diff(paths, 2, axis=1)[:, 0]
    terms = _quadratic(np.hstack([paths[:, 1], paths[:, 2] - paths[:, 0], bends]))
    # Wrong paths mostly bend unlike the right ones.
    errors = np.linalg.norm(bends - np.median(bends, axis=0), axis=1)
    for _ in range(TRIMMING_ROUNDS):
        kept = errors <= np.quantile(errors, KEPT_SHARE)
        errors = np.linalg.norm(labels - terms @ _ridge(terms[kept], labels[kept]), axis=1)
    return errors


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def _main_axes(labels: np.ndarray) -> np.ndarray:
    scaled = _standardised(labels)
    return scaled @ np.linalg.svd(scaled, full_matrices=False)[2][:MAX_LABEL_AXES].T


def _quadratic(values: np.ndarray) -> np.ndarray:
    terms = np.column_stack([np.ones(len(values)), _standardised(values)])
    first, second = np.triu_indices(terms.shape[1])
    return terms[:, first] * terms[:, second]


def _ridge(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.solve(terms.T @ terms + 0.01 * np.eye(terms.shape[1]), terms.T @ values)
