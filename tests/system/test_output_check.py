"""The output check across precisions, from `batchsweep run` to the report."""

import sys

import pytest
from harness import ROOT, batchsweep
from sweeps import Sweep, counted, model

# The probe double, with an error in its first output that `options.errors` gives for each dtype.
PROBE = f"""
import sys
sys.path.insert(0, {str(ROOT / "tests" / "doubles")!r})
import probe_double

def output(self, _):
    error = self.options["errors"].get(self.request["model"]["dtype"], 0)
    return {{"first": [1.0, 2.0 + error], "last": [3.0, 4.0]}}

probe_double.Probe.output = output
probe_double.main()
"""


def sweep_of(folder, dtypes, errors):
    (folder / "probe.py").write_text(PROBE)
    keys = {"command": [sys.executable, "-S", "-B", "probe.py"], "dtype": dtypes}
    return Sweep(folder, model(keys=keys, errors=errors), batch_sizes=[1, 2])


def statuses_by_dtype(sweep):
    return {c["variant"]["dtype"]: {p["status"] for p in counted(c)} for c in sweep.curves()}


@pytest.mark.parametrize("dtypes", [["fp32", "fp4"], ["fp4", "fp32"]])
def test_fp4_may_be_as_imprecise_as_four_bits_are(tmp_path, dtypes):
    sweep = sweep_of(tmp_path, dtypes, {"fp4": 0.3})
    sweep.run()
    assert statuses_by_dtype(sweep) == {"fp32": {"ok"}, "fp4": {"ok"}}


@pytest.mark.parametrize(("good", "bad"), [("fp32", "fp4"), ("int8", "int4")])
@pytest.mark.parametrize("order", [1, -1])
def test_the_less_precise_curve_is_the_wrong_one(tmp_path, good, bad, order):
    sweep = sweep_of(tmp_path, [good, bad][::order], {bad: 10})
    sweep.run(status=3)
    assert statuses_by_dtype(sweep) == {good: {"ok"}, bad: {"wrong"}}
    (wrong,) = sweep.curves("--filter-in", f"dtype:{bad}")
    assert f"from that of command {good} at batch 1 by 10 (limit " in wrong["points"][0]["message"]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"tolerance": False}, "`tolerance` is false"), ({}, "the probe gave no output to check")],
)
def test_the_report_says_why_outputs_are_unchecked(tmp_path, keys, reason):
    sweep = Sweep(tmp_path, model(keys=keys), batch_sizes=[1])
    sweep.run()
    text = batchsweep("report", sweep.output).stdout
    assert f"unchecked: {reason}" in text and text.count("unchecked: ") == 1
