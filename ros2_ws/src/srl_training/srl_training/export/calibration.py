"""Measures on the validation part how far a network's errors go together from window to window."""

import numpy as np

from srl_data.dataset.windows import Windows
from srl_encoder.averaging import Averaging
from srl_encoder.encoder import MIN_CONFIDENCE
from srl_encoder.estimate import Estimate
from srl_encoder.landing import countdown_of
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem

MAX_WINDOWS = 8000
# In squared standard deviations. The live encoder gives less weight to wild errors too.
MAX_SQUARED_SIZE = 20
# Few episodes say little, so this many are added that have a cautious correlation.
PRIOR_EPISODES, PRIOR_CORRELATION = 5, 0.5
MIN_CORRELATION, MAX_CORRELATION = 0.065, 0.9


def averaging_of(network: Network, problem: Problem) -> Averaging | None:
    """None if each window is to stand alone, as in the paper's method."""
    countdown = countdown_of(problem.task)
    if countdown is None or network.architecture.trunk['name'] == 'paper':
        return None
    windows = validation_windows(problem)
    estimate = network.estimate(network.window_features(problem.dataset, windows))
    points, states = (each - each.mean(axis=0) for each in (estimate.prediction, estimate.latent))
    stamps_s = problem.dataset.stamps_s[windows.end]
    return Averaging(
        countdown=countdown,
        correlation=error_correlation(estimate, windows, stamps_s, problem.window.span_s),
        state_slopes=np.linalg.lstsq(points, states, rcond=1e-4)[0][:2].T.tolist(),
    )


def validation_windows(problem: Problem) -> Windows:
    """Those with a target, scored or not, in some whole episodes from all over that part."""
    windows = problem.windows[problem.windows.present]
    episodes = np.unique(problem.validation.episode)
    step = np.isin(windows.episode, episodes).sum() // MAX_WINDOWS + 1
    return windows[np.isin(windows.episode, episodes[::step])]


def error_correlation(
    estimate: Estimate, windows: Windows, stamps_s: np.ndarray, span_s: float
) -> float:
    """Of the first two numbers, between windows that overlap in time but share no frame."""
    variances, axes = np.linalg.eigh(estimate.covariance[:, :2, :2].astype(float))
    misses = (estimate.prediction - windows.targets)[:, :2]
    sizes = np.einsum('nij,nj,nkj,nk->ni', axes, variances**-0.5, axes, misses)
    usable = (estimate.confidence >= MIN_CONFIDENCE) & np.isfinite(sizes).all(axis=1)
    frames, sums = windows.nearest, []
    for episode in np.unique(windows.episode):
        rows = np.flatnonzero(usable & (windows.episode == episode))
        first, second = rows[np.array(np.triu_indices(len(rows), 1))]
        pairs = (frames[first, :, None] != frames[second, None]).all(axis=(1, 2))
        pairs &= stamps_s[second] - stamps_s[first] < span_s
        if pairs.any():
            one, other = sizes[first[pairs]], sizes[second[pairs]]
            squared = (np.array([one + other, one - other]) ** 2).sum(axis=2)
            sums.append(np.minimum(squared, MAX_SQUARED_SIZE).mean(axis=1))
    if not sums:
        return PRIOR_CORRELATION
    together, apart = np.sum(sums, axis=0)
    measured = (together - apart) / max(together + apart, 1e-30)
    blend = np.average([measured, PRIOR_CORRELATION], weights=[len(sums), PRIOR_EPISODES])
    return float(np.clip(blend, MIN_CORRELATION, MAX_CORRELATION))
