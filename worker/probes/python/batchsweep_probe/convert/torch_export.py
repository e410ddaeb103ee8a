"""Exports a PyTorch model with torch.onnx.export, with a dynamic batch."""

from __future__ import annotations

import tempfile
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from .. import errors, host, tree
from ..backends import version
from ..batching import Batching
from ..check_outputs import ENTRY, CheckOutputs
from ..engine import Engine
from ..engines.torch_eager import parts
from ..errors import Failed
from ..request import Json
from .items import input_names
from .precision import FILE, MAX_INLINE_BYTES

BATCH = "batch"
TRACED_BATCH = 3  # an exporter takes sizes 0 and 1 for constants
TESTED_BATCH = 2
ROUGHLY = 0.01  # of an output's largest value
OPSET = 18
MAX_REASON = 400


class Flat(torch.nn.Module):  # type: ignore[misc]
    """The model as a module from tensors to tensors, in the order of the output check."""

    def __init__(self, engine: Engine, found: Batching) -> None:
        super().__init__()
        self.parts = torch.nn.ModuleList(
            part for part in parts(engine.model) if isinstance(part, torch.nn.Module)
        )
        self.training = False
        self.engine = engine
        self.axes = [each.axis for each in engine.inputs.all]
        self.walk = CheckOutputs(found.outlines).walk

    def train(self, mode: bool = True) -> Flat:
        """The engine has set the mode, which some modules refuse to have set again."""
        return self

    def outputs(self, tensors: Any) -> dict[str, Any]:
        sizes = (each.shape[axis] for each, axis in zip(tensors, self.axes) if axis is not None)
        named = {}
        call = self.engine.inputs.batch(next(sizes, 1)).bind(self.engine.model, tensors)
        for (path, _), pieces in self.walk(call()).pieces.items():
            if ENTRY in path or tree.element_type(pieces[()]) == "string":
                raise Failed("it returns text or a list of items; ONNX needs tensors")
            name = ".".join(path)
            is_named = name and not name[0].isdigit()
            value = pieces[()] if torch.is_tensor(pieces[()]) else torch.as_tensor(pieces[()])
            named[name if is_named else f"output_{name}".rstrip("_")] = value
        return named

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.outputs(tensors).values())


def by_torch_export(model: Flat, tensors: Any, path: Path, axes: list[Json], names: Json) -> None:
    batch = torch.export.Dim(BATCH)
    weights = sum(each.nbytes for each in model.state_dict().values() if torch.is_tensor(each))
    torch.onnx.export(
        model,
        tensors,
        path,
        dynamo=True,
        dynamic_shapes=(tuple(dict.fromkeys(each, batch) for each in axes),),
        external_data=weights > MAX_INLINE_BYTES,
        opset_version=OPSET,
        **names,
    )


def by_torchscript(model: Flat, tensors: Any, path: Path, axes: list[Json], names: Json) -> None:
    dynamic = dict(zip(names["input_names"], axes))
    if any(isinstance(part, torch.jit.ScriptModule) for part in model.modules()):
        model = torch.jit.trace(model, tensors, check_trace=False)
    torch.onnx.export(
        model, tensors, str(path), dynamo=False, dynamic_axes=dynamic, opset_version=OPSET, **names
    )


def input_names_of(path: Path, axes: Json) -> list[str]:
    """Those that the graph has kept. Fails if the export has a batch size built in."""
    kept = onnx.load(path, load_external_data=False).graph.input
    for each in kept:
        axis = axes[each.name]
        if axis is not None and each.type.tensor_type.shape.dim[axis].HasField("dim_value"):
            raise Failed(f'the exporter has fixed the batch size of "{each.name}"')
    return [each.name for each in kept]


def agrees(path: Path, feed: Json, expected: list[Any], threads: int) -> bool:
    """A rough test, only to choose an exporter; the verdict is the output check's. Fails for a
    file that cannot run this batch, which then has another size built in."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception:  # it may need a GPU's kernels
        traceback.print_exc()
        return False
    try:
        found = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})
    except Exception as exception:
        raise Failed(f"the file fails at another batch size than was traced: {exception}") from None

    def is_close(ours: Any, theirs: Any) -> bool:
        limit = ROUGHLY * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, limit, equal_nan=True)

    return all(is_close(a.astype(float), b.astype(float)) for a, b in zip(found, expected))


def export(engine: Engine, found: Batching, folder: Path) -> Json:
    """PyTorch has two exporters. Each refuses some models, and silently gets others wrong. The
    first whose file agrees with the model is taken, or else the first that gives a file."""
    model, inputs = Flat(engine, found), input_names(engine.inputs)

    def batch(size: int) -> tuple[Any, ...]:
        return tuple(engine.tensors(engine.inputs.batch(found.fixed_batch or size)))

    feed = dict(zip(inputs, map(host.array, batch(TESTED_BATCH))))
    outputs = model.outputs(batch(TESTED_BATCH))
    expected = [host.array(each).copy() for each in outputs.values()]
    names = {
        "input_names": inputs,
        "output_names": [f"{name}_out" if name in inputs else name for name in outputs],
    }
    axes = dict(zip(inputs, model.axes))
    dynamic = dict.fromkeys(inputs) if found.fixed_batch else axes
    by_input: list[Any] = [{} if axis is None else {axis: BATCH} for axis in dynamic.values()]
    made, reasons = [], []
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        for exporter, name in (by_torch_export, "torch.export"), (by_torchscript, "TorchScript"):
            path = Path(drafts, name, FILE)
            path.parent.mkdir()
            try:
                exporter(model, batch(TRACED_BATCH), path, by_input, names)
                kept = input_names_of(path, dynamic)
                is_right = agrees(path, feed, expected, engine.load.threads)
            except Exception as exception:
                traceback.print_exc()
                reason = errors.reply_for(exception.__cause__ or exception)["message"]
                reasons.append(f"with {name}, {reason:.{MAX_REASON}}")
                continue
            made.append((path, kept))
            if is_right:
                del made[:-1]
                break
        if not made:
            raise Failed("; ".join(reasons))
        path, kept = made[0]
        for file in path.parent.iterdir():
            file.rename(folder / file.name)
    versions = {name: version(name) for name in ("torch", "onnxscript")}
    return {
        "file": FILE,
        "batch_dim": {name: axes[name] for name in kept},
        "versions": {**versions, "exporter": path.parent.name},
    }
