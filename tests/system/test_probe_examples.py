"""The ONNX probe and the bundled examples, swept as a user would."""

import json

import pytest
from harness import ROOT, batchsweep, need
from onnx_models import PROBE, hungry


def swept(spec, folder, *flags):
    batchsweep("run", spec, *flags, cwd=folder)
    report = batchsweep("report", "results.h5", "--format", "json", cwd=folder)
    (curve,) = json.loads(report.stdout)["curves"]
    return curve


@pytest.mark.parametrize("spec", ["onnx.json", "command/spec.json"])
def test_the_example_gives_a_curve(tmp_path, spec):
    need(spec != "onnx.json" or PROBE.exists(), "the ONNX probe was not built")
    # The manual's examples run both with the default search, which is slow on a busy host.
    curve = swept(ROOT / "examples" / spec, tmp_path, "--search", "saturation")
    assert curve["status"] == "complete" and curve["max_batch"] > 1
    assert {point["status"] for point in curve["points"]} <= {"ok", "unstable"}


def test_till_oom_finds_what_fits_the_memory_limit(tmp_path):
    need(PROBE.exists(), "the ONNX probe was not built")
    model = {"name": "hungry", **hungry(tmp_path), "memory_limit_mb": 100}
    spec = {"models": [model], "search": {"strategy": "till_oom"}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    curve = swept("spec.json", tmp_path)
    statuses = {point["batch"]: point["status"] for point in curve["points"]}
    assert 32 <= curve["max_batch"] < 100 and statuses[curve["max_batch"] + 1] == "oom"
