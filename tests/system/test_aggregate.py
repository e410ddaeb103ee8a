"""The statistics of `aggregate`. Every input is made up."""

import csv
import io
import math

from harness import batchsweep
from made_up import STARTED, Sweep
from pytest import approx
from reports import EXAMPLE, aggregate, by_key, column, refusal, row, write_report


def test_summary_of_the_example():
    found = aggregate(EXAMPLE)
    assert (found["rows_read"], found["rows_kept"]) == (8, 8)
    assert found["constants"] == {"date": "2025-03-14", "device": "made-up-gpu", "dtype": "float16"}
    groups = by_key(found["groups"])
    dynamo, script = groups["toy-text dynamo"], groups["toy-text torch_script"]
    assert (dynamo["rows"], dynamo["ran"], dynamo["pass_rate"]) == (2, 1, 0.5)
    assert script["geomean_speedup"] == approx(math.sqrt(1.2 * 0.9))
    assert (script["common"], script["common_geomean"]) == (1, approx(1.2))
    assert (script["accuracy_count"], script["pass_count"]) == (2, 1)
    assert dynamo["script_buckets"][">=20%"] == 1
    overall = by_key(found["overall"])
    assert overall["dynamo"]["geomean_speedup"] == approx((1.5 * 1.6 * 0.75) ** (1 / 3))
    assert overall["torch_script"]["common_geomean"] == approx((1.2 * 1.0 * 1.1) ** (1 / 3))
    assert aggregate(EXAMPLE, "--overall")["groups"] == found["overall"]


def test_table_and_csv_give_the_same_statistics():
    lines = batchsweep("aggregate", EXAMPLE).stdout.splitlines()
    assert ["dynamo", "4", "3", "1.22x", "3", "1.22x", "2", "50.0%", "2", "50.0%"] in [
        line.split() for line in lines
    ]
    text = batchsweep("aggregate", EXAMPLE, "--format", "csv").stdout
    first = next(csv.DictReader(io.StringIO(text)))
    assert (first["exporter"], first["geomean_speedup"], first[">=20%"]) == ("dynamo", "1.5", "1")
    assert "one table" in refusal(EXAMPLE, "--format", "csv", "--pairs", "--broken")


def test_edges_belong_to_the_upper_bucket_and_pass(tmp_path):
    speedups = [0.79, 0.8, 0.9, 0.95, 0.98, 1, 1.02, 1.05, 1.1, 1.2, ""]
    rows = [row(f"m{i}", speedup=s, discrepancies_abs=0.1) for i, s in enumerate(speedups)]
    (group,) = aggregate(write_report(tmp_path / "a.csv", rows))["groups"]
    assert list(group["buckets"].values()) == [1] * 10
    assert (group["accuracy_count"], group["pass_count"]) == (11, 6)


def test_a_speedup_of_zero_is_left_out_with_a_warning(tmp_path):
    path = write_report(tmp_path / "a.csv", [row("a", speedup=0), row("b", speedup=2)])
    assert aggregate(path)["groups"][0]["geomean_speedup"] == 2
    assert "1 in all, one at" in batchsweep("aggregate", path).stderr


def test_a_partly_blank_key_stays_and_columns_are_unioned(tmp_path):
    first = write_report(tmp_path / "a.csv", [row("a", dtype="fp16", device="cpu", note="n")])
    second = write_report(tmp_path / "b.csv", [row("a", device="cpu", opt_patterns="")])
    found = aggregate(first, second)
    assert list(by_key(found["groups"])) == ["- x", "fp16 x"]
    assert found["constants"] == {
        "device": "cpu",
        "model_name": "a",
        "opt_patterns": "-",
        "speedup": 1.5,
    }


def test_steps_and_blank_models_are_dropped_and_counted(tmp_path):
    def dropped(*steps):
        rows = [row(f"m{i}", STEP=step, ERR_export="") for i, step in enumerate(steps)]
        rows += [row("failed", STEP=steps[0], ERR_export="boom"), row("")]
        return aggregate(write_report(tmp_path / "a.csv", rows))["rows_dropped"]

    assert dropped("export", "last", "") == {"blank_model": 1, "export_step": 1}
    assert dropped("", "", "last") == {"blank_model": 1, "export_step": 2}
    assert dropped("", "") == {"blank_model": 1}
    assert "1 with a blank model" in batchsweep("aggregate", tmp_path / "a.csv").stderr


