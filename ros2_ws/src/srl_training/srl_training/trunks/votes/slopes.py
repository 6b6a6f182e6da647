"""How each number changes with a place in the picture, which votes can't find out from zero."""

import cv2
import numpy as np

from srl_training.trunks.keypoints.screening import held_out_error

# A pixel has moved if it differs by this many levels from both earlier frames.
MIN_CHANGE = 16
# A camera's motion explains the target if it leaves this share of the target's changes.
MAX_UNEXPLAINED = 0.3


def starting_slopes(windows: np.ndarray, targets: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The slopes on x and y, and a constant. `changes` are the targets' since the frame before."""
    slopes = np.zeros((3, targets.shape[1]))
    if windows.shape[1] == 1:
        return slopes
    half_side_px, known = min(windows.shape[2:4]) / 2, np.isfinite(changes).all(axis=1)
    shifts = np.array([_shift_px(*window[-2:]) for window in windows[known]]) / half_side_px
    if known.sum() > 10 and (
        held_out_error(shifts, changes[known])
        < MAX_UNEXPLAINED * np.linalg.norm(changes[known], axis=1).mean()
    ):
        # The camera moves. A landmark that lies further along means a camera further back.
        slopes[:2] = np.linalg.lstsq(shifts, changes[known], rcond=None)[0]
        return slopes
    centres = np.array([_centre_of_motion_px(window) for window in windows]) / half_side_px
    inputs = np.insert(centres, 2, 1, axis=1)
    return np.linalg.solve(inputs.T @ inputs + 0.1 * np.eye(3), inputs.T @ targets)


def _shift_px(earlier: np.ndarray, later: np.ndarray) -> tuple[float, ...]:
    grey = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float32) for each in (earlier, later))
    return tuple(cv2.phaseCorrelate(*grey)[0])


def _centre_of_motion_px(window: np.ndarray) -> np.ndarray:
    """From the middle of the picture."""
    changes = [cv2.absdiff(window[-1], window[at]) for at in (0, (len(window) - 1) // 2)]
    weights = np.maximum(np.minimum(*changes).mean(axis=2) - MIN_CHANGE, 0) ** 2 + 1e-9
    sums = weights.sum(axis=0), weights.sum(axis=1)
    return np.array([np.average(np.arange(len(s)) - (len(s) - 1) / 2, weights=s) for s in sums])
