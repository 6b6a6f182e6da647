"""What joins simulator, training and robot: datasets, closed loops and experiments."""

from srl_common.entry import deferred_main

player_main = deferred_main('srl_experiments.player_node')
recorder_main = deferred_main('srl_experiments.recorder_node')
