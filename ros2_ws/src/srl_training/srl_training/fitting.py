"""Gradient descent over windows, for any trunk and head."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_data.dataset.windows import Windows
from srl_training.framework import keras, tf
from srl_training.head import Head

HEAD_BATCH = 256
WEIGHT_DECAY = 0.02
HEAD_CHUNK_STEPS = 100
# Where a target can be absent, this many windows of each batch are cut and joined to the end of
# another, as examples of none: a ball that appears, vanishes or jumps is not in flight.
SPLICES = 32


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


class _Descent:
    def __init__(self, variables: list[Any], weight_decay: float | None = None) -> None:
        self._variables = variables
        self._optimizer = keras.optimizers.Adam(beta_2=0.99, weight_decay=weight_decay)
        self._optimizer.build(variables)

    def __call__(self, loss: Callable[[], Any], rate: Any) -> Any:
        with tf.GradientTape() as tape:
            value = loss()
        gradients = tape.gradient(value, self._variables, unconnected_gradients='zero')
        self._optimizer.learning_rate.assign(rate)
        self._optimizer.apply(tf.clip_by_global_norm(gradients, 1.0)[0], self._variables)
        return value


def _labels(windows: Windows) -> list[np.ndarray]:
    return [part.astype(np.float32) for part in (windows.targets, windows.lead_s, windows.present)]


class Trainer:
    """Trains `head` and `variables` through `encode`, which takes the arrays of `load(frames)`."""

    def __init__(
        self,
        load: Callable[[np.ndarray], list[np.ndarray]],
        encode: Callable[..., Any],
        variables: list[Any],
        head: Head,
    ) -> None:
        descend = _Descent([*variables, *head.trainable_variables])

        def step(inputs: Any, before: Any, after: Any, weight: Any, labels: Any, rate: Any) -> Any:
            def loss() -> Any:
                features = encode(*inputs)
                first, second = tf.gather(features, before), tf.gather(features, after)
                return head.loss(first + weight[..., None] * (second - first), *labels)

            return descend(loss, rate[0])

        self._load, self._step = load, compiled(step)

    def step(self, batch: Windows, rate: float) -> float:
        frames, batch = batch.compact()
        blends = (batch.before, batch.after, batch.weight)
        rates = np.array([rate], np.float32)
        return float(self._step(self._load(frames), *blends, _labels(batch), rates))


class HeadTrainer:
    """Trains a head alone on cached features, many steps in each call of one XLA loop."""

    def __init__(self, head: Head, weight_decay: float = WEIGHT_DECAY) -> None:
        descend = _Descent(head.trainable_variables, weight_decay)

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
        columns = [window_features, *_labels(windows)]
        frames = window_features.shape[1]
        # Any two positions could belong to one flight, so a splice shows only from three frames on.
        splicing = frames > 2 and not windows.present.all()
        chunks = max(round(steps / HEAD_CHUNK_STEPS), 1)
        schedule = one_cycle(rate, chunks * HEAD_CHUNK_STEPS).reshape(chunks, -1)
        for rates in tqdm(schedule, 'Fitting the head', disable=None, leave=False):
            rows = rng.integers(len(windows), size=(HEAD_CHUNK_STEPS, HEAD_BATCH))
            features, targets, lead_s, present = (column[rows] for column in columns)
            if splicing:
                shape = (HEAD_CHUNK_STEPS, SPLICES)
                donors = window_features[rng.integers(len(windows), size=shape)]
                after_cut = np.arange(frames)[:, None] >= rng.integers(1, frames, (*shape, 1, 1))
                np.copyto(features[:, :SPLICES], donors, where=after_cut)
                present[:, :SPLICES] = 0
            self._run([features, targets, lead_s, present], rates)
