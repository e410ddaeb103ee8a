"""Files in ONNX Runtime's own format, which the real library writes for each test."""

import json
import random

import numpy as np
from harness import batchsweep
from numpy.testing import assert_allclose
from onnx import TensorProto
from onnx_models import as_ort, linear, node, onnx_probe, save, sweep_files, value


def embedder(folder):
    """The optimiser fuses the MatMul and the Add, and so stores the nodes out of order."""
    nodes = [
        node("Cast", ["ids"], ["wide"], to=TensorProto.INT64),
        node("Gather", ["table", "wide"], ["rows"]),
        node("ReduceMean", ["rows"], ["mean"], axes=[1], keepdims=0),
        node("MatMul", ["mean", "w"], ["product"]),
        node("Add", ["product", "b"], ["sum"]),
        node("Softmax", ["sum"], ["y"]),
    ]
    shapes = {"table": (700, 4), "w": (4, 3), "b": (3,)}
    numbers = np.random.default_rng(0)
    weights = {name: numbers.normal(size=shape).astype("f") for name, shape in shapes.items()}
    inputs = [value("ids", ["batch", "sequence"], "int32")]
    return save(folder, nodes, inputs, [value("y", ["batch", 3])], weights)


def test_it_gets_the_inputs_of_the_model_that_it_was_made_from(tmp_path):
    original = embedder(tmp_path)
    replies, outputs = [], []
    for model in (original, as_ort(original)):
        with onnx_probe() as probe:
            replies.append(probe.load("onnx-cpu", model))
            outputs.append(probe.outputs(3))
    assert replies[0] == replies[1]
    assert_allclose(outputs[0], outputs[1], atol=1e-6)
    specs = [batchsweep("init", f"model.{end}", cwd=tmp_path).stdout for end in ("onnx", "ort")]
    assert specs[0].replace(".onnx", ".ort") == specs[1]


def test_sizes_follow_from_weights_behind_optimised_convolutions(tmp_path):
    nodes = [
        node("Transpose", ["x"], ["image"], perm=[0, 3, 1, 2]),
        node("Conv", ["image", "kernel"], ["features"], strides=[2, 2]),
        node("Relu", ["features"], ["active"]),
        node("Flatten", ["active"], ["flat"]),
        node("MatMul", ["flat", "w"], ["y"]),
    ]
    weights = {"kernel": np.ones((16, 16, 2, 2), "f"), "w": np.ones((16 * 6 * 4, 2), "f")}
    inputs = [value("x", ["batch", "height", 8, 16])]
    as_ort(save(tmp_path, nodes, inputs, [value("y", ["batch", 2])], weights))
    (model,) = json.loads(batchsweep("init", "model.ort", cwd=tmp_path).stdout)["models"]
    assert model["dims"]["height"] // 2 == 6


def test_it_is_swept_beside_its_source_under_a_name_of_its_own(tmp_path):
    as_ort(linear(tmp_path))
    curves = sweep_files(tmp_path, ".")
    assert {name: curve["max_batch"] for name, curve in curves.items()} == {
        "model": 8,
        "model.ort": 8,
    }
    plan = batchsweep("check", "*.ort", "--format", "json", cwd=tmp_path).stdout
    assert {row["model"] for row in json.loads(plan)["plan"]} == {"model"}


def test_a_file_that_is_cut_short_says_so(tmp_path):
    as_ort(embedder(tmp_path))
    whole = (tmp_path / "model.ort").read_bytes()
    for length in random.Random(0).sample(range(8, len(whole) * 3 // 4), 8):
        (tmp_path / "cut.ort").write_bytes(whole[:length])
        assert "cut short" in batchsweep("init", "cut.ort", cwd=tmp_path, status=2).stderr
