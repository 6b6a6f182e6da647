"""Renders a dataset of throws."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.errors import SrlError
from srl_data.dataset.episode import Label, StoredEpisode
from srl_data.dataset.rendering import render_pieces
from srl_data.dataset.store import Source, read_manifest, writing
from srl_sim.camera import Pinhole
from srl_sim.person import Walk, draw_stroll
from srl_sim.robot import Wanderer
from srl_sim.scene import PATH_S, Scene
from srl_sim.simulation import Timeline
from srl_sim.throws import Flight, Stream, Throw, draw_flight, draw_throw, throw_rng
from srl_sim.world import World
from srl_tasks.catching.task import scene_task

PIECE_THROWS = 100
TRUTH_NAMES = (
    *(f'ball {axis} ({{}})' for axis in 'xyz'),
    *(f'ball v{axis} ({{}}/s)' for axis in 'xyz'),
    *(f'robot {axis} ({{}})' for axis in 'xy'),
)
# The shares of throws whose frames show the time before the release, and after the touchdown.
EARLY_SHARE, LATE_SHARE = 0.02, 0.05
# With a person, each throw also has a window before it. In this share of those, they have been
# strolling for so long.
STROLLING_SHARE, STROLL_S = 0.75, 10.0

logger = logging.getLogger(__name__)


def generate(
    scene: Scene, out: Path, throws: int, seed: int, append: bool = False, overwrite: bool = False
) -> None:
    """Render `throws` throws into the dataset `out`, on all cores. Run again, it resumes."""
    if share := share_out_of_view(scene):
        level = logging.WARNING if share > 0.05 else logging.INFO
        logger.log(level, 'The ball leaves the picture in %.1f%% of throws.', 100 * share)
    source = Source(
        key=f'simulator, seed {seed}',
        name=f'{scene.name}, seed {seed}',
        recipe={'scene': _as_stored(scene, out), 'seed': seed, 'throws': throws},
        truth_names=tuple(name.format(scene.unit) for name in TRUTH_NAMES),
        simulated=True,
    )
    with writing(out, scene_task(scene), [source], append, overwrite) as writer:
        render_pieces(writer, source, partial(_render_throws, scene, seed), throws, PIECE_THROWS)


def _as_stored(scene: Scene, out: Path) -> dict[str, Any]:
    """A dataset that was begun by an earlier srl has the same scene under fewer keys."""
    with suppress(SrlError):
        for source in read_manifest(out).sources:
            if (held := source.recipe.get('scene')) and Scene.parse(held, out) == scene:
                return held
    return scene.model_dump(mode='json')


def share_out_of_view(scene: Scene) -> float:
    """The share of throws in which the ball's centre is outside the picture at some time."""
    rng = np.random.default_rng(0)
    flights = [draw_flight(scene, rng) for _ in range(500)]
    paths = [[f.position_at(t) for t in np.linspace(0, f.duration_s, 15)] for f in flights]
    return 1 - float(Pinhole(scene).sees(np.array(paths)).all(axis=1).mean())


def render_throw(world: World, seed: int, number: int) -> StoredEpisode:
    """A run of frames one gap apart at a random phase, and the scored window if there is one."""
    scene, window = world.scene, world.scene.window
    rng = throw_rng(seed, Stream.DATASET, number)
    throw = draw_throw(scene, rng)
    touchdown_s = throw.flight.duration_s
    end_s = touchdown_s - PATH_S[-1] if scene.target == 'path' else touchdown_s
    run_s = _draw_run(scene, end_s, rng)
    scored_frames = window.frames if scene.target == 'landing' else 0
    scored_s = touchdown_s - scene.scored_lead_s - window.gap_s * np.arange(scored_frames)
    # Rounding must not put a frame that falls on the release before it, where there is no ball.
    scored_s = np.where(scored_s < 1e-6, 0, scored_s)
    # Frames of the two sets stay a millisecond apart, so that neither is taken for the other.
    if (np.abs(run_s[:, None] - scored_s) < 1e-3).any():
        run_s += 2e-3
    stamps_s = np.sort(np.concatenate([run_s, scored_s]))
    if throw.walk:
        stamps_s = np.concatenate([_draw_lead_in(scene, throw.walk, stamps_s[0], rng), stamps_s])
    labels = np.where((stamps_s >= 0) & (stamps_s <= end_s), Label.PRESENT, Label.ABSENT)
    labels[np.isin(stamps_s, scored_s)] = Label.SCORING_ONLY
    frames, truth = zip(*film(world, throw, stamps_s, rng), strict=True)
    targets = np.array([_target(scene, throw.flight, stamp_s) for stamp_s in stamps_s])
    leads_s = touchdown_s - stamps_s[:, None] if scored_frames else None
    return StoredEpisode(
        number, stamps_s, [np.array(frames)], targets, labels, extras=leads_s, truth=np.array(truth)
    )


