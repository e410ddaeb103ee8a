"""The caveats that carry a cause, `limited` and `unchecked`, and where their footnotes stand."""

import csv
import json

import made_up
import openpyxl
import pytest
from harness import batchsweep
from sweeps import Sweep, model

RISING = {1: 1.0, 2: 1.2}
FLAT = {batch: float(batch) for batch in (1, 2, 4, 8)}


def report(sweep, tmp_path, *args):
    return batchsweep("report", sweep.write(tmp_path / "r.h5"), *args).stdout


def decisions(sweep, tmp_path, *args):
    return json.loads(report(sweep, tmp_path, "--format", "json", *args))["decisions"]


def test_when_a_row_is_limited(tmp_path):
    sweep = made_up.Sweep()
    limited = {
        "crash": {**RISING, 4: "crashed"},
        "time-out": {**RISING, 4: "timeout"},
        "failure": {**RISING, 4: "failed"},
        "wrong": {1: 1.0, 2: "wrong", 4: "wrong", 8: "oom"},
        "short plateau": {1: 1.0, 2: 2.0, 4: 4.0, 8: "crashed"},
        "both ends": {1: "failed", 2: 1.0, 4: "failed"},
    }
    free = {
        "memory": {**RISING, 4: "oom"},
        "maximum": RISING,
        "long plateau": {**FLAT, 16: "crashed"},
        "smallest": {1: "failed", 2: 1.0, 4: 1.2},
    }
    for name, latencies in {**limited, **free}.items():
        sweep.curve(name, "a", latencies)
    sweep.curve("budget", "a", {1: 1.0, 2: 1.8, 4: "crashed"}, latency_budget_ms=1.5)
    sweep.point(sweep.curve("surplus", "a", RISING), 4, "crashed", role="surplus")
    sweep.point(sweep.curve("confirmation", "a", FLAT), 2, "crashed", role="confirm", stage=4)
    rows = decisions(sweep, tmp_path)
    assert [row["model"] for row in rows if "limited" in row["caveats"]] == list(limited)
    rows = decisions(sweep, tmp_path, "--filter-in", "model:budget", "--latency-budget-ms", 9)
    assert "limited" in rows[0]["caveats"]


@pytest.mark.parametrize("rival_ms, is_limited", [(0.9, True), (1.1, False)])
def test_a_rival_limits_the_row_if_it_led_when_it_was_cut_short(tmp_path, rival_ms, is_limited):
    sweep = made_up.Sweep()
    sweep.curve("m", "steady", RISING)
    sweep.curve("m", "rival", {1: rival_ms, 2: "crashed"})
    (row,) = decisions(sweep, tmp_path)
    assert (row["backend"], "limited" in row["caveats"]) == ("steady", is_limited)
    assert ("m / rival" in row["caveat_details"].get("limited", "")) == is_limited


def test_each_row_has_its_own_reason_for_unchecked(tmp_path):
    sweep = made_up.Sweep()
    for name, message in [("voice", "it draws noise"), ("tts", "it draws noise"), ("mute", "")]:
        sweep.point(sweep.curve(name, "a"), 1, 1.0, flags="unchecked", message=message)
    sweep.point(sweep.curve("mute", "slow"), 1, 2.0, flags="unchecked", message="it is ragged")
    text = report(sweep, tmp_path)
    assert "  unchecked (voice, tts): it draws noise\n" in text
    assert "  unchecked (mute): the probe gave no output to check\n" in text
    assert "  unchecked: it is ragged\n    mute / slow\n" in text
    assert decisions(sweep, tmp_path)[0]["caveat_details"] == {"unchecked": "it draws noise"}


def test_a_footnote_stands_under_its_own_class(tmp_path):
    sweep = made_up.Sweep()
    sweep.curve("m", "a", {1: 1.0, 2: "crashed"}, device_class="old")
    sweep.curve("m", "a", RISING, device_class="new")
    old, new = report(sweep, tmp_path).split("Hardware against")[0].split("Recommendations on new")
    assert "  limited: batch 2 crashed" in old and "limited" not in new


@pytest.mark.parametrize(
    "options, summary, parts",
    [
        ({"outputs": True, "wrong_from": 2}, "gave wrong outputs", ["`tolerance`"]),
        ({"faults": [{"do": "crash", "batch": 2}]}, "crashed", ["SIGSEGV", "--retry-failed"]),
    ],
)
def test_every_format_gives_the_cause_and_what_to_do(tmp_path, options, summary, parts):
    sweep = Sweep(tmp_path, model(**options), batch_sizes=[1, 2, 4])
    done = sweep.run()
    assert f"limited to batch 1; larger sizes {summary}\n" in done.stderr
    found = batchsweep("report", sweep.output, "--format", "json").stdout
    detail = json.loads(found)["decisions"][0]["caveat_details"]["limited"]
    assert all(part in detail for part in [f"batch 2 {summary}", *parts])
    assert f"  limited: {detail}\n" in done.stdout
    table = batchsweep("report", sweep.output, "--format", "csv").stdout
    (row,) = csv.DictReader(table.splitlines())
    assert "limited" in row["caveats"] and f"limited: {detail}" in row["caveat_details"]
    batchsweep("aggregate", sweep.output, "--xlsx", tmp_path / "r.xlsx")
    names, cells = openpyxl.load_workbook(tmp_path / "r.xlsx")["Rows"].values
    assert cells[names.index("caveat_details")] == row["caveat_details"]


def test_a_model_that_fails_alike_at_every_size_warns_once(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "failed"}]))
    assert sweep.run(status=3).stderr.count("double says failed") == 1
