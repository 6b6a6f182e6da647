"""One probe of a search: fit a width, judge it, and keep it in the model folder."""

import logging
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import UUID, uuid4

import numpy as np

from srl_common.files import atomic_write
from srl_data.dataset.dataset import Dataset
from srl_training.fast import FastPreset
from srl_training.network import Network
from srl_training.paper import PaperPreset
from srl_training.problem import Problem
from srl_training.results import Probe, probe_path
from srl_training.settings import MAX_WIDTH, SearchSettings
from srl_training.statistics import summarize

ATTEMPTS = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Brief:
    """All that another process needs to run probes. `token` tells one search from the next."""

    dataset: Path
    settings: SearchSettings
    out: Path
    token: UUID = field(default_factory=uuid4)


def run_probe(brief: Brief, width: int, widest: Probe | None) -> None:
    prober_for(brief).run(width, widest)


@lru_cache(maxsize=1)
def prober_for(brief: Brief) -> 'Prober':
    """A process keeps its prober, and with it the cached features, from probe to probe."""
    return Prober(Dataset(brief.dataset), brief.settings, brief.out)


class Prober:
    """`fitted` holds the widths that this process has trained."""

    def __init__(self, dataset: Dataset, settings: SearchSettings, out: Path) -> None:
        self.problem = Problem(dataset, settings)
        self.preset = {'fast': FastPreset, 'paper': PaperPreset}[settings.preset](self.problem)
        self.fitted: set[int] = set()
        self._out = out
        self._networks: dict[int, Network] = {}

    def run(self, width: int, widest: Probe | None) -> None:
        """Keep the best of the attempts. A fit restarts whenever the width cannot be to blame."""
        started, problem, preset = clocks(), self.problem, self.preset
        preset.tolerance = problem.tolerance(widest)
        fits = []
        for attempt in range(ATTEMPTS):
            if widest and preset.narrows:
                network = preset.narrow(self.network(MAX_WIDTH), width, attempt)
            else:
                network = preset.fit(width, attempt)
            predictions = network.estimate(preset.validation_features(network)).prediction
            errors = problem.errors(predictions)
            bound, learned = problem.judge.bound(errors), problem.beats_constant(errors)
            within = problem.tolerates(errors, bound, widest)
            fits.append((not learned, not within, bound, attempt, network, predictions))
            if learned and (within or not problem.fits_whole_target(width)):
                break
            if attempt + 1 < ATTEMPTS:
                logger.info('The fit of width %d failed (%.3g); starting it again.', width, bound)
        failed, missed, bound, _, network, predictions = min(fits)
        seconds, cpu_seconds = clocks() - started
        probe = Probe(
            width=width,
            passed=not (failed or missed),
            learned=not failed,
            bound=bound,
            errors=summarize(problem.errors(predictions)),
            attempts=len(fits),
            seconds=seconds,
            cpu_seconds=cpu_seconds,
        )
        with atomic_write(probe_path(self._out, width)) as file:
            network.save(file, probe=probe.model_dump_json(), predictions=predictions)
        self._networks[width] = network
        self.fitted.add(width)

    def network(self, width: int) -> Network:
        if width not in self._networks:
            path = probe_path(self._out, width)
            self._networks[width] = Network.load(path, self.problem.settings.weights)
        return self._networks[width]


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])
