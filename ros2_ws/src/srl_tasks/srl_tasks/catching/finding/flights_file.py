"""The fitted camera, ball and flights, which `label` keeps beside its CSV for `import`."""

import math
from pathlib import Path

import numpy as np
from pydantic import Field

from srl_common.config import Config, Stored
from srl_tasks.catching.finding.physics import Setup

# How far a spreadsheet may move a label by rounding it, in seconds and metres.
ROUNDING = 0.01


class FittedThrow(Config):
    """`state` is that at `epoch_s`.

    `sightings` are a frame's stamp, the best guess of when it was taken, and the ball's pixel.
    """

    release_s: float
    touchdown_s: float
    landing_m: tuple[float, float]
    epoch_s: float
    state: tuple[float, ...] = Field(min_length=9, max_length=9)
    sightings: tuple[tuple[float, float, float, float], ...] = Field(min_length=1)

    def at(self, setup: Setup, stamps_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return setup.fly(np.array(self.state), stamps_s - self.epoch_s)


class FlightsFile(Stored):
    """A throw lands when its centre falls to `landing_height_m`. The CSV's y is `y_sign` × theirs.

    `step_s` is the usual time between the recording's frames.
    """

    format_version: int = 2
    setup: Setup
    landing_height_m: float
    y_sign: int
    step_s: float = Field(gt=0)
    throws: tuple[FittedThrow, ...] = Field(min_length=1)

    def throw_at(self, touchdown_s: float, x: float, y: float) -> FittedThrow | None:
        """The throw that has this label, unless the label has been changed."""
        for throw in self.throws:
            own = throw.touchdown_s, throw.landing_m[0], self.y_sign * throw.landing_m[1]
            if math.dist(own, (touchdown_s, x, y)) < ROUNDING:
                return throw
        return None


def flights_path(labels: Path) -> Path:
    return labels.with_suffix('.flights.json')
