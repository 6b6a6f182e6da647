"""How often labels that have nothing to do with the pictures get each outcome.

Usage: verdicts.py [TRIALS]. Each trial draws new pictures and labels, and searches with defaults.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from common import table
from scipy.ndimage import gaussian_filter1d

import srl
from srl_common.parallel import run_jobs

SIZE_PX, GAP_S, EPISODE_FRAMES = 32, 0.1, 6
# None stands for one unbroken recording.
EPISODES = (10, 30, 100, 1000, None)
RECORDING_FRAMES = 1200
OUTCOMES = ('good', 'weak', 'unproven', 'nothing learned')


def wander(rng, frames, slowness):
    path = gaussian_filter1d(rng.normal(size=(frames, 2)), slowness, axis=0, mode='wrap')
    return SIZE_PX / 2 + (SIZE_PX / 2 - 4) * np.tanh(path / path.std(axis=0) / 1.5)


LABELS = {
    'white noise': lambda rng, places: rng.normal(size=places.shape),
    'a slow walk': lambda rng, places: rng.normal(size=places.shape).cumsum(axis=0),
    'a shifted clock': lambda rng, places: np.roll(places, len(places) // 3, axis=0),
    'noise by episode': lambda rng, places: rng.normal(size=places.shape)[
        np.arange(len(places)) // EPISODE_FRAMES
    ],
}


def trial(number):
    """A dot that wanders slowly, so that the pictures tell the time, as those of a real run do."""
    rng, kind = np.random.default_rng(number), list(LABELS)[number % len(LABELS)]
    episodes = EPISODES[number // len(LABELS) % len(EPISODES)]
    count = episodes * EPISODE_FRAMES if episodes else RECORDING_FRAMES
    places = wander(rng, count, slowness=count / rng.choice([20, 100]))
    rows, columns = np.indices((SIZE_PX, SIZE_PX))
    cover = [np.clip(2.5 - np.hypot(columns - x, rows - y), 0, 1) for x, y in places]
    frames = (60 + np.array(cover)[..., None] * [-40, 170, -20]).astype(np.uint8)
    labels, parts = LABELS[kind](rng, places), np.arange(count).reshape(episodes or 1, -1)
    given = [(GAP_S * np.arange(len(part)), frames[part], labels[part]) for part in parts]
    with tempfile.TemporaryDirectory() as folder:
        dataset = srl.Dataset.from_episodes(
            given, Path(folder, 'data'), gap_s=GAP_S, size_px=SIZE_PX
        )
        try:
            return kind, srl.search(dataset, out=Path(folder, 'model')).verdict
        except srl.SrlError as error:
            return kind, error.result.outcome


if __name__ == '__main__':
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    counts = Counter(run_jobs([partial(trial, number) for number in range(trials)], 'Searching'))
    rows = [{'labels': kind} | {each: counts[kind, each] for each in OUTCOMES} for kind in LABELS]
    table(rows, 'verdicts' if trials == 40 else None)
