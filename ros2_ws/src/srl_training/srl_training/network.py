"""The one network builder: a trunk and a head, with the parts that a preset plugs in."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from srl_common.config import Config, optional
from srl_common.task import Window
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.windows import Windows
from srl_encoder.model import Estimate
from srl_training.efficientnet import EfficientNetTrunk
from srl_training.fitting import compiled
from srl_training.framework import keras
from srl_training.head import DifferenceFusion, Head
from srl_training.keypoints import KeypointTrunk, Locator
from srl_training.settings import IMAGENET_WEIGHTS, DecoderName, PresetName

BATCH_FRAMES = 32


class Architecture(Config):
    """`compact` has an entry for each keypoint of the fast trunk."""

    preset: PresetName
    window: Window
    target_size: int
    width: int
    decoder: DecoderName = 'linear'
    compact: tuple[bool, ...] = ()
    deep_gauges: bool = optional(False)


class Network:
    """Give `trunk` to share one; else it is built, the paper's from `pretrained` weights."""

    def __init__(
        self, architecture: Architecture, trunk: Any = None, pretrained: str = IMAGENET_WEIGHTS
    ) -> None:
        self.architecture = architecture
        window, fast = architecture.window, architecture.preset == 'fast'
        if trunk is None and fast:
            locator = Locator(len(architecture.compact), window.size_px)
            trunk = KeypointTrunk(locator, architecture.compact, architecture.deep_gauges)
        self.trunk = EfficientNetTrunk(pretrained, window.size_px) if trunk is None else trunk
        features = self.trunk.features
        # Adam moves every weight by about its rate, so thousands of inputs are scaled down.
        concatenation = keras.layers.Rescaling(0.07 / architecture.width**0.5)
        fusion = DifferenceFusion(window.frames, features) if fast else concatenation
        self.head = Head(fusion, architecture.width, architecture.decoder, architecture.target_size)
        self.head(np.zeros((1, window.frames, features), np.float32))

    @property
    def weights(self) -> list[Any]:
        return [*self.trunk.weights, *self.head.weights]

    @property
    def parameters(self) -> dict[str, int]:
        head = self.head
        parts = {
            'trunk': [self.trunk],
            'fusion': [head.fusion, head.state],
            'decoder': [head.decoder, *head.decoder_mlp],
            'side': head.side,
        }
        return {
            name: sum(int(np.prod(weight.shape)) for layer in layers for weight in layer.weights)
            for name, layers in parts.items()
        }

    @cached_property
    def encode(self) -> Callable[[np.ndarray], Any]:
        return compiled(self.trunk)

    def window_features(self, dataset: Dataset, windows: Windows) -> np.ndarray:
        frames, windows = windows.compact()
        batches = in_batches(dataset.iter_frames(frames))
        return windows.blend(np.concatenate([self.encode(batch) for batch in batches]))

    def estimate(self, window_features: np.ndarray) -> Estimate:
        return Estimate(self.head(window_features).numpy(), self.architecture.target_size)

    def save(self, file: IO[bytes], **extras: Any) -> None:
        weights = [weight.numpy() for weight in self.weights]
        np.savez(file, *weights, architecture=self.architecture.model_dump_json(), **extras)

    @classmethod
    def load(cls, file: Path | IO[bytes], pretrained: str = IMAGENET_WEIGHTS) -> Self:
        with np.load(file, allow_pickle=False) as saved:
            architecture = Architecture.model_validate_json(saved['architecture'].item())
            network = cls(architecture, pretrained=pretrained)
            for index, weight in enumerate(network.weights):
                weight.assign(saved[f'arr_{index}'])
        return network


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
