"""`batchsweep report`, on result files with made-up figures."""

import csv
import io
import json

import pytest
from harness import batchsweep
from made_up import STARTED, Sweep

# Throughputs 1000, 1600, 2000, 2020 and 1600.
CLIMB = {1: 1.0, 2: 1.25, 4: 2.0, 8: 8 / 2.02, 16: 10.0}


def slowed(factor):
    return {batch: ms * factor for batch, ms in CLIMB.items()}


@pytest.fixture
def sweep():
    return Sweep()


@pytest.fixture
def report(sweep, tmp_path):
    def run(*args, status=0):
        return batchsweep("report", sweep.write(tmp_path / "r.h5"), *args, status=status)

    return run


def parsed(report, *args, key="decisions", status=0):
    return json.loads(report("--format", "json", *args, status=status).stdout)[key]


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_json_has_the_public_fields(sweep, report):
    curve = sweep.curve("m", "a", variant={"dims": {"n": 8}})
    sweep.point(curve, 32, 1.0, role="surplus")
    sweep.point(curve, 4, 2.0, role="confirm", stage=1, flags="fresh,unchecked")
    for batch, outcome in reversed({**CLIMB, 20: "oom"}.items()):
        sweep.point(curve, batch, outcome)
    (found,) = parsed(report, key="curves")
    expected = {
        "model": "m",
        "variant": {"dims": {"n": 8}},
        "backend": "a",
        "device_class": "toy",
        "gpus": 1,
        "device": None,
        "fingerprint": "run-print",
        "status": "complete",
        "stop_reason": "saturated",
        "best_batch": 8,
        "best_throughput": pytest.approx(2020),
        "recommended_batch": 4,
        "budget_verified": None,
        "max_batch": 16,
    }
    assert {key: found[key] for key in expected} == expected
    points = found["points"]
    assert [point["batch"] for point in points] == [1, 2, 4, 4, 8, 16, 20, 32]
    expected = {
        "status": "ok",
        "role": "confirm",
        "samples_taken": 30,
        "samples_kept": 20,
        "mean_ms": 2,
        "p50_ms": 2,
        "p99_ms": 2.2,
        "throughput": 2000,
        "interval": [1980, 2020],
        "flags": ["fresh", "unchecked"],
        "rank": 0,
        "host": "node0",
        "device": "run-device-0",
        "message": None,
    }
    assert {key: points[3][key] for key in expected} == expected
    assert points[6]["throughput"] is points[6]["interval"] is None


def test_precisions_compete_and_dims_do_not(sweep, report):
    for size in (8, 16):
        for backend, dtype, factor in [("a", "fp32", 4), ("a", "fp16", 2), ("b", "fp16", 1)]:
            variant = {"dtype": dtype, "dims": {"n": size}}
            sweep.curve("m", backend, slowed(factor), variant, backend_order="ab".index(backend))
    first, second = parsed(report)
    assert (first["dims"], second["dims"]) == ("n=8", "n=16")
    assert (first["backend"], first["dtype"], first["batch"]) == ("b", "fp16", 4)
    assert (first["baseline"], first["speedup"]) == ("a", 2)
    assert first["speedup_over_source"] == second["speedup_over_source"] == 4
    assert first["tied_batches"] == [8]
    text = report().stdout
    assert "Recommendations on toy (dtype fp16, baseline a)" in text
    assert "m n=8 b 4 2000 2.200 4.00x 2.00x a (0.50x) 8" in rows(text)
    assert "m n=8 a fp32 4 500 1.00x 1.00x 8 16 saturated" in rows(text)
    assert "m n=16 a fp32 4 500 1.00x 1.00x 8 16 saturated" in rows(text)
    assert "without a server's queueing" in text


def test_ties_and_the_baseline(sweep, report):
    sweep.curve("tied", "a", slowed(1.005))
    sweep.curve("tied", "torch-compile", CLIMB)
    sweep.curve("named", "a", CLIMB, baseline="c")
    sweep.curve("named", "c", slowed(3), baseline="c")
    sweep.curve("alone", "a", {1: 1.0, 2: 1.0})
    tied, named, alone = parsed(report)
    assert tied["baseline"] == "torch-compile" and tied["runner_up"]["tie"]
    assert named["speedup"] == pytest.approx(3) and not named["runner_up"]["tie"]
    assert alone["runner_up"]["batch"] == 1
    text = report().stdout
    assert "a (tie)" in text and "batch 1 (0.50x)" in text


def test_a_budget_after_the_fact(sweep, report):
    curve = sweep.curve("m", "a", CLIMB, latency_budget_ms=100.0)
    sweep.point(curve, 1, 1.0, role="confirm", stage=1, samples_kept=280)
    for budget, batch, caveats in [
        (2, 2, ["unverified"]),
        (1.2, 1, []),
        (1, None, ["over budget"]),
    ]:
        (decision,) = parsed(report, "--latency-budget-ms", budget)
        (found,) = parsed(report, "--latency-budget-ms", budget, key="curves")
        assert (decision["batch"], decision["caveats"]) == (batch, caveats)
        assert (found["recommended_batch"], found["budget_verified"]) == (batch, not caveats)
    assert "too few to verify" in report().stdout
    assert "m >= 1.100 over budget" in rows(report("--latency-budget-ms", 1).stdout)


