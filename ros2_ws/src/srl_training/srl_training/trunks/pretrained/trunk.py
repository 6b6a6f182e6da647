"""A linear reading of frozen maps, fitted to the target of each single frame."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field
from tqdm import tqdm

from srl_common.task import Camera, Window
from srl_data.dataset.episode import Label
from srl_data.dataset.windows import Windows
from srl_training.framework import keras, tf
from srl_training.network.fitting import compiled
from srl_training.network.network import Network, in_batches
from srl_training.objectives.labels import wild_labels
from srl_training.objectives.problem import Problem
from srl_training.settings import IMAGENET_WEIGHTS, MAX_WIDTH
from srl_training.trunks.base import Trunk
from srl_training.trunks.end_to_end import Schedule
from srl_training.trunks.fitter import Fitter, NarrowingFitter, Start
from srl_training.trunks.pretrained.maps import Maps, fetch_weights
from srl_training.trunks.pretrained.ridge import fit_ridge

MAX_FEATURES = 32
HEAD_WEIGHT_DECAY = 0.5


class Pretrained(Trunk):
    """`weights` is a model hub address or a folder. Only the head is trained in steps."""

    schedule: Schedule = Schedule(rate=2e-3, head_steps=600)
    weights: str = IMAGENET_WEIGHTS
    max_frames: int = Field(4000, ge=10, description='The most that the regression is fitted on.')
    features: int | None = Field(None, ge=1, description="By default, the target's numbers.")

    def settled_for(self, problem: Problem) -> Self:
        directions = problem.labels.axes.shape[1]
        return self.replace(features=self.features or min(directions, MAX_FEATURES))

    def restored(self, saved: dict[str, Any]) -> Self:
        return super().restored(saved).replace(weights=self.weights)

    def layers(self, window: Window) -> list[Any]:
        return [MapReader(camera, self.features or 1) for camera in window.cameras]

    def fitter(self, problem: Problem, start: Start) -> Fitter:
        return _PretrainedFitter(problem, start, self)


class MapReader(keras.layers.Layer):
    keypoint_columns = ()

    def __init__(self, camera: Camera, features: int) -> None:
        super().__init__()
        self.maps, self.features = Maps(camera), features
        self.map_shapes = [each.shape[1:] for each in self.maps(tf.zeros((1, *camera.shape)))]
        self.size = sum(int(np.prod(shape)) for shape in self.map_shapes)
        self.reading = self.add_weight((self.size, features), 'zeros', name='reading')
        self.offset = self.add_weight((features,), 'zeros', name='offset')
        self.built = True

    def flat_maps(self, frames: Any) -> Any:
        return tf.concat([keras.layers.Flatten()(each) for each in self.maps(frames)], axis=1)

    def call(self, frames: Any) -> Any:
        return self.flat_maps(frames) @ self.reading + self.offset

    def channel_gains(self, flat_maps: np.ndarray) -> np.ndarray:
        """Each channel is to count alike. Scaling each cell would amplify where nothing moves."""
        ends = np.cumsum([np.prod(shape) for shape in self.map_shapes])[:-1]
        gains = []
        for variance, shape in zip(
            np.split(flat_maps.var(axis=0), ends), self.map_shapes, strict=True
        ):
            by_channel = variance.reshape(-1, shape[-1]).mean(axis=0)
            gains.append(np.resize(1 / np.sqrt(by_channel + 1e-6), len(variance)))
        return np.concatenate(gains)


class _PretrainedFitter(NarrowingFitter):
    def __init__(self, problem: Problem, start: Start, config: Pretrained) -> None:
        super().__init__(problem, start)
        self._config = config

    @cached_property
    def train(self) -> Windows:
        """As many windows, from all over, as the regression has room for the frames of."""
        windows = self.problem.train
        order = np.random.default_rng(0).permutation(len(windows))
        while len((sample := windows[np.sort(order)]).compact()[0]) > self._config.max_frames:
            order = order[: int(0.9 * len(order))]
        return sample

    def fit_widest(self, attempt: int, rng: np.random.Generator) -> Network:
        problem, config, train = self.problem, self._config, self.train
        network = Network(
            self.architecture(config.describe(), MAX_WIDTH), config.layers(problem.window)
        )
        published, frames = fetch_weights(config.weights), train.compact()[0]
        seen = []
        for camera, reader in enumerate(network.trunks):
            reader.maps.fill(published)
            seen.append(self._fit_reader(reader, camera, frames))
        self.remember(
            network, frames, np.hstack([*seen, network.readings(problem.dataset, frames)])
        )

        head, features = network.head, self.window_features(network, train)
        head.adapt(features, train, problem.labels.scales)
        trainer = self.head_trainer(network, weight_decay=HEAD_WEIGHT_DECAY)
        trainer.fit(
            features, train, self.steps(config.schedule.head_steps), config.schedule.rate, rng
        )
        trained, error = head.get_weights(), self.validation_error(network)
        head.solve(features, train)
        if self.validation_error(network) > error:
            head.set_weights(trained)
        return network

    def _fit_reader(self, reader: MapReader, camera: int, frames: np.ndarray) -> np.ndarray:
        """The frames' features as if each were unseen, so the head learns how far to trust them."""
        dataset, labels = self.problem.dataset, self.problem.labels
        maps, filled, see = (
            np.empty((len(frames), reader.size), np.float32),
            0,
            compiled(reader.flat_maps),
        )
        with tqdm(desc='Reading pretrained maps', total=len(frames), disable=None) as bar:
            for batch in in_batches(dataset.iter_frames(frames, camera)):
                maps[filled : (filled := filled + len(batch))] = see(batch)
                bar.update(len(batch))
        known = dataset.labels[frames] == Label.PRESENT
        known[known] = ~wild_labels(dataset.targets[frames[known]])
        targets = (dataset.targets[frames[known]] - labels.centre) / labels.scales
        targets = targets @ labels.axes[:, : reader.features] / np.sqrt(labels.variance.sum())
        gains = reader.channel_gains(maps[:: len(maps) // 500 + 1])
        ridge = fit_ridge(maps[known] * gains, targets)
        reader.reading.assign(ridge.weights * gains[:, None])
        reader.offset.assign(ridge.bias)
        features = maps @ reader.reading.numpy() + reader.offset.numpy()
        features[known] = ridge.held_out
        return features
