"""ROS stamps as seconds, for live and recorded messages alike."""

from typing import Any


def to_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9
