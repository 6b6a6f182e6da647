"""Turns landing estimates and odometry into a velocity command."""

import cmath
import math
from enum import Enum

import numpy as np

from srl_catcher.base_model import NOMINAL, QUICK, base_models
from srl_catcher.fence import Fence
from srl_catcher.fusion import Fusion
from srl_catcher.limits import Limits
from srl_catcher.odometry_check import OdometryCheck
from srl_common.cup import Twist
from srl_common.planar import STOP, Command, Pose, capped

# Braking plans with this share of the acceleration limit, leaving the rest for corrections.
BRAKING_SHARE = 0.9
# The robot rests once it is within the first of its goal, until it is beyond the second. Closer
# in, the commands would be too slow for a real base to follow.
ARRIVED_M, DEPARTED_M = 0.01, 0.025
# After a longer gap in the odometry, or when the clock is set back, the base is taken to rest.
LONGEST_GAP_S = 10.0
# The odometry may be this far behind at full speed, and any distance at a crawl, in m/s.
UNSEEN_M, CRAWL_SPEED = 0.02, 0.07
# What is tried between driving on, at 1, and braking, at 0.
EASING_SHARES = (0.7, 0.4, 0.2)
# The way back to the field's origin is no faster than this, in m/s: someone may be coming near.
RETURN_SPEED = 0.25


class State(Enum):
    DRIVING = 'driving to the landing point'
    RETURNING = "returning to the field's origin"
    NO_ESTIMATE = 'no fresh landing estimate'
    LATE_ESTIMATE = 'the landing estimates are late'
    FENCED = 'the landing point is outside the fence'
    NO_ODOMETRY = 'no fresh odometry'
    LATE_ODOMETRY = 'the odometry is late'
    LAGGING = 'braking until the odometry shows the commanded motion'
    FAULT = 'stopped by an odometry fault'
    NO_FIELD = "the field's pose is unknown"
    OUTSIDE = 'the robot is outside the fence'


MOVING = (State.DRIVING, State.RETURNING)
_ON_THE_WAY_BACK = (State.NO_ESTIMATE, State.FENCED, State.LAGGING, State.RETURNING)


