"""Datasets and their sources. Nothing here imports TensorFlow."""
