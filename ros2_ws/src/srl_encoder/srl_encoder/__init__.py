"""Runs a trained model on a camera stream, without TensorFlow."""

from srl_common.entry import deferred_main

node_main = deferred_main('srl_encoder.node')
