"""A sweep that an earlier release wrote gives the same report, and resumes with nothing measured
again. tests/fixtures/README.md describes the files."""

import csv
import json
import os
import shutil
import subprocess
import sys

import h5py
import pytest
from harness import BATCHSWEEP, LIBEXEC, ROOT, batchsweep, environment
from sweeps import counted

FIXTURE = ROOT / "tests" / "fixtures" / "v1-resume"
FINISHED = {"99eceb0": FIXTURE / "done.h5", "7c703eb": FIXTURE.parent / "v1-7c703eb" / "done.h5"}
DOUBLED = ["list-gpus", "probe-cpu", "probe-cuda", "probe-onnx", "python/probe.py"]
FIRST_ROUND = 8  # the stage from which `auto` looks for drift, which the release did not
FREE_TEXT = {"message", "cause", "detail"}
ADDED = {"output_error", "output_rows_offset", "output_rows_count", "output_rows", "error_limit"}
ADDED |= {"revised", "check_key", "converted_file", "own_dtype", "source_only", "inputs_digest"}
ADDED |= {"group", "group_source", "member", "member_order", "options_order", "mode", "options"}
ADDED |= {"source", "speedup_over_source", "power_limit_w", "hardware"}
ADDED |= {"slurm_array", "shard", "shards", "other_parts", "fresh_since", "missing"}
ADDED |= {"converted_content", "generate", "ttft_budget_ms", "tpot_budget_ms", "new_tokens"}
ADDED |= {"ttft_ms", "tpot_ms", "ttft_p99_ms", "tpot_p99_ms", "first_token_samples"}
ADDED |= {"first_token_samples_offset", "first_token_samples_count", "prompt_tokens", "oom_batch"}
ADDED |= {"tokens_per_s", "tokens_per_s_per_user", "tokens_per_s_per_gpu"}
ADDED |= {"cost_per_million_tokens", "joules_per_million_tokens"}
# Derived from the samples whenever they are needed.
SUMMARY = {"sampling_ms", "max_ms", "overruns", "overrun_budget_ms", "first_samples_count"}
SUMMARY |= {"pooled_p50_ms", "pooled_p99_ms", "pooled_key"}
MEMORY_MIB = 24000  # no more than the fixture's machine had, or its `oom` points are tried again


@pytest.fixture
def folder(tmp_path):
    """The spec and the stored files, beside an installation whose probes are all the double."""
    sweep = shutil.copytree(FIXTURE / "sweep", tmp_path / "sweep")
    shutil.copy(FIXTURE / "done.h5", sweep)
    shutil.copytree(FIXTURE / "killed.h5.d", sweep / "killed.h5.d")
    (sweep / "prepared.jsonl").touch()
    libexec = tmp_path / "libexec" / "batchsweep"
    (libexec / "python").mkdir(parents=True)
    for name in DOUBLED:
        shutil.copy(sweep / "probe", libexec / name)
    for program in LIBEXEC.iterdir():
        if not (libexec / program.name).exists():
            (libexec / program.name).symlink_to(program)
    (tmp_path / "bin").mkdir()
    shutil.copy(BATCHSWEEP, tmp_path / "bin")
    return sweep


