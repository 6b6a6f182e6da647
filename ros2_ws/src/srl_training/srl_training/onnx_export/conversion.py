"""Any LiteRT graph as an ONNX graph, with the names of its signature."""

import logging
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from ai_edge_litert.interpreter import Interpreter

from srl_common.errors import SrlError
from srl_common.streams import silenced
from srl_encoder.runtime import UNNAMED
from srl_training.onnx_export.corrections import from_litert

OPSET = 18


class _Strict(logging.Handler):
    """tf2onnx logs an operator that it cannot convert, and goes on with a wrong graph."""

    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info and record.exc_info[1]
        raise ValueError(cause or record.getMessage())


_LOGGER = logging.getLogger('tf2onnx')
_LOGGER.addHandler(_Strict(logging.ERROR))
_LOGGER.propagate = False


class Converted(NamedTuple):
    """`inputs` and `outputs` describe the graph's own, under the names that the encoder uses."""

    graph: onnx.GraphProto
    inputs: dict[str, onnx.ValueInfoProto]
    outputs: dict[str, onnx.ValueInfoProto]


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    return [side.dim_value for side in value.type.tensor_type.shape.dim]


def convert(path: Path) -> Converted:
    """Its weights are named after the file, so that those of two graphs can lie side by side."""
    try:
        with silenced(), warnings.catch_warnings(action='ignore'):
            graph = from_litert(path, OPSET)
    except Exception as error:
        raise unsupported(path, error) from error
    prefix = f'{path.stem}/'
    graph = onnx.compose.add_prefix_graph(graph, prefix)
    values = {value.name.removeprefix(prefix): value for value in (*graph.input, *graph.output)}
    inputs, outputs = (
        {name: values[tensor['name']] for name, tensor in side.items()} for side in _signature(path)
    )
    return Converted(graph, inputs, outputs)


def unsupported(path: Path, error: Exception) -> SrlError:
    cause = ' '.join(str(error).split())[-300:]
    return SrlError(
        f'{path} cannot be expressed in ONNX ({cause}): run it in LiteRT, or search again with '
        'another --trunk'
    )


def _signature(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with silenced():
        interpreter = Interpreter(model_path=str(path))
        if not interpreter.get_signature_list():
            (given,), (made,) = interpreter.get_input_details(), interpreter.get_output_details()
            return {UNNAMED: given}, {UNNAMED: made}
        runner = interpreter.get_signature_runner()
        return runner.get_input_details(), runner.get_output_details()
