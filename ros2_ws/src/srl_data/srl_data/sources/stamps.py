"""When a recorded message says it was made, and how long after that it was logged."""

from collections import defaultdict
from collections.abc import Collection
from statistics import median
from typing import Any

from srl_common.stamps import to_seconds
from srl_data.sources.bags import Bag

LAG_SAMPLES = 25


def own_stamp_s(message: Any) -> float | None:
    """The stamp of any message, or of a part of one. None if it has none, or one of zero.

    ROS keeps it in a header, Foxglove in `timestamp`. A list of transforms gives its first one's.
    """
    holder = getattr(message, 'header', message)
    for name in ('stamp', 'timestamp'):
        if hasattr(stamp := getattr(holder, name, None), 'nanosec'):
            return to_seconds(stamp) or None
    transforms = getattr(message, 'transforms', [])
    return own_stamp_s(transforms[0]) if len(transforms) else None


def log_lags_s(bag: Bag, topics: Collection[str]) -> dict[str, float]:
    """Log time less stamp for those of `topics` that have stamps: the median of their first few.

    Topics that are stamped on one clock differ in this only by their latency.
    """
    lags_s = defaultdict(list)
    for topic, log_s, message in bag.first_messages(topics, LAG_SAMPLES):
        if stamp_s := own_stamp_s(message):
            lags_s[topic].append(log_s - stamp_s)
    return {topic: median(lags) for topic, lags in lags_s.items()}
