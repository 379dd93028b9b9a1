"""EDGEHAR_OLD_ONNXRUNTIME is a folder with onnxruntime 1.22.1; EDGEHAR_NODE_MODULES has onnxruntime-web."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from parity import run
from support import absent, need_tool
from synthetic import trained

import edgehar

HERE = Path(__file__).parent
MODELS = {
    "logistic": {"features": "all", "max_features": 200},
    "lightgbm": {"labels": ("up", "down")},
    "forest": {},
    "svm-rbf": {},
}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """What Python decides, by the path of each graph and its windows."""
    found = {}
    for family, options in MODELS.items():
        model = trained(family, **options)
        for engine in ["int", "m2cgen"] if family == "lightgbm" else ["int"]:
            bundle = edgehar.export(model, tmp_path_factory.mktemp("onnx"), engine=engine)
            samples = bundle.vectors.samples.astype(np.int16)
            starts = np.arange(0, len(samples) - model.window + 1, model.hop)
            windows = samples[starts[:, None] + np.arange(model.window)] / model.input.scales
            windows.astype(np.float32).tofile(bundle.onnx_file.with_suffix(".bin"))
            found[bundle.onnx_file.with_suffix("")] = bundle.reference(samples)
    return found


def find(variable):
    return os.environ.get(variable) or absent(f"{variable} is not set; see docs/phones.md")


@pytest.mark.parametrize("runtime", ["newest", "1.22.1", "web"])
def test_every_runtime_equals_python(graphs, monkeypatch, runtime):
    command = [sys.executable, HERE / "run_onnx.py"]
    if runtime == "1.22.1":
        monkeypatch.setenv("PYTHONPATH", find("EDGEHAR_OLD_ONNXRUNTIME"))
    if runtime == "web":
        need_tool("node")
        monkeypatch.setenv("NODE_PATH", find("EDGEHAR_NODE_MODULES"))
        command = [
            "node",
            "--liftoff-only",
            HERE / "run_onnx.js",
        ]  # optimising the runtime takes longer than the test
    said = json.loads(run(*command, *graphs))
    assert runtime != "1.22.1" or said["version"] == runtime
    for outputs, expected in zip(said["outputs"], graphs.values(), strict=True):
        assert outputs["label"] == expected.label.tolist()
        assert outputs["features"] == expected.features.ravel().tolist()
        if expected.scores.dtype.kind == "i":
            assert outputs["scores"] == expected.scores.ravel().tolist()
            assert outputs["probabilities"] == (expected.confidence / 32768).ravel().tolist()
        else:
            np.testing.assert_allclose(outputs["scores"], expected.scores.ravel(), atol=1e-4)


@pytest.mark.parametrize("engine", ["int", "m2cgen"])
def test_the_file_is_valid_and_describes_itself(imu, tmp_path, engine):
    graph = onnx.load(edgehar.export(imu, tmp_path, engine=engine).onnx_file)
    onnx.checker.check_model(graph, full_check=True)
    described = {entry.key: json.loads(entry.value) for entry in graph.metadata_props}
    assert described["labels"] == list(imu.labels) and described["channels"] == list(imu.input.channels)
    assert described["units"] == ["g"] * 3 + ["deg/s"] * 3
    assert (described["rate_hz"], described["window"], described["hop"]) == (50, 32, 12)
