"""A throw as its labels give it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class LabelledThrow:
    """Any of its values may be unknown, as NaN."""

    release_s: float
    touchdown_s: float = math.nan
    x: float = math.nan
    y: float = math.nan
