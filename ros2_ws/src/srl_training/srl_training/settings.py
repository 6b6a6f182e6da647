"""What can be set about a search. The command's options are made from these fields."""

from typing import Literal, Self

from pydantic import Field, model_validator

from srl_common.config import Config

MAX_WIDTH = 64
IMAGENET_WEIGHTS = 'hf://timm/efficientnet_b0.ra_in1k'

DecoderName = Literal['linear', 'mlp']
Statistic = Literal['mean', 'p95', 'max']


class SearchSettings(Config):
    tolerance: float | None = Field(
        None,
        gt=0,
        description='The largest error to accept; by default, a state must explain about as much '
        'as the widest.',
    )
    statistic: Statistic = Field('p95', description='The figure held against the tolerance.')
    preset: Literal['fast', 'paper'] = Field(
        'fast', description="With paper, the paper's network and search."
    )
    trunk: str | None = Field(
        None,
        description='keypoints, motion, votes, pretrained, combined, paper, or one that a package '
        'adds; by default, the best of the first five.',
    )
    decoder: DecoderName = Field('linear', description='From state to target.')
    seed: int = Field(0, ge=0, lt=2**24, description='Repeats a run.')
    width: int | None = Field(
        None, ge=1, le=MAX_WIDTH, description='Fit this one width, with no bisection.'
    )
    effort: float = Field(1.0, gt=0, le=100, description='Train this many times as long.')
    frames: int | None = Field(None, ge=1, le=8, description="Use only each window's last frames.")
    start_from: str | None = Field(None, description='Fine-tune this model.')
    weights: str | None = Field(
        None, description="EfficientNet's ImageNet weights: a folder or an hf:// address."
    )
    freeze_trunk: bool = Field(False, description="Keep the paper preset's trunk as pretrained.")
    standardise: bool | None = Field(
        None,
        description="Measure each number's error in its own spread; by default, if units differ.",
    )

    @model_validator(mode='after')
    def _all_apply(self) -> Self:
        if self.preset == 'paper' and self.trunk not in (None, 'paper'):
            raise ValueError(f'--preset paper has a trunk of its own: leave out {self.trunk}')
        if self.freeze_trunk and 'paper' not in (self.preset, self.trunk):
            raise ValueError('--freeze-trunk goes with --preset paper')
        if self.weights and self.trunk not in (None, 'paper', 'pretrained', 'combined'):
            raise ValueError(f'the {self.trunk} trunk takes no --weights')
        return self
