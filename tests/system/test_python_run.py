"""Python models through `batchsweep run`: the output check, and the largest batch that fits."""

import json

import numpy as np
import onnx
import pytest
from harness import LIBEXEC, batchsweep, need
from onnx import helper, numpy_helper
from python_models.tiny import HUNGRY_ELEMENTS
from python_probe import MODELS, need_frameworks

LIMIT_MB = 512
ITEM_MB = HUNGRY_ELEMENTS * 4 >> 20


def sweep(folder, spec, ranks=None):
    (folder / "spec.json").write_text(json.dumps(spec))
    batchsweep("run", "spec.json", cwd=folder, ranks=ranks, timeout=800)
    report = batchsweep("report", "results.h5", "--format", "json", cwd=folder)
    return json.loads(report.stdout)["curves"]


def test_a_model_that_goes_wrong_from_batch_8(tmp_path):
    need_frameworks("torch")
    model = {"python": f"{MODELS}/tiny.py:torch_wrong_from_8", "backends": ["torch-eager"]}
    spec = {
        "models": [model],
        "batch_sizes": [1, 4, 8, 16],
        "search": "all",
        "measure": "num_steps",
    }
    (curve,) = sweep(tmp_path, spec, ranks=2)
    statuses = {point["batch"]: point["status"] for point in curve["points"]}
    assert statuses == {1: "ok", 4: "ok", 8: "wrong", 16: "wrong"}
    assert curve["recommended_batch"] < 8


def test_backends_of_other_frameworks_are_no_failure(tmp_path):
    need_frameworks("torch", "jax", "tensorflow")
    spec = {"models": [{"python": f"{MODELS}/tiny.py:jax_dense"}], "batch_sizes": [2]}
    curves = sweep(tmp_path, {**spec, "measure": "num_steps"})
    assert [curve["backend"] for curve in curves if curve["best_batch"]] == ["jax"]


def hungry_onnx(folder):
    need((LIBEXEC / "probe-onnx").exists(), "ONNX Runtime is not installed")
    graph = helper.make_graph(
        [helper.make_node("Expand", ["x", "shape"], ["y"])],
        "hungry",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 1])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["batch", HUNGRY_ELEMENTS])],
        [numpy_helper.from_array(np.array([1, HUNGRY_ELEMENTS]), "shape")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "hungry.onnx")
    return {"onnx": "hungry.onnx"}


@pytest.mark.parametrize("backend", ["torch-eager", "jax", "tensorflow", "onnx-cpu"])
def test_till_oom(backend, tmp_path):
    framework = backend.partition("-")[0]
    if framework == "onnx":
        model = hungry_onnx(tmp_path)
    else:
        need_frameworks(framework)
        model = {"python": f"{MODELS}/tiny.py:{framework}_hungry"}
    spec = {"models": [model], "backends": [backend], "search": "till_oom"}
    (curve,) = sweep(tmp_path, {**spec, "memory_limit_mb": LIMIT_MB})
    statuses = {point["batch"]: point["status"] for point in curve["points"]}
    assert set(statuses.values()) == {"ok", "oom"}
    assert statuses[curve["max_batch"] + 1] == "oom"
    assert 1 <= curve["max_batch"] < LIMIT_MB / ITEM_MB
