"""The window and the scored lead time that suit fitted flights."""

import math
from typing import Any

import numpy as np

from srl_common.task import DEFAULT_SIZE_PX, MIN_FRAME_PX
from srl_encoder.window import MAX_HOLE
from srl_tasks.catching.finding.flights_file import FlightsFile

# Shares of the usual flight. A longer gap shows more of the fall, but answers later.
GAP_SHARE, LEAD_SHARE = 0.1, 0.4
# How wide the ball is in a frame, where it is further away than in four sightings of five.
BALL_PX = 3.5
MAX_FRAME_PIXELS = 480 * 360


def suited_settings(fitted: FlightsFile, given: dict[str, Any]) -> dict[str, Any]:
    """The import's window, frame size and scored lead, in keeping with its `given` settings."""
    spans_s = [throw.touchdown_s - throw.release_s for throw in fitted.throws]
    short_s, usual_s = np.quantile(spans_s, [0.1, 0.5])
    gaps = max(given.get('frames', 3) - 1, 1)
    # A whole number of steps puts a frame on each instant, and enough of them bridge the jitter.
    steps = max(round(GAP_SHARE * usual_s / fitted.step_s), math.ceil(1 / MAX_HOLE))
    steps = max(min(steps, int(short_s / 2 / gaps / fitted.step_s)), 1)
    gap_s = given.get('gap_s') or round(steps * fitted.step_s, 4)
    lead_s = min(LEAD_SHARE * usual_s, short_s - gaps * gap_s - fitted.step_s)
    lead_s = round(max(float(lead_s), 0), 2)
    size_px, jitter_s = _size_px(fitted, given.get('crop')), _jitter_s(fitted, gap_s)
    return {'gap_s': gap_s, 'jitter_s': jitter_s, 'scored_lead_s': lead_s, 'size': size_px}


def _jitter_s(fitted: FlightsFile, gap_s: float) -> float:
    """Zero unless the ball showed a steady beat behind the stamps, and the gap is on that beat."""
    errors_s = [stamp_s - taken_s for t in fitted.throws for stamp_s, taken_s, *_ in t.sightings]
    steps = gap_s / fitted.step_s
    if abs(steps - round(steps)) > 0.02:
        return 0.0
    # Four standard deviations of the time between two stamps.
    return round(min(4 * math.sqrt(2) * float(np.std(errors_s)), 0.45 * fitted.step_s), 3)


def _size_px(fitted: FlightsFile, crop: tuple[int, ...] | None) -> int:
    setup = fitted.setup
    paths = [t.at(setup, np.linspace(t.release_s, t.touchdown_s, 9))[0] for t in fitted.throws]
    ball_px = 2 * setup.radius_m * np.quantile(setup.project(np.array(paths))[1], 0.2)
    shorter, longer = sorted(crop[2:] if crop else setup.lens.size_px)
    least = max(math.ceil(math.sqrt(shorter * longer / MAX_FRAME_PIXELS)), 1)
    # Averaging down by a whole factor treats all pixels alike.
    factor = max(min(round(ball_px / BALL_PX), shorter // DEFAULT_SIZE_PX), least)
    return max(round(shorter / factor), MIN_FRAME_PX)
