"""What the tests of conversions, hub models and groups share."""

import json
import sys

import numpy as np
from harness import batchsweep, need
from onnx_models import PROBE, node, save, value
from python_probe import need_frameworks
from sweeps import Sweep, counted


class Converting(Sweep):
    def __init__(self, folder, *models, **keys):
        need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
        need_frameworks("torch", "onnxruntime", "onnxscript")
        super().__init__(folder, *models, **keys)

    def write(self, *models, **keys):
        super().write(*models, **{"batch_sizes": [1, 4], **keys})

    def report(self, *args):
        return batchsweep("report", self.output, *args, status=None).stdout

    def decisions(self, *args):
        return json.loads(self.report("--format=json", *args))["decisions"]

    def by(self, *keys):
        """The curves by these fields."""
        found = [(tuple(curve[key] for key in keys), curve) for curve in self.curves()]
        by_key = {key if len(keys) > 1 else key[0]: curve for key, curve in found}
        assert len(by_key) == len(found)
        return by_key

    def conversions(self, step):
        return sorted(self.folder.glob(f"results.h5.d/cache/converted/*/{step}-*/model.onnx"))


def is_checked(curve):
    points = counted(curve)
    return bool(points) and all(
        point["status"] == "ok" and "unchecked" not in point["flags"] for point in points
    )


def error_of(curve):
    return max(point["output_error"] for point in counted(curve))


def dense(folder, name="model", inputs=("x", "shift"), seed=0):
    """Two layers and two inputs, in fp32. Returns its entry in a spec."""
    random = np.random.default_rng(seed)
    weights = {"w": random.normal(size=(32, 64)), "v": random.normal(size=(64, 16))}
    nodes = [
        node("MatMul", [inputs[0], "w"], ["p"]),
        node("Relu", ["p"], ["h"]),
        node("MatMul", ["h", "v"], ["q"]),
        node("Add", ["q", inputs[1]], ["y"]),
    ]
    declared = [value(inputs[0], ["batch", 32]), value(inputs[1], ["batch", 16])]
    weights = {key: array.astype(np.float32) for key, array in weights.items()}
    draft = folder / "draft"
    draft.mkdir(exist_ok=True)
    save(draft, nodes, declared, [value("y", ["batch", 16])], weights)
    (draft / "model.onnx").rename(folder / f"{name}.onnx")
    return {"onnx": f"{name}.onnx"}


def python_without(folder, *packages):
    """The environment for an interpreter that is the tests' own, but cannot find these."""
    site = folder / "without"
    site.mkdir()
    (site / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({packages!r}))\n"
    )
    return {"PYTHONPATH": site, "BATCHSWEEP_PYTHON": sys.executable}
