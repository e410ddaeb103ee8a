"""A changed spec measures only what is missing, and a stored point counts only while it holds."""

import json
import shutil
import subprocess
import sys

import h5py
import onnx
import pytest
from harness import batchsweep, need
from sweeps import DOUBLE, Sweep, counted, essence, model, statuses, wait_until

AUTO = {"search": "auto", "measure": "auto", "max_batch_size": 64}


def rerun(sweep, *args, **how):
    """What the run printed, and the sizes that it prepared."""
    sweep.forget_events()
    log = sweep.run(*args, **how).stderr
    return log, sorted(event["batch"] for event in sweep.events("prepare"))


def lines_with(text, log):
    return [line for line in log.splitlines() if text in line]


def test_other_sizes_and_searches_measure_what_is_missing_and_equal_a_first_run(tmp_path):
    entry = model(capacity=20)
    sweep = Sweep(tmp_path / "grown", entry, batch_sizes=[1, 4])
    sweep.run()
    cache = sweep.events("load")[0]["cache_dir"]
    steps = [
        ({"batch_sizes": [1, 3, 4]}, [3]),
        ({"batch_sizes": [1, 3]}, []),
        ({"max_batch_size": 8}, [2, 8]),
        ({"max_batch_size": 8, "latency_budget_ms": 2}, []),
        ({"search": "till_oom"}, [16, 20, 21, 22, 24, 32]),
        ({"search": "saturation"}, []),
        ({"batch_sizes": [32]}, []),
        ({"batch_sizes": [1, 3, 4]}, []),
    ]
    for number, (keys, missing) in enumerate(steps):
        sweep.write(entry, **keys)
        status = 3 if keys == {"batch_sizes": [32]} else 0
        assert sorted(set(rerun(sweep, status=status)[1])) == missing, keys
        assert {event["cache_dir"] for event in sweep.events("load")} <= {cache}
        first = Sweep(tmp_path / str(number), entry, **keys)
        first.run(status=status)
        assert essence(sweep.curves("--all")) == essence(first.curves()), keys


def test_auto_follows_a_new_maximum_and_budget(tmp_path):
    entry = model(latency=[20, 1])
    sweep = Sweep(tmp_path, entry, **AUTO, latency_budget_ms=60)
    sweep.run()
    assert sweep.curve()["recommended_batch"] in (39, 40)

    sweep.write(entry, **{**AUTO, "max_batch_size": 16}, latency_budget_ms=60)
    assert set(rerun(sweep)[1]) <= {16}
    assert sweep.curve()["recommended_batch"] == max(statuses(sweep.curve())) == 16

    for budget in (30, 45, 70, 25, 50, 80, 33, 60):
        sweep.write(entry, **AUTO, latency_budget_ms=budget)
        sweep.run()
        curve = sweep.curve()
        assert 0.93 * (budget - 20) <= curve["recommended_batch"] <= budget - 20
        assert curve["budget_verified"]
    assert rerun(sweep)[1] == []

    sweep.write(entry, **AUTO)
    assert rerun(sweep)[1] == []
    assert sorted(statuses(sweep.curve())) == [1, 2, 4, 8, 16, 32, 64]
    scanned = [point["batch"] for point in sweep.curve()["points"] if point["stage"] == 0]
    assert len(scanned) == len(set(scanned))


def test_another_tolerance_judges_the_stored_outputs(tmp_path):
    entry = model(outputs=True, wrong_from=4)
    sweep = Sweep(tmp_path, entry, batch_sizes=[1, 4], tolerance=False)
    sweep.run()
    sweep.write(entry, batch_sizes=[1, 4])
    log, sizes = rerun(sweep)
    assert sizes == [1, 4] and "no outputs were stored" in log
    for tolerance, status in [({"atol": 2}, "ok"), (False, "ok"), (None, "wrong")]:
        sweep.write(entry, batch_sizes=[1, 4], tolerance=tolerance)
        assert rerun(sweep)[1] == []
        assert statuses(sweep.curve()) == {1: "ok", 4: status}
        assert sweep.curve()["recommended_batch"] == (4 if status == "ok" else 1)
        assert ("unchecked" in counted(sweep.curve())[0]["flags"]) == (tolerance is False)


