"""A model folder as one ONNX file, from a window of frames to the estimate."""
