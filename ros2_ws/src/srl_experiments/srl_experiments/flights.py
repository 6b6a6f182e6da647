"""Test sets of whole flights: every camera frame from the release to the scored time."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from srl_data.dataset.dataset import Dataset
from srl_data.dataset.episode import Label, StoredEpisode
from srl_data.dataset.rendering import render_pieces
from srl_data.dataset.store import Source, writing
from srl_experiments.tracker import Tracker
from srl_sim.camera import Pinhole
from srl_sim.scene import Scene
from srl_sim.throws import Stream, Throw, draw_throw, throw_rng
from srl_sim.world import World
from srl_tasks.catching.generate import film
from srl_tasks.catching.task import scene_task

PIECE_THROWS = 100


def flight_set(
    scene: Scene, out: Path, throws: int, seed: int, only_eclipses: bool = False
) -> Dataset:
    """Of the throws that `generate` makes from that seed, in whole hundreds.

    Run again, it resumes, also for more throws. With `only_eclipses`, it holds just those of them
    in which the second ball passes in front of the first.
    """
    name = f'{"eclipses" if only_eclipses else "flights"} of {scene.name}, seed {seed}'
    recipe = {'scene': scene.model_dump(mode='json'), 'seed': seed}
    source = Source(key=name, name=name, recipe=recipe, simulated=True)
    render = partial(_render_flights, scene, seed, only_eclipses)
    with writing(out, scene_task(scene), [source]) as writer:
        render_pieces(writer, source, render, throws + -throws % PIECE_THROWS, PIECE_THROWS)
    return Dataset(out)


def tracker_errors(scene: Scene, flights: Dataset, episodes: range) -> list[list[float]]:
    """For each: on the last window's frames, on all that they span, and on all since release."""
    tracker, window, errors = Tracker(scene), scene.window, []
    for episode in episodes:
        rows = np.arange(*flights.starts[episode : episode + 2])
        stamps_s, landing = flights.stamps_s[rows], flights.targets[rows[-1]]
        measured = np.array(list(map(tracker.measure, flights.frames(rows))))
        instants_s = stamps_s[-1] - window.gap_s * np.arange(window.frames)[::-1, None]
        nearest = np.abs(stamps_s - instants_s).argmin(axis=1)
        parts = nearest, np.s_[nearest[0] :], np.s_[:]
        points = [tracker.landing_point(stamps_s[part], measured[part]) for part in parts]
        errors.append([math.dist(point, landing) for point in points])
    return errors


def stamps_until_scored_s(scene: Scene, throw: Throw) -> np.ndarray:
    """Counted from the release. The last is the scored time."""
    scored_s, rate_hz = throw.flight.duration_s - scene.scored_lead_s, scene.camera.rate_hz
    return scored_s - np.arange(int(scored_s * rate_hz), -1, -1) / rate_hz


def is_eclipsed(scene: Scene, throw: Throw) -> bool:
    """Whether the second ball covers any of the first in a frame up to the scored time."""
    camera, stamps_s = Pinhole(scene), stamps_until_scored_s(scene, throw)
    ages_s = stamps_s - throw.distractor_delay_s
    (first_px, first_depth), (second_px, second_depth) = (
        camera.project(np.array(list(map(flight.position_at, times_s))))
        for flight, times_s in ((throw.flight, stamps_s), (throw.distractor, ages_s))
    )
    touching_px = camera.focal_px * scene.ball.radius * (1 / first_depth + 1 / second_depth)
    overlap = np.linalg.norm(first_px - second_px, axis=1) < touching_px
    return bool((overlap & (second_depth < first_depth) & (ages_s >= 0)).any())


def _render_flights(
    scene: Scene, seed: int, only_eclipses: bool, numbers: range
) -> Iterator[StoredEpisode]:
    with World(scene) as world:
        for number in numbers:
            rng = throw_rng(seed, Stream.DATASET, number)
            throw = draw_throw(scene, rng)
            if only_eclipses and not is_eclipsed(scene, throw):
                continue
            stamps_s = stamps_until_scored_s(scene, throw)
            frames = np.array([rgb for rgb, _ in film(world, throw, stamps_s, rng)])
            yield StoredEpisode(
                number,
                stamps_s,
                [frames],
                targets=np.tile(throw.flight.landing[:2], (len(stamps_s), 1)),
                labels=np.full(len(stamps_s), Label.PRESENT),
                extras=throw.flight.duration_s - stamps_s[:, None],
            )
