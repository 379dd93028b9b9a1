"""One ONNX graph, from a raw window to its label."""
