"""Trains the motion trunk in stages: find the thing's paths, learn its look, then fit the head."""

from collections.abc import Callable
from typing import Any

import numpy as np

from srl_data.dataset.episode import Label
from srl_training.curves import watched
from srl_training.framework import tf
from srl_training.network.fitting import Descent, compiled, one_cycle
from srl_training.network.network import Network
from srl_training.objectives.problem import Problem
from srl_training.settings import MAX_WIDTH
from srl_training.trunks.fitter import HEAD_RATE, NarrowingFitter, Needless, Start, spread_rows
from srl_training.trunks.motion.copies import varied_copies
from srl_training.trunks.motion.disc import Disc
from srl_training.trunks.motion.layers import FEATURES, MotionTrunk
from srl_training.trunks.motion.paths import Paths, unexplained, whitening
from srl_training.trunks.motion.sample import MAX_UNEXPLAINED, Sample, choose_shrink, labels_of
from srl_training.trunks.motion.spots import SPOTS

# The trunk learns from this many windows at most, so that memory doesn't grow with the dataset.
TRIAL_WINDOWS, SAMPLE_WINDOWS = 400, 6000
JUDGE_FRAMES, JUDGE_WEIGHT_DECAY = 24, 0.1
FINE_TUNING_RATE_SHARE = 0.2
# A trunk to start from is kept if it knows the thing in this share of the windows.
MIN_RECOGNISED_SHARE = 0.9


