"""What can be set about a search."""

from typing import Literal

from pydantic import Field

from srl_common.config import Config, optional

MAX_WIDTH = 64
IMAGENET_WEIGHTS = 'hf://timm/efficientnet_b0.ra_in1k'

PresetName = Literal['fast', 'paper']
DecoderName = Literal['linear', 'mlp']
Statistic = Literal['mean', 'p95', 'max']


class SearchSettings(Config):
    """`srl search --help` describes each of these."""

    tolerance: float | None = Field(None, gt=0)
    statistic: Statistic = 'p95'
    preset: PresetName = 'fast'
    decoder: DecoderName = 'linear'
    seed: int = Field(0, ge=0, lt=2**24)
    width: int | None = Field(None, ge=1, le=MAX_WIDTH)
    effort: float = Field(1.0, gt=0, le=100)
    frames: int | None = Field(None, ge=1, le=8)
    start_from: str | None = None
    weights: str = IMAGENET_WEIGHTS
    freeze_trunk: bool = False
    standardise: bool | None = optional(None)
