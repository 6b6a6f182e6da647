"""Converts a network's parts to LiteRT graphs whose inputs and outputs have names."""

from collections.abc import Callable
from typing import Any

from srl_common.errors import SrlError
from srl_common.streams import silenced
from srl_training.framework import tf
from srl_training.network.network import Network


def trunk_graph(network: Network) -> bytes:
    window = network.architecture.window
    batch = (1, window.frames) if network.architecture.sees_window else (1,)
    inputs = [
        tf.TensorSpec((*batch, *camera.shape), tf.uint8, f'camera_{index}')
        for index, camera in enumerate(window.cameras)
    ]
    return _convert(lambda *frames: {'features': network.see(frames)}, inputs, network.trunks)


def head_graph(network: Network) -> bytes:
    shape = (1, network.instants, network.feature_count)
    inputs = [tf.TensorSpec(shape, tf.float32, 'window')]
    return _convert(lambda window: network.head(window), inputs, [network.head])


def _convert(function: Callable[..., Any], inputs: list[Any], layers: list[Any]) -> bytes:
    concrete = tf.function(function, autograph=False).get_concrete_function(*inputs)
    # Only a function that is given with the owner of its variables gets a signature.
    owner = tf.Module()
    owner.held = [variable.value for layer in layers for variable in layer.variables]
    try:
        with silenced():
            return tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner).convert()
    except Exception as error:
        cause = ' '.join(str(error).split())[-300:]
        raise SrlError(
            f'LiteRT cannot run this trunk: build it from other layers ({cause})'
        ) from error
