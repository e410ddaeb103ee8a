"""Builds the small ONNX models that the tests run."""

import numpy as np
import onnx
from harness import LIBEXEC, need
from onnx import helper, numpy_helper
from probe_client import Probe, reals

PROBE = LIBEXEC / "probe-onnx"
WEIGHTS = reals("w", (8, 5)).astype(np.float32)
node = helper.make_node


def onnx_probe(**arguments):
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    return Probe(PROBE, **arguments)


def value(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def save(folder, nodes, inputs, outputs, weights=None, **options):
    """Returns the model's entry in a spec."""
    tensors = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx", **options)
    return {"onnx": str(folder / "model.onnx")}


def echo(folder, *inputs):
    """A model whose outputs are its inputs, which shows the inputs that the probe builds."""
    outputs = [helper.make_value_info(f"{i.name}_out", i.type) for i in inputs]
    nodes = [node("Identity", [i.name], [f"{i.name}_out"]) for i in inputs]
    return save(folder, nodes, inputs, outputs)


def linear(folder, batch="batch", **options):
    nodes = [node("MatMul", ["x", "w"], ["y"])]
    inputs, outputs = [value("x", [batch, 8])], [value("y", [batch, 5])]
    return save(folder, nodes, inputs, outputs, {"w": WEIGHTS}, **options)


def linear_output(item):
    return reals("x", (8,), item) @ WEIGHTS


def hungry(folder):
    """Four bytes an item come in, and a MiB goes out."""
    nodes = [node("Expand", ["x", "shape"], ["y"])]
    inputs, outputs = [value("x", ["batch", 1])], [value("y", ["batch", 2**18])]
    return save(folder, nodes, inputs, outputs, {"shape": np.array([1, 2**18])})
