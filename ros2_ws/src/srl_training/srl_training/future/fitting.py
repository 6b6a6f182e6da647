"""Trains a state of any width to predict the future, on cached features."""

from typing import Any

import numpy as np

from srl_training.curves import Watch, watched
from srl_training.framework import tf
from srl_training.future.foreground import NAME
from srl_training.future.network import TARGET_SCALE, UNITS, FutureNetwork
from srl_training.future.optimizer import Soap
from srl_training.future.problem import FutureProblem
from srl_training.network.fitting import one_cycle

WIDEST = 16
STEPS, CHUNK_STEPS, BATCH, RATE = 1200, 40, 128, 1e-2
# Noise on a state of bounded size keeps it from folding two quantities into one number.
STATE_NOISE, MAX_STATE_VARIANCE, SIZE_PENALTY = 0.02, 1.2, 0.02
# The pull of a chart on the state, which fades to nothing halfway through.
PULL = 3.0


class FutureTrainer:
    """Every width trains as the widest with its last numbers masked, so XLA compiles once."""

    def __init__(self, problem: FutureProblem) -> None:
        self._problem, self._network = problem, FutureNetwork(problem, WIDEST)
        head, train = self._network.head, problem.train
        features = problem.features(train)
        head.fusion.adapt(features)
        targets = (train.targets - head.target_centre).astype(np.float32)
        self._columns = [features, problem.actions(train), targets]
        self._watched = problem.features(problem.validation), problem.actions(problem.validation)
        self._optimizers = optimizers = [Soap(layer) for layer in head.dense_layers]

        def loss(mask: Any, pull: Any, *batch: Any) -> Any:
            features, actions, targets, chart, noise = batch
            state = head.encode(features)
            given = tf.concat([(state + noise) * mask, actions], axis=1)
            misses = TARGET_SCALE * head.decode(given) - targets
            distance = tf.reduce_mean(tf.sqrt(tf.reduce_sum(misses**2, axis=1) + 1e-3))
            excess = tf.nn.relu(tf.reduce_mean(state**2, axis=0) - MAX_STATE_VARIANCE)
            astray = tf.reduce_mean(pull * (state - chart) ** 2)
            return distance + SIZE_PENALTY * tf.reduce_sum(excess) + astray

        def run(columns: Any, mask: Any, charted: Any, schedule: Any) -> None:
            def step(index: Any) -> Any:
                rate, pull, count = tf.unstack(schedule[index])
                with tf.GradientTape() as tape:
                    value = loss(mask, pull * charted, *(column[index] for column in columns))
                gradients = tape.gradient(value, [each.variables for each in optimizers])
                for optimizer, own in zip(optimizers, gradients, strict=True):
                    optimizer.step(own, rate, count)
                return (index + 1,)

            tf.while_loop(lambda index: index < CHUNK_STEPS, step, (0,))

        self._run = tf.function(run, jit_compile=True, autograph=False)

    def fit(self, width: int, chart: np.ndarray | None = None, attempt: int = 0) -> FutureNetwork:
        """`chart` has the first numbers of each training window's state, to start from.

        Later attempts are longer.
        """
        settings, count = self._problem.settings, len(self._problem.train)
        rng = np.random.default_rng([settings.seed, width, attempt])
        self._start(rng)
        chunks = max(round(STEPS * settings.effort * 2**attempt / CHUNK_STEPS), 2)
        counts = np.arange(chunks * CHUNK_STEPS) + 1
        pulls = np.maximum(1 - 2 * counts / len(counts), 0) * PULL
        schedule = np.stack([one_cycle(RATE, len(counts)), pulls, counts], 1, dtype=np.float32)
        chart = np.zeros((count, 0)) if chart is None else chart[:, :width]
        places = np.pad(chart, [(0, 0), (0, WIDEST - chart.shape[1])]).astype(np.float32)
        mask, charted = (np.arange(WIDEST) < [[width], [chart.shape[1]]]).astype(np.float32)
        watch = Watch(NAME, lambda: self._validation_error(mask))
        for part in watched(np.split(schedule, chunks), f'Width {width}', watch, CHUNK_STEPS):
            rows = rng.integers(count, size=(CHUNK_STEPS, BATCH))
            columns = [column[rows] for column in (*self._columns, places)]
            columns.append(STATE_NOISE * rng.standard_normal(columns[-1].shape, np.float32))
            self._run(columns, mask, charted, part)
            for optimizer in self._optimizers:
                optimizer.turn()
        if not width:
            self._network.head.state.set_weights([0 * w for w in self._network.head.state.weights])
        return self._network.narrowed(max(width, 1))

    def _validation_error(self, mask: np.ndarray) -> float:
        (features, actions), problem = self._watched, self._problem
        predictions = self._network.predict(self._network.states(features) * mask, actions)
        return float(problem.scores(predictions, problem.validation).errors.mean())

    def _start(self, rng: np.random.Generator) -> None:
        """The state starts linear in the features, and the prediction as a constant."""
        head = self._network.head
        for layer, optimizer in zip(head.dense_layers, self._optimizers, strict=True):
            kernel = rng.normal(0, layer.kernel.shape[0] ** -0.5, layer.kernel.shape)
            if layer is head.state:
                kernel[-UNITS:] = 0
            layer.set_weights([kernel * (layer is not head.decoder), np.zeros(layer.units)])
            optimizer.reset()
