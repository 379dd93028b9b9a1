"""Compile a model trained elsewhere: from float features to a class, in C, Java and ONNX."""
