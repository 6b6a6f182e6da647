"""Tells what responds to the actions from what moves by itself."""

import numpy as np
from scipy import linalg

from srl_training.future.network import FutureNetwork
from srl_training.future.problem import FutureProblem

# A mix responds if knowing the actions saves this share of the error that is then left. That error
# is padded by a share of the mix's variance, or a trace of the robot in a still thing would do.
MIN_GAIN, MIN_ERROR_SHARE = 0.15, 0.005
# The best of many mixes gains by chance, by up to this times their count over that of the windows.
CHANCE_GAIN = 5
# A share of the picture's variance, which keeps its faint mixes from counting by chance.
RIDGE = 1e-4
PLACE_WEIGHT = 0.1
SHUFFLES = 8


def responding_picture(problem: FutureProblem, network: FutureNetwork) -> np.ndarray:
    """The problem's `picture`, less all that goes with the mixes of it that ignore the actions.

    Those are predicted as well from another window's actions as from their own. That is judged on
    the validation part, at the last horizon, by when the actions have done most.
    """
    windows, picture = problem.validation, problem.picture
    states, actions = network.states(problem.features(windows)), problem.actions(windows)

    def errors(given: np.ndarray) -> np.ndarray:
        return _moments(problem.pictures(network.predict(states, given) - windows.targets)[:, -1])

    rng, own, identity = np.random.default_rng(0), errors(actions), np.eye(picture.shape[1])
    shuffled = np.mean([errors(rng.permutation(actions)) for _ in range(SHUFFLES)], axis=0)
    places = _moments(picture[problem.train.end])
    gains, mixes = linalg.eigh(shuffled - own, own + MIN_ERROR_SHARE * places + RIDGE * identity)
    ignores = gains < max(MIN_GAIN, CHANCE_GAIN * len(gains) / len(windows))
    if ignores.all():
        return picture[:, :0]
    # Unrelated things go together by chance in where they are, but much less in how they move.
    timeline, idle = problem.footage.timeline, mixes[:, ignores]
    moves = _moments(np.nan_to_num(timeline.changes(picture, timeline.step_s)))
    spread = moves / moves.trace() + PLACE_WEIGHT * places
    along = np.linalg.solve(idle.T @ (spread + RIDGE * identity) @ idle, idle.T @ spread)
    return picture - picture @ idle @ along


def _moments(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows / len(rows)
