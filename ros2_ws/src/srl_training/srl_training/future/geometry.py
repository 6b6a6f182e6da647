"""The shape of a cloud of predicted futures: a flat map of it, and how many ways it extends."""

import numpy as np
from scipy import sparse, spatial
from scipy.spatial.distance import cdist

MAX_POINTS, LANDMARKS, LINKS = 3000, 200, 12
COUNTED_POINTS, NEIGHBOURS = 600, 15


def chart(points: np.ndarray, width: int) -> np.ndarray:
    """Up to `width` coordinates at unit spread that keep distances along the cloud (Isomap).

    A narrow state that starts at random tends to end up folded, and then seems too small.
    """
    nodes = points[np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]]
    tree, count = spatial.KDTree(nodes), len(nodes)
    lengths, others = tree.query(nodes, [*range(1, min(LINKS + 1, count) + 1)])
    own = np.repeat(np.arange(count), others.shape[1])
    graph = sparse.csr_array((lengths.ravel(), (own, others.ravel())), (count, count))
    paths = sparse.csgraph.dijkstra(graph, False, np.arange(min(LANDMARKS, count))).T
    squares = np.minimum(paths, paths[np.isfinite(paths)].max()) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    places = np.linalg.svd(squares, full_matrices=False)[0][:, :width] * count**0.5
    return places[tree.query(points)[1]]


def filled_dimensions(points: np.ndarray, episode: np.ndarray) -> float:
    """The intrinsic dimension, scaled so that the same coordinates, shuffled, would fill all."""
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    share = intrinsic_dimension(points, episode) / intrinsic_dimension(shuffled, episode)
    return points.shape[1] * share


def intrinsic_dimension(points: np.ndarray, episode: np.ndarray) -> float:
    """Levina and Bickel's estimate, from how fast neighbours grow in number with distance.

    Neighbours come from other episodes, since a point's own lie along a line. NaN if too few do.
    """
    rows = np.random.default_rng(0).permutation(len(points))[:COUNTED_POINTS]
    distances = cdist(points[rows], points)
    distances[episode[rows, None] == episode] = np.inf
    nearest = np.sort(distances, axis=1)[:, :NEIGHBOURS]
    nearest = nearest[np.isfinite(nearest[:, -1])] + 1e-9
    if len(nearest) < NEIGHBOURS:
        return np.nan
    return float(1 / max(np.log(nearest[:, -1:] / nearest[:, :-1]).mean(), 1e-9))
