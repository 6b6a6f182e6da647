"""Gradient descent over windows, for any trunk and head."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from srl_common.task import Augmentation
from srl_data.dataset.windows import Windows
from srl_training.curves import Watch, watched
from srl_training.framework import tf
from srl_training.network.head import Head
from srl_training.objectives.augmentations import add_counterexamples

HEAD_BATCH = 256
WEIGHT_DECAY = 0.02
HEAD_CHUNK_STEPS = 100
# Adam's two betas.
MOMENTUM, MEMORY = 0.9, 0.99


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as a graph that is traced once, for arrays of any length."""
    graph = None

    def run(*arrays: Any) -> Any:
        nonlocal graph
        if graph is None:
            specs = tf.nest.map_structure(
                lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype), arrays
            )
            graph = tf.function(function, autograph=False).get_concrete_function(*specs)
        return graph(*tf.nest.map_structure(tf.constant, arrays))

    return run


def batches(
    windows: Windows, size: int, rng: np.random.Generator, run_windows: int = 5
) -> Iterator[Windows]:
    """Endless batches of exactly `size` windows, in short runs from one episode each.

    The windows of a run share frames, which pass through the trunk once.
    """
    order = np.zeros(0, int)
    while True:
        while len(order) < size:
            shuffled = np.lexsort([rng.random(len(windows)), windows.episode])
            episode = windows.episode[shuffled]
            rank = np.arange(len(windows)) - np.searchsorted(episode, episode)
            run = np.cumsum(rank % run_windows == 0) - 1
            by_run = np.argsort(rng.random(run[-1] + 1)[run], kind='stable')
            order = np.concatenate([order, shuffled[by_run]])
        yield windows[order[:size]]
        order = order[size:]


def one_cycle(peak: float, steps: int) -> np.ndarray:
    """Learning rates that rise over the first twentieth, then fall along a cosine."""
    progress = (np.arange(steps, dtype=np.float32) + 1) / (steps + 1)
    return peak * np.minimum(20 * progress, (1 + np.cos(np.pi * progress)) / 2)


class Descent:
    """AdamW with clipped gradients, on all the variables as one vector.

    Keras's has dozens of operations for each variable, which take seconds to trace and compile.
    """

    def __init__(self, variables: list[Any], weight_decay: float = 0.0) -> None:
        self._variables, self._weight_decay = variables, weight_decay
        self._sizes = [math.prod(variable.shape) for variable in variables]
        self._mean, self._square = (tf.Variable(tf.zeros(sum(self._sizes))) for _ in range(2))
        self._count = tf.Variable(0.0)

    def __call__(self, loss: Callable[[], Any], rate: Any) -> Any:
        with tf.GradientTape() as tape:
            value = loss()
        weights = [variable.value for variable in self._variables]
        gradients = tape.gradient(value, weights, unconnected_gradients='zero')
        gradient = tf.concat([tf.reshape(each, [-1]) for each in gradients], axis=0)
        gradient /= tf.maximum(tf.norm(gradient), 1.0)
        count = self._count.assign_add(1.0)
        mean = self._mean.assign_add((1 - MOMENTUM) * (gradient - self._mean))
        square = self._square.assign_add((1 - MEMORY) * (gradient * gradient - self._square))
        size = rate * tf.sqrt(1 - MEMORY**count) / (1 - MOMENTUM**count)
        changes = tf.split(size * mean / (tf.sqrt(square) + 1e-7), self._sizes)
        kept = 1 - rate * self._weight_decay
        for variable, weight, change in zip(self._variables, weights, changes, strict=True):
            moved = kept * weight - tf.reshape(change, weight.shape)
            weight.assign(variable.constraint(moved) if variable.constraint else moved)
        return value


class Trainer:
    """Trains `head` and `variables` through `encode`, which takes the arrays of `load(frames)`."""

    def __init__(
        self,
        load: Callable[[np.ndarray], list[Any]],
        encode: Callable[..., Any],
        variables: list[Any],
        head: Head,
    ) -> None:
        descend = Descent([*variables, *head.trainable_variables])

        def step(inputs: Any, before: Any, after: Any, weight: Any, labels: Any, rate: Any) -> Any:
            def loss() -> Any:
                features = encode(*inputs)
                first, second = tf.gather(features, before), tf.gather(features, after)
                return head.loss(first + weight[..., None] * (second - first), *labels)

            return descend(loss, rate[0])

        self._load, self._step, self._head = load, compiled(step), head

    @classmethod
    def on_frames(
        cls, network: Any, dataset: Any, pictures: Callable[[np.ndarray, int], np.ndarray]
    ) -> Self:
        """For a whole network. `pictures` gives a camera's frames by their indices."""

        def load(frames: np.ndarray) -> list[Any]:
            cameras = range(len(network.trunks))
            return [[pictures(frames, each) for each in cameras], network.readings(dataset, frames)]

        def encode(frames: list[Any], readings: Any) -> Any:
            return tf.concat([network.see(frames, training=True), readings], axis=1)

        variables = [weight for trunk in network.trunks for weight in trunk.trainable_variables]
        return cls(load, encode, variables, network.head)

    def run(
        self, source: Iterator[Windows], rates: np.ndarray, label: str, watch: Watch | None = None
    ) -> None:
        for rate in watched(rates, label, watch):
            self.step(next(source), rate)

    def step(self, batch: Windows, rate: float) -> float:
        frames, batch = batch.compact()
        blends = (batch.before, batch.after, batch.weight)
        rates = np.array([rate], np.float32)
        return float(self._step(self._load(frames), *blends, self._head.labels(batch), rates))


class HeadTrainer:
    """Trains a head alone on cached features, many steps in each call of one XLA loop."""

    def __init__(
        self,
        head: Head,
        augmentations: tuple[Augmentation, ...] = (),
        weight_decay: float = WEIGHT_DECAY,
        watch: Watch | None = None,
    ) -> None:
        self._head, self._augmentations, self._watch = head, augmentations, watch
        descend = Descent(head.trainable_variables, weight_decay)

        def run(columns: Any, rates: Any) -> None:
            def step(index: Any) -> Any:
                descend(lambda: head.loss(*(column[index] for column in columns)), rates[index])
                return (index + 1,)

            tf.while_loop(lambda index: index < HEAD_CHUNK_STEPS, step, (0,))

        self._run = tf.function(run, jit_compile=True, autograph=False)

    def fit(
        self,
        window_features: np.ndarray,
        windows: Windows,
        steps: int,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        columns = [window_features, *self._head.labels(windows)]
        pool = window_features[windows.present]
        chunks = max(round(steps / HEAD_CHUNK_STEPS), 1)
        schedule = one_cycle(rate, chunks * HEAD_CHUNK_STEPS).reshape(chunks, -1)
        for rates in watched(schedule, 'Fitting the head', self._watch, HEAD_CHUNK_STEPS):
            rows = rng.integers(len(windows), size=(HEAD_CHUNK_STEPS, HEAD_BATCH))
            features, targets, extras, present = (column[rows] for column in columns)
            add_counterexamples(features, present, pool, self._augmentations, rng)
            self._run([features, targets, extras, present], rates)