class Controller:
    """Times are on one clock: `now_s` is a message's arrival, and `age_s` its age by then.

    `field` is the pose of the field in the odometry's frame, or None while that is unknown.
    A `fault` stops the robot until `clear_fault`. In a `dry_run`, no base follows the commands.
    """

    def __init__(
        self,
        limits: Limits,
        field: Pose | None = None,
        dry_run: bool = False,
        averaged_estimates: bool = False,
    ) -> None:
        self.limits = limits
        self.field: Pose | None = field or Pose()
        self.state = State.NO_ESTIMATE
        self.fault = ''
        self._dry_run = dry_run
        self._fusion = Fusion(limits.fence / limits.metres_per_unit, averaged_estimates)
        self._fence = Fence(limits.fence)
        self._check = OdometryCheck(limits)
        # These stand at the time of `_pose`, and know the commands sent since.
        self._models = base_models(limits, -math.inf)
        self._pose = Pose()
        self._estimate_s = self._odometry_s = self._command_s = -math.inf
        # When the robot last drove to a landing point, if it has yet to return from there.
        self._drove_s = math.inf
        self._estimate_late = self._odometry_late = self._arrived = False
        self._command = self._motion = STOP

    @property
    def goal(self) -> complex:
        """The fused landing point, in metres in the field's frame."""
        return complex(*self._fusion.point) * self.limits.metres_per_unit

    def observe_estimate(
        self, point: np.ndarray, covariance: np.ndarray, now_s: float, age_s: float = 0.0
    ) -> None:
        """Take a landing point in the model's unit. One that is late or NaN stops the robot."""
        if not self._is_fresh(self._estimate_s, now_s):
            self._fusion.clear()
        self._estimate_late = age_s > self.limits.max_delay_s
        if self._estimate_late or not (np.isfinite(point).all() and np.isfinite(covariance).all()):
            self._estimate_s = -math.inf
        elif self._fusion.add(point, covariance):
            self._estimate_s = now_s

    def observe_pose(self, pose: Pose, now_s: float, age_s: float = 0.0) -> None:
        self._odometry_late = age_s > self.limits.max_delay_s
        if self._odometry_late or not all(map(cmath.isfinite, pose)):
            self._odometry_s = -math.inf
            return
        if not 0 <= now_s - self._models[NOMINAL].time_s <= LONGEST_GAP_S:
            self._models = base_models(self.limits, now_s - age_s)
        period_s = max(now_s - age_s - self._models[NOMINAL].time_s, 0)
        self._pose, self._odometry_s = pose, now_s
        steps = [list(model.advance(now_s - age_s)) for model in self._models]
        if not (self.limits.simulated_base or self.fault):
            ways = [sum((moved for moved, _ in path), 0j) for path in steps]
            turns = [sum(turned for _, turned in path) for path in steps]
            self.fault = self._check.observe(pose, period_s, ways, turns)

    def clear_fault(self) -> None:
        if self.fault:
            self.fault, self._check = '', OdometryCheck(self.limits)

    def command(self, now_s: float, sent: bool = True) -> Command:
        """A stop comes at once; any other command keeps to the acceleration limits.

        If the command is not to be `sent`, only the state is brought up to date.
        """
        period_s = max(now_s - self._command_s, 0)
        self._motion = self._toward(self._command, period_s) if sent else STOP
        self.state = self._state(now_s)
        self._command, self._command_s = STOP, now_s
        if sent and self.field and self.state in MOVING:
            self._command = self._drive(self.field, now_s, min(period_s, self.limits.timeout_s))
        else:
            self._arrived = False
        self._plan_return(now_s, sent)
        for model in self._models:
            model.send(STOP if self._dry_run else self._command, now_s)
        return self._command

    def release(self) -> None:
        """Note that others may move the base, so that what it has done until now is no fault."""
        self._check = OdometryCheck(self.limits)

    def twist(self, now_s: float, sent: bool = True) -> Twist:
        """The `command`, as the robot is to get it."""
        return Twist.of(self.command(now_s, sent))

    def explain_outside(self) -> str:
        return f"{State.OUTSIDE.value}: move it inside, or check the field's pose"

    def _plan_return(self, now_s: float, sent: bool) -> None:
        """Any other stop calls the return off, so that none begins long after its throw."""
        if sent and self.state is State.DRIVING and self.limits.return_after_s:
            self._drove_s = now_s
        elif not sent or self._arrived or self.state not in _ON_THE_WAY_BACK:
            self._drove_s = math.inf

    def _is_inside(self, field: Pose) -> bool:
        return self._fence.holds_robot(field.locate(self._pose.position))

    def _state(self, now_s: float) -> State:
        if self.fault:
            return State.FAULT
        if not self._is_fresh(self._odometry_s, now_s):
            return State.LATE_ODOMETRY if self._odometry_late else State.NO_ODOMETRY
        if self.field is None:
            return State.NO_FIELD
        if not self._is_inside(self.field):
            return State.OUTSIDE
        if self._check.lags:
            return State.LAGGING
        if not self._is_fresh(self._estimate_s, now_s):
            if self._estimate_late:
                return State.LATE_ESTIMATE
            is_due = now_s - self._drove_s >= self.limits.return_after_s
            return State.RETURNING if is_due else State.NO_ESTIMATE
        return State.DRIVING if self._fence.surrounds(self.goal) else State.FENCED

    def _drive(self, field: Pose, now_s: float, period_s: float) -> Command:
        """The first that the fence allows of: going on, easing off, braking, turning, a stop."""
        pose = Pose(field.locate(self._pose.position), self._pose.yaw - field.yaw)
        pose_now = self._models[NOMINAL].path(pose, now_s)[-1]
        returning = self.state is State.RETURNING
        wish = self._wish(pose_now.locate(0j if returning else self._fence.nearest_goal(self.goal)))
        hold_s = max(period_s, self.limits.reaction_s)
        # Slowing down in good time is smoother than being stopped by the fence at the last moment.
        room = self._fence.room(pose_now.position, wish.velocity * cmath.rect(1, pose_now.yaw))
        slowest = min(self._models, key=lambda model: model.acceleration)
        speed = _speed_to_stop_in(room, slowest.acceleration, slowest.delay_s + hold_s)
        speed = min(speed, self._blind_speed(), RETURN_SPEED if returning else math.inf)
        wish = Command(capped(wish.velocity, speed), wish.turn_rate)
        onward = self._toward(wish, self.limits.reaction_s)
        # The fence must hold as well if the odometry has got stuck, and that hasn't shown yet.
        cases = [
            (model, Pose(position, pose.yaw))
            for number, model in enumerate(self._models)
            for position in {pose.position, pose.place(self._check.unseen(number))}
        ]
        braking = self._toward(Command(0j, wish.turn_rate), self.limits.reaction_s)
        # Without these, a base that reacts late would inch along in jerks at full acceleration.
        gain = onward.velocity - braking.velocity
        easing = [onward._replace(velocity=braking.velocity + gain * s) for s in EASING_SHARES]
        for command in (onward, *easing, braking, Command(0j, onward.turn_rate)):
            if command == STOP or all(
                self._fence.allows(command, model, start, now_s, hold_s) for model, start in cases
            ):
                return command
        return STOP

    def _blind_speed(self) -> float:
        """Slow down by as much way as the odometry has yet to show.

        Just after a change of direction, stuck odometry takes long to tell from a slow base.
        """
        limits = self.limits
        unseen = min(abs(self._check.unseen(model)) for model in (NOMINAL, QUICK))
        lost = 2 * limits.max_acceleration * max(unseen - UNSEEN_M, 0)
        return math.sqrt(max(limits.max_speed**2 - lost, CRAWL_SPEED**2))

    def _wish(self, offset: complex) -> Command:
        limits = self.limits
        self._arrived = abs(offset) < (DEPARTED_M if self._arrived else ARRIVED_M)
        if self._arrived:
            return STOP
        if limits.drive != 'differential':
            speed = self._approach(abs(offset), limits.max_speed, limits.max_acceleration)
            return Command(cmath.rect(speed, cmath.phase(offset)))
        # Backwards is as good as forwards. Within reach of one reaction, turning only dithers.
        bearing = math.atan2(math.copysign(1, offset.real) * offset.imag, abs(offset.real))
        if abs(offset) < limits.max_acceleration * limits.reaction_s**2:
            bearing = 0.0
        speed = self._approach(offset.real, limits.max_speed, limits.max_acceleration)
        turn_rate = self._approach(bearing, limits.max_turn_rate, limits.max_turn_acceleration)
        return Command(complex(speed * math.cos(bearing) ** 2), turn_rate)

    def _approach(self, distance: float, max_speed: float, max_acceleration: float) -> float:
        speed = _speed_to_stop_in(abs(distance), max_acceleration, self.limits.reaction_s)
        return math.copysign(min(speed, max_speed), distance)

    def _toward(self, wish: Command, duration_s: float) -> Command:
        """How the base would move after following `wish` for so long."""
        (velocity, turn_rate), limits = self._motion, self.limits
        return Command(
            velocity + capped(wish.velocity - velocity, limits.max_acceleration * duration_s),
            turn_rate
            + capped(wish.turn_rate - turn_rate, limits.max_turn_acceleration * duration_s),
        )

    def _is_fresh(self, then_s: float, now_s: float) -> bool:
        return 0 <= now_s - then_s <= self.limits.timeout_s


def _speed_to_stop_in(distance: float, max_acceleration: float, delay_s: float) -> float:
    """The top speed from which, after the delay, braking ends within `distance`."""
    braking = BRAKING_SHARE * max_acceleration
    lag = braking * delay_s
    return math.sqrt(lag**2 + 2 * braking * distance) - lag
