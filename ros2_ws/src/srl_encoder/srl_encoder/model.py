"""The model folder: a card, two LiteRT graphs, and what further training and scoring need."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from srl_common.config import Config, Stored
from srl_common.errors import SrlError
from srl_common.task import Task
from srl_encoder import format_1
from srl_encoder.averaging import Averaging
from srl_encoder.familiarity import UsualPicture
from srl_encoder.landing import LANDING

CARD, TRUNK, HEAD = 'model.json', 'trunk.tflite', 'head.tflite'
WEIGHTS, TRAINED_FRAMES = 'weights.npz', 'trained-frames.npy'


class SensorScaling(Config):
    """Brings the sensors' numbers near zero and to unit spread, where 32 bits are enough."""

    centre: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.centre) / self.spread).astype(np.float32)


class ModelCard(Stored):
    """docs/formats.md describes each field."""

    format_version: int = 2
    task: Task
    dimension: int
    state_variables: int | None = None
    state_ranges: tuple[tuple[float, float], ...] = ()
    trunk: dict[str, Any]
    sees_window: bool = False
    decoder: str
    parameters: dict[str, int]
    verdict: str | None = None
    errors: dict[str, float]
    error_scales: tuple[float, ...] = ()
    target_offsets: tuple[float, ...]
    sensor_scaling: SensorScaling = SensorScaling()
    max_spread: float | None = None
    averaging: Averaging | None = None
    trained_on: tuple[str, ...]
    unlisted_sources: tuple[str, ...] = ()
    versions: dict[str, str]
    sha256: dict[str, str]
    keypoint_columns: tuple[int, ...]
    usual_pictures: tuple[UsualPicture, ...]

    @classmethod
    def upgrade(cls, values: dict[str, Any]) -> dict[str, Any]:
        return format_1.upgrade_card(values)

    @property
    def error_unit(self) -> str:
        return 'sd' if self.error_scales else self.task.target.unit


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
        if target.role != LANDING:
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
