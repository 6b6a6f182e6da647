"""Refuses a bag whose camera is stamped on another clock than the topics beside it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from srl_common.errors import SrlError
from srl_data.sources.bags import Bag

# A camera's images may take this much longer than small messages to reach the recorder.
MAX_LATENCY_S = 0.2
# Beyond this, the stamps are not of the recorder's kind of time, as in a simulation.
MAX_LAG_S = 600.0

Lags = Sequence[tuple[float, float]]
"""For each message of a topic, its log time, and its log time less its stamp."""


def check_clocks(
    bag: Bag, lags: Mapping[str, Lags], cameras: Sequence[str], others: Collection[str]
) -> None:
    """The other topics may lag as they like: a label is often worked out after its moment."""
    first = cameras[0]
    logs_s, lags_s = np.transpose(sorted(lags[first]))
    if bag.find('/clock') or abs(np.median(lags_s)) > MAX_LAG_S:
        return
    for topic in (*cameras[1:], *others):
        # Compared at the same log times, since those may run at another rate than the stamps.
        own_logs_s, own_lags_s = np.transpose(lags[topic])
        differences_s = np.interp(own_logs_s, logs_s, lags_s, np.nan, np.nan) - own_lags_s
        differences_s = differences_s[np.abs(differences_s) < MAX_LAG_S]
        early_s = np.median(differences_s) if len(differences_s) else 0.0
        if topic in cameras and abs(early_s) > MAX_LATENCY_S:
            remedy = "correct the stamps in the cameras' drivers"
        elif early_s > MAX_LATENCY_S:
            remedy = f'give --clock-offset-s {-early_s:.3f}'
        else:
            continue
        raise SrlError(
            f'in {bag.path}, the stamps of {first} are {abs(early_s):.3f} s '
            f'{"early" if early_s > 0 else "late"} beside those of {topic}, by the times they '
            f'were logged: {remedy}, or --clock-offset-s 0 if the images really take that long'
        )
