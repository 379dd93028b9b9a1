"""The float estimator behind the integer featurizer: through m2cgen, and onnxmltools or skl2onnx."""
