"""What the motion trunk's head learns from: many varied copies of each window's features."""

from dataclasses import replace

import numpy as np

from srl_data.dataset.windows import Windows
from srl_training.trunks.motion.layers import FEATURES, MAX_LOGIT, MotionTrunk

WINDOWS = 100_000
LOOK_ALIKE_SHARE = 0.1
# A look-alike's logits are under this, and under those of all but this share of the real windows.
MAX_LOOK_ALIKE_LOGIT, DOUBTFUL_SHARE = 1.5, 0.02


def varied_copies(
    features: np.ndarray, windows: Windows, trunks: list[MotionTrunk], rng: np.random.Generator
) -> tuple[np.ndarray, Windows]:
    """With noise, or the head would tell the windows apart by their own, and be too sure.

    Where some windows have no target, some copies become look-alikes: they move as the thing does,
    but look wrong in all frames but one. A ball in a swinging hand does that, too seldom to be
    learned from real windows. Real ones that look as wrong mostly follow another spot, and count
    as having no target too.
    """
    rows = np.tile(np.arange(len(windows)), WINDOWS // len(windows) + 1)
    copies, frames = features[rows], features.shape[1]
    noise = np.concatenate([trunk.noise for trunk in trunks])
    copies[..., : len(noise)] += rng.normal(0, noise, (len(rows), frames, len(noise)))
    if windows.present.all():
        return copies, windows[rows]
    is_look_alike, is_seen = rng.random(len(rows)) < LOOK_ALIKE_SHARE, np.zeros(len(windows), bool)
    spared = rng.integers(frames, size=(len(rows), 1))
    is_wrong = is_look_alike[:, None] & (np.arange(frames) != spared)
    for column in range(FEATURES - 1, len(noise), FEATURES):
        logits = np.median(features[..., column], axis=1)
        highest = min(np.quantile(logits[windows.present], DOUBTFUL_SHARE), MAX_LOOK_ALIKE_LOGIT)
        is_seen |= logits >= min(highest, 0)
        copies[is_wrong, column] = rng.uniform(-MAX_LOGIT - 1, highest, is_wrong.sum())
    return copies, replace(
        windows[rows], present=(windows.present & is_seen)[rows] & ~is_look_alike
    )
