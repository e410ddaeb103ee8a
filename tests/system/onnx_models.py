"""Builds the small ONNX models that the tests run."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from harness import LIBEXEC, batchsweep, need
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
    versions = {"": 17, "ai.onnx.ml": 2, "com.microsoft": 1}
    domains = sorted({"", *(each.domain for each in nodes)})
    opsets = [helper.make_opsetid(domain, versions.get(domain, 1)) for domain in domains]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    onnx.save(model, folder / "model.onnx", **options)
    return {"onnx": str(folder / "model.onnx")}


def as_ort(entry):
    """The same model in ONNX Runtime's format. The library is loaded in a process of its own."""
    library = LIBEXEC / "onnxruntime" / "libonnxruntime.so"
    need(library.exists(), "ONNX Runtime was not found when batchsweep was built")
    target = Path(entry["onnx"]).with_suffix(".ort")
    command = [
        sys.executable,
        Path(__file__).with_name("to_ort.py"),
        library,
        entry["onnx"],
        target,
    ]
    subprocess.run(command, check=True, env={"ORT_DISABLE_TELEMETRY": "1"})
    return {"onnx": str(target)}


def sweep_files(folder, *arguments, status=0):
    """Sweeps briefly, without a spec. Returns the curves by model."""
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    brief = [
        "--max-batch-size",
        "8",
        "--search",
        "all",
        "--measure",
        "num_steps,num_steps=2,warmup_samples=1",
    ]
    done = batchsweep("run", *arguments, *brief, "--format", "json", cwd=folder, status=status)
    return {curve["model"]: curve for curve in json.loads(done.stdout)["curves"]}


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
