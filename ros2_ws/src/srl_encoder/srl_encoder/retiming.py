"""Moves the features of a window's frames to its instants, which the frames only lie near."""

import numpy as np


def at_instants(
    features: np.ndarray, stamps_s: np.ndarray, gap_s: float, jitter_s: float = 0.0
) -> np.ndarray:
    """Along the polynomial through them, which is exact for a steady acceleration.

    `features` is frames × features and `stamps_s` has one for each frame, for one window or many.
    Stamps that don't rise are unknown, and their frames are taken to be on the instants.
    So are those within `jitter_s` of them.
    """
    instants = np.arange(1.0 - stamps_s.shape[-1], 1)
    are_known = (np.diff(stamps_s) > 0).all(axis=-1, keepdims=True)
    times = np.where(are_known, (stamps_s - stamps_s[..., -1:]) / gap_s, instants)
    times = np.where(np.abs(times - instants) <= jitter_s / gap_s, instants, times)
    powers = np.arange(len(instants))
    weights = instants[:, None] ** powers @ np.linalg.inv(times[..., None] ** powers)
    return (weights @ features).astype(np.float32)
