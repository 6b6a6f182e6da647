"""Datasets, and the recordings that they are made from. Nothing here imports TensorFlow."""

from srl_common.entry import deferred_main

player_main = deferred_main('srl_data.player_node')
recorder_main = deferred_main('srl_data.recorder_node')
