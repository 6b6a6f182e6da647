"""How MoveIt Servo turns a twist into motion of the Panda's joints, one period at a time."""

import numpy as np

from srl_common.cup import Twist
from srl_sim import panda

# Servo's defaults: its period, how long a command counts, the room left at a joint's end, and the
# Jacobian's condition numbers at which the arm begins to slow down and at which it halts.
PERIOD_S, COMMAND_TIMEOUT_S, JOINT_MARGIN_RAD = 0.01, 0.1, 0.1
SLOWING_CONDITION, HALTING_CONDITION = 17.0, 30.0
MAX_CHANGES = panda.MAX_ACCELERATIONS * PERIOD_S


def next_speeds(angles: np.ndarray, speeds: np.ndarray, twist: Twist) -> np.ndarray:
    """The joints' speeds for the next period.

    As under Servo's acceleration limiter, the joints either move in the twist's direction or, if
    they can't change over to it in one period, brake together. Unlike Servo, which halts only at
    the margin, this brakes in time to stop there.
    """
    braking = speeds * max(1 - 1 / max(_periods_to_stop(speeds), 1e-9), 0)
    if twist == Twist():
        return braking
    wish = _wished_speeds(angles, twist)
    along, size = speeds * np.where(wish < 0, -1, 1), np.maximum(np.abs(wish), 1e-12)
    share = min(((along + MAX_CHANGES) / size).min(), 1)
    if share < max(((along - MAX_CHANGES) / size).max(), 0):
        return braking
    onward = share * wish
    end = angles + onward * PERIOD_S * (1 + _periods_to_stop(onward) / 2)
    too_low, too_high = (
        end < panda.LOWEST + JOINT_MARGIN_RAD,
        end > panda.HIGHEST - JOINT_MARGIN_RAD,
    )
    return braking if (too_low & (onward < 0) | too_high & (onward > 0)).any() else onward


def _wished_speeds(angles: np.ndarray, twist: Twist) -> np.ndarray:
    linear, angular = (
        np.array(part) * limit / max(float(np.linalg.norm(part)), limit)
        for part, limit in zip(twist, (panda.MAX_SPEED, panda.MAX_TURN_RATE), strict=True)
    )
    jacobian = panda.jacobian(panda.link_frames(angles))
    speeds, _, _, gains = np.linalg.lstsq(jacobian, np.concatenate([linear, angular]), rcond=None)
    condition = gains[0] / gains[-1]
    if condition > SLOWING_CONDITION:
        ahead = angles + 1e-3 * speeds / max(float(np.linalg.norm(speeds)), 1e-12)
        is_leaving = np.linalg.cond(panda.jacobian(panda.link_frames(ahead))) < condition
        span = (HALTING_CONDITION - SLOWING_CONDITION) * (2 if is_leaving else 1)
        speeds *= max(1 - (condition - SLOWING_CONDITION) / span, 0)
    return speeds / max(np.abs(speeds / panda.MAX_SPEEDS).max(), 1)


def _periods_to_stop(speeds: np.ndarray) -> float:
    return float(np.abs(speeds / MAX_CHANGES).max())