class MotionFitter(NarrowingFitter):
    """`config` is a Motion that is settled for the problem."""

    def __init__(self, problem: Problem, start: Start, config: Any) -> None:
        super().__init__(problem, start)
        self._config, self.head_steps = config, config.schedule.head_steps
        flying = self.train[self.train.present]
        self._trial = flying[spread_rows(len(flying), TRIAL_WINDOWS)]

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        start, rate = self.start() if attempt == 0 else None, HEAD_RATE
        if start and self._follows_thing(start):
            network, rate = self.carry_over(start), rate * FINE_TUNING_RATE_SHARE
        else:
            network = self._new_network(rng)
        trainer = self.head_trainer(network, weight_decay=self._config.weight_decay)
        features = self.window_features(network, self.train)
        copies = varied_copies(features, self.train, network.trunks, rng)
        trainer.fit(*copies, self.steps(self.head_steps), rate, rng)
        return network

    def usual_spread(self, network: Network, validation_spreads: np.ndarray) -> float:
        """A small ball's first windows are far less sure than the scored ones, but needed most."""
        spreads = self.estimate(network, self._trial).spread(self.problem.labels.scales)
        return float(max(np.percentile(spreads, 75), np.median(validation_spreads)))

    def _follows_thing(self, network: Network) -> bool:
        features = self.window_features(network, self._trial)[:, -3:]
        recognised = np.mean(np.median(features[..., FEATURES - 1], axis=1) > 0)
        error = unexplained(features[..., :2], labels_of(self._trial))
        return bool(recognised >= MIN_RECOGNISED_SHARE and error <= MAX_UNEXPLAINED)

    def _new_network(self, rng: np.random.Generator) -> Network:
        problem, train, cameras = self.problem, self.train, range(len(self.problem.window.cameras))
        tried = [choose_shrink(problem.dataset, self._trial, camera, rng) for camera in cameras]
        shrinks, are_found = zip(*tried, strict=True)
        if self.rivals and not any(are_found):
            raise Needless
        config = self._config.replace(shrinks=shrinks)
        shape = self.architecture(config.describe(), MAX_WIDTH, sees_window=True, by_frame=True)
        network = Network(shape, config.layers(problem.window))
        rows = spread_rows(len(train), SAMPLE_WINDOWS)
        windows = train[np.union1d(rows, train.end.searchsorted(self._trial.end))]
        seen = [
            self._train_trunk(trunk, Sample.of(problem.dataset, windows, camera, shrink), rng)
            for camera, trunk, shrink in zip(cameras, network.trunks, shrinks, strict=True)
        ]
        self.remember_windows(network, windows, network.joined(problem.dataset, windows, seen))
        network.head.adapt(self.window_features(network, train), train, problem.labels.scales)
        return network

    def _train_trunk(
        self, trunk: MotionTrunk, sample: Sample, rng: np.random.Generator
    ) -> np.ndarray:
        """Return its features of the sample."""
        paths = sample.paths(rng)
        bends = np.diff(paths.of(sample.in_paths(sample.centres)), 2, axis=1)[:, 0]
        trunk.usual_bend.assign(usual := bends.mean(axis=0))
        # The trunk chooses among the patches' places, which are coarser than the centres.
        trunk.whitening.assign(whitening(bends - usual, 2 * sample.pixel))
        self._train_judge(trunk, sample, paths, rng)
        self._train_measurer(trunk, sample, paths, rng)
        read, pieces = compiled(trunk.read), range(0, len(sample.windows), 32)
        return np.concatenate(
            [read(sample.patches[at : at + 32], sample.places[at : at + 32]) for at in pieces]
        )

    def _train_judge(
        self, trunk: MotionTrunk, sample: Sample, paths: Paths, rng: np.random.Generator
    ) -> None:
        """On the frames of the paths, and on those that are known to have no target."""
        nearest = sample.windows.nearest
        numbers = np.arange(nearest.size).reshape(nearest.shape)
        shown = sample.in_paths(numbers)[paths.is_found].ravel()
        answers = np.zeros((nearest.size, SPOTS), np.float32)
        answers[shown, paths.spots[paths.is_found].ravel()] = 1
        frames = np.append(shown, numbers[self.problem.dataset.labels[nearest] == Label.ABSENT])
        patches = sample.patches.reshape(nearest.size, SPOTS, -1)

        def loss(patches: Any, answers: Any) -> Any:
            logits = trunk.judge(patches)
            return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(answers, logits))

        steps = self.steps(self._config.schedule.steps)
        batches = rng.choice(frames, (steps, JUDGE_FRAMES))
        descent = Descent(trunk.judge.trainable_variables, JUDGE_WEIGHT_DECAY)
        self._descend(descent, loss, [patches, answers], batches, 'Learning what moves')

    def _train_measurer(
        self, trunk: MotionTrunk, sample: Sample, paths: Paths, rng: np.random.Generator
    ) -> None:
        patches, centres, areas_px, looks = (
            paths.of(sample.in_paths(each))
            for each in (sample.patches, sample.centres, sample.areas_px, sample.looks)
        )
        steps_px = np.gradient(centres / sample.pixel, axis=1, edge_order=2).reshape(-1, 2)
        radius_px = np.sqrt(max(np.median(areas_px), 3) / np.pi)
        disc = Disc(32 * np.median(looks[..., :3], axis=(0, 1)), radius_px)
        trunk.measurer.stack[-1].bias.assign([0, 0, disc.log_radius, -1, 0])

        def loss(patches: Any, steps_px: Any) -> Any:
            return disc.loss(trunk.measurer(patches), patches, steps_px)

        schedule = self._config.schedule
        size = self.steps(schedule.steps), 3 * schedule.batch_windows
        descent = Descent([*trunk.measurer.trainable_variables, *disc.trainable_variables])
        columns = [patches.reshape(len(steps_px), -1), steps_px.astype(np.float32)]
        self._descend(descent, loss, columns, rng.integers(len(steps_px), size=size), 'Measuring')

    def _descend(
        self,
        descent: Descent,
        loss: Callable[..., Any],
        columns: list[np.ndarray],
        batches: np.ndarray,
        stage: str,
    ) -> None:
        """A step for each of the `batches`, which are rows of the `columns`."""
        step = compiled(lambda rate, *batch: descent(lambda: loss(*batch), rate[0]))
        rates = one_cycle(self._config.schedule.rate, len(batches))
        for rate, rows in zip(watched(rates, stage, None), batches, strict=True):
            step(np.array([rate], np.float32), *(column[rows] for column in columns))
