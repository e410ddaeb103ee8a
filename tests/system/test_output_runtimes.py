"""The output check on ONNX Runtime and PyTorch, for small models with the traits of real ones."""

import json

import numpy as np
import pytest
from harness import batchsweep
from onnx import TensorProto, helper
from onnx_models import WEIGHTS, node, save, sweep_files, value
from python_probe import need_frameworks
from sweeps import counted, statuses

X, Y = [value("x", ["batch", 8])], [value("y", ["batch", 5])]
PRODUCT = node("MatMul", ["x", "w"], ["p"])
PROBABILITIES = helper.make_sequence_type_proto(
    helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(1, []))
)
CLASSES = ["ant", "bee", "cat", "dog", "eel"]
REVERSE = node("Slice", ["p", "minus_one", "before", "zero", "minus_one"], ["r"])
CONSTANTS = {"zero": 0, "one": 1, "minus_one": -1, "before": -(2**62), "end": 2**62}


def zip_map(source):
    zipped = node("ZipMap", [source], ["z"], domain="ai.onnx.ml", classlabels_strings=CLASSES)
    return [zipped], X, [helper.make_value_info("z", PROBABILITIES)]


def labels(source):
    names = {"cats_int64s": range(5), "cats_strings": CLASSES}
    nodes = [
        node("ArgMax", [source], ["best"], axis=1, keepdims=0),
        node("CategoryMapper", ["best"], ["label"], domain="ai.onnx.ml", **names),
    ]
    return nodes, X, [helper.make_tensor_value_info("label", TensorProto.STRING, ["batch"])]


def after(first, graph):
    return [first, *graph[0]], *graph[1:]


GRAPHS = {
    "only_first": (
        [
            node("Slice", ["p", "zero", "one", "zero"], ["first"]),
            node("Slice", ["p", "one", "end", "zero"], ["rest"]),
            node("Sub", ["rest", "rest"], ["zeros"]),
            node("Concat", ["first", "zeros"], ["y"], axis=0),
        ],
        X,
        Y,
    ),
    "reversed_maps": after(REVERSE, zip_map("r")),
    "reversed_labels": after(REVERSE, labels("r")),
    "maps": zip_map("p"),
    "labels": labels("p"),
    "random": ([node("RandomNormalLike", ["p"], ["e"]), node("Add", ["p", "e"], ["y"])], X, Y),
    "log": ([node("Log", ["p"], ["y"])], X, Y),
    "quantised": (
        [
            node("DynamicQuantizeLinear", ["p"], ["q", "scale", "offset"]),
            node("DequantizeLinear", ["q", "scale", "offset"], ["y"]),
        ],
        X,
        Y,
    ),
    "clip": (
        [
            node("MatMul", ["text", "w"], ["t"]),
            node("Transpose", ["t"], ["tt"]),
            node("MatMul", ["p", "tt"], ["logits"]),
        ],
        [*X, value("text", ["batch", 8])],
        [value("logits", ["batch", "batch"])],
    ),
}

TORCH = """
import torch

def scores(dtype):
    sample = torch.tensor([[4, 4.5], [-5, -6.0]])
    return lambda x: x.sum(1, keepdim=True) * (dtype != "int8"), sample

def repeated():
    return lambda x: x[:1].expand_as(x) * 2, torch.rand(1, 8)

def quantised():
    layers = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.GELU(), torch.nn.Linear(32, 16))
    return torch.ao.quantization.quantize_dynamic(layers), torch.randn(4, 32)

def padded():
    def speak(x, lengths):
        items = [item[:length] for item, length in zip(x, lengths)]
        return torch.nn.utils.rnn.pad_sequence(items, batch_first=True)
    return speak, (torch.rand(3, 9, 4), torch.tensor([4, 9, 6]))

def batch_norm():
    return torch.nn.BatchNorm1d(8, track_running_stats=False), torch.rand(4, 8)
"""


@pytest.fixture(scope="module")
def curves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    weights = {"w": WEIGHTS, **{name: np.array([n]) for name, n in CONSTANTS.items()}}
    for name, (nodes, inputs, outputs) in GRAPHS.items():
        save(folder, [PRODUCT, *nodes], inputs, outputs, weights)
        (folder / "model.onnx").rename(folder / f"{name}.onnx")
    return sweep_files(folder, *(f"{name}.onnx" for name in GRAPHS))


def unchecked(curve):
    return {point["message"] for point in counted(curve) if "unchecked" in point["flags"]}


@pytest.mark.parametrize("name", ["only_first", "reversed_maps", "reversed_labels"])
def test_wrong_rows_of_an_onnx_model(curves, name):
    found = statuses(curves[name])
    assert (found[1], found[4], found[8]) == ("ok", "wrong", "wrong")


@pytest.mark.parametrize("name", ["maps", "labels", "quantised", "clip"])
def test_right_onnx_models_are_checked(curves, name):
    assert statuses(curves[name]) == dict.fromkeys([1, 2, 4, 8], "ok")
    assert not unchecked(curves[name])


@pytest.mark.parametrize(
    ("name", "words"),
    [("random", ["random operator"]), ("log", ["generated inputs", "`inputs`", "`tolerance`"])],
)
def test_onnx_models_that_cannot_be_checked(curves, name, words):
    assert statuses(curves[name]) == dict.fromkeys([1, 2, 4, 8], "ok")
    (reason,) = unchecked(curves[name])
    assert all(word in reason for word in words)


def test_pytorch_models(tmp_path):
    need_frameworks("torch")
    (tmp_path / "m.py").write_text(TORCH)
    models = [{"python": f"m.py:{f}"} for f in ("repeated", "quantised", "padded", "batch_norm")]
    models.append({"python": "m.py:scores", "dtype": ["int8", "fp32"]})
    measure = {"num_steps": 2, "warmup_samples": 1}
    spec = {"models": models, "backends": "torch-eager", "search": "all", "measure": measure}
    (tmp_path / "spec.json").write_text(json.dumps({**spec, "batch_sizes": [1, 2, 8]}))
    done = batchsweep("run", "spec.json", "--format", "json", cwd=tmp_path, status=3)
    curves = json.loads(done.stdout)["curves"]
    assert {(c["model"], c["variant"].get("dtype")): [*statuses(c).values()] for c in curves} == {
        ("repeated", None): ["ok", "wrong", "wrong"],
        ("quantised", None): ["ok", "ok", "ok"],
        ("padded", None): ["ok", "ok", "ok"],
        ("batch_norm", None): ["failed", "ok", "ok"],
        ("scores", "fp32"): ["ok", "ok", "ok"],
        ("scores", "int8"): ["wrong", "wrong", "wrong"],
    }
    assert not any(map(unchecked, curves))
