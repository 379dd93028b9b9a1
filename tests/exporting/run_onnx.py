"""Run each NAME.onnx on the float32 windows in NAME.bin; print the version and the outputs as JSON."""

import json
import sys

import numpy as np
import onnxruntime

outputs = []
for name in sys.argv[1:]:
    session = onnxruntime.InferenceSession(f"{name}.onnx", providers=["CPUExecutionProvider"])
    samples = np.fromfile(f"{name}.bin", np.float32).reshape(-1, *session.get_inputs()[0].shape[1:])
    results = zip(session.get_outputs(), session.run(None, {"samples": samples}), strict=True)
    outputs.append({output.name: values.ravel().tolist() for output, values in results})
print(json.dumps({"version": onnxruntime.__version__, "outputs": outputs}))