def test_merge_compare_and_health_take_a_curve_that_grew(tmp_path):
    keys = {"placement": "per_device"}
    sweep = Sweep(tmp_path, model(), batch_sizes=[1, 2, 16], **keys)
    sweep.run(ranks=3)
    shutil.copy(sweep.output, tmp_path / "before.h5")
    sweep.write(model(), batch_sizes=[1, 2, 4], **keys)
    sweep.run(ranks=3)
    batchsweep("merge", "results.h5", "before.h5", "-o", "both.h5", cwd=tmp_path)
    merged = batchsweep("report", "both.h5", "--format", "json", "--all", cwd=tmp_path)
    assert json.loads(merged.stdout)["curves"] == sweep.curves()
    assert [curve["recommended_batch"] for curve in sweep.curves()] == [4, 4, 4]
    batchsweep("compare", "both.h5", "results.h5", cwd=tmp_path)
    batchsweep("health", "both.h5", cwd=tmp_path)


def test_one_line_says_what_changed(tmp_path):
    def entry(latency):
        keys = {"files": ["a.bin", "b.bin"], "backends": ["x", "y"]}
        return model(keys=keys, versions_file="versions.json", latency=latency)

    def change():
        log, sizes = rerun(sweep)
        (line,) = lines_with("measured again", log)
        assert sizes == [1, 1] and "m / x and 1 other curve" in line
        return line

    for name, text in {"a.bin": "1", "b.bin": "1", "versions.json": '{"lib": "1.0"}'}.items():
        (tmp_path / name).write_text(text)
    sweep = Sweep(tmp_path, entry([1, 1]), batch_sizes=[1])
    assert "again" not in sweep.run().stderr
    (tmp_path / "b.bin").write_text("2")
    line = change()
    assert "b.bin has changed" in line and "a.bin" not in line
    sweep.write(entry([2, 1]), batch_sizes=[1])
    assert change().endswith("options.latency was [1,1], and is now [2,1]")
    cache = sweep.events("load")[0]["cache_dir"]
    sweep.write(entry([2, 1]), batch_sizes=[1], measure={"num_steps": 4, "warmup_samples": 1})
    assert change().endswith("measure.num_steps was 3, and is now 4")
    assert cache in {event["cache_dir"] for event in sweep.events("load")}
    (tmp_path / "versions.json").write_text('{"lib": "1.1"}')
    assert change().endswith("lib was 1.0, and is now 1.1")
    (tmp_path / "versions.json").write_text('{"lib": "1.0"}')
    assert rerun(sweep)[1] == []
    log = sweep.run(env={"BATCHSWEEP_DEVICE_CLASS": "other"}).stderr
    assert "the device class was" in log and "and is now other" in log


def weights_probe(tmp_path, actions):
    """A double whose speed is the number in w.pt, which it keeps in its cache as a compiler might.
    `actions` are run at the given loads."""
    (tmp_path / "w.pt").write_text("10")
    (tmp_path / "probe.py").write_text(f"""
import os, runpy, shutil
double = runpy.run_path({DOUBLE[-1]!r})
def load(self, request):
    loads = sum('"op": "load"' in line for line in open("events.jsonl"))
    before, after = {actions!r}.get(loads, ("", ""))
    os.system(before)
    engine = request["cache_dir"] + "/engine"
    if not os.path.exists(engine):
        shutil.copy("w.pt", engine)
    self.options["latency"] = [float(open(engine).read()), 0]
    os.system(after)
    return {{}}
double["Probe"].load = load
double["main"]()
""")
    command = [sys.executable, "-S", "probe.py", "--state-dict", "w.pt"]
    entry = model(keys={"command": command, "backends": ["x", "y"]})
    return Sweep(tmp_path, entry, batch_sizes=[1, 2])


def latencies(sweep):
    return {point["mean_ms"] for curve in sweep.curves() for point in counted(curve)}


def test_weights_that_are_replaced_during_a_run_are_measured_anew(tmp_path):
    sweep = weights_probe(tmp_path, {2: ("printf 1 > w.pt", "")})
    assert "w.pt was written during the run" in sweep.run().stderr
    assert latencies(sweep) == {1} and len(sweep.curves()) == 2
    (tmp_path / "w.pt").write_text("10")
    (tmp_path / "events.jsonl").write_text('{"op": "load"}\n' * 9)
    assert "Measured 2 points and reused 2" in sweep.run().stderr
    assert latencies(sweep) == {10}


def test_weights_that_are_replaced_and_restored_leave_no_trace(tmp_path):
    sweep = weights_probe(tmp_path, {2: ("mv w.pt kept; printf 1 > w.pt", "mv kept w.pt")})
    sweep.run()
    assert latencies(sweep) == {10} and len(sweep.curves("--all")) == 2


def test_a_file_that_the_probe_keeps_writing_does_not_stop_the_sweep(tmp_path):
    sweep = weights_probe(tmp_path, dict.fromkeys(range(20), ("", "printf 0 >> w.pt")))
    assert "w.pt keeps changing" in sweep.run().stderr
    assert [statuses(curve) for curve in sweep.curves()] == [{1: "ok", 2: "ok"}] * 2


