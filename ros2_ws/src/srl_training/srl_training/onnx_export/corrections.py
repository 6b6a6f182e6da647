"""tf2onnx, with handlers for operators that it lacks, or in which it departs from LiteRT."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

# tf2onnx imports TensorFlow, which must be set up first.
import srl_training.framework  # noqa: F401

# isort: split
from tf2onnx.convert import from_tflite
from tf2onnx.handler import tfl_op
from tf2onnx.tflite_handlers.tfl_math import TflFullyConnectedOp
from tf2onnx.utils import make_name

# What LiteRT gives as the logarithm of a number that has overflowed.
MAX_LOGARITHM = 88.3763


def from_litert(path: Path, opset: int) -> onnx.GraphProto:
    model, _ = from_tflite(str(path), opset=opset)
    for node in model.graph.node:
        options = {each.name: each for each in node.attribute}
        # ONNX has dropped this way of resizing. The other two settings pick the same pixels.
        mode = options.get('coordinate_transformation_mode')
        if mode and mode.s == b'tf_half_pixel_for_nn':
            mode.s, options['nearest_mode'].s = b'half_pixel', b'round_prefer_ceil'
    return model.graph


@tfl_op('TFL_FULLY_CONNECTED')
class _FullyConnected:
    """tf2onnx 1.17 loses the bias when it flattens the input, so that is done first."""

    @classmethod
    def to_tf(cls, graph: Any, node: Any, **options: Any) -> None:
        if not node.attr['keep_num_dims'].i and graph.get_rank(node.input[0]) != 2:
            _, width = graph.get_shape(node.input[1])
            flat = _add(graph, 'Reshape', node.input[0], np.array([-1, width]))
            graph.replace_input(node, node.input[0], flat, 0)
            node.set_attr('keep_num_dims', 1)
        TflFullyConnectedOp.to_tf(graph, node, **options)


@tfl_op('TFL_EXP', tf_op='Exp')
class _Exp:
    """A softplus is stored as log(exp(x) + 1), which LiteRT keeps finite for any x."""

    @classmethod
    def to_tf(cls, graph: Any, node: Any, **_: Any) -> None:
        graph.replace_inputs(node, [_add(graph, 'Min', node.input[0], MAX_LOGARITHM)])


@tfl_op('TFL_GELU', tf_op='Mul')
class _Gelu:
    """x times the normal distribution function of x, or its usual approximation."""

    @classmethod
    def to_tf(cls, graph: Any, node: Any, **_: Any) -> None:
        add, x = partial(_add, graph), node.input[0]
        if node.attr.pop('approximate').i:
            cubic = add('Mul', x, add('Add', add('Mul', add('Mul', x, x), 0.044715), 1.0))
            step = add('Tanh', add('Mul', cubic, math.sqrt(2 / math.pi)))
        else:
            step = add('Erf', add('Div', x, math.sqrt(2)))
        graph.replace_inputs(node, [x, add('Mul', add('Add', step, 1.0), 0.5)])


def _add(graph: Any, operator: str, *operands: str | float | np.ndarray) -> str:
    """Adds an ONNX node, and gives the name of its result. A string names another result."""

    def name_of(operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        values = np.array(operand, np.float32) if isinstance(operand, float) else operand
        return graph.make_const(make_name('operand'), values).output[0]

    return graph.make_node(operator, list(map(name_of, operands))).output[0]
