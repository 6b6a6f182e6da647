"""The catcher's node, and all else of the catcher that needs ROS."""

from srl_catcher.node.catcher import CatcherNode
from srl_catcher.node.parameters import Parameters
from srl_common.ros import run_node

__all__ = ['Parameters', 'main']


def main() -> None:
    run_node(CatcherNode)