def test_gangs_bandwidths_and_operations(sweep, report):
    sweep.curve("m", "a", {8: 1.0})
    gang = sweep.curve("m", "a", variant={"parallel": "data"}, gpus=4)
    memory = {"memory_bytes": 19 << 30, "memory_limit_bytes": 20 << 30}
    sweep.point(gang, 24, 1.0, flops=5e9, joules_per_item=0.25, **memory)
    links = sweep.curve("links", "nccl", settings={"allreduce": {}}, gpus=8)
    sweep.point(links, 1, 2.0, bytes=2e8)
    sweep.point(links, 2, 8.0, bytes=4e8)
    _, four, eight = parsed(report, "--price", "toy=3.6")
    expected = {
        "scaling_efficiency": 0.75,
        "tflops": 5,
        "headroom": 0.05,
        "joules_per_item": 0.25,
        "cost_per_million": 4 * 3.6 / 3600 / 24000 * 1e6,
    }
    assert {key: four[key] for key in expected} == pytest.approx(expected)
    assert four["caveats"] == ["near limit"]
    assert (eight["algbw_gb_s"], eight["busbw_gb_s"]) == pytest.approx((100, 175))
    assert "2 8 250 381 MiB 50 87.50" in rows(report("--points").stdout)
    assert max(map(len, report("--price", "1").stdout.splitlines())) <= 120


def test_classes_from_several_files_and_older_curves(sweep, report, tmp_path):
    sweep.curve("m", "a", slowed(0.1))
    sweep.curve("canary", "a", CLIMB, kind="canary")
    later = Sweep("later")
    later.curve("m", "a", slowed(2), planned=STARTED + 60)
    later.curve("m", "a", CLIMB, device_class="big toy")
    other = later.write(tmp_path / "later.h5")
    text = report(other, "--price", "*=1", "--price", "BIG*=3").stdout
    assert "m 2.00x 1.4% 2000 1000 1.50x" in rows(text)
    assert "run-print" not in text and "canary" not in text
    assert "run-print" in report(other, "--all").stdout
    curves = parsed(report, other, "--all", key="curves")
    assert [(one["fingerprint"], one["current"]) for one in curves][1:] == [
        ("later-print", True),
        ("run-print", False),
    ]
    assert len(parsed(report, other, "--filter-out", "device_class:toy")) == 1


def test_failures_are_grouped_by_cause(sweep, report):
    sweep.curve("fits", "a", {1: 1.0, 2: "oom"}, message="export a dynamic batch axis")
    for model in ("x", "y"):
        message = f"n0 d: {model} / a / batch 1: cannot map {ord(model)} bytes; log: {model}.log"
        curve = sweep.curve(model, "a", status="failed", message=message)
        sweep.point(curve, 1, "failed", message=message, log=f"{model}.log")
    sweep.curve("idle", "a", status="failed", message="needs 8 devices; the job has 1")
    sweep.point(sweep.curve("huge", "a", status="failed"), 1, "oom", log="huge.log")
    text = report(status=3).stdout
    assert (
        "Remarks\n"
        "  export a dynamic batch axis\n"
        "    fits / a\n\n"
        "Failures, by cause\n"
        "  failed: cannot map 120 bytes\n"
        "    x / a, batch 1 (node0); log: x.log\n"
        "    y / a, batch 1 (node0); log: y.log\n"
        "      cannot map 121 bytes\n"
        "  needs 8 devices; the job has 1\n"
        "    idle / a\n"
        "  out of memory\n"
        "    huge / a, batch 1 (node0); log: huge.log\n\n"
        "1 curve ran until the memory was full, a normal end for a search.\n"
    ) in text
    report("--filter-in", "model:fits")


def test_a_note_is_explained_once(sweep, report):
    for device_class in ("toy", "big toy"):
        sweep.point(sweep.curve("m", "a", device_class=device_class), 1, 1.0, flags="unchecked")
    assert report().stdout.count("no output to check") == 1
    sweep.curve("m", "checked", {1: 0.5})
    assert "no output to check\n    m / a on toy\n" in report().stdout


def test_minor_figures_do_not_widen_the_recommendations(sweep, report):
    curve = sweep.curve("m", "a")
    for batch in (1, 2):
        sweep.point(curve, batch, 1.0, flops=5e9, memory_bytes=1 << 20, memory_limit_bytes=1 << 30)
    recommendations, backends = report().stdout.split("Every backend")
    assert "headroom" not in recommendations and "TFLOP/s" not in recommendations
    assert "m a 2 2000 5 2 2 saturated" in rows(backends)
    tight = {"flops": 5e9, "memory_bytes": 3 << 28, "memory_limit_bytes": 1 << 30}
    sweep.point(sweep.curve("tight", "a"), 1, 1.0, **tight)
    assert "tight a 1 1000 1.100 768 MiB 25.0% 5" in rows(report().stdout)


