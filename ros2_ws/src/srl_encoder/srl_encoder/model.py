"""The model folder: a card, two LiteRT graphs, and the weights for further training."""

import hashlib
import os
from pathlib import Path
from typing import Self

import numpy as np

from srl_common.config import Stored, optional
from srl_common.errors import SrlError
from srl_common.task import Task
from srl_encoder.familiarity import Looks

CARD, TRUNK, HEAD, WEIGHTS = 'model.json', 'trunk.tflite', 'head.tflite', 'weights.npz'


class ModelCard(Stored):
    """`errors` are those on the validation throws. `trained_on` lists the dataset's source keys.

    Each of `keypoint_columns` is where an x and a y stand among the trunk's features. An
    estimate whose `spread` is over `max_spread` is withheld.
    """

    format_version: int = 1
    task: Task
    dimension: int
    preset: str
    decoder: str
    parameters: dict[str, int]
    errors: dict[str, float]
    trained_on: tuple[str, ...]
    versions: dict[str, str]
    sha256: dict[str, str]
    keypoint_columns: tuple[int, ...]
    looks: Looks
    max_spread: float | None = optional(None)


class ModelFolder:
    """A checked model folder. None or `default` names the model that ships with srl."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        is_default = path is None or str(path) == 'default'
        self.path = Path(__file__).parent / 'default_model' if is_default else Path(str(path))
        if not (self.path / CARD).is_file():
            raise SrlError(f'{path} is not a model folder (no {CARD}): make one with srl search')
        self.card = ModelCard.read(self.path / CARD)

    def verify(self) -> None:
        for name in (TRUNK, HEAD):
            self.read(name)

    def landing_unit(self, frame_id: str) -> str:
        """Raises unless this is an intact model of landing points in that frame."""
        self.verify()
        target = self.card.task.target
        if not target.landing:
            raise SrlError(f'{self.path} predicts {target.names[0]}: use a landing point model')
        if target.frame_id != frame_id:
            raise SrlError(
                f'{self.path} predicts in frame {target.frame_id!r}, not {frame_id!r}: '
                'use a model trained for that frame'
            )
        return target.unit

    def read(self, name: str) -> bytes:
        path = self.path / name
        if not path.is_file():
            raise SrlError(f'{path} is missing: copy the whole model folder')
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.card.sha256.get(name):
            raise SrlError(f'{path} is truncated or changed: copy the model folder again')
        return content


class Estimate:
    """The parts of the head's output, for one window or along the last axis for many.

    The prediction's covariance is diag(`sigma`²) + `shared` `shared`ᵀ.
    """

    def __init__(self, output: np.ndarray, target_size: int) -> None:
        self.confidence = output[..., 0]
        self.lead_s = output[..., 1]
        self.prediction = output[..., 2 : 2 + target_size]
        self.sigma = output[..., 2 + target_size : 2 + 2 * target_size]
        self.shared = output[..., 2 + 2 * target_size : 2 + 3 * target_size]
        self.latent = output[..., 2 + 3 * target_size :]

    @classmethod
    def of(cls, output: np.ndarray, task: Task) -> Self:
        return cls(output, len(task.target.names))

    @property
    def spread(self) -> np.ndarray:
        """The root mean square of the error that the covariance expects."""
        return np.sqrt((self.sigma**2 + self.shared**2).sum(axis=-1))

    @property
    def covariance(self) -> np.ndarray:
        sigma, shared = self.sigma[..., None], self.shared[..., None]
        return sigma**2 * np.eye(sigma.shape[-2]) + shared * np.swapaxes(shared, -1, -2)