def test_duplicates_and_dates(tmp_path):
    def report(name, speedup, date):
        return write_report(tmp_path / name, [row("m", speedup=speedup, date_start=date)])

    a, b = report("a.csv", 1, "2025-10-02"), report("b.csv", 2, "2 Oct 2025")
    older = report("c.csv", 3, "30.09.2025")
    assert aggregate(b, a)["groups"][0]["geomean_speedup"] == 2
    message = refusal(a, older)
    assert "a.csv:2 and" in message and "--keep-more-recent" in message
    found = aggregate(a, b, older, "--keep-more-recent")
    assert found["groups"][0]["geomean_speedup"] == 2
    assert found["rows_dropped"] == {"duplicate": 1, "older": 1}
    assert len(aggregate(a, older, "--add-keys", "date_start")["groups"]) == 2


def test_filters_apply_before_constants_are_found():
    found = aggregate(EXAMPLE, "--filter-in=suite:toy-vision", "--filter-out=model_name:owl-50")
    assert found["rows_dropped"] == {"filtered": 6}
    assert found["constants"]["time_latency_eager"] == 0.004
    assert column(found["groups"], "key") == [{"exporter": "dynamo"}, {"exporter": "torch_script"}]
    assert 'did you mean "exporter"' in refusal(EXAMPLE, "--filter-in", "exportr:dynamo")
    assert "8 by the filters" in refusal(EXAMPLE, "--filter-in", "exporter:none")


def test_own_columns_and_pivots(tmp_path):
    rows = [
        {"net": net, "engine": engine, "batch": batch, "speedup": 1, "lat_p50": batch * factor}
        for net in "ab"
        for engine, factor in [("e1", 1), ("e2", 10)]
        for batch in (1, 8)
    ]
    args = [write_report(tmp_path / "a.csv", rows), "--model-columns=net", "--keys=engine,batch"]
    models = aggregate(*args, "--column-keys=engine", "--report-on=lat_*")["models"]
    assert len(models) == 4
    assert models[1] == {"net": "a", "batch": 8, "lat_p50 (e1)": 8, "lat_p50 (e2)": 80}
    assert 'did you mean "lat_p50"' in refusal(*args, "--report-on=lat_p5")
    assert '--keys: unknown column "engin"' in refusal(*args, "--keys=engin")


def test_subsets_and_pairs():
    found = aggregate(
        EXAMPLE,
        *["--broken", "--pairs", "--slow", "1", "--fast", "1.2", "--discrepancy", "0.002"],
        *["--slow-script", "1", "--fast-script", "1.25"],
    )
    assert [(r["model_name"], r["error_kind"]) for r in found["broken"]] == [
        ("parrot-large", "oom")
    ]
    assert column(found["slow"], "model_name") == ["owl-50", "parrot-large"]
    assert column(found["fast"], "model_name") == ["parrot-small", "owl-18"]
    assert column(found["discrepancy"], "discrepancies_abs") == [0.25, 0.004]
    assert column(found["slow_script"], "model_name") == ["owl-50"]
    assert column(found["fast_script"], "model_name") == ["owl-18"]
    assert [(p["exporter"], p["shared"], p["wins"], p["losses"]) for p in found["pairs"]] == [
        ("dynamo", 3, 2, 1),
        ("torch_script", 3, 1, 2),
    ]


def test_pairs_stay_within_a_setting_and_need_two_percent(tmp_path):
    rows = [
        row("m", exporter, device=device, time_latency=latency)
        for device, latencies in [("cpu", (98, 100)), ("cuda", (1, 2))]
        for exporter, latency in zip("ab", latencies, strict=True)
    ]
    pairs = aggregate(write_report(tmp_path / "a.csv", rows), "--pairs")["pairs"]
    assert column(pairs, "device") == ["cpu", "cpu", "cuda", "cuda"]
    assert column(pairs, "wins") == [0, 0, 1, 0]


def test_formulas(tmp_path):
    ran = {"time_latency": 1.02, "time_latency_eager": 1, "time_warmup_first_iteration": 10}
    memory = {"memory_begin": 100, "memory_peak": 130, "memory_end": 150}
    gpus = {
        f"memory_gpu{i}_{when}": mib for i in (0, 1) for when, mib in [("begin", 1), ("peak", 3)]
    }
    rows = [
        row(
            "m", "inductor", time_export_success=2, discrepancies_abs=0.01, **ran, **memory, **gpus
        ),
        row("m", "onnx", time_export_success=3, discrepancies_dynamic_abs=0.1, **ran),
        row("m", "export", "", time_latency_eager=1, ERR_export="cannot trace an if"),
        row("n", "onnx", "", ERR_load="Cannot access gated repo"),
        row("o", "onnx", "", ERR_std="No module named 'timm'"),
    ]
    groups = by_key(aggregate(write_report(tmp_path / "a.csv", rows), "--all-figures")["groups"])
    expected = {
        "inductor": {
            "total_export_time": 12,
            "not_slower_than_eager": 1,
            "discrepancy_under_1e-1": 1,
            "discrepancy_under_1e-2": 0,
            "mean_memory_delta_cpu": 50 << 20,
            "mean_memory_delta_gpu": 4 << 20,
            "control_flow": 1,
        },
        "onnx": {
            "total_export_time": 3,
            "exported": 1,
            "accuracy_dynamic_count": 1,
            "errors_download": 1,
            "errors_setup": 1,
            "weighted_speedup": approx(1 / 1.02),
        },
        "export": {"total_latency_eager_if_ran": 0, "eager_ran": 1, "errors_other": 1},
    }
    for exporter, statistics in expected.items():
        assert {name: groups[exporter][name] for name in statistics} == statistics


