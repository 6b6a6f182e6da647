"""tf2onnx, with other handlers for the operators where it departs from LiteRT."""

from typing import Any

import numpy as np

# tf2onnx imports TensorFlow, which must be set up first.
import srl_training.framework  # noqa: F401

# isort: split
from tf2onnx.convert import from_tflite
from tf2onnx.handler import tfl_op
from tf2onnx.tflite_handlers.tfl_math import TflFullyConnectedOp
from tf2onnx.utils import make_name

__all__ = ['from_tflite']

# What LiteRT gives as the logarithm of a number that has overflowed.
MAX_LOGARITHM = 88.3763


@tfl_op('TFL_FULLY_CONNECTED')
class _FullyConnected:
    """tf2onnx 1.17 loses the bias when it flattens the input, so that is done first."""

    @classmethod
    def to_tf(cls, graph: Any, node: Any, **options: Any) -> None:
        if not node.attr['keep_num_dims'].i and graph.get_rank(node.input[0]) != 2:
            _, width = graph.get_shape(node.input[1])
            _on_first_input(graph, node, 'Reshape', np.array([-1, width]))
            node.set_attr('keep_num_dims', 1)
        TflFullyConnectedOp.to_tf(graph, node, **options)


@tfl_op('TFL_EXP', tf_op='Exp')
class _Exp:
    """A softplus is stored as log(exp(x) + 1), which LiteRT keeps finite for any x."""

    @classmethod
    def to_tf(cls, graph: Any, node: Any, **_: Any) -> None:
        _on_first_input(graph, node, 'Min', np.array(MAX_LOGARITHM, np.float32))


def _on_first_input(graph: Any, node: Any, operator: str, operand: np.ndarray) -> None:
    constant = graph.make_const(make_name('operand'), operand)
    before = graph.make_node(operator, [node.input[0], constant.output[0]])
    graph.replace_input(node, node.input[0], before.output[0], 0)
