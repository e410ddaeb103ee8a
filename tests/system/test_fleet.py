"""`status`, `merge`, `health` and `compare` on real runs of the probe double."""

import csv
import json
import shutil

import h5py
import pytest
from harness import batchsweep
from sweeps import Sweep, model, wait_until


def as_json(*args, status=0):
    return json.loads(batchsweep(*args, "--format=json", status=status).stdout)


@pytest.fixture
def stuck(tmp_path):
    """A live run that has failed on one model, measured two points of another, and hangs."""
    sweep = Sweep(tmp_path, model("bad", faults=[{"do": "failed"}]), batch_sizes=[1, 2, 4])
    sweep.run(status=3)
    sweep.write(
        model("bad", faults=[{"do": "failed"}]),
        model("m", faults=[{"do": "hang", "batch": 4, "times": 1}]),
        batch_sizes=[1, 2, 4],
        search="saturation",
    )
    process = sweep.start()
    try:
        wait_until((tmp_path / "m.fault-0-0").exists, "the hang")
        yield sweep, process
    finally:
        process.kill()
        process.wait()


def test_status_follows_a_run_through_its_death_and_resumption(stuck):
    sweep, process = stuck
    live = as_json("status", sweep.output)
    assert live["state"] == "running"
    assert f"process {process.pid} " in live["owner"]
    (worker,) = live["workers"]
    assert (worker["state"], worker["curve"], worker["batch"]) == ("working", "m / command", 4)
    assert "m / command" in batchsweep("status", sweep.output).stdout

    process.kill()
    process.wait()
    killed = as_json("status", sweep.output)
    assert (killed["state"], killed["owner"]) == ("killed", None)
    assert killed["workers"][0]["state"] == "interrupted"
    assert "resumes it" in batchsweep("status", sweep.output).stdout

    sweep.run(status=3)
    done = as_json("status", sweep.output)
    assert (done["state"], done["points_done"], done["seconds_left"]) == ("finding", 4, 0)
    assert done["curves"] == {"partial": 0, "complete": 1, "failed": 1}
    (failure,) = done["failures"]
    assert (failure["model"], failure["batch"], failure["status"]) == ("bad", 1, "failed")
    (row,) = csv.DictReader(batchsweep("status", sweep.output, "--format=csv").stdout.splitlines())
    assert (row["state"], row["curves_failed"]) == ("finding", "1")


def test_merge_leaves_a_live_run_alone_and_writes_out_a_killed_one(stuck, tmp_path):
    sweep, process = stuck
    early, joined = tmp_path / "early.h5", tmp_path / "joined.h5"
    assert "is in use" in batchsweep("merge", sweep.output, "-o", sweep.output, status=2).stderr
    assert "still running" in batchsweep("merge", sweep.output, "-o", early).stderr

    process.kill()
    process.wait()
    curves = sweep.curves()
    batchsweep("merge", sweep.output, "-o", sweep.output)
    shutil.rmtree(sweep.journal.parent)
    assert sweep.curves() == curves
    with h5py.File(sweep.output) as file:
        assert list(file["runs"]["outcome"]) == [b"finding", b"killed"]

    sweep.run(status=3)
    batchsweep("merge", sweep.output, early, "-o", joined)
    assert as_json("report", joined, status=3)["curves"] == sweep.curves()


def test_health_names_the_slow_device_from_shared_points(tmp_path):
    sweep = Sweep(tmp_path, model(slow={"2": 1.1}), batch_sizes=[1, 2], placement="per_device")
    sweep.run(ranks=4, status=None)
    devices = as_json("health", sweep.output, status=3)["devices"]
    assert [device["verdict"] for device in devices] == ["ok", "ok", "slow", "ok"]
    assert devices[2]["slowdown"] == pytest.approx(1.1)
    assert devices[2]["device"] == f"{devices[2]['host']}/cpu-{devices[2]['rank']}"
    assert "Devices: 3 ok, 1 slow" in batchsweep("health", sweep.output, status=3).stdout


def test_status_counts_the_points_of_a_health_run(tmp_path):
    batchsweep("run", "--health", cwd=tmp_path, status=3)
    with h5py.File(tmp_path / "results.h5") as file:
        assert as_json("status", file.filename)["points_done"] == len(file["points"]) > 0
    (device,) = as_json("health", tmp_path / "results.h5", status=3)["devices"]
    assert (device["verdict"], device["slowdown"]) == ("untested", None)


def test_compare_finds_a_regression_and_a_wrong_answer(tmp_path):
    versions = {"load": {"versions": {"runtime": "2"}}}
    base = Sweep(tmp_path / "base", model("a"), model("b", outputs=True), batch_sizes=[1, 2, 4])
    new = Sweep(
        tmp_path / "new",
        model("a", slow={"0": 1.25}, **versions),
        model("b", outputs=True, wrong_from=4),
        batch_sizes=[1, 2, 4],
    )
    base.run()
    new.run(status=None)
    found = as_json("compare", base.output, new.output, status=3)
    assert [(change["verdict"], change["speedup"]) for change in found["changes"]] == [
        ("slower", pytest.approx(0.8)),
        ("broken", None),
    ]
    assert found["changes"][1]["note"].startswith("batch 4 now gives a wrong output")
    assert [(each["what"], each["new"]) for each in found["differences"]] == [("runtime", "2")]
