"""The paper's trunk: EfficientNet-B0 with ImageNet weights, pooled."""

from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_common.streams import silenced
from srl_training.framework import keras, tf

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


class EfficientNetTrunk(keras.layers.Layer):
    """`weights` is a model hub address (`hf://...`) or a folder that holds a copy of one."""

    keypoint_columns = ()

    def __init__(self, weights: str, shape: tuple[int, int, int]) -> None:
        super().__init__()
        if '://' not in weights and not Path(weights).is_dir():
            raise SrlError(f'no folder {weights}: --weights takes a folder or an hf:// address')
        with silenced():
            import keras_hub
        try:
            self.backbone = keras_hub.models.EfficientNetBackbone.from_preset(
                weights, input_shape=shape
            )
        except Exception as error:
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise SrlError(
                f'could not load EfficientNet weights from {weights} ({cause}): pass --weights a '
                'folder with the config.json and model.safetensors of timm/efficientnet_b0.ra_in1k'
            ) from error
        # Some layers come at 0.99, and their statistics would lag a hundred steps behind.
        for layer in self.backbone._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.9
        self.features = self.backbone.output_shape[-1]

    def call(self, frames: Any, training: bool = False) -> Any:
        pixels = (tf.cast(frames, tf.float32) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        return tf.reduce_mean(self.backbone(pixels, training=training), axis=(1, 2))
