"""Runs a LiteRT graph."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from srl_common.streams import silenced

# The name of the one input and the one output of a graph without a signature.
UNNAMED = ''


class Graph:
    """Called on one example at a time, on one thread, with its signature's names.

    The signature is only looked up: its own runner allocates the tensors anew in every call.
    """

    def __init__(self, content: bytes) -> None:
        with silenced():
            self._interpreter = interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
        if interpreter.get_signature_list():
            runner = interpreter.get_signature_runner()
            inputs, outputs = runner.get_input_details(), runner.get_output_details()
        else:
            inputs = {UNNAMED: interpreter.get_input_details()[0]}
            outputs = {UNNAMED: interpreter.get_output_details()[0]}
        self._inputs = {name: details['index'] for name, details in inputs.items()}
        self._outputs = {name: details['index'] for name, details in outputs.items()}

    def __call__(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        interpreter = self._interpreter
        for name, index in self._inputs.items():
            interpreter.set_tensor(index, inputs[name][None])
        interpreter.invoke()
        return {name: interpreter.get_tensor(index)[0] for name, index in self._outputs.items()}