def test_external_onnx_weights_are_watched_too(tmp_path):
    weights = onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [1], bytes(4), raw=True)
    x, y = (onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 1]) for n in "xy")
    add = onnx.helper.make_node("Add", ["x", "w"], ["y"])
    graph = onnx.helper.make_graph([add], "g", [x], [y], [weights])
    opsets = [onnx.helper.make_opsetid("", 17)]
    saved = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    external = {"save_as_external_data": True, "location": "w.data", "size_threshold": 0}
    onnx.save(saved, tmp_path / "m.onnx", **external)
    launcher = ["sh", "-c", 'mkdir once && printf AAAA > w.data; exec "$@"', "sh"]
    sweep = Sweep(tmp_path, {"onnx": "m.onnx", "launcher": launcher}, batch_sizes=[1, 2])
    assert "w.data was written during the run" in sweep.run().stderr
    assert "Measured 0 points" in sweep.run().stderr
    (tmp_path / "w.data").write_bytes(bytes(4))
    assert "Measured 2 points" in sweep.run().stderr


def test_a_file_that_looks_like_a_log_is_measured_again_or_warned_of(tmp_path):
    files = {"--prompts": "p.jsonl", "--table": "t.csv", "--log": "calls.txt"}
    for name in files.values():
        (tmp_path / name).write_text("1")
    command = [*DOUBLE, *[word for pair in files.items() for word in pair]]
    sweep = Sweep(tmp_path, model(keys={"command": command}), batch_sizes=[1])
    sweep.run()
    (tmp_path / "calls.txt").write_text("2")
    log, sizes = rerun(sweep)
    assert sizes == [] and "warning" not in log
    (tmp_path / "t.csv").write_text("2")
    log, sizes = rerun(sweep)
    assert sizes == [] and "list it under `files`" in lines_with("t.csv", log)[0]
    (tmp_path / "p.jsonl").write_text("2")
    log, sizes = rerun(sweep)
    assert sizes == [1] and "p.jsonl has changed" in log


@pytest.mark.parametrize(
    "words", [["--model-dir", "hf"], ["model.path=hf/w.pt"], ["--weights", "a,hf/w.pt"]]
)
def test_a_change_in_a_folder_or_within_an_argument_is_warned_of(tmp_path, words):
    for name in "hf", "logs":
        (tmp_path / name).mkdir()
        (tmp_path / name / "w.pt").write_text("1")
    command = [*DOUBLE, *words, "--output-dir", "logs", "--root", "."]
    sweep = Sweep(tmp_path, model(keys={"command": command}), batch_sizes=[1])
    sweep.run()
    (tmp_path / "logs" / "w.pt").write_text("2")
    assert "warning" not in rerun(sweep)[0]
    (tmp_path / "hf" / "w.pt").write_text("2")
    assert "hf/w.pt was written since the last run" in rerun(sweep)[0]