def film(
    world: World, throw: Throw, stamps_s: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[float]]]:
    """The picture and the true quantities at each stamp, counted from the release."""
    scene = world.scene
    world.arrange(throw)
    wanderer = Wanderer(scene, rng)
    world.place_robot(wanderer.draw_point())
    base = world.base
    timeline = Timeline(world, min(stamps_s[0], throw.distractor_delay_s, 0))
    timeline.plan_flights(throw, 0)
    # Before its release the ball is held, absent, at rest or rolling, and the other may be flying.
    if throw.walk and timeline.time_s < (start_s := throw.walk.places.times_s[0]):
        # Long before the throw, the person walks anywhere.
        world.start_walk(draw_stroll(scene, 2 * STROLL_S, rng), STROLL_S)
        timeline.at(start_s, partial(world.start_walk, throw.walk, start_s))
    elif throw.walk:
        world.start_walk(throw.walk, timeline.time_s)
    elif rng.random() < 0.5:
        spot, roll = wanderer.draw_point(), wanderer.draw_point() / 2 * rng.integers(2)
        position = np.array([spot.real, spot.imag, scene.ball.radius])
        world.put_ball(position, np.array([roll.real, roll.imag, 0]))
    if stamps_s[0] < -scene.window.span_s:
        world.release(draw_flight(scene, rng), distractor=True)
    timeline.at(throw.flight.duration_s + rng.uniform(0.3, 2.0), world.remove_balls)
    for stamp_s in stamps_s:
        wanderer.steer(base, stamp_s)
        timeline.run_until(stamp_s)
        flying = 0 <= stamp_s <= throw.flight.duration_s
        position, velocity = world.ball_state() if flying else np.full((2, 3), np.nan)
        yield world.render(), [*position, *velocity, base.position.real, base.position.imag]


def _target(scene: Scene, flight: Flight, time_s: float) -> np.ndarray:
    if scene.target == 'path':
        return np.concatenate([flight.position_at(time_s + ahead_s) for ahead_s in PATH_S])
    lead_s = [flight.duration_s - time_s] if scene.target == 'landing-time' else []
    return np.array([*flight.landing[:2], *lead_s])


def _draw_run(scene: Scene, end_s: float, rng: np.random.Generator) -> np.ndarray:
    """The target holds from the release until `end_s`."""
    gap_s = scene.window.gap_s
    run_s = gap_s * np.arange(scene.window.frames + rng.integers(2, 5))
    kind = rng.random()
    if kind < EARLY_SHARE:
        return run_s - run_s[-1] + rng.uniform(-1, 2) * gap_s
    if kind < EARLY_SHARE + LATE_SHARE:
        return run_s + end_s + rng.uniform(-2, 1) * gap_s
    earliest_s, latest_s = sorted([-0.8 * gap_s, end_s + 0.8 * gap_s - run_s[-1]])
    return run_s + rng.uniform(earliest_s, latest_s)


def _draw_lead_in(
    scene: Scene, walk: Walk, before_s: float, rng: np.random.Generator
) -> np.ndarray:
    """The stamps of a window in which the person holds the ball: strolling, or about to throw."""
    window = scene.window
    end_s = min(before_s, 0) - 1.5 * window.gap_s - rng.uniform(0, 0.7)
    if rng.random() < STROLLING_SHARE:
        end_s = min(end_s, walk.places.times_s[0] - window.gap_s)
    return end_s - window.gap_s * np.arange(window.frames)[::-1]


def _render_throws(scene: Scene, seed: int, numbers: range) -> Iterator[StoredEpisode]:
    with World(scene) as world:
        yield from (render_throw(world, seed, number) for number in numbers)