def test_points_carry_their_telemetry(sweep, report):
    readings = {
        "sm_clock_mhz": 1200,
        "memory_clock_mhz": 2600,
        "temperature_c": 88,
        "throttle": "thermal",
        "other_processes": 2,
    }
    sweep.point(sweep.curve("m", "a"), 1, 1.0, **readings)
    assert readings.items() <= parsed(report, key="curves")[0]["points"][0].items()
    (row,) = csv.DictReader(io.StringIO(report("--points", "--format", "csv").stdout))
    assert all(row[key] == str(value) for key, value in readings.items())


def test_flags_partial_curves_and_sustained_runs(sweep, report):
    curve = sweep.curve("m", "a", {1: 1.0, 2: 1.0}, status="partial", stop_reason="")
    sweep.point(curve, 2, 1.2, flags="sustained,throttled", elapsed_s=3.0, samples_kept=99)
    sweep.point(curve, 1, 9.0, flags="disturbed,superseded", role="surplus")
    assert parsed(report)[0]["caveats"] == ["partial", "noisy", "sags", "throttled"]
    text = report().stdout
    assert "disturbed, and measured again\n    m / a, batch 1" in text
    assert "1, for 3.0 s of device time" in text


def test_points_by_backend(sweep, report):
    sweep.curve("m", "a", {1: 1.0, 2: 1.25})
    sweep.curve("m", "b", {1: 2.0, 2: "oom"})
    assert rows(report("--points").stdout)[2:5] == [
        "batch a ms b ms a items/s b items/s recommended for",
        "1 1 2 1000 500 b",
        "2 1.250 oom 1600 - a",
    ]
    sweep.curve("m", "c", {4: 4.0})
    assert "m on toy: items/s" in report("--points").stdout
    table = list(csv.DictReader(io.StringIO(report("--points", "--format", "csv").stdout)))
    assert [(row["backend"], row["batch"], row["mean_ms"]) for row in table][1:4] == [
        ("a", "2", "1.25"),
        ("b", "1", "2"),
        ("b", "2", ""),
    ]
    assert (table[0]["interval_low"], table[0]["interval_high"]) == ("990", "1010")


@pytest.mark.parametrize("flags", [[], ["--points"]])
def test_shapes_of_one_batch_size_share_a_table(sweep, report, flags):
    for model, batch, k in [("qk", 192, 64), ("av", 12, 32)]:
        for backend, ms in [("torch-eager", 1.5), ("torch-compile", 2.5)]:
            sweep.curve(model, backend, {batch: ms}, settings={"bmm": {"m": 8, "k": k, "n": 4}})
    assert (
        "Mean ms by backend on toy\n"
        "model  batch  m x k x n  torch-eager  torch-compile\n"
        "qk       192  8x64x4           1.500          2.500\n"
        "av        12  8x32x4           1.500          2.500\n"
        "  torch-eager is torch.bmm; torch-compile is Inductor with ATen\n"
    ) in report(*flags).stdout


def test_names_stay_text(sweep, report):
    name = '=1+"\x1b[31m\n模型'
    curve = sweep.curve(name, name, CLIMB, device_class=name, message=name)
    sweep.point(curve, 32, "crashed", message=name, log=name)
    for flags in ([], ["--points"], ["--format", "csv"], ["--points", "--format", "csv"]):
        assert "\x1b" not in report(*flags).stdout
    (row,) = csv.DictReader(io.StringIO(report("--format", "csv").stdout))
    assert row["model"].startswith("'=1+") and row["batch"] == "4"
    assert parsed(report)[0]["model"] == name


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--price", "H100=2"], 'matches no class; there are "toy"'),
        (["--price", "toy=cheap"], "CLASS=AMOUNT"),
        (["--latency-budget-ms", "0"], "must be a number"),
        (["--filter-in", "modle:m"], "modle"),
        (["--filter-in", "model:n"], "the filters keep no curve"),
        (["--format", "xml"], "table, csv or json"),
        (["absent.h5"], "absent.h5"),
        (["--html", "absent/page.html"], "folder is missing"),
    ],
)
def test_bad_input(sweep, report, flags, message):
    sweep.curve("m", "a", CLIMB)
    done = report(*flags, status=2)
    assert message in done.stderr and not done.stdout


def test_the_page_never_replaces_results(sweep, report, tmp_path):
    sweep.curve("m", "a", CLIMB)
    assert "is not a page" in report("--html", tmp_path / "r.h5", status=2).stderr
    batchsweep("report", tmp_path / "r.h5")
