"""`aggregate` on the CSVs of PyTorch's benchmark suite, Model Analyzer and perf_analyzer. The
columns are those tools' own, and the figures are made up."""

import zipfile

import pytest
from harness import batchsweep
from reports import EXAMPLE, aggregate, by_key, column, refusal

SPEED = "dev,name,batch_size,speedup,abs_latency,compilation_latency,graph_breaks"
ACCURACY = "dev,name,batch_size,accuracy,graph_breaks"
INFERENCE = (
    "Model,Batch,Concurrency,Model Config Path,Instance Group,Max Batch Size,"
    "Satisfies Constraints,Throughput (infer/sec),p99 Latency (ms)"
)
GPU_FIGURES = "GPU Memory Usage (MB),GPU Utilization (%),GPU Power Usage (W)"
PERF = "Inferences/Second,Client Send,Server Queue,Client Recv,p50 latency,p99 latency"


@pytest.fixture
def write(tmp_path):
    def write_lines(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return path

    return write_lines


def speed(name, speedup, batch=8):
    return f"cuda,{name},{batch},{speedup},{10 / speedup},30.5,0"


def failure(name):
    return f"cuda,{name},0,0.000000,0.000000,0,0"


def figures(found, *names):
    return {key: tuple(g[name] for name in names) for key, g in by_key(found["groups"]).items()}


@pytest.mark.parametrize("flags", [[], ["--model-columns", "name"]])
def test_the_name_is_the_backend_and_a_speedup_of_0_a_failure(write, flags):
    files = [
        write("inductor.csv", SPEED, speed("ant", 4, 32), speed("bee", 1), failure("cod")),
        write("speedup_tvm.csv", SPEED, speed("ant", 1, 16), speed("bee", 1), speed("cod", 8)),
    ]
    found = aggregate(*files, *flags, "--broken", "--pairs")
    assert figures(found, "rows", "ran", "geomean_speedup", "common", "common_geomean") == {
        "inductor": (3, 2, pytest.approx(2), 2, pytest.approx(2)),
        "tvm": (3, 3, pytest.approx(2), 2, 1),
    }
    assert sum(found["groups"][0]["buckets"].values()) == 2
    (broken,) = found["broken"]
    assert "cod" in broken.values() and broken["backend"] == "inductor"
    assert (found["pairs"][0]["shared"], found["pairs"][0]["wins"]) == (2, 1)


def test_a_dashboards_files_are_joined_and_named_by_their_parts(write):
    files = []
    for suite, dtype in [("timm_models", "amp"), ("huggingface", "bfloat16")]:
        stem = f"inductor_no_cudagraphs_{suite}_{dtype}_training_cuda_h100"
        verdicts = ["ant,2,pass", "bee,2,fail_accuracy", "cod,0,OOM", "doe,2,pass_due_to_skip"]
        files += [
            write(f"{stem}_accuracy.csv", ACCURACY, *(f"cuda,{one},0" for one in verdicts)),
            write(
                f"{stem}_performance.csv", SPEED, speed("ant", 2), speed("bee", 2), failure("cod")
            ),
            write(
                f"{stem}_performance_compilation_metrics.csv",
                "dev,name,batch_size,x",
                "cuda,ant,8,1",
            ),
        ]
    found = aggregate(*files, "--broken")
    assert figures(found, "rows", "ran", "accuracy_count", "pass_count") == {
        "huggingface bfloat16 inductor_no_cudagraphs": (4, 3, 2, 1),
        "timm_models amp inductor_no_cudagraphs": (4, 3, 2, 1),
    }
    assert found["rows_dropped"] == {"joined": 6}
    assert (found["constants"]["mode"], found["constants"]["machine"]) == ("training", "cuda_h100")
    assert column(found["broken"], "error_kind") == ["oom", "oom"]


def test_settings_stay_apart_and_of_reruns_the_last_counts(write):
    rows = [failure("ant"), speed("ant", 2), speed("bee", 2), speed("bee", 8)]
    found = aggregate(write("a.csv", SPEED, *rows))
    assert figures(found, "rows", "geomean_speedup") == {"a": (2, pytest.approx(4))}
    more = [speed("bee", 4, batch=64), speed("bee", 3).replace("cuda", "cpu")]
    found = aggregate(write("a.csv", SPEED, *rows, *more))
    assert figures(found, "rows", "geomean_speedup") == {
        "cpu a": (1, pytest.approx(3)),
        "cuda a": (3, pytest.approx(4)),
    }


@pytest.mark.parametrize(
    "names, key",
    [
        (["night1/inductor.csv", "night2/inductor.csv"], "folder"),
        (["inductor_2025-03-14.csv", "inductor_2025-03-15.csv"], "file_date"),
        (["20250314/inductor/results.csv", "20250315/inductor/results.csv"], "folder"),
    ],
)
def test_two_nights_are_reruns_or_a_baseline(write, names, key):
    old, new = (write(name, SPEED, speed("ant", 1 + i)) for i, name in enumerate(names))
    assert figures(aggregate(new, old), "geomean_speedup") == {"inductor": (2,)}
    assert f"--add-keys {key}" in batchsweep("aggregate", old, new).stderr
    assert aggregate(old, new, "--add-keys", key)["rows_kept"] == 2
    changes = {row["metric"]: row for row in aggregate(new, "--baseline", old)["changes"]}
    assert changes["geomean_speedup"]["difference"] == pytest.approx(1)


def test_a_folder_stands_in_for_a_name_that_says_nothing(write, tmp_path):
    files = [write(f"{name}/performance.csv", SPEED, speed("ant", 2)) for name in ("aot", "tvm")]
    files.append(write("tvm/accuracy.csv", ACCURACY, "cuda,ant,1,pass,0"))
    assert figures(aggregate(*files), "pass_count") == {"aot": (None,), "tvm": (1,)}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("ant", "bee"):
            archive.writestr(f"runs/{name}/perf.csv", f"Concurrency,{PERF}\n1,50,1,1,1,9,9\n")
    assert column(aggregate(tmp_path / "all.zip", "--models")["models"], "model") == ["ant", "bee"]


@pytest.fixture
def analyzer(write):
    return [
        write(
            "metrics-model-inference.csv",
            f"{INFERENCE},backend_parameter/threads",
            "ant,1,2,ant_config_0,1:GPU,8,Yes,100.0,20.5,1",
            "ant,1,2,ant_config_0,1:GPU,8,Yes,200.0,10.5,1",
            "ant,1,2,ant_config_0,1:GPU,8,Yes,250.0,9.5,4",
            "ant,1,4,ant_config_0,1:GPU,8,No,300.0,30.0,1",
            "ant,2,4,ant_config_1,2:GPU,8,No,400.0,40.0,1",
            '"ant,bee","1,1","2,8","ant_config_0,bee_config_0","1:GPU,1:GPU","8,8",Yes,'
            '"500.0, [200.0,300.0]","5.0, [4.0,6.0]",None',
        ),
        write(
            "metrics-model-gpu.csv",
            f"Model,GPU UUID,Batch,Request Rate,Model Config Path,{GPU_FIGURES}",
            *(
                f"ant,GPU-{gpu},1,{rate},ant_config_0,900.5,40.0,70.1"
                for gpu in "ab"
                for rate in (16, 32)
            ),
        ),
        write(
            "metrics-server-only.csv",
            f"Model,GPU UUID,{GPU_FIGURES}",
            *(f"triton-server,GPU-{gpu},450.0,0.0,55.0" for gpu in "ab"),
        ),
    ]


def test_model_analyzer_keeps_every_configuration(analyzer):
    found = aggregate(*analyzer, "--models", "--broken")
    assert (found["rows_kept"], found["rows_dropped"], found["broken"]) == (
        11,
        {"duplicate": 1},
        [],
    )
    timed = {row["throughput"]: row["time_p99"] for row in found["models"] if row["throughput"]}
    assert timed == {200: 0.0105, 250: 0.0095, 300: 0.03, 400: 0.04, 500: 0.005}
    assert aggregate(analyzer[0], "--filter-in", "Concurrency:4")["rows_kept"] == 2


def test_perf_analyzer_in_both_modes(write):
    verbose = ",Avg latency,request/response,response wait,Avg GPU Utilization"
    files = [
        write("ant.csv", f"Concurrency,{PERF}", "1,125,5,30,5,7000,9000", "2,0,0,0,0,0,0"),
        write(
            "bee.v2.csv",
            f"Request Rate,{PERF}{verbose}",
            "2.5,2.5,5,3,5,900,1234000,950,9,9,GPU-a:0.5;",
        ),
    ]
    found = aggregate(*files, "--models", "--broken")
    names = ["model", "Concurrency", "Request Rate", "throughput", "time_p99", "time_mean"]
    assert [[row[name] for name in names] for row in found["models"]] == [
        ["ant", 1, "-", 125, 0.009, None],
        ["ant", 2, "-", None, None, None],
        ["bee.v2", "-", 2.5, 2.5, 1.234, 0.00095],
    ]
    assert column(found["broken"], "Concurrency") == [2]
    done = batchsweep("aggregate", files[0])
    assert "0.00900" in done.stdout and "warning" not in done.stderr


def test_a_spreadsheets_copy_and_a_damaged_cell(write):
    header = f"Concurrency,{PERF}".replace(",", ";").lower()
    path = write(
        "ant.csv", "Monday's run", header, "1;100,5;5;3;5;900;1234000", "2;150,25;5;3;5;900;1"
    )
    rows = aggregate(path, "--models")["models"]
    assert (column(rows, "throughput"), rows[0]["time_p99"]) == ([100.5, 150.25], 1.234)
    message = refusal(write("bee.csv", f"Concurrency,{PERF}", "1,fast,5,3,5,9,9"))
    assert all(part in message for part in ["bee.csv", "2", "Inferences/Second", '"fast"'])


def test_a_clean_csv_of_all_tools_reads_back(write, analyzer, tmp_path):
    files = [
        write("tvm.csv", SPEED, speed("ant", 2), speed("ant", 4, batch=64), failure("bee")),
        write("tvm_accuracy.csv", ACCURACY, "cuda,ant,1,pass,0"),
        write("cod.csv", f"Concurrency,{PERF}", "1,125,5,3,5,7,9", "2,150,5,3,5,7,9"),
    ]
    first = aggregate(*files, *analyzer, "--clean-csv", tmp_path / "clean.csv")
    again = aggregate(tmp_path / "clean.csv")
    assert (again["rows_kept"], again["groups"]) == (16, first["groups"])


def test_other_reports_with_such_columns_are_read_as_before(write):
    path = write("a.csv", "model,Batch,speedup,GPU Utilization (%)", "ant,1,2,50", "ant,2,0,50")
    assert figures(aggregate(path), "rows", "ran") == {"": (1, 1)}
    mixed = aggregate(EXAMPLE, write("tvm.csv", SPEED, speed("ant", 2)))
    assert mixed["rows_kept"] == aggregate(EXAMPLE)["rows_kept"] + 1


def test_a_backend_without_an_accuracy_file_has_no_rate(write):
    files = [
        write("a_performance.csv", SPEED, speed("ant", 2)),
        write("a_accuracy.csv", ACCURACY, "cuda,ant,2,fail_accuracy,0"),
        write("b_performance.csv", SPEED, speed("ant", 2), failure("bee")),
        write("c_performance.csv", SPEED, failure("ant")),
    ]
    assert figures(aggregate(*files), "accuracy_rate", "pass_rate") == {
        "a": (0, 0),
        "b": (None, None),
        "c": (0, 0),
    }


def test_full_width_brackets_keep_the_throughput(write):
    row = "ant,1,1,ant_0,1:GPU,8,Yes,125,5"
    wide = INFERENCE.replace("(", "\uff08").replace(")", "\uff09")
    constants = aggregate(write("m.csv", wide, row))["constants"]
    assert (constants["throughput"], constants["time_p99"]) == (125, 0.005)
    other = write("m.csv", INFERENCE.replace("infer/sec", "1/s"), row)
    assert "its throughput is not read" in batchsweep("aggregate", other).stderr


@pytest.mark.parametrize("units", ["-,-,-,-,-,-,-", ",1/s,us,us,us,us,us"])
def test_a_row_of_units_is_no_failed_load_test(write, units):
    found = aggregate(write("ant.csv", f"Concurrency,{PERF}", units, "1,100,1,2,3,900,990"))
    assert figures(found, "rows", "ran").popitem()[1] == (1, 1)
    assert found["rows_dropped"] == {"note": 1}
