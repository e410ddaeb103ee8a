"""Going on from an earlier run: after changes, deaths, deadlines and a full disk."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import h5py
import pytest
from harness import batchsweep, command, environment
from sweeps import Sweep, model, statuses, wait_until

SIZES = [1, 2, 4, 8]
ALL_OK = dict.fromkeys(SIZES, "ok")


def prepared(sweep):
    points = sorted((event["name"], event["batch"]) for event in sweep.events("prepare"))
    sweep.forget_events()
    return points


@pytest.mark.parametrize("lost", [None, "results.h5", "results.h5.d"])
def test_a_finished_sweep_measures_nothing_and_a_new_model_only_itself(tmp_path, lost):
    sweep = Sweep(tmp_path, model("a"), batch_sizes=SIZES)
    sweep.run(ranks=2)
    sweep.forget_events()
    if lost:
        (shutil.rmtree if lost.endswith(".d") else os.remove)(tmp_path / lost)
    assert "Measured 0 points and reused 4" in sweep.run().stderr
    assert not sweep.events()
    sweep.write(model("b"), model("a"), batch_sizes=SIZES, point_timeout_s=99)
    assert "Measured 4 points and reused 4" in sweep.run(ranks=3).stderr
    assert prepared(sweep) == [("b", batch) for batch in SIZES]


@pytest.mark.parametrize("change", ["settings", "file", "runtime", "--fresh"])
def test_after_a_change_a_curve_is_measured_again_and_the_old_one_kept(tmp_path, change):
    def write(name, text):
        (tmp_path / name).write_text(text)

    entry = model(keys={"files": ["weights.bin"]}, versions_file="versions.json")
    write("weights.bin", "1")
    write("versions.json", '{"runtime": "1"}')
    sweep = Sweep(tmp_path, entry, batch_sizes=SIZES)
    sweep.run()
    old, old_cache = sweep.curve(), sweep.events("load")[0]["cache_dir"]
    sweep.forget_events()
    sweep.run()
    assert prepared(sweep) == []

    if change == "settings":
        entry["options"]["latency"] = [2, 2]
        sweep.write(entry, batch_sizes=SIZES)
    write("weights.bin", "2" if change == "file" else "1")
    write("versions.json", json.dumps({"runtime": "2" if change == "runtime" else "1"}))
    sweep.run(*[change] * (change == "--fresh"))
    assert sweep.events("load")[-1]["cache_dir"] != old_cache
    assert len(prepared(sweep)) == 4
    assert (sweep.curve()["fingerprint"] == old["fingerprint"]) == (change == "--fresh")
    assert len(sweep.curves("--all")) == 2
    sweep.run()
    assert prepared(sweep) == []


def test_retry_failed_repeats_the_failures(tmp_path):
    sweep = Sweep(
        tmp_path, model(faults=[{"do": "failed", "batch": 4, "times": 1}]), batch_sizes=SIZES
    )
    sweep.run()
    sweep.forget_events()
    sweep.run()
    assert prepared(sweep) == [] and statuses(sweep.curve())[4] == "failed"
    sweep.run("--retry-failed")
    assert prepared(sweep) == [("m", 4), ("m", 8)] and statuses(sweep.curve()) == ALL_OK


def test_a_damaged_record_costs_only_itself(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES)
    sweep.run()
    sweep.forget_events()
    sweep.output.unlink()
    lines = sweep.journal.read_bytes().splitlines(keepends=True)
    second = [number for number, line in enumerate(lines) if b'"samples"' in line][1]
    lines[second] = lines[second].replace(b'"samples"', b'"sXmples"')
    sweep.journal.write_bytes(b"".join(lines) + lines[-1][:30])
    assert "damaged" in sweep.run().stderr
    assert prepared(sweep) == [("m", 2)] and statuses(sweep.curve()) == ALL_OK


def test_a_point_that_kills_the_job_is_run_alone_and_then_skipped(tmp_path):
    killer = model("killer", {"batch_sizes": [1]}, point_s=1, faults=[{"do": "kill_rank"}])
    bystander = model("bystander", {"batch_sizes": [1]}, faults=[{"do": "hang", "times": 2}])
    sweep = Sweep(tmp_path, killer, bystander)
    for _ in range(3):
        sweep.forget_events()
        assert sweep.run(ranks=2, status=None).returncode not in (0, 3)
    events = sweep.events()
    first = [event["name"] for event in events].index("killer")
    assert {event["name"] for event in events[first:]} == {"killer"}
    assert "is skipped" in sweep.run(ranks=2, status=3).stderr
    assert sweep.curve("killer")["points"][0]["flags"] == ["fatal"]
    assert statuses(sweep.curve("bystander")) == {1: "ok"}


def test_a_second_run_is_refused_and_status_shows_the_first(tmp_path):
    sweep = Sweep(
        tmp_path, model(faults=[{"do": "hang", "batch": 4, "times": 1}]), batch_sizes=SIZES
    )
    run = sweep.start()
    try:
        wait_until(lambda: any(e["batch"] == 4 for e in sweep.events("run")), "the hang")
        assert str(run.pid) in sweep.run(status=2).stderr
        assert statuses(sweep.curve()) == {1: "ok", 2: "ok"}
        assert "cpu-0" in batchsweep("status", sweep.output).stdout
    finally:
        run.kill()
        run.wait()
    assert "Measured 2 points and reused 2" in sweep.run().stderr


def test_a_run_whose_journal_is_removed_stops_and_claims_no_more_than_is_there(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "hang"}]))
    run = sweep.start()
    try:
        wait_until(lambda: sweep.events("run"), "the hang")
        shutil.rmtree(sweep.journal.parent)
        assert run.wait(60) == 74
    finally:
        run.kill()
    assert "was removed" in sweep.log() and "the results so far are kept" not in sweep.log()


def test_a_link_to_the_output_shares_its_lease_and_its_journal(tmp_path):
    sweep = Sweep(tmp_path, model("a"), batch_sizes=[1])
    sweep.run()
    (tmp_path / "latest.h5").symlink_to("results.h5")
    sweep.write(model(faults=[{"do": "hang", "batch": 4, "times": 1}]), batch_sizes=SIZES)
    run = sweep.start()
    try:
        wait_until(lambda: any(e["batch"] == 4 for e in sweep.events("run")), "the hang")
        assert str(run.pid) in sweep.run("-o", "latest.h5", status=2).stderr
    finally:
        run.kill()
        run.wait()
    assert "Measured 2 points and reused 2" in sweep.run("-o", "latest.h5").stderr
    assert not (tmp_path / "latest.h5.d").exists()


@pytest.mark.parametrize(
    "how", ["SIGUSR1 to mpirun", "SIGUSR1 to rank 1", "SIGINT", "limit", "job"]
)
def test_a_deadline_stops_the_run_in_good_order(tmp_path, how):
    sweep = Sweep(
        tmp_path, model(faults=[{"do": "hang", "batch": 2, "times": 1}]), batch_sizes=SIZES
    )
    ranks = 2 if "SIGUSR1" in how else None
    job_end = {"SLURM_JOB_END_TIME": int(time.time()) + 7} if how == "job" else {}
    run = sweep.start(*["--time-limit", "0:00:04"] * (how == "limit"), ranks=ranks, env=job_end)
    if how.startswith("SIG"):
        wait_until(lambda: any(e["batch"] == 2 for e in sweep.events("run")), "the hang")
        events = wait_until(lambda: [e for e in sweep.events() if e["rank"] == bool(ranks)], "it")
        target = events[0]["rank_pid"] if "rank 1" in how else run.pid
        os.kill(target, signal.SIGUSR1 if ranks else signal.SIGINT)
    assert run.wait(60) == 75, sweep.log()
    assert sweep.output.exists() and sweep.curve()["status"] == "partial"
    (tmp_path / "m.fault-0-0").mkdir(exist_ok=True)
    sweep.run()
    assert statuses(sweep.curve()) == ALL_OK


def test_a_point_that_cannot_finish_in_time_is_not_started(tmp_path):
    sweep = Sweep(tmp_path, model(latency=[0, 50], sleep=1), batch_sizes=[1, 2, 4, 10000])
    assert "no further point" in sweep.run("--time-limit", 200, status=75).stderr
    assert prepared(sweep) == [("m", 1), ("m", 2), ("m", 4)]


def test_under_a_deadline_every_model_gets_a_coarse_curve_first(tmp_path):
    sweep = Sweep(tmp_path, model("a"), model("b"), batch_sizes=list(range(1, 11)))
    sweep.run("--time-limit", 1000)
    first = sorted((event["name"], event["batch"]) for event in sweep.events("prepare")[:8])
    assert first == [(name, batch) for name in "ab" for batch in (1, 4, 7, 10)]


def test_a_full_disk_stops_the_run_with_everything_intact(tmp_path):
    entry = model()
    del entry["options"]["events"]
    sweep = Sweep(tmp_path, entry, batch_sizes=list(range(1, 61)))
    done = subprocess.run(
        command("run", "spec.json"),
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
    )
    assert done.returncode == 74 and "journal" in done.stderr
    kept = len(sweep.curve()["points"])
    assert 0 < kept < 60
    assert f"Measured {60 - kept} points and reused {kept}" in sweep.run().stderr


def test_each_other_thread_count_among_the_stored_points_is_warned_of_once(tmp_path):
    sweep = Sweep(tmp_path, model("a"), model("b"), model("c"), batch_sizes=[1])
    sweep.run()
    shutil.rmtree(sweep.journal.parent)
    with h5py.File(sweep.output, "r+") as file:
        points = file["points"][:]
        points["threads"] = [9001, 9002, 9002]
        file["points"][:] = points
    log = sweep.run().stderr
    assert [log.count(f"measured with {threads} thread") for threads in (9001, 9002)] == [1, 1]
