"""The datasets, searches and scores of a reproduction. Each is made once and kept in its folder."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl_common.config import Config
from srl_common.files import write_json
from srl_common.parallel import run_jobs
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import find_windows
from srl_encoder.encoder import Encoder
from srl_experiments import baselines
from srl_experiments.tracker import Tracker
from srl_sim.scene import REFERENCE_SCENES, Scene, load_scene
from srl_sim.throws import Stream, draw_throw, throw_rng
from srl_sim.world import World
from srl_tasks.catching import closed_loop
from srl_tasks.catching.generate import film, generate
from srl_training.evaluation import evaluate
from srl_training.objectives.metrics import distances
from srl_training.objectives.problem import Problem
from srl_training.search.results import RESULT, SearchFailed, SearchResult
from srl_training.settings import SearchSettings

TOLERANCE = 3.0
TRAIN_SEED, TEST_SEED, CATCH_SEED = 1, 101, 201

logger = logging.getLogger(__name__)


class Plan(Config):
    """How large a reproduction is. `minutes` estimates each preset's part on two cores.

    `side_throws` are the test throws of a changed scene, and of the tracker on 0.6 s of frames.
    Without `paper_in_full`, the paper's network gets one short fit and no bisection.
    """

    train_throws: int = 4000
    test_throws: int = 2000
    side_throws: int = 400
    catch_throws: int = 100
    seeds: int = 3
    effort: float = 1.0
    paper_in_full: bool = True
    autoencoder_steps: int = 600
    minutes: dict[str, int] = {'fast': 30, 'paper': 140}  # noqa: RUF012 (pydantic copies defaults)


QUICK = Plan(
    train_throws=300,
    test_throws=100,
    side_throws=100,
    catch_throws=10,
    seeds=1,
    effort=0.8,
    paper_in_full=False,
    autoencoder_steps=30,
    minutes={'fast': 5, 'paper': 4},
)


def variant(name: str) -> Scene:
    """A reference scene, or `distractor` with one thing changed."""
    if name in REFERENCE_SCENES:
        return load_scene(name)
    scene = load_scene('distractor').replace(name=name)
    ball, window = scene.ball, scene.window
    changes: dict[str, dict[str, Any]] = {
        'orange ball': {'ball': ball.replace(color=(0.95, 0.5, 0.1))},
        'flights of 1.6 to 2.0 s': {'ball': ball.replace(flight_s=(1.6, 2.0))},
        'flights of 2.8 to 3.2 s': {'ball': ball.replace(flight_s=(2.8, 3.2))},
        'gap of 0.1 s': {'window': window.replace(gap_s=0.1)},
        'gap of 0.5 s': {'window': window.replace(gap_s=0.5)},
    }
    return scene.replace(**changes[name])


class PlannedSearch(NamedTuple):
    """A search to run. `name` is its folder."""

    name: str
    scene: str
    settings: dict[str, Any]


class Lab:
    def __init__(self, folder: Path, plan: Plan, weights: str | None = None) -> None:
        self.folder, self.plan = folder, plan
        self._weights: dict[str, Any] = {'weights': weights} if weights else {}
        self._made: set[Path] = set()

    def train_set(self, scene: str) -> Dataset:
        return self._dataset(scene, 'train', self.plan.train_throws, TRAIN_SEED)

    def test_set(self, scene: str) -> Dataset:
        throws = self.plan.test_throws if scene in REFERENCE_SCENES else self.plan.side_throws
        return self._dataset(scene, 'test', throws, TEST_SEED)

    def searches(self, orders: Sequence[PlannedSearch], heavy: bool = False) -> list[SearchResult]:
        """Side by side. Their datasets are made first, so that no two jobs write the same one."""
        for order in orders:
            self.train_set(order.scene)
        return run_jobs([partial(self.search, order) for order in orders], 'Searching', heavy)

    def search(self, order: PlannedSearch) -> SearchResult:
        """A search that finds no state is a result too: its `dimension` is None."""
        name, scene, settings = order.name, order.scene, dict(order.settings)
        out = self.folder / 'models' / name
        if not (out / RESULT).is_file():
            from srl_training.search.run import search

            settings['effort'] = settings.get('effort', 1) * self.plan.effort
            dataset = self.train_set(scene)
            logger.info('Searching: %s', name)
            settings |= (
                self._weights if settings.get('preset') == 'paper' else {'trunk': 'keypoints'}
            )
            with suppress(SearchFailed):
                search(dataset, out, SearchSettings(**settings))
        return SearchResult.read(out / RESULT).replace(model=out)

    def errors(self, model: SearchResult, scene: str) -> np.ndarray:
        """On the scored windows of the scene's test throws."""

        def compute() -> list[float]:
            return evaluate(Encoder.load(model.model), self.test_set(scene)).errors.tolist()

        return np.array(self.kept(f'errors of {model.model.name} on {scene}', compute))

    def catch_rate(self, model: SearchResult, scene: str) -> float:
        arguments = (variant(scene), str(model.model), self.plan.catch_throws, CATCH_SEED, False)
        name = f'catches of {model.model.name} in {scene}'
        return self.kept(name, partial(closed_loop.catch, *arguments))['rate']

    def baseline_errors(self, scene: str, widths: list[int]) -> dict[str, np.ndarray]:
        def compute() -> dict[str, list[float]]:
            from srl_experiments.autoencoder import autoencoder_predictions

            logger.info('Baselines: %s', scene)
            train_set, test_set = self.train_set(scene), self.test_set(scene)
            windows, scored = Problem(train_set, SearchSettings()).train, find_windows(test_set)
            train = train_set, baselines.one_window_each(windows, variant(scene).scored_lead_s)
            test = test_set, scored[scored.scored]
            predictions = {'the centre': np.zeros(2)} | baselines.pixel_predictions(
                train, test, widths
            )
            for width in widths:
                steps = self.plan.autoencoder_steps
                predictions[f'autoencoder {width}'] = autoencoder_predictions(
                    train, test, width, steps
                )
            return {name: distances(p, test[1].targets).tolist() for name, p in predictions.items()}

        kept = self.kept(f'baselines of widths {widths} on {scene}', compute)
        return {name: np.array(errors) for name, errors in kept.items()}

    def tracker_errors(self, scene: str, all_frames: bool) -> np.ndarray:
        """On the three frames of each scored window, or on every frame that they span."""

        def compute() -> list[float]:
            throws = self.plan.side_throws if all_frames else self.plan.test_throws
            return _track(variant(scene), self.test_set(scene), throws, all_frames)

        return np.array(self.kept(f'tracker on {scene}{", all frames" * all_frames}', compute))

    def _dataset(self, scene: str, split: str, throws: int, seed: int) -> Dataset:
        path = self.folder / 'data' / f'{scene} {split}'.replace(' ', '-')
        if path not in self._made:
            generate(variant(scene), path, throws, seed)
            self._made.add(path)
        return Dataset(path)

    def kept(self, name: str, compute: Callable[[], Any]) -> Any:
        """The result of `compute`, which is run only if it was not kept under that name."""
        path = self.folder / 'scores' / f'{name}.json'
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, compute())
        return json.loads(path.read_bytes())


def _track(scene: Scene, dataset: Dataset, throws: int, all_frames: bool) -> list[float]:
    tracker, windows = Tracker(scene), find_windows(dataset)
    scored = windows[windows.scored][:throws]
    count = round(scene.window.span_s * scene.camera.rate_hz) + 1
    points = []
    with World(scene) as world:
        for number, stored in enumerate(scored.after):
            stamps_s, frames = dataset.stamps_s[stored], list(dataset.frames(stored))
            if all_frames:
                stamps_s = np.linspace(stamps_s[0], stamps_s[-1], count)
                rng = throw_rng(TEST_SEED, Stream.DATASET, number)
                frames = [rgb for rgb, _ in film(world, draw_throw(scene, rng), stamps_s, rng)]
            measured = np.array([tracker.measure(rgb) for rgb in frames])
            points.append(tracker.landing_point(stamps_s, measured))
    return distances(np.array(points), scored.targets).tolist()
