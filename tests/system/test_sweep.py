"""A sweep from end to end: sharing work out, the strategies, and what is stored and shown."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import h5py
import pytest
from harness import BATCHSWEEP, ROOT, batchsweep, command, environment
from sweeps import Sweep, essence, model, statuses

VECTORS = ROOT / "tests" / "vectors"


@pytest.mark.parametrize("ranks", [None, 4])
def test_every_reference_vector(tmp_path, ranks):
    stops = json.loads((VECTORS / "stop.json").read_text())
    climbs = json.loads((VECTORS / "saturation.json").read_text())
    models = [
        model(
            case["name"],
            {"measure": {"strategy": case["strategy"], **case["params"]}, "batch_sizes": [1]},
            trace=case["latencies_ms"],
        )
        for case in stops
    ] + [
        model(
            case["name"],
            {
                "search": {"strategy": "saturation", **case["params"]},
                "batch_sizes": [batch for batch, _ in case["curve"]],
            },
            curve=dict(case["curve"]),
        )
        for case in climbs
    ]
    sweep = Sweep(tmp_path, *models)
    sweep.run(ranks=ranks)
    curves = {curve["model"]: curve for curve in sweep.curves()}
    asked = {}
    for event in sweep.events("run"):
        asked[event["name"]] = asked.get(event["name"], 0) + event["count"]
    for case in stops:
        (point,), expect = curves[case["name"]]["points"], case["expect"]
        assert point["samples_taken"] == asked[case["name"]] == expect["samples_taken"]
        assert point["samples_kept"] == expect["kept_count"]
        assert point["status"] == ("ok" if expect["stable"] else "unstable")
        assert point["mean_ms"] == pytest.approx(expect["mean_ms"], rel=1e-5)
    for case in climbs:
        curve = curves[case["name"]]
        assert max(statuses(curve)) == case["expect"]["last_batch_profiled"]
        assert curve["best_batch"] == case["expect"]["best_batch"]


def test_many_workers_give_one_workers_answer(tmp_path):
    models = [
        model("climb", {"search": "saturation"}, point_s=0.02),
        model("fit", {"search": "till_oom"}, capacity=100, point_s=0.02),
        model("every", {"batch_sizes": [1, 3, 9, 27, 81]}, capacity=20),
    ]
    one, many = Sweep(tmp_path / "one", *models), Sweep(tmp_path / "many", *models)
    one.run()
    many.run(ranks=5)
    assert essence(many.curves()) == essence(one.curves())
    assert many.curve("fit")["max_batch"] == 100
    assert statuses(many.curve("every")) == {1: "ok", 3: "ok", 9: "ok", 27: "oom"}
    assert all(point["role"] == "search" for curve in one.curves() for point in curve["points"])


def test_one_curve_is_spread_and_each_worker_loads_once(tmp_path):
    sweep = Sweep(tmp_path, model(point_s=0.1), batch_sizes=list(range(1, 17)))
    sweep.run(ranks=3)
    assert {point["rank"] for point in sweep.curve()["points"]} == {0, 1, 2}
    assert sorted(event["rank"] for event in sweep.events("load")) == [0, 1, 2]
    assert sorted(event["batch"] for event in sweep.events("prepare")) == list(range(1, 17))


def test_classes_are_never_mixed_and_both_placements_work(tmp_path):
    sweep = Sweep(
        tmp_path,
        model("shared"),
        model("own", {"placement": "per_device"}),
        model("picky", {"device_classes": ["b*"]}),
        batch_sizes=[1, 2, 4],
    )

    def part(ranks, name):
        return ["-n", ranks, "-x", f"BATCHSWEEP_DEVICE_CLASS={name}", *command("run", "spec.json")]

    launch = ["mpirun", "--oversubscribe", *part("2", "alpha"), ":", *part("1", "beta")]
    subprocess.run(launch, cwd=tmp_path, env=environment(), check=True, timeout=120)
    curves = sweep.curves()
    assert sorted((c["model"], c["device_class"]) for c in curves) == [
        *[("own", "alpha"), ("own", "alpha"), ("own", "beta")],
        *[("picky", "beta"), ("shared", "alpha"), ("shared", "beta")],
    ]
    for curve in curves:
        assert len(curve["points"]) == 3
        for point in curve["points"]:
            assert (point["rank"] == 2) == (curve["device_class"] == "beta")
            assert curve["device"] == (point["device"] if curve["model"] == "own" else None)


def test_the_file_holds_every_sample_and_the_provenance(tmp_path):
    trace = [9.0, 2.0, 3.0, 4.0]
    sweep = Sweep(tmp_path, model(trace=trace), batch_sizes=[1, 2])
    done = sweep.run(ranks=2)
    assert "rank 1" in done.stderr and "Measured 2 points and reused 0" in done.stderr
    assert done.stdout == batchsweep("report", sweep.output).stdout
    with h5py.File(sweep.output) as file:
        assert file.attrs["format_version"] == 1
        for point in file["points"][:]:
            start, count = point["samples_offset"], point["samples_count"]
            assert list(file["samples"][start : start + count]) == trace
            assert point["mean_ms"] == 3
        (run,) = file["runs"][:]
        assert json.loads(run["spec"])["models"][0]["options"]["trace"] == trace
        assert (run["ranks"], run["outcome"]) == (2, b"done")
        assert len(file["devices"]) == 2


def test_a_probe_gets_its_own_cores_and_none_of_the_launchers_variables(tmp_path):
    sweep = Sweep(tmp_path, model(), placement="per_device", batch_sizes=[1], memory_limit_mb=512)
    done = sweep.run(ranks=2, env={"KEPT": "yes"})
    first, second = sweep.events("load")
    for load in first, second:
        assert not [name for name in load["environment"] if name.startswith(("OMPI_", "PMIX_"))]
        assert load["environment"]["KEPT"] == "yes"
        assert load["device"]["memory_limit_bytes"] == 512 << 20
        assert Path(load["cache_dir"]).is_dir()
    shared = bool(set(first["cpus"]) & set(second["cpus"]))
    assert shared == ("share cores" in done.stderr)


def test_a_fixed_batch_axis_gives_its_one_point(tmp_path):
    sweep = Sweep(tmp_path, model(load={"fixed_batch": 6, "warning": "export it anew"}))
    done = sweep.run(ranks=3)
    assert done.stderr.count("export it anew") == 1
    assert statuses(sweep.curve()) == {6: "ok"}
    assert {event["batch"] for event in sweep.events("prepare")} == {6}


def test_a_wrong_output_is_never_recommended(tmp_path):
    sweep = Sweep(tmp_path, model(outputs=True, wrong_from=8), max_batch_size=16)
    sweep.run(ranks=2)
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok", 4: "ok", 8: "wrong", 16: "wrong"}
    assert sweep.curve()["recommended_batch"] == 4


def test_smoke_tries_one_point_and_stores_nothing(tmp_path):
    sweep = Sweep(tmp_path, model("a"), model("b", {"batch_sizes": [4, 8]}))
    sweep.run("--smoke", ranks=2)
    assert sorted((e["name"], e["batch"]) for e in sweep.events("prepare")) == [("a", 1), ("b", 4)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.jsonl", "spec.json"]


def test_a_named_backend_without_its_device_fails_its_curve_only(tmp_path):
    product = {"name": "p", "bmm": {"m": 4, "k": 4, "n": 4}, "backends": ["cublas"]}
    sweep = Sweep(tmp_path, product, model(), batch_sizes=[1])
    assert "needs a GPU" in sweep.run(status=3).stdout
    assert (sweep.curve("p")["status"], sweep.curve()["status"]) == ("failed", "complete")


@pytest.mark.parametrize(
    "args, env, cause",
    [
        (["missing.json"], {}, "missing.json"),
        (["bad.json"], {}, "did you mean"),
        (["spec.json", "-o", "spec.json"], {}, "spec.json"),
        (["spec.json", "-o", "spec.json/r.h5"], {}, "spec.json"),
        (["spec.json", "--time-limit", "soon"], {}, "H:MM:SS"),
        (["spec.json", "--frseh"], {}, "--fresh"),
        (["spec.json"], {"CUDA_VISIBLE_DEVICES": "GPU-absent"}, "was given GPUs"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, args, env, cause):
    Sweep(tmp_path, model())
    (tmp_path / "bad.json").write_text(json.dumps({"models": [model()], "batch_size": [1]}))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = batchsweep("run", *args, ranks=3, cwd=tmp_path, env=env, status=2)
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("batchsweep:")]
    assert cause in message
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_tasks_that_mpi_does_not_see_are_refused(tmp_path):
    done = Sweep(tmp_path, model()).run(env={"SLURM_STEP_NUM_TASKS": 4}, status=2)
    assert "--mpi=pmix" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["spec.json"]


@pytest.mark.parametrize("per_core", [1, 2])
def test_a_probe_gets_a_thread_for_each_core_of_its_cpus(tmp_path, per_core):
    cpus = os.sched_getaffinity(0)
    topology = f"core:{max(cpus) + 1} pu:{per_core}"
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    sweep.run(env={"HWLOC_SYNTHETIC": topology})
    with h5py.File(sweep.output) as file:
        assert list(file["points"]["threads"]) == [len({cpu // per_core for cpu in cpus})]


def test_verbose_traces_the_decisions_and_changes_none(tmp_path):
    models = [model("flat", {"search": "saturation"}), model("small", capacity=4)]
    quiet, verbose = Sweep(tmp_path / "quiet", *models), Sweep(tmp_path / "verbose", *models)
    assert "trace:" not in quiet.run(ranks=2).stderr
    done = verbose.run("--verbose", "--format", "json", ranks=2)
    assert json.loads(done.stdout)["curves"]
    assert essence(verbose.curves()) == essence(quiet.curves())
    assert "trace: phase: measure\n" in done.stderr
    for curve in verbose.curves():
        lines = re.findall(rf"^trace: {curve['model']} / \S+: (.*)", done.stderr, re.MULTILINE)
        for batch in statuses(curve):
            given = rf"rank [01] gets \w+ batch {batch}\b[^:]*: \w"
            assert any(re.match(given, line) for line in lines), done.stderr


def test_ranks_of_different_versions_are_refused(tmp_path):
    Sweep(tmp_path, model())
    version = batchsweep("--version").stdout.split()[1].encode() + b" (messages"
    other = tmp_path / "other"
    other.write_bytes(BATCHSWEEP.read_bytes().replace(version, b"X" + version[1:]))
    other.chmod(0o755)
    launch = [*command("run", "spec.json", ranks=1), ":", "-n", "1", other, "run", "spec.json"]
    done = subprocess.run(launch, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 2 and "the same version" in done.stderr


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_gets_a_bar_and_a_log_gets_lines(tmp_path, ranks):
    sweep = Sweep(tmp_path, model(point_s=0.15), batch_sizes=[1, 2, 3, 4])
    ours, theirs = pty.openpty()
    launch = command("run", "spec.json", ranks=ranks)
    process = subprocess.Popen(
        launch, cwd=tmp_path, env=environment(), stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    try:
        while chunk := os.read(ours, 4096):
            shown += chunk
    except OSError:
        os.close(ours)
    assert process.wait() == 0 and b"] 0/1 curves" in shown
    logged = sweep.run("--fresh", ranks=ranks).stderr
    assert "\x1b" not in logged and "batch 4:" in logged
