"""Joins a model's two graphs with what the encoder does between and around them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from srl_common.task import FUTURE
from srl_encoder import format_1
from srl_encoder.model import ModelCard
from srl_encoder.runtime import UNNAMED
from srl_training.onnx_export.conversion import OPSET, Converted, shape_of

SENSORS = 'sensors'


def assemble(card: ModelCard, trunk: Converted, head: Converted) -> onnx.ModelProto:
    graph, window = _Builder(), card.task.window
    cameras = [
        graph.input(f'camera_{index}', TensorProto.UINT8, [1, window.frames, *camera.shape])
        for index, camera in enumerate(window.cameras)
    ]
    names = [UNNAMED] if card.format_version == 1 else cameras
    (head_input,) = head.inputs.values()
    instants = shape_of(head_input)[1]
    features = []
    for instant in range(1 if card.sees_window else instants):
        frames = cameras
        if not card.sees_window:
            frames = [graph.add('Gather', each, np.array(instant), axis=1) for each in cameras]
        (seen,) = graph.call(trunk, dict(zip(names, frames, strict=True))).values()
        shape = [1, instants if card.sees_window else 1, -1]
        features.append(graph.add('Reshape', seen, np.array(shape)))
    joined = graph.add('Concat', *features, axis=1)
    if window.sensors:
        readings = graph.add('Reshape', _scaled_sensors(graph, card), np.array([1, instants, -1]))
        joined = graph.add('Concat', joined, readings, axis=2)
    _declare_outputs(graph, card, graph.call(head, dict.fromkeys(head.inputs, joined)))
    return graph.model()


def _scaled_sensors(graph: '_Builder', card: ModelCard) -> str:
    """In 64 bits until their centre is taken off, as in the encoder."""
    window, scaling = card.task.window, card.sensor_scaling
    readings = graph.input(SENSORS, TensorProto.DOUBLE, [1, window.frames, window.sensor_size])
    centred = graph.add('Sub', readings, np.array(scaling.centre))
    scaled = graph.add('Div', centred, np.array(scaling.spread))
    return graph.add('Cast', scaled, to=TensorProto.FLOAT)


def _declare_outputs(graph: '_Builder', card: ModelCard, outputs: dict[str, str]) -> None:
    size, extras = len(card.target_offsets), card.task.extra_names
    if card.format_version == 1:
        columns = format_1.name_outputs(np.arange(2 + 3 * size + card.dimension), size)
        packed = outputs[UNNAMED]
        outputs = {name: graph.add('Gather', packed, at, axis=1) for name, at in columns.items()}
    graph.output('state', outputs['state'], card.dimension)
    if card.task.target.role == FUTURE:
        return
    # In 32 bits, a large offset would swallow the prediction.
    wide = graph.add('Cast', outputs['prediction'], to=TensorProto.DOUBLE)
    prediction = graph.add('Add', wide, np.array(card.target_offsets))
    graph.output('prediction', prediction, size, TensorProto.DOUBLE)
    for name, width in (('confidence', 1), ('sigma', size), ('shared', size)):
        graph.output(name, outputs[name], width)
    for index in range(len(extras)):
        graph.output(f'extra_{index}', outputs[f'extra_{index}'], 1)


class _Builder:
    """An ONNX graph that grows a node at a time. Values are known by their names."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name='srl')

    def input(self, name: str, kind: int, shape: list[int]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str, width: int, kind: int = TensorProto.FLOAT) -> None:
        self._rename(value, name)
        self._graph.output.append(helper.make_tensor_value_info(name, kind, [1, width]))

    def add(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f'{operator}_{len(self._graph.node)}'
        self._graph.node.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def call(self, part: Converted, arguments: Mapping[str, str]) -> dict[str, str]:
        """Adds a copy of the part's nodes. All copies share its weights."""
        prefix, known = f'{len(self._graph.node)}/', {each.name for each in self._graph.initializer}
        copy = onnx.compose.add_prefix_graph(
            part.graph, prefix, rename_initializers=False, rename_value_infos=False
        )
        for name, value in arguments.items():
            self._rename(value, prefix + part.inputs[name].name)
        self._graph.node.extend(copy.node)
        self._graph.initializer.extend(each for each in copy.initializer if each.name not in known)
        return {name: prefix + value.name for name, value in part.outputs.items()}

    def model(self) -> onnx.ModelProto:
        """Without what no output needs."""
        graph, opsets = self._graph, [helper.make_opsetid('', OPSET)]
        ends = ([value.name for value in side] for side in (graph.input, graph.output))
        whole = helper.make_model_gen_version(graph, opset_imports=opsets)
        return onnx.utils.Extractor(whole).extract_model(*ends)

    def _constant(self, values: np.ndarray) -> str:
        name = f'constant_{len(self._graph.initializer)}'
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def _rename(self, value: str, name: str) -> None:
        self._graph.node.append(helper.make_node('Identity', [value], [name]))
