"""What can be wrong with recorded stamps: strays, bursts, and a clock that is off."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import median

import numpy as np

from srl_common.fields import own_stamp_s
from srl_data.sources.bags import Bag

LAG_SAMPLES = 25
# Stamps that go back further than this have restarted; less is a message out of order.
RESTART_S = 1.0
# A track is silent once this many of its usual periods have passed without a sample.
MAX_SILENCE_PERIODS = 5
# A longer wait is a silence, however common, and not the pause between two bursts.
MAX_BURST_PAUSE_S = 0.25


def log_lags_s(bag: Bag, topics: Collection[str]) -> dict[str, float]:
    """Log time less stamp for those of `topics` that have stamps: the median of their first few.

    Topics that are stamped on one clock differ in this only by their latency.
    """
    lags_s = defaultdict(list)
    for topic, log_s, message in bag.first_messages(topics, LAG_SAMPLES):
        if stamp_s := own_stamp_s(message):
            lags_s[topic].append(log_s - stamp_s)
    return {topic: median(lags) for topic, lags in lags_s.items()}


def strays(stamps_s: Sequence[float]) -> np.ndarray:
    """Which stamps are out of place between neighbours that agree with each other."""
    found = np.zeros(len(stamps_s), bool)
    if len(stamps_s) < 4:
        return found
    found[0] = stamps_s[1] < stamps_s[2] < stamps_s[0]
    last_s = -np.inf if found[0] else stamps_s[0]
    for index in range(1, len(stamps_s) - 1):
        stamp_s, next_s = stamps_s[index], stamps_s[index + 1]
        found[index] = last_s < next_s and not last_s <= stamp_s <= next_s
        last_s = last_s if found[index] else stamp_s
    # The last has no neighbour after it, so it must be further off than any step before.
    longest_s = np.abs(np.diff(np.compress(~found[:-1], stamps_s[:-1]))).max(initial=0)
    found[-1] = abs(stamps_s[-1] - last_s) > max(RESTART_S, MAX_SILENCE_PERIODS * longest_s)
    return found


def longest_step_s(stamps_s: np.ndarray) -> float:
    """The longest step between two or more rising stamps that is no silence.

    Where messages are stamped as they arrive in bursts, most steps are tiny, and most of the
    time passes in the others.
    """
    steps_s = np.sort(np.diff(stamps_s))
    passed_s = np.cumsum(steps_s)
    pause_s = steps_s[passed_s.searchsorted(passed_s[-1] / 2)]
    in_bursts_s = min(MAX_SILENCE_PERIODS * pause_s, MAX_BURST_PAUSE_S)
    return float(max(MAX_SILENCE_PERIODS * np.median(steps_s), in_bursts_s))