def test_one_line_names_the_earlier_name_of_a_model(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    sweep.run()
    sweep.write({**model(), "name": "renamed"}, model("other", latency=[3, 1]), batch_sizes=[1])
    (line,) = lines_with("measured again", rerun(sweep)[0])
    assert line.startswith("renamed") and line.endswith("under another name, m")


def test_a_backend_that_ran_an_earlier_version_of_the_model_is_marked(tmp_path):
    def caveats(backends, **options):
        sweep.write(model(keys={"backends": backends}, **options), batch_sizes=[1])
        sweep.run()
        report = batchsweep("report", sweep.output, "--format=json").stdout
        return json.loads(report)["decisions"][0]["caveats"]

    sweep = Sweep(tmp_path)
    assert "mixed" not in caveats(["a", "b"])
    assert "mixed" in caveats(["a"], latency=[9, 1])
    assert "mixed" not in caveats(["a", "b"], latency=[9, 1])


@pytest.mark.parametrize("by", ["job", "spec"])
def test_more_memory_tries_an_oom_again(tmp_path, by):
    def with_memory(mib):
        sweep.write(entry, batch_sizes=[1, 2, 4], memory_limit_mb=mib if by == "spec" else None)
        return rerun(sweep, env={"SLURM_MEM_PER_NODE": mib})

    entry = model(faults=[{"do": "oom", "batch": 2, "times": 2}])
    sweep = Sweep(tmp_path)
    with_memory(500)
    assert with_memory(500)[1] == [] and statuses(sweep.curve())[2] == "oom"
    log, sizes = with_memory(2000)
    assert sizes == [2, 4] and "batch 2 (oom) is tried again: a probe's memory was" in log
    assert with_memory(1000)[1] == ([2, 4] if by == "spec" else [])


def test_fewer_cpu_workers_have_room_for_a_batch_that_did_not_fit(tmp_path):
    entry = {"name": "m", "copy": {"bytes_per_item": 1 << 20}}
    sweep = Sweep(tmp_path, entry, batch_sizes=[1, 150])
    job = {"SLURM_MEM_PER_NODE": 1200}
    sweep.run(ranks=4, env=job)
    assert statuses(sweep.curve())[150] == "oom"
    assert "was 240 MiB, and is now 960 MiB" in sweep.run(env=job).stderr
    assert statuses(sweep.curve())[150] == "ok"


def test_a_longer_timeout_tries_the_point_again(tmp_path):
    entry = model(faults=[{"do": "hang", "batch": 2, "times": 2}])
    sweep = Sweep(tmp_path, entry, batch_sizes=[1, 2, 4], point_timeout_s=1)
    assert "is old" not in sweep.run().stderr
    sweep.write(entry, batch_sizes=[1, 2, 4], point_timeout_s=1, load_timeout_s=9999)
    log, sizes = rerun(sweep)
    assert sizes == [] and "--retry-failed" in lines_with("is old", log)[0]
    sweep.write(entry, batch_sizes=[1, 2, 4], point_timeout_s=60)
    log, sizes = rerun(sweep)
    assert sizes == [2, 4] and "point_timeout_s was 1, and is now 60" in log


def test_a_model_that_loads_again_is_measured(tmp_path):
    sweep = Sweep(tmp_path, model(versions_file="module.json"), batch_sizes=[1, 2])
    sweep.run(status=3)
    log = sweep.run(status=3).stderr
    assert "Measured 0 points" in log and "--retry-failed" in lines_with("is old", log)[0]
    (tmp_path / "module.json").write_text("{}")
    log, sizes = rerun(sweep)
    assert sizes == [1, 2] and "did not load in an earlier run" in log and "is old" not in log


def test_a_cleared_disk_and_another_search_path_try_their_failures_again(tmp_path):
    def failing(name, message):
        text = json.dumps({"ok": False, "error": "failed", "message": message})
        return model(name, faults=[{"do": "say", "text": text, "batch": 2, "times": 1}])

    disk = failing("disk", "OSError: [Errno 28] No space left on device")
    sweep = Sweep(tmp_path, disk, failing("path", "no compiler"), batch_sizes=[1, 2])
    sweep.run()
    log, sizes = rerun(sweep)
    assert sizes == [2] and "a disk was full" in log and "path / " in lines_with("is old", log)[0]
    log, sizes = rerun(sweep, env={"CXX": "mended++"})
    assert sizes == [2] and "and is now mended++" in log
    assert [statuses(curve) for curve in sweep.curves()] == [{1: "ok", 2: "ok"}] * 2


def test_a_failure_stays_old_while_the_cache_disk_is_full(tmp_path):
    mount = 'mount -t tmpfs -o size=64k tmpfs cache && exec "$@"'
    full = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    (tmp_path / "cache").mkdir()
    need(not subprocess.run([*full, "true"], cwd=tmp_path).returncode, "cannot mount a small disk")
    fault = {"do": "exit", "text": "No space left on device", "batch": 2, "times": 2}
    sweep = Sweep(tmp_path, model(faults=[fault]), batch_sizes=[1, 2])
    sweep.run("--cache-dir=cache", prefix=full)
    log, sizes = rerun(sweep, "--cache-dir=cache", prefix=full)
    assert sizes == [] and "--retry-failed" in lines_with("is old", log)[0]
    assert rerun(sweep, "--cache-dir=cache")[1] == [2]


@pytest.mark.parametrize("stop", ["time limit", "kill"])
def test_a_long_verification_goes_on_where_it_stopped(tmp_path, stop):
    def verification():
        points = sweep.curve()["points"] if sweep.journal.exists() and sweep.curves() else []
        return [point for point in points if point["stage"] == 2]

    entry = model(latency=[15, 0], sleep=1)
    sweep = Sweep(tmp_path, entry, batch_sizes=[1], search="auto", latency_budget_ms=100)
    if stop == "kill":
        run = sweep.start()
        wait_until(verification, "a part", period=0.1)
        run.kill()
        run.wait()
        sweep.run()
    else:
        ends = (sweep.run("--time-limit", 3, status=None).returncode for _ in range(30))
        assert next(ends) == 75 and 0 in ends
    assert sweep.curve()["budget_verified"]
    assert sum(point["samples_kept"] for point in verification()) <= 300
    with h5py.File(sweep.output) as file:
        points = file["points"][:]
    assert len(set(points["run"][points["stage"] == 2])) > 1
