"""The encoder's node, and all else of the encoder that needs ROS."""

import cv2

from srl_common.memory import keep_freed_memory
from srl_common.ros import run_node
from srl_encoder.node.encoder import EncoderNode
from srl_encoder.node.parameters import Parameters

__all__ = ['Parameters', 'main']


def main() -> None:
    keep_freed_memory()
    # Waking its threads for one picture takes longer than they save.
    cv2.setNumThreads(1)
    run_node(EncoderNode)
