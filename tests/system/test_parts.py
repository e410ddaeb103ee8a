"""`run --shard`: parts that run at once, die or never start, and are read through one name."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter

import h5py
import pytest
from harness import BUILD, batchsweep, command, environment
from sweeps import Sweep, essence, model, wait_until

NAMES = ["a", "b", "c", "d", "e"]
SIZES = [1, 2, 4, 8]
HANG = {"do": "hang", "batch": 4, "times": 1}


def sweep_of(folder, **faults):
    models = [model(name, faults=[faults[name]] if name in faults else []) for name in NAMES]
    return Sweep(folder, *models, batch_sizes=SIZES)


def on(device_class):
    return {"BATCHSWEEP_DEVICE_CLASS": device_class}


@pytest.fixture
def start():
    started = []

    def start_part(sweep, shard, env=None):
        with open(sweep.folder / f"part-{len(started)}.log", "w") as log:
            started.append(
                subprocess.Popen(
                    command("run", "spec.json", "--shard", shard),
                    cwd=sweep.folder,
                    env=environment(env),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            )
        return started[-1]

    yield start_part
    for process in started:
        process.kill()
        process.wait()


def start_hanging(start, sweep, shard, name):
    process = start(sweep, shard)
    wait_until((sweep.folder / f"{name}.fault-0-0").exists, "the hang")
    return process


def status(sweep):
    return json.loads(batchsweep("status", sweep.output, "--format", "json").stdout)


def prepared(sweep):
    return Counter((event["name"], event["batch"]) for event in sweep.events("prepare"))


def points_in_file(sweep):
    """Read without batchsweep, so from the HDF5 file alone."""
    with h5py.File(sweep.output) as file:
        curves = file["curves"]
        names = dict(zip(curves["id"], zip(curves["model"], curves["device_class"])))
        assert len(set(names.values())) == len(names)
        assert all(file["points"]["samples_count"][:] == 4)
        points = zip(file["points"]["curve"], file["points"]["batch"])
        return sorted((names[curve][0].decode(), batch) for curve, batch in points)


def everything(times=1):
    return sorted([(name, size) for name in NAMES for size in SIZES] * times)


def test_parts_on_two_classes_run_at_once_without_locks(tmp_path, start):
    whole = sweep_of(tmp_path / "whole")
    whole.run()
    sweep = sweep_of(tmp_path / "parts")
    (no_locks,) = BUILD.rglob("*no_locks*.so")
    env = {"LD_PRELOAD": no_locks, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    parts = [start(sweep, f"{i}/3", env | on(name)) for name in "XY" for i in range(3)]
    seen = 0
    while any(part.poll() is None for part in parts):
        done = batchsweep("status", sweep.output, "--format", "json", status=None)
        if seen or not done.returncode:
            points = json.loads(done.stdout)["points_done"]
            assert points >= seen, done.stderr
            seen = points
    assert [part.returncode for part in parts] == [0] * 6
    assert points_in_file(sweep) == everything(2)
    assert set(prepared(sweep).values()) == {2}
    assert not (tmp_path / "parts" / "results.h5.d" / "parts").exists()
    assert essence(sweep.curves("--filter-in", "device_class:Y")) == essence(whole.curves())
    now = status(sweep)
    assert (now["state"], now["missing"], len(now["parts"])) == ("done", [], 6)
    assert "incomplete" not in batchsweep("report", sweep.output).stderr


def test_every_command_says_what_is_missing(tmp_path):
    sweep = sweep_of(tmp_path)
    sweep.run("--shard", "1/3", env=on("X"))
    assert {curve["model"] for curve in sweep.curves()} == {"b", "e"}
    missing = "no results on X for a, c, d"
    copy = tmp_path / "copy.h5"
    commands = [["report"], ["health"], ["aggregate"], ["compare", sweep.output]]
    for words in [*commands, ["merge", "-o", copy]]:
        assert missing in batchsweep(*words, sweep.output, status=None).stderr, words
    assert missing in batchsweep("report", copy).stderr
    assert json.loads(batchsweep("report", copy, "--format=json").stdout)["missing"] == [missing]
    assert f"Missing: {missing}" in batchsweep("report", copy).stdout
    now = status(sweep)
    assert (now["state"], now["missing"]) == ("stopped", [missing])
    assert [part["state"] for part in now["parts"]] == ["not_started", "done", "not_started"]
    assert f"Missing:   {missing}" in batchsweep("status", sweep.output).stdout


@pytest.mark.parametrize("count", [None, 1, 2, 7])
def test_any_number_of_parts_finishes_after_a_kill(tmp_path, start, count):
    sweep = sweep_of(tmp_path, a=HANG)
    sweep.run("--shard", "1/3")
    killed = start_hanging(start, sweep, "0/3", "a")
    now = status(sweep)
    assert [part["state"] for part in now["parts"]] == ["running", "done", "not_started"]
    assert [worker["batch"] for worker in now["workers"] if worker["state"] == "working"] == [4]
    killed.kill()
    killed.wait()
    assert status(sweep)["state"] == "killed"
    assert [point["batch"] for point in sweep.curve("a")["points"]] == [1, 2]

    if count:
        parts = [start(sweep, f"{i}/{count}") for i in range(count)]
        assert [part.wait() for part in parts] == [0] * count
    else:
        sweep.run()
    assert points_in_file(sweep) == everything()
    assert prepared(sweep) - Counter(everything()) == {("a", 4): 1}
    assert (status(sweep)["state"], status(sweep)["missing"]) == ("done", [])
    assert not (tmp_path / "results.h5.d" / "parts").exists()


def test_a_live_parts_work_is_left_to_it(tmp_path, start):
    sweep = sweep_of(tmp_path, a=HANG)
    live = start_hanging(start, sweep, "0/3", "a")
    assert not sweep.output.exists()
    assert "in use" in sweep.run("--shard", "0/3", status=2).stderr
    assert "in use" in sweep.run(status=2).stderr
    assert "result file" in batchsweep("aggregate", "--xlsx", sweep.output, "x", status=2).stderr
    assert "2 models are left to that" in sweep.run("--shard", "0/1").stderr
    assert {name for name, _ in prepared(sweep)} >= {"b", "c", "e"}
    assert set(prepared(sweep).values()) == {1}
    assert status(sweep)["state"] == "running"
    live.send_signal(signal.SIGINT)
    assert live.wait() == 75
    sweep.run("--shard", "0/1")
    assert points_in_file(sweep) == everything()


def test_a_part_is_refused_while_the_whole_sweep_runs(tmp_path):
    sweep = sweep_of(tmp_path, a=HANG)
    whole = sweep.start()
    try:
        wait_until((tmp_path / "a.fault-0-0").exists, "the hang")
        assert "in use" in sweep.run("--shard", "1/3", status=2).stderr
    finally:
        whole.kill()
        whole.wait()
    for index in range(2):
        sweep.run("--shard", f"{index}/2")
    assert points_in_file(sweep) == everything()


def test_a_suspended_part_goes_on_after_others_have_gathered(tmp_path, start):
    sweep = sweep_of(tmp_path, a={"do": "dawdle", "seconds": 1, "batch": 4, "times": 1})
    suspended = start_hanging(start, sweep, "0/2", "a")
    suspended.send_signal(signal.SIGSTOP)
    # From another machine, it looks dead.
    (owner,) = tmp_path.glob("results.h5.d/parts/*/results.h5.d/lease/*")
    owner.write_text(json.dumps(json.loads(owner.read_text()) | {"host": "elsewhere"}))
    os.utime(owner, (0, 0))
    sweep.run("--shard", "1/2")
    assert ("a", 2) in points_in_file(sweep)
    suspended.send_signal(signal.SIGCONT)
    assert suspended.wait() == 0
    assert points_in_file(sweep) == everything()
    assert status(sweep)["state"] == "done"


def test_a_point_that_kills_its_part_is_skipped_in_the_end(tmp_path):
    sweep = sweep_of(tmp_path, a={"do": "kill_rank", "batch": 4})
    for _ in range(3):
        sweep.run("--shard", "0/2", status=-signal.SIGKILL)
        sweep.run("--shard", "1/2")
    sweep.run("--shard", "0/2")
    assert ["fatal" in point["flags"] for point in sweep.curve("a")["points"]] == [0, 0, 1]
    sweep.forget_events()
    sweep.run("--shard", "0/2", "--retry-failed", status=-signal.SIGKILL)
    assert prepared(sweep) == {("a", 4): 1}


def test_each_class_is_judged_by_its_curves_whatever_the_numbers_of_parts(tmp_path):
    sweep = sweep_of(tmp_path, a={"do": "kill_rank", "batch": 4, "times": 1})
    sweep.run("--shard", "0/2", env=on("X"), status=-signal.SIGKILL)
    sweep.run("--shard", "1/2", env=on("X"))
    sweep.run("--shard", "0/1", env=on("Y"))
    now = status(sweep)
    assert (now["state"], now["missing"]) == ("killed", ["unfinished curves on X for a, c, e"])
    sweep.run("--shard", "0/1", env=on("X"))
    sweep.run("--shard", "1/2", env=on("Y"))
    assert (status(sweep)["state"], status(sweep)["missing"]) == ("done", [])
    assert list(dict.fromkeys(curve["model"] for curve in sweep.curves())) == NAMES


def test_a_group_stays_in_one_part_and_parts_get_equal_work(tmp_path):
    heavy = model("heavy", {"dtype": ["fp32", "fp16", "bf16"]})
    grouped = [model(name, {"group": "g"}) for name in ("x", "y")]
    sweep = Sweep(tmp_path, grouped[0], model("light"), heavy, grouped[1], batch_sizes=[1])
    sweep.run("--shard", "1/2")
    assert {curve["model"] for curve in sweep.curves()} == {"x", "y", "light"}


def test_parts_follow_a_changed_spec_and_keep_the_users_data(tmp_path):
    sweep = sweep_of(tmp_path)
    sweep.run(env=on("X"))
    with h5py.File(sweep.output, "a") as file:
        file.attrs["note"] = "mine"
    sweep.forget_events()
    sweep.write(*(model(name, faults=[]) for name in NAMES), batch_sizes=[1, 2, 16])
    sweep.run("--shard", "0/2", env=on("X"))
    (missing,) = status(sweep)["missing"]
    assert missing == "only results from before the latest spec or --fresh on X for b, d"
    sweep.run("--shard", "1/2", env=on("X"))
    assert prepared(sweep) == {(name, 16): 1 for name in NAMES}
    assert {curve["best_batch"] for curve in sweep.curves()} == {16}
    roles = {point["batch"]: point["role"] for point in sweep.curve("c")["points"]}
    assert [batch for batch, role in roles.items() if role == "surplus"] == [4, 8]
    with h5py.File(sweep.output) as file:
        assert file.attrs["note"] == "mine"


def test_a_backend_for_another_kind_of_device_does_not_fail_in_a_part(tmp_path):
    entry = {"name": "m", "mlp": {"layers": [8, 8]}, "backends": ["openblas", "cublas"]}
    sweep = Sweep(tmp_path, entry, batch_sizes=[1])
    sweep.run("--shard", "0/1")
    assert [curve["backend"] for curve in sweep.curves()] == ["openblas"]


def test_merge_writes_a_killed_last_part_and_overwrites_none(tmp_path, start):
    sweep, other = sweep_of(tmp_path / "one", a=HANG), sweep_of(tmp_path / "other")
    killed = start_hanging(start, sweep, "0/1", "a")
    killed.kill()
    killed.wait()
    other.run("--shard", "1/5")
    batchsweep("merge", other.output, "-o", sweep.output)
    batchsweep("merge", sweep.output, "-o", sweep.output)
    with h5py.File(sweep.output) as file:
        assert len(file["points"]["id"]) == len(sweep.events("prepare")) - 1 + len(SIZES)


@pytest.mark.parametrize("shard", ["3/3", "-1/3", "1", "0/0", "1/2x", "0.5/2", "0/99999999"])
def test_a_bad_shard_is_refused(tmp_path, shard):
    sweep = sweep_of(tmp_path)
    assert "--shard must be I/N" in sweep.run(f"--shard={shard}", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["spec.json"]


def test_a_part_whose_folder_is_removed_still_writes_the_file(tmp_path, start):
    sweep = sweep_of(tmp_path, a=HANG)
    part = start_hanging(start, sweep, "0/5", "a")
    shutil.rmtree(tmp_path / "results.h5.d")
    assert part.wait() == 74
    assert points_in_file(sweep) == [("a", 1), ("a", 2)]
