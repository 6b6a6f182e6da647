"""Adds synthetic throws to a dataset: new flights of the real ball, over real frames.

They are made from the training part alone, and are only ever trained on.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common.task import Window
from srl_data.dataset import store
from srl_data.dataset.contact_sheet import write_contact_sheet
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label, StoredEpisode
from srl_data.dataset.splits import Part, split
from srl_data.dataset.windows import find_windows
from srl_encoder.window import locate
from srl_tasks.catching.finding.flights_file import FittedThrow, FlightsFile
from srl_tasks.catching.synthesis.backdrops import Backdrops, without_ball
from srl_tasks.catching.synthesis.flights import NewFlight, draw_flights
from srl_tasks.catching.synthesis.look import Look, fit_look, fit_shape
from srl_tasks.catching.synthesis.view import View

MIN_REAL_THROWS, MAX_BACKDROP_THROWS = 3, 50
# Of each synthetic throw, one gap apart.
WINDOWS = 5
# The share of throws that reach into the swing or the bounce, which are examples of no flight.
EDGE_SHARE = 0.15
# If a drawn ball leaves more than this of what the real one changes, it is not like it.
MAX_LEFT_OVER = 0.5

logger = logging.getLogger(__name__)


def add_synthetic_throws(folder: Path, key: str, fitted: FlightsFile, count: int) -> dict[str, Any]:
    """`key` is that of the source whose throws were `fitted`. Run again, it resumes."""
    dataset = Dataset(folder)
    window = dataset.task.window
    if len(window.cameras) > 1 or window.sensors:
        return _none('they can be drawn only for one camera with no sensor')
    real = _training_throws(dataset, key, fitted)
    if len(real) < MIN_REAL_THROWS:
        return _none(f'under {MIN_REAL_THROWS} of the fitted throws are in the training part')
    view = View(fitted.setup, window.cameras[0])
    spread = list(real)[:: -(-len(real) // MAX_BACKDROP_THROWS)]
    seen = {e: without_ball(dataset, e, real[e], view).sightings for e in spread}
    if not (seen := {episode: own for episode, own in seen.items() if own}):
        return _none('the frames do not show the ball')
    shape = fit_shape(list(seen.values()), fitted.setup.exposure_s, fitted.step_s)
    fits = {episode: fit_look(shape, own) for episode, own in seen.items()}
    looks = {episode: look for episode, look in fits.items() if look.left_over < MAX_LEFT_OVER}
    if len(looks) < len(fits) / 2:
        return _none('a drawn ball does not look like the real one')

    origin = store.Origin(key=key, episodes=dataset.number[list(real)].tolist())
    name = f'synthetic throws from {dataset.sources[dataset.source[spread[0]]].name}'
    source = store.Source(key=f'synthetic, from {key}', name=name, recipe={'throws': count})
    source = source.replace(made_from=origin)
    rng = np.random.default_rng(0)
    flights = draw_flights(view.setup, list(real.values()), fitted.landing_height_m, count, rng)
    with store.writing(folder, dataset.task, [source], append=True) as writer:
        for piece, episode in enumerate(tqdm(looks, 'Drawing more throws', disable=None)):
            if writer.has_piece(source, piece):
                continue
            backdrops = without_ball(dataset, episode, real[episode], view)
            film = _Film(backdrops, view, window, looks[episode], fitted.y_sign, piece)
            numbers = range(piece, len(flights), len(looks))
            throws = (film.throw(number, flights[number]) for number in numbers)
            writer.write_piece(source, piece, filter(None, throws), backdrops.frames)
        writer.finish(source, len(looks))
    dataset = Dataset(folder)
    write_contact_sheet(dataset, {source.key}, {}, store.SYNTHETIC_SHEET)
    return {
        'throws': len(dataset.episodes_of(source.key)),
        'made_from_throws': len(real),
        'ball_likeness': round(1 - float(np.median([look.left_over for look in fits.values()])), 2),
        'contact_sheet': str(folder / store.SYNTHETIC_SHEET),
    }


def _none(reason: str) -> dict[str, Any]:
    logger.warning('No synthetic throws are added, since %s.', reason)
    return {'throws': 0, 'reason': reason}


def _training_throws(dataset: Dataset, key: str, fitted: FlightsFile) -> dict[int, FittedThrow]:
    """By episode. A search divides the dataset in the same way."""
    windows = find_windows(dataset)
    ends = windows.end[windows.present]
    if (
        len(dataset.episodes_of(key)) < MIN_REAL_THROWS
        or not np.ptp(dataset.targets[ends], 0).any()
    ):
        return {}
    part, throws = split(dataset, ends).part, {}
    for episode in dataset.episodes_of(key).tolist():
        first = dataset.starts[episode]
        touchdown_s = dataset.stamps_s[first] + dataset.extras[first, 0]
        throw = fitted.throw_at(touchdown_s, *dataset.targets[first])
        if throw and part[first] == Part.TRAINING:
            throws[episode] = throw
    return throws


class _Film:
    """Draws throws over the backdrops of one real flight, at their stamps."""

    def __init__(
        self,
        backdrops: Backdrops,
        view: View,
        window: Window,
        look: Look,
        y_sign: int,
        seed: int,
    ) -> None:
        self._backdrops, self._view, self._window = backdrops, view, window
        self._look, self._y_sign = look, y_sign
        self._rng = np.random.default_rng([1, seed])
        self._runs = _runs(backdrops.stamps_s, window)

    def throw(self, number: int, flight: NewFlight) -> StoredEpisode | None:
        """A few of its windows. All parts of a flight are as likely to be among them."""
        rng, backdrops, setup = self._rng, self._backdrops, self._view.setup
        if not self._runs:
            return None
        rows = self._runs[rng.integers(len(self._runs))]
        since_s = backdrops.taken_s[rows] - backdrops.taken_s[rows[0]]
        span_s = self._window.span_s
        earliest_s, latest_s = sorted([span_s - since_s[-1], flight.duration_s - span_s])
        times_s = since_s + rng.uniform(earliest_s, latest_s)
        is_flying = (times_s >= 0) & (times_s <= flight.duration_s)
        if rng.random() >= EDGE_SHARE and is_flying.any():
            rows, times_s, is_flying = rows[is_flying], times_s[is_flying], is_flying[is_flying]
        exposed_s = times_s + rng.normal(0, setup.jitter_s, len(rows))
        look, frames = self._look.varied(rng), backdrops.frames[rows]
        for rgb, spot in zip(frames, self._view.spots(*flight.at(setup, exposed_s)), strict=True):
            look.draw(rgb, spot._replace(pixel=rng.normal(spot.pixel, self._view.noise_px)), rng)
        return StoredEpisode(
            number,
            backdrops.stamps_s[rows],
            [frames],
            np.tile(flight.landing_m * (1, self._y_sign), (len(rows), 1)),
            np.where(is_flying, Label.PRESENT, Label.ABSENT),
            extras=flight.duration_s - times_s[:, None],
            backdrops=rows,
        )


def _runs(stamps_s: np.ndarray, window: Window) -> list[np.ndarray]:
    """Lists of frames, each of which holds a few windows one gap apart.

    These keep the camera's own timing: its jitter and its dropped frames.
    """
    found = [locate(stamps_s.tolist(), end, window) or () for end in range(len(stamps_s))]
    runs = []
    for first_s in stamps_s[[bool(blends) for blends in found]]:
        wanted_s = first_s + window.gap_s * np.arange(WINDOWS)
        misses_s = np.abs(stamps_s - wanted_s[:, None])
        ends = misses_s.argmin(axis=1)[misses_s.min(axis=1) < window.gap_s / 2]
        runs.append(np.unique([blend[:2] for end in ends for blend in found[end]]))
    longest = max(map(len, runs), default=0)
    return [run for run in runs if len(run) >= 0.6 * longest]
