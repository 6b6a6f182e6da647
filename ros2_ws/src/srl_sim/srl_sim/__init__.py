"""The catching task in PyBullet."""

from srl_common.entry import deferred_main

node_main = deferred_main('srl_sim.node')
