"""Simulator, encoder and controller in one process: the nodes' own classes, without ROS."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import stats

from srl_catcher.arm_controller import ArmController
from srl_catcher.controller import Controller
from srl_common.cup import Twist
from srl_common.parallel import run_jobs
from srl_encoder.encoder import Encoder
from srl_sim.arm import Arm
from srl_sim.scene import Scene
from srl_sim.simulation import Simulation
from srl_sim.world import Contact, World
from srl_tasks.catching.pairing import check_model, field_for, limits_for
from srl_training.objectives.metrics import summarize

Driver = Literal['model', 'true_landing_point', 'standing_still']
# Throws in one job. Fixed, so that the result doesn't depend on the number of cores.
JOB_THROWS = 25
# The covariance of the true landing point. Zero would mean "unknown".
EXACT = 1e-6 * np.eye(2)


class Shot(NamedTuple):
    """A frame, the landing point that was predicted from it, and where robot and ball were."""

    rgb: np.ndarray
    point: np.ndarray | None
    place: np.ndarray
    ball: np.ndarray | None


@dataclass
class Run:
    """`errors` are those at the frame nearest the scored lead time, where there was an estimate."""

    outcomes: list[bool] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    estimates: int = 0
    stray_estimates: int = 0

    @property
    def caught(self) -> int:
        return sum(self.outcomes)


def catch(scene: Scene, model: str, throws: int, seed: int, baselines: bool) -> dict[str, Any]:
    """The catch rate and, with `baselines`, those of the other drivers on the same throws."""
    check_model(model, scene)
    drivers: list[Driver] = ['model', 'true_landing_point', 'standing_still']
    runs = {}
    for driver in drivers if baselines else drivers[:1]:
        jobs = [
            partial(run, scene, model, driver, seed, first, min(JOB_THROWS, throws - first))
            for first in range(0, throws, JOB_THROWS)
        ]
        runs[driver] = run_jobs(jobs, f'Catching: {driver.replace("_", " ")}')
    rates = {name: catch_rate(sum(r.caught for r in parts), throws) for name, parts in runs.items()}
    errors = np.concatenate([part.errors for part in runs['model']])
    return {
        'scene': scene.name,
        **rates.pop('model'),
        'baselines': rates,
        'error': summarize(errors) if len(errors) else None,
        'unpredicted_throws': throws - len(errors),
        'estimates': sum(part.estimates for part in runs['model']),
        'stray_estimates': sum(part.stray_estimates for part in runs['model']),
    }


def run(
    scene: Scene,
    model: str,
    driver: Driver,
    seed: int,
    first_throw: int,
    throws: int,
    watcher: Callable[[Shot], None] | None = None,
) -> Run:
    """The true landing point is given from when the first window could form, as a model's is."""
    encoder = Encoder.load(model) if driver == 'model' else None
    averaged = bool(encoder and encoder.card.averaging)
    kind = ArmController if scene.arm else Controller
    controller = kind(limits_for(scene), field_for(scene), averaged_estimates=averaged)
    result, command = Run(), Twist()
    scored = None
    with World(scene) as world:
        simulation = Simulation(world, seed, throws, first_throw=first_throw)
        while not simulation.finished:
            tick = simulation.step(command)
            flight = simulation.flight
            age_s = tick.time_s - simulation.release_s
            in_flight = scene.window.span_s <= age_s <= flight.duration_s
            early_s = flight.duration_s - age_s - scene.scored_lead_s
            at_scored_lead = scored is not flight and early_s <= simulation.period_s / 2
            scored = flight if at_scored_lead else scored
            if encoder:
                rgb = world.render()
                estimate = encoder.push(rgb, tick.time_s)
                if watcher:
                    predicted = estimate.prediction[:2] if estimate else None
                    watcher(Shot(rgb, predicted, world.base.place, world.loose_ball()))
                if estimate:
                    point = estimate.prediction[:2]
                    controller.observe_estimate(point, estimate.covariance[:2, :2], tick.time_s)
                    result.estimates += 1
                    result.stray_estimates += not in_flight
                    if at_scored_lead:
                        result.errors.append(math.dist(point, flight.landing[:2]))
            elif driver == 'true_landing_point' and in_flight:
                controller.observe_estimate(flight.landing[:2], EXACT, tick.time_s)
            if isinstance(controller, ArmController) and isinstance(world.base, Arm):
                controller.observe_cup(world.base.cup, tick.time_s)
            else:
                controller.observe_pose(world.base.pose, tick.time_s)
            command = controller.twist(tick.time_s)
        result.outcomes = [each is Contact.BASKET for each in simulation.score.outcomes]
    return result


def catch_rate(caught: int, throws: int) -> dict[str, Any]:
    low, high = stats.binomtest(caught, throws).proportion_ci(method='wilson')
    return {'throws': throws, 'caught': caught, 'rate': caught / throws, 'interval_95': [low, high]}
