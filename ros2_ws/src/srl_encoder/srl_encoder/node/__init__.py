"""The encoder's node, and all else of the encoder that needs ROS."""

from srl_common.ros import run_node
from srl_encoder.node.encoder import EncoderNode
from srl_encoder.node.parameters import Parameters

__all__ = ['Parameters', 'main']


def main() -> None:
    run_node(EncoderNode)
