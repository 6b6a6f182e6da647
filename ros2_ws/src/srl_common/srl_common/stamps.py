"""ROS stamps as seconds, for live and recorded messages alike, and how old a live one is."""

import math
from typing import Any

# Between these two, a stamp is taken to be on the receiver's clock. No queue holds a message for
# longer than the first, and the second allows for a /clock that arrives after the message.
LONGEST_DELAY_S, LONGEST_LEAD_S = 600.0, 0.5
# How fast two clocks may drift apart, in seconds a second. Quartz keeps well within it.
DRIFT = 2e-4


def to_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


class StampAge:
    """How old the messages of one source are when they arrive.

    `offset_s` is how far the source's clock is known to be ahead of the receiver's, and
    `parameter` is where a user sets that. Stamps that are plainly on another clock are measured
    against the quickest message so far, which shows a growing delay but not a steady one.
    """

    def __init__(self, offset_s: float = 0.0, parameter: str = 'clock_offset_s') -> None:
        self.age_s = 0.0
        self.on_another_clock = False
        self._offset_s, self._parameter = offset_s, parameter
        self._lag_s = self._now_s = 0.0
        self._least_lag_s = -math.inf

    def observe(self, stamp_s: float, now_s: float) -> float:
        """The age of a message that arrives now. Zero, as a stamp or as the time, is unknown."""
        lag_s = now_s - stamp_s + self._offset_s if stamp_s and now_s else 0.0
        self.on_another_clock = not -LONGEST_LEAD_S <= lag_s <= LONGEST_DELAY_S
        if self.on_another_clock:
            least_s = self._least_lag_s + DRIFT * (now_s - self._now_s)
            clock_was_set = now_s < self._now_s or lag_s - least_s > LONGEST_DELAY_S
            self._least_lag_s = lag_s if clock_was_set else min(least_s, lag_s)
            self._now_s = now_s
            self.age_s = lag_s - self._least_lag_s
        else:
            self.age_s = max(lag_s, 0.0)
        self._lag_s = lag_s
        return self.age_s

    def explain(self, messages: str) -> str:
        """A diagnostic for `messages`, such as 'frames', that are late or on another clock."""
        setting = f'set {self._parameter} to {self._offset_s - self._lag_s:.2f}'
        if self.on_another_clock and self.age_s < 0.1:
            return f'{messages} are on another clock, which hides a steady delay: {setting}'
        return (
            f'{messages} are {self.age_s:.2f} s late: remove the delay, '
            f'or if it is their clock that is behind, {setting}'
        )
