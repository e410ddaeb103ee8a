"""Python models through `batchsweep run`: the output check, and the largest batch that fits."""

import json

import numpy as np
import onnx
import pytest
from harness import LIBEXEC, batchsweep, need
from onnx import helper, numpy_helper
from python_probe import MODELS, need_frameworks

HUNGRY_ELEMENTS = 1 << 24  # 64 MiB an item


def sweep(folder, spec):
    (folder / "spec.json").write_text(json.dumps(spec))
    batchsweep("run", "spec.json", cwd=folder, timeout=800)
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
    (curve,) = sweep(tmp_path, spec)
    statuses = {point["batch"]: point["status"] for point in curve["points"]}
    assert statuses == {1: "ok", 4: "ok", 8: "wrong", 16: "wrong"}
    assert curve["recommended_batch"] < 8


@pytest.mark.parametrize(
    "end, size, status", [("crash", 3, "crashed"), ("hang", 2, "timeout"), ("oom", 2, "oom")]
)
def test_a_model_that_does_not_survive_a_trial_keeps_its_smaller_sizes(end, size, status, tmp_path):
    need_frameworks("torch")
    model = {
        "python": f"{MODELS}/tiny.py:torch_fragile",
        "options": {"end": end, "from": size},
        "point_timeout_s": 2 if end == "hang" else 600,
    }
    spec = {"models": [model], "backends": ["torch-eager"], "batch_sizes": [size - 1, size]}
    (curve,) = sweep(tmp_path, {**spec, "search": "all", "measure": "num_steps"})
    assert {p["batch"]: p["status"] for p in curve["points"]} == {size - 1: "ok", size: status}
    assert curve["recommended_batch"] == size - 1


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


def largest_batch(folder, model, limit_mb):
    spec = {"models": [model], "search": "till_oom", "memory_limit_mb": limit_mb}
    (curve,) = sweep(folder, spec)
    statuses = {point["batch"]: point["status"] for point in curve["points"]}
    assert set(statuses.values()) == {"ok", "oom"}
    assert statuses[curve["max_batch"] + 1] == "oom"
    return curve["max_batch"]


@pytest.mark.parametrize("backend", ["torch-eager", "jax", "tensorflow"])
def test_till_oom(backend, tmp_path):
    framework = backend.partition("-")[0]
    need_frameworks(framework)
    model = {"python": f"{MODELS}/tiny.py:{framework}_hungry", "backends": [backend]}
    assert largest_batch(tmp_path, model, 1024) == 3


def test_till_oom_with_onnx(tmp_path):
    assert 1 <= largest_batch(tmp_path, hungry_onnx(tmp_path), 512) < 512 / 64
