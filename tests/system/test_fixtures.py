"""The files of version 1, which every later release must read whole. See tests/fixtures."""

import json
import shutil

import h5py
import pytest
from harness import ROOT, batchsweep

# A sample of the double takes 1 + 0.25 * batch ms, and a gang of two splits the batch.
OK = {1: ("ok", 1.25), 2: ("ok", 1.5), 4: ("ok", 2), 8: ("ok", 3)}

# Status, stop reason, devices, best and recommended batch, then the points.
DONE = {
    "steady": ("complete", "exhausted", 1, 8, 4, OK),
    "gang": ("complete", "exhausted", 2, 8, 8, {4: ("ok", 1.5), 8: ("ok", 2)}),
    "tight": ("complete", "oom", 1, 4, 4, {**OK, 8: ("oom", None)}),
    "stalled": ("complete", "timeout", 1, 1, 1, {1: OK[1], 2: ("timeout", None), 4: OK[4]}),
    "broken": ("complete", "crashed", 1, 1, 1, {1: OK[1], 2: ("crashed", None)}),
    "cut-short": ("complete", "exhausted", 1, 2, 2, {1: OK[1], 2: OK[2]}),
}
KILLED = {**DONE, "cut-short": ("partial", None, 1, 1, 1, {1: OK[1]})}


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "v1", tmp_path / "v1")


def read(command, path):
    done = batchsweep(command, path, "--format", "json")
    assert all("leave out queueing" in line for line in done.stderr.splitlines())
    return json.loads(done.stdout)


def assert_reported(path, expected):
    keys = ["status", "stop_reason", "gpus", "best_batch", "recommended_batch"]
    curves = read("report", path)["curves"]
    assert expected == {
        curve["model"]: (
            *(curve[key] for key in keys),
            {point["batch"]: (point["status"], point["mean_ms"]) for point in curve["points"]},
        )
        for curve in curves
    }
    surplus = [
        (c["model"], p["batch"]) for c in curves for p in c["points"] if p["role"] == "surplus"
    ]
    assert surplus == [("stalled", 4)]


@pytest.mark.parametrize("name, expected", [("done.h5", DONE), ("killed.h5", KILLED)])
def test_report(v1, name, expected):
    assert_reported(v1 / name, expected)
    assert "probe died of SIGSEGV" in batchsweep("report", v1 / name).stdout


@pytest.mark.parametrize(
    "name, state, points, interrupted",
    [("done.h5", "done", 16, []), ("killed.h5", "killed", 15, [(1, "cut-short / command", 2)])],
)
def test_status(v1, name, state, points, interrupted):
    status = read("status", v1 / name)
    assert (status["state"], status["points_done"]) == (state, points)
    failures = {failure["model"]: failure["status"] for failure in status["failures"]}
    assert failures == {"stalled": "timeout", "broken": "crashed"}
    workers = status["workers"]
    assert [worker["device"] for worker in workers] == [f"node01/cpu-{i}" for i in range(4)]
    assert [(w["rank"], w["curve"], w["batch"]) for w in workers if w["curve"]] == interrupted


@pytest.mark.parametrize(
    "names, expected, outcomes, measured",
    [
        (["killed.h5"], KILLED, [b"killed"], 13),
        (["done.h5", "killed.h5"], DONE, [b"killed", b"done"], 14),
    ],
)
def test_merge(v1, names, expected, outcomes, measured):
    batchsweep("merge", *names, "-o", "all.h5", cwd=v1)
    assert_reported(v1 / "all.h5", expected)
    with h5py.File(v1 / "all.h5") as file:
        assert list(file["runs"]["outcome"]) == outcomes
        assert len(file["samples"]) == 4 * measured
        assert list(file["output_first"]) == [1, 2] * 4


def test_no_stored_value_is_lost_on_the_way_through(v1):
    batchsweep("merge", "done.h5", "-o", "copy.h5", cwd=v1)
    with h5py.File(v1 / "done.h5") as old, h5py.File(v1 / "copy.h5") as new:
        for table in ("runs", "devices", "curves", "points"):
            columns = [name for name in old[table].dtype.names if not name.endswith("_offset")]
            rows = [
                sorted(str([row[c] for c in columns]) for row in file[table]) for file in (old, new)
            ]
            assert rows[0] == rows[1]
