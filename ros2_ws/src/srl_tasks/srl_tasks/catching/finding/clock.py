"""Takes the jitter out of stamps, where the camera itself keeps a steady rate."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from srl_tasks.catching.finding.arcs import bend, fit_curve
from srl_tasks.catching.finding.blobs import Blobs

# The beat is averaged over so many frames, which lets the rate drift.
BEAT_FRAMES = 61


def on_the_beat(stamps_s: np.ndarray) -> np.ndarray:
    """Each stamp, moved to the nearest tick of the steady clock that fits those around it."""
    since_s, usual_s = stamps_s - stamps_s[0], np.median(np.diff(stamps_s))
    periods_s = usual_s * np.linspace(0.85, 1.15, 301)
    first_s = since_s[:1000]
    parts = np.array_split(first_s, max(len(first_s) // 100, 1))
    strengths = sum(abs(np.exp(2j * np.pi * part[:, None] / periods_s).sum(0)) for part in parts)
    period_s = periods_s[np.argmax(strengths)]
    phases = np.exp(2j * np.pi * since_s / period_s)
    beat = ndimage.uniform_filter1d(phases, BEAT_FRAMES, mode='constant')
    return stamps_s - np.angle(phases * beat.conj()) * period_s / (2 * np.pi)


def with_best_clock(blobs: Blobs, arcs: list[np.ndarray]) -> Blobs:
    """The ball is the judge: on the right clock, its path is smoother."""
    clearest = sorted(arcs, key=lambda arc: -bend(blobs, arc))[:10]
    even_s = on_the_beat(blobs.stamps_s)
    # Two frames may have come to one tick.
    even_s = np.maximum.accumulate(even_s) + 1e-6 * (np.diff(even_s, prepend=0) < 1e-6)
    evened = replace(blobs, stamps_s=even_s, time_s=even_s[blobs.frame])

    def roughness(each: Blobs) -> float:
        misses = [each.pixel[arc] - fit_curve(each, arc)(each.time_s[arc]) for arc in clearest]
        return float(np.median(np.linalg.norm(np.concatenate(misses), axis=1)))

    return evened if clearest and roughness(evened) < 0.9 * roughness(blobs) else blobs
