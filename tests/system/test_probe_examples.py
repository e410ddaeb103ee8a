"""The bundled ONNX model and `command` probe, swept as a user would."""

import json

import pytest
from harness import ROOT, batchsweep, need
from onnx_models import PROBE


@pytest.mark.parametrize("spec", ["onnx.json", "command/spec.json"])
def test_the_example_gives_a_curve(tmp_path, spec):
    need(spec != "onnx.json" or PROBE.exists(), "the ONNX probe was not built")
    batchsweep("run", ROOT / "examples" / spec, cwd=tmp_path)
    report = batchsweep("report", "results.h5", "--format", "json", cwd=tmp_path)
    (curve,) = json.loads(report.stdout)["curves"]
    assert curve["status"] == "complete" and curve["max_batch"] > 1
    assert {point["status"] for point in curve["points"]} <= {"ok", "unstable"}
