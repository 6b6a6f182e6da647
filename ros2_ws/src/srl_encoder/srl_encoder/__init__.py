"""Runs a trained model on a camera stream, without TensorFlow."""
