"""Drives the robot to the predicted landing point."""

from srl_common.entry import deferred_main

node_main = deferred_main('srl_catcher.node')
