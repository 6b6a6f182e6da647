"""The one network builder: a trunk for each camera, and a head."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO, Any, Literal

import numpy as np

from srl_common.config import Config
from srl_common.task import Extra, Window
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_encoder.estimate import Estimate
from srl_encoder.model import SensorScaling
from srl_encoder.retiming import at_instants
from srl_training.framework import keras, tf
from srl_training.network.fitting import compiled
from srl_training.network.head import DifferenceFusion, Head, PointHead
from srl_training.settings import DecoderName

BATCH_FRAMES, BATCH_BYTES = 32, 1e6


class Architecture(Config):
    """`trunk` is a trunk's name and config. With `points`, its features are a PointReader's."""

    trunk: dict[str, Any]
    window: Window
    target_size: int
    width: int
    extras: tuple[Extra, ...] = ()
    fusion: Literal['differences', 'concatenation'] = 'differences'
    decoder: DecoderName = 'linear'
    sensor_scaling: SensorScaling = SensorScaling()
    sees_window: bool = False
    by_frame: bool = False
    points: bool = False


class Network:
    """Each of `trunks` takes 8-bit frames, and has a count of `features` and `keypoint_columns`.

    Trunks that see a whole window give the head one instant, with the sensors' readings at all,
    unless they give their features `by_frame`.
    """

    def __init__(self, architecture: Architecture, trunks: Sequence[Any]) -> None:
        self.architecture, self.trunks = architecture, list(trunks)
        window = architecture.window
        self.instants = (
            1 if architecture.sees_window and not architecture.by_frame else window.frames
        )
        readings = window.sensor_size * window.frames // self.instants
        self.feature_count = sum(trunk.features for trunk in trunks) + readings
        if architecture.fusion == 'differences':
            fusion = DifferenceFusion(self.instants, self.feature_count)
        else:
            # Adam moves every weight by about its rate, so thousands of inputs are scaled down.
            fusion = keras.layers.Rescaling(0.07 / architecture.width**0.5)
        sizes = (architecture.width, architecture.target_size)
        kind = PointHead if architecture.points else Head
        self.head = kind(fusion, *sizes, architecture.decoder, architecture.extras)
        self.head(np.zeros((1, self.instants, self.feature_count), np.float32))

    @property
    def weights(self) -> dict[str, Any]:
        """By the part that holds them, and their name and number in it."""
        head = self.head
        parts = {f'trunk_{index}': [trunk] for index, trunk in enumerate(self.trunks)}
        parts |= {'fusion': [head.fusion], 'state': [head.state], 'side': head.side}
        parts['decoder'] = [head.decoder, *head.decoder_mlp]
        named = {'target_scale': head.target_scale, 'calibration': head.calibration}
        for part, layers in parts.items():
            seen: Counter[str] = Counter()
            for weight in (weight for layer in layers for weight in layer.weights):
                named[f'{part}/{weight.name}_{seen[weight.name]}'] = weight
                seen[weight.name] += 1
        return named

    @property
    def parameters(self) -> dict[str, int]:
        counts = dict.fromkeys(('trunk', 'fusion', 'decoder', 'side'), 0)
        for name, weight in self.weights.items():
            for part in counts:
                if name.replace('state/', 'fusion/').startswith(part):
                    counts[part] += int(np.prod(weight.shape))
        return counts

    def see(self, frames: Sequence[Any], **mode: bool) -> Any:
        """The features of a batch of frames from each camera, side by side."""
        pairs = zip(self.trunks, frames, strict=True)
        return tf.concat([trunk(batch, **mode) for trunk, batch in pairs], axis=-1)

    @cached_property
    def _compiled_trunks(self) -> list[Callable[..., Any]]:
        return [compiled(trunk) for trunk in self.trunks]

    def readings(self, dataset: Dataset, frames: np.ndarray) -> np.ndarray:
        """The sensors' features, which follow those of the cameras."""
        return self.architecture.sensor_scaling(dataset.sensors[frames])

    def frame_features(self, dataset: Dataset, frames: np.ndarray) -> np.ndarray:
        seen = [
            np.concatenate(
                [see(batch) for batch in in_batches(dataset.iter_frames(frames, camera))]
            )
            for camera, see in enumerate(self._compiled_trunks)
        ]
        return np.hstack([*seen, self.readings(dataset, frames)])

    def window_features(self, dataset: Dataset, windows: Windows) -> np.ndarray:
        if self.architecture.sees_window:
            seen = [
                np.concatenate([see(batch) for batch in window_pictures(dataset, windows, camera)])
                for camera, see in enumerate(self._compiled_trunks)
            ]
            return self.joined(dataset, windows, seen)
        frames, windows = windows.compact()
        return windows.blend(self.frame_features(dataset, frames))

    def joined(self, dataset: Dataset, windows: Windows, seen: list[np.ndarray]) -> np.ndarray:
        """The windows' features, from what each camera's trunk has `seen` of them whole."""
        readings = self.readings(dataset, windows.nearest)
        if not self.architecture.by_frame:
            return np.hstack([*seen, readings.reshape(len(windows), -1)])[:, None]
        stamps_s, window = dataset.stamps_s[windows.nearest], self.architecture.window
        return at_instants(np.dstack([*seen, readings]), stamps_s, window.gap_s, window.jitter_s)

    def estimate(self, window_features: np.ndarray) -> Estimate:
        outputs = {name: value.numpy() for name, value in self.head(window_features).items()}
        extras = [extra.name for extra in self.architecture.extras]
        return Estimate.of(outputs, self.head.target_centre, extras)

    def save(self, file: IO[bytes], **others: Any) -> None:
        arrays = {name: weight.numpy() for name, weight in self.weights.items()}
        arrays |= {'architecture': self.architecture.model_dump_json()} | others
        np.savez(file, **arrays, target_centre=self.head.target_centre)

    def restore(self, saved: Any) -> None:
        """From the arrays that `save` wrote."""
        for name, weight in self.weights.items():
            weight.assign(saved[name])
        self.head.target_centre = saved['target_centre']


def window_pictures(dataset: Dataset, windows: Windows, camera: int) -> Iterator[np.ndarray]:
    """That camera's frames nearest to the instants, in batches of windows × instants."""
    batch = math.ceil(BATCH_BYTES / np.prod(dataset.task.window.cameras[camera].shape))
    for run in windows.in_runs():
        frames = np.unique(run.nearest)
        pictures, rows = dataset.frames(frames, camera), frames.searchsorted(run.nearest)
        for first in range(0, len(rows), batch):
            yield pictures[rows[first : first + batch]]


def in_batches(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Join short runs of frames into batches that are worth a call and fit in the cache."""
    held: list[np.ndarray] = []
    for part in parts:
        held.append(part)
        if sum(map(len, held)) >= BATCH_FRAMES:
            yield np.concatenate(held)
            held.clear()
    if held:
        yield np.concatenate(held)
