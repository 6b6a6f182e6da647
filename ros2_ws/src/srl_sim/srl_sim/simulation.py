"""Throw after throw, one camera frame at a time: what the node and the closed loop both run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from srl_common.cup import Twist
from srl_common.planar import STOP, Command
from srl_sim.arm import Arm
from srl_sim.person import draw_stroll
from srl_sim.robot import Wanderer
from srl_sim.throws import Flight, Stream, Throw, draw_throw, throw_rng
from srl_sim.world import Contact, World

# How long before a release the last ball is taken away and the next layout appears.
CLEARING_S = 0.65
# Zero stamps mean "no stamp" in ROS, so time starts here.
START_S = 1.0


class Timeline:
    """Runs a world, stopping the physics at each planned action."""

    def __init__(self, world: World, time_s: float) -> None:
        self.time_s = time_s
        self._world = world
        self._plan: list[tuple[float, Callable[[], object]]] = []

    def at(self, time_s: float, action: Callable[[], object]) -> None:
        self._plan.append((time_s, action))
        self._plan.sort(key=lambda planned: planned[0])

    def plan_flights(self, throw: Throw, release_s: float) -> None:
        self.at(release_s, partial(self._world.release, throw.flight))
        release_other = partial(self._world.release, throw.distractor, distractor=True)
        self.at(release_s + throw.distractor_delay_s, release_other)

    def run_until(self, end_s: float) -> None:
        while self._plan and self._plan[0][0] <= end_s:
            time_s, action = self._plan.pop(0)
            self._advance_to(time_s)
            action()
        self._advance_to(end_s)

    def _advance_to(self, time_s: float) -> None:
        self._world.advance(time_s - self.time_s)
        self.time_s = max(time_s, self.time_s)


@dataclass(frozen=True)
class Event:
    """Where the ball was at some time, as at its release or its touchdown."""

    time_s: float
    position: np.ndarray


@dataclass
class Tick:
    """What happened up to a camera frame. `outcome` comes once a throw, just after touchdown."""

    time_s: float = 0.0
    release: Event | None = None
    touchdown: Event | None = None
    outcome: Contact | None = None


@dataclass
class Score:
    outcomes: list[Contact] = field(default_factory=list)

    @property
    def throws(self) -> int:
        return len(self.outcomes)

    @property
    def caught(self) -> int:
        return self.outcomes.count(Contact.BASKET)


class Simulation:
    """Runs `throws` throws (0 for no end). With `wander`, the robot ignores commands and roams.

    A base is put at the centre for each throw. An arm starts there, and is not moved again.
    With `stroll_s`, nothing is thrown: the person walks about with the ball for that long.
    `flight` and `release_s` describe the current or the coming throw; `period_s` is the time
    until the next frame.
    """

    flight: Flight
    release_s: float

    def __init__(
        self,
        world: World,
        seed: int,
        throws: int = 0,
        wander: bool = False,
        first_throw: int = 0,
        stroll_s: float = 0.0,
    ) -> None:
        self.world = world
        self.score = Score()
        self.finished = False
        self._seed, self._throws, self._first_throw = seed, throws, first_throw
        robot_rng = throw_rng(seed, Stream.ROBOT, first_throw)
        self._wanderer = Wanderer(world.scene, robot_rng) if wander else None
        self._timeline = Timeline(world, START_S)
        self._camera_rng = throw_rng(seed, Stream.CAMERA, first_throw)
        self.period_s = self._draw_period_s()
        self._tick = Tick()
        self._throw: Throw | None = None
        if world.scene.arm:
            world.place_robot()
        if stroll_s:
            self._plan_stroll(stroll_s)
        else:
            self._plan_throw(START_S + CLEARING_S - world.scene.pause_s)

    def step(self, command: Command | Twist = STOP) -> Tick:
        """Drive with `command` until the next frame."""
        self._tick = Tick(self._timeline.time_s + self.period_s)
        self.period_s = self._draw_period_s()
        base, twist = self.world.base, Twist.of(command)
        if isinstance(base, Arm):
            base.command = twist
        else:
            base.command = twist.planar
        if self._wanderer:
            self._wanderer.steer(self.world.base, self._tick.time_s)
        self._timeline.run_until(self._tick.time_s)
        return self._tick

    def _draw_period_s(self) -> float:
        camera = self.world.scene.camera
        return 1 / self._camera_rng.uniform(camera.slowest_hz or camera.rate_hz, camera.rate_hz)

    def _plan_throw(self, last_touchdown_s: float) -> None:
        scene, timeline = self.world.scene, self._timeline
        rng = throw_rng(self._seed, Stream.LIVE, self._first_throw + self.score.throws)
        self._throw = throw = draw_throw(scene, rng, self._throw)
        self.flight = throw.flight
        self.release_s = last_touchdown_s + scene.pause_s + rng.random() / scene.camera.rate_hz
        clearing_s = self.release_s - max(CLEARING_S, -throw.distractor_delay_s)
        if throw.walk:
            # The throw waits for the person, who sets out once the last ball is taken away.
            clearing_s = last_touchdown_s + CLEARING_S if self.score.throws else START_S
            lead_s = max(-throw.walk.places.times_s[0], -throw.distractor_delay_s)
            self.release_s = max(self.release_s, clearing_s + lead_s)
        timeline.at(clearing_s, partial(self.world.arrange, throw))
        if throw.walk:
            start_walk = partial(self.world.start_walk, throw.walk, clearing_s - self.release_s)
            timeline.at(clearing_s, start_walk)
        timeline.plan_flights(throw, self.release_s)
        timeline.at(self.release_s, self._release)
        timeline.at(self.release_s + self.flight.duration_s, self._touch_down)

    def _plan_stroll(self, duration_s: float) -> None:
        scene, rng = self.world.scene, throw_rng(self._seed, Stream.LIVE, self._first_throw)
        throw = draw_throw(scene, rng)
        self.flight, self.release_s = throw.flight, np.inf
        self.world.arrange(throw)
        self.world.start_walk(draw_stroll(scene, duration_s, rng), 0)
        self._timeline.at(START_S + duration_s, partial(setattr, self, 'finished', True))

    def _release(self) -> None:
        self._tick.release = Event(self.release_s, self.flight.start)
        if not (self._wanderer or self.world.scene.arm):
            self.world.place_robot()

    def _touch_down(self) -> None:
        now_s = self._timeline.time_s
        self._tick.touchdown = Event(now_s, self.flight.landing)
        # Bullet reports a contact in the step after the bodies meet.
        self._timeline.at(now_s + 0.05, partial(self._judge, now_s))

    def _judge(self, touchdown_s: float) -> None:
        self._tick.outcome = self.world.first_contact or Contact.GROUND
        self.score.outcomes.append(self._tick.outcome)
        if self.score.throws == self._throws:
            self._timeline.at(touchdown_s + CLEARING_S, partial(setattr, self, 'finished', True))
        else:
            self._plan_throw(touchdown_s)
