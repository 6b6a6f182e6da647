"""The simulator's node, and all else of the simulator that needs ROS."""

from srl_common.ros import run_node
from srl_sim.node.sim import Parameters, SimNode

__all__ = ['Parameters', 'main']


def main() -> None:
    run_node(SimNode)