def test_baseline_matches_across_versions(tmp_path):
    before = [row("a", "x", 1, version_torch="2.6"), row("a", "gone", 3, version_torch="2.6")]
    after = [row("a", "x", 1.5, version_torch="2.7"), row("b", "x", 6, version_torch="2.7")]
    args = [write_report(tmp_path / "new.csv", after), "--baseline"]
    args.append(write_report(tmp_path / "old.csv", before))
    means = [c for c in aggregate(*args)["changes"] if c["metric"] == "geomean_speedup"]
    assert column(means, "exporter") == ["x", "gone"]
    assert column(means, "difference") == [approx(2), None]
    changes = aggregate(*args, "--model-changes")["model_changes"]
    assert [(c["model_name"], c["baseline"], c["value"]) for c in changes] == [
        ("a", 1, 1.5),
        ("b", None, approx(6)),
        ("a", approx(3), None),
    ]


def test_clean_and_simple_csv(tmp_path):
    clean, simple = tmp_path / "clean.csv", tmp_path / "simple.csv"
    first = aggregate(EXAMPLE, "--clean-csv", clean, "--simple-csv", simple, "--all-figures")
    assert aggregate(clean, "--all-figures") == first
    assert {
        "latest_date": "2025-03-14",
        "suite": "toy-vision",
        "exporter": "dynamo",
        "device": "made-up-gpu",
        "dtype": "float16",
        "metric": "total_export_time",
        "value": "12.75",
    } in list(csv.DictReader(io.StringIO(simple.read_text())))


def test_result_files_give_a_row_for_each_curve(tmp_path):
    old, new = Sweep("old"), Sweep("new")
    old.curve("bert", "fast", {1: 100}, planned=STARTED - 1)
    for length, latency in [(128, 2), (512, 8)]:
        variant = {"dims": {"length": length}}
        new.curve("gpt", "plain", {1: 8}, variant)
        new.curve("gpt", "fast", {1: 4, 2: latency * 2}, variant)
    new.curve("bert", "plain", {1: 10})
    new.curve("bert", "fast", {1: "oom"})
    paths = [old.write(tmp_path / "old.h5"), new.write(tmp_path / "new.h5")]
    found = aggregate(*paths, "--broken", "--pairs", "--clean-csv", tmp_path / "clean.csv")
    assert found["rows_dropped"] == {"older": 1}
    fast, plain = found["groups"]
    assert fast["key"] == {"backend": "fast"}
    assert (fast["rows"], fast["pass_count"], plain["pass_count"]) == (3, 2, 3)
    assert fast["geomean_speedup"] == approx(math.sqrt(4 * 2))
    assert column(found["broken"], "error_kind") == ["oom"]
    assert column(found["pairs"], "wins") == [2, 0]
    assert column(aggregate(*paths, "--models")["models"], "recommended_batch (plain)") == [1, 1, 1]
    assert aggregate(tmp_path / "clean.csv")["groups"] == found["groups"]
    assert aggregate(*paths, "--filter-in", "model:gpt/backend:fast")["rows_kept"] == 2
    mixed = aggregate(*paths, EXAMPLE, "--filter-in", "backend:fast;dynamo", "--overall")
    assert sorted(group["key"]["exporter"] for group in mixed["groups"]) == ["dynamo", "fast"]


def test_a_curve_that_never_loaded_stays_in_its_backends_group(tmp_path):
    sweep = Sweep()
    for backend in ("plain", "fast"):
        sweep.curve("bert", backend, {1: 10}, dtype="fp16")
    sweep.curve("gpt", "plain", {1: 10}, dtype="fp16")
    sweep.curve("gpt", "fast", {1: "crashed"})
    fast, _ = aggregate(sweep.write(tmp_path / "a.h5"))["groups"]
    assert (fast["key"], fast["rows"], fast["ran"]) == ({"backend": "fast"}, 2, 1)


def test_without_timings_only_an_error_marks_a_row_broken(tmp_path):
    rows = [{"model": "fine", "ERR_load": ""}, {"model": "bad", "ERR_load": "boom"}]
    broken = aggregate(write_report(tmp_path / "a.csv", rows), "--broken")["broken"]
    assert column(broken, "model") == ["bad"]
