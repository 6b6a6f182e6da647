"""Runs a LiteRT graph."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from srl_common.streams import silenced


class Graph:
    """A graph with one input and one output, called on one example at a time, on one thread."""

    def __init__(self, content: bytes) -> None:
        with silenced():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]['index']
        self._output = self._interpreter.get_output_details()[0]['index']

    def __call__(self, example: np.ndarray) -> np.ndarray:
        self._interpreter.set_tensor(self._input, example[None])
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)[0]