def resume(folder, name):
    """Runs the spec on two ranks with a GPU each, and two without."""
    run = [folder.parent / "bin" / "batchsweep", "run", "spec.json", "-o", name]
    on_gpus = ["-n", "2", "env", "CUDA_VISIBLE_DEVICES=0,1", *run]
    on_cpus = ["-n", "2", "env", "BATCHSWEEP_DEVICE_CLASS=test-cpu", *run]
    path = os.path.dirname(sys.executable) + ":" + os.environ["PATH"]
    done = subprocess.run(
        ["mpirun", "--oversubscribe", *on_gpus, ":", *on_cpus],
        cwd=folder,
        env=environment({"PATH": path, "SLURM_MEM_PER_NODE": MEMORY_MIB}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def without_prose(value):
    """Keeps only whether each free text is there, as a release may reword it, and no new field."""
    if isinstance(value, list):
        return [without_prose(item) for item in value]
    if isinstance(value, dict):
        return {
            key: bool(item) if key in FREE_TEXT else without_prose(item)
            for key, item in value.items()
            if key not in ADDED
        }
    return value


def released(name):
    return (FIXTURE / "reports" / name).read_text()


def report(path, *args):
    done = batchsweep("report", path, *args)
    assert all("leave out queueing" in line for line in done.stderr.splitlines())
    return done.stdout


def as_released(decision):
    """Takes out what has been added since: the details, and `limited` on the model with faults."""
    details = decision.pop("caveat_details")
    del decision["max_batch"]
    caveats = decision["caveats"]
    words = caveats if isinstance(caveats, list) else caveats.split(", ")
    if "limited" in words:
        assert decision["model"] == "faulty" and details
        words.remove("limited")
    decision["caveats"] = words if isinstance(caveats, list) else ", ".join(words)
    return decision


def assert_same_report(path):
    now = json.loads(report(path, "--format", "json"))
    now["decisions"] = [as_released(decision) for decision in now["decisions"]]
    assert without_prose(now) == without_prose(json.loads(released(f"{path.stem}.json")))
    for suffix, flags in [(".csv", []), ("-points.csv", ["--points"])]:
        texts = report(path, "--format", "csv", *flags), released(path.stem + suffix)
        now, then = (list(csv.DictReader(text.splitlines())) for text in texts)
        assert list(now[0])[: len(then[0])] == list(then[0])
        now = now if flags else [as_released(decision) for decision in now]
        assert without_prose(now) == without_prose(then)


def rows(path, table):
    """By id. The values are texts, so that NaN equals NaN."""
    with h5py.File(path) as file:
        names = [name for name in file[table].dtype.names if not name.endswith("_offset")]
        names = [name for name in names if name not in SUMMARY]
        return {row["id"]: {name: as_text(row[name]) for name in names} for row in file[table][:]}


def as_text(value):
    return value.decode() if isinstance(value, bytes) else str(value)


def prepared(folder):
    """The points that the probes were asked for, the canary's aside, in the form of `work_of`."""
    found = []
    for load in map(json.loads, (folder / "prepared.jsonl").read_text().splitlines()):
        model, gpus = load["model"], load["gang"]["size"]
        shared = model.get("parallel") != "tensor" and "allreduce" not in model
        per_device = model.get("placement") == "per_device"
        curve = (json.dumps(model, sort_keys=True), load["backend"], gpus)
        place = (load["device"]["class"], load["device"]["id"] if per_device else "")
        if model["name"] != "canary":
            found.append((*curve, *place, load["batch"] * (gpus if shared else 1)))
    return found


def work_of(point, curves):
    curve = curves[point["curve"].encode()]
    settings = json.dumps(json.loads(curve["settings"]), sort_keys=True)
    place = (curve["device_class"], curve["device"])
    return (settings, curve["backend"], int(curve["gpus"]), *place, int(point["batch"]))


def answers(report_text):
    """What does not depend on which worker measured what."""
    keys = ["status", "stop_reason", "best_batch", "recommended_batch", "max_batch"]
    return {
        curve["fingerprint"]: (
            [curve[key] for key in keys],
            sorted(
                (p["batch"], p["stage"], p["status"], p["mean_ms"])
                for p in counted(curve)
                if p["stage"] < FIRST_ROUND
            ),
        )
        for curve in json.loads(report_text)["curves"]
    }


@pytest.mark.parametrize("name", ["done.h5", "killed.h5"])
def test_the_report_is_the_same(folder, name):
    assert_same_report(folder / name)


def test_a_finished_file_measures_nothing(folder):
    path = folder / "done.h5"
    curves, points = rows(path, "curves"), rows(path, "points")
    resume(folder, path.name)
    assert prepared(folder) == []
    assert without_prose(rows(path, "points")) == without_prose(points)
    after = rows(path, "curves")
    for curve in [*curves.values(), *after.values()]:
        for key in ("planned", *ADDED):
            curve.pop(key, None)
    assert after == curves
    assert_same_report(path)


def test_a_half_finished_journal_measures_only_the_rest(folder):
    path = folder / "killed.h5"
    status = json.loads(batchsweep("status", path, "--format", "json").stdout)
    assert [worker["state"] for worker in status["workers"]] == ["interrupted"] * 4
    batchsweep("merge", path, "-o", folder / "before.h5")
    stored = rows(folder / "before.h5", "points")
    assert len(stored) == 32  # two are the canary's

    resume(folder, path.name)

    curves, points = rows(path, "curves"), rows(path, "points")
    assert {key: points[key] for key in stored} == stored
    stored_work = {work_of(point, curves) for point in stored.values()}
    new = [p for key, p in points.items() if key not in stored and p["model"] != "canary"]
    new_work = {work_of(point, curves) for point in new}
    # `auto` confirms its answer by measuring a size a second time, in an unbroken run too.
    confirmed = {work_of(point, curves) for point in new if point["role"] == "confirm"}
    assert new_work <= set(prepared(folder))
    assert stored_work & set(prepared(folder)) <= confirmed
    assert stored_work & {work_of(p, curves) for p in new if p["role"] != "confirm"} == set()
    assert [run["outcome"] for run in rows(path, "runs").values()] == ["killed", "done"]
    assert answers(report(path, "--format", "json", "--all")) == answers(released("done.json"))


def loads_of_prepared(folder):
    lines = (folder / "prepared.jsonl").read_text().splitlines()
    return [load for load in map(json.loads, lines) if load["model"]["name"] != "canary"]


def swept(path):
    """The compile cache of each curve, by its id."""
    curves = rows(path, "curves").items()
    return {key: curve["cache"] for key, curve in curves if curve["model"] != "canary"}


@pytest.mark.parametrize("release", FINISHED)
def test_a_changed_spec_keeps_a_releases_points_and_caches(folder, release):
    path = shutil.copy(FINISHED[release], folder)
    before = swept(path)
    assert "again" not in resume(folder, "done.h5").replace("tries it again", "")
    assert prepared(folder) == []

    spec = json.loads((folder / "spec.json").read_text())
    models = {entry["name"]: entry for entry in spec["models"]}
    spec["max_batch_size"] = 4
    models["ffn"]["batch_sizes"] = [2, 4]
    models["saturation"]["latency_budget_ms"] = 1000
    models["graph-gpu"]["tolerance"] = {"atol": 0.5}
    models["faulty"]["tolerance"] = {"atol": 2}
    models["till-oom"]["max_batch_size"] = 64
    (folder / "spec.json").write_text(json.dumps(spec))
    resume(folder, "done.h5")

    assert swept(path) == before
    assert {work[-1] for work in prepared(folder)} == {4}
    loads = loads_of_prepared(folder)
    grown = set(models) - {"auto", "saturation", "till-oom", "faulty"}
    assert {load["model"]["name"] for load in loads} == grown
    assert all(any(cache in load["cache_dir"] for cache in before.values()) for load in loads)
    curves = json.loads(report(path, "--format", "json"))["curves"]
    answers = {(c["model"], c["backend"]): c["recommended_batch"] for c in curves}
    assert (answers["faulty", "command"], answers["saturation", "fast"]) == (2, 4)


def test_one_line_names_a_new_driver(folder):
    lister = folder.parent / "libexec" / "batchsweep" / "list-gpus"
    lister.write_text(lister.read_text().replace("580.65", "580.82"))
    (line,) = [line for line in resume(folder, "done.h5").splitlines() if "measured again" in line]
    assert line.endswith("other curves: measured again: the driver was 580.65, and is now 580.82")
    assert {work[3] for work in prepared(folder)} == {"Double (16 GiB)"}
