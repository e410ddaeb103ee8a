"""The report's hardware verdict. Except in the last test, the figures are made up."""

import json
import math
import random
import subprocess

import pytest
from harness import batchsweep, command, environment
from made_up import Sweep
from pytest import approx


@pytest.fixture
def sweep():
    return Sweep()


@pytest.fixture
def report(sweep, tmp_path):
    def run(*args, status=None):
        return batchsweep("report", sweep.write(tmp_path / "r.h5"), *args, status=status)

    return run


@pytest.fixture
def verdicts(report):
    return lambda *args: json.loads(report("--format", "json", *args).stdout)["hardware"]


@pytest.fixture
def new(verdicts):
    """The verdict on the class `new`, against `old`."""

    def run(*args):
        found = verdicts("--reference", "old", *args)
        return next(one for one in found if one["device_class"] == "new")

    return run


def add(sweep, device_class, model, speed, backend="a", point=None, **columns):
    """A curve with that many items per second at batch 8, or with that failure."""
    curve = sweep.curve(model, backend, device_class=device_class, **columns)
    sweep.point(curve, 8, speed if isinstance(speed, str) else 8000 / speed, **(point or {}))
    return curve


def pair(sweep, model, old, new, **columns):
    add(sweep, "old", model, old, **columns)
    add(sweep, "new", model, new, **columns)


def column(verdict, key):
    return [row[key] for row in verdict["models"]]


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_each_class_counts_at_its_own_best_backend_and_batch(sweep, report, new):
    sweep.curve("m", "a", {1: 1.0, 4: 2.0, 16: 16.0}, device_class="old")
    sweep.curve("m", "b", {1: 2.0}, device_class="old")
    sweep.curve("m", "a", {1: 1.0, 4: 1.0}, device_class="new")
    sweep.curve("m", "b", {1: 2.0, 16: 2.0}, device_class="new")
    pair(sweep, "n", 100, 25)
    pair(sweep, "o", 100, 800)
    verdict = new()
    assert (verdict["reference"], verdict["common_models"]) == ("old", 3)
    assert (verdict["geomean_ratio"], verdict["tie"]) == (approx(2), False)
    assert column(verdict, "model") == ["m", "n", "o"]
    assert column(verdict, "ratio") == approx([4, 0.25, 8])
    assert column(verdict, "caveats") == [[], [], []]
    own, reference = (verdict["models"][0][side] for side in ("own", "reference"))
    assert [(one["backend"], one["batch"]) for one in (own, reference)] == [("b", 16), ("a", 4)]
    text = lines(report())
    assert "Hardware against old: geometric mean of the 3 models that every class ran" in text
    assert "new 2.00x 1.4% 0.25x 8.00x" in text
    assert "m 4.00x 1.4% 8000 2000" in text


def test_one_class_has_no_verdict(sweep, report, verdicts):
    add(sweep, "old", "m", 100)
    add(sweep, "old", "m", 300, gpus=4)
    assert verdicts() == verdicts("--reference", "old") == []
    text = report().stdout
    assert "against" not in text and "reference" not in text and "75.0%" in text


def test_a_difference_within_the_noise_is_a_tie(sweep, report, new):
    def within(share, speed):
        return {"interval_low": speed * (1 - share), "interval_high": speed * (1 + share)}

    for model, speed, share in [("exact", 105, 0.01), ("loose", 105, 0.06), ("close", 101, 1e-4)]:
        add(sweep, "old", model, 100, point=within(share, 100.0))
        add(sweep, "new", model, speed, point=within(share, speed * 1.0))
    verdict = new()
    assert column(verdict, "tie") == [False, True, True]
    assert verdict["models"][1]["interval"] == approx([1.05 / 1.089, 1.05 * 1.089], rel=0.01)
    assert "loose 1.05x 8.9% 105 100 tie" in lines(report())
    assert new("--filter-in", "model:loose")["tie"] is True
    assert new("--filter-in", "model:exact")["tie"] is False


def test_drift_between_visits_widens_a_tie(sweep, new):
    add(sweep, "old", "m", 100)
    curve = sweep.curve("m", "a", device_class="new")
    for stage, speed in enumerate([95, 125, 100, 120]):
        sweep.point(curve, 8, 8000 / speed, stage=stage)
    (row,) = new()["models"]
    assert row["ratio"] > 1.05 and row["tie"] is True


def test_the_mean_leaves_out_what_any_class_lacks_and_says_why(sweep, report, new):
    for model in ("good", "failed", "wrong", "big", "slow", "early", "waiting", "absent"):
        pair(sweep, model, 100, 200 if model == "good" else 900, latency_budget_ms=100.0)
    add(sweep, "odd", "good", 150)
    for model, failure in [("failed", "crashed"), ("wrong", "wrong"), ("big", "oom")]:
        add(sweep, "odd", model, failure, status="failed")
    add(sweep, "odd", "slow", 10, latency_budget_ms=100.0)
    add(sweep, "odd", "early", 10, status="partial", stop_reason="")
    sweep.curve("waiting", "a", device_class="odd", status="partial", stop_reason="")
    verdict = new()
    assert (verdict["geomean_ratio"], verdict["common_models"]) == (approx(2), 1)
    assert column(verdict, "ratio") == approx([2] + [9] * 7)
    reasons = ["failed", "wrong", "out of memory", "over budget", *["unfinished"] * 2, "absent"]
    assert column(verdict, "left_out") == [
        [],
        *([{"device_class": "odd", "reason": reason}] for reason in reasons),
    ]
    text = lines(report())
    assert "left out (early, waiting): unfinished on odd" in text
    assert "left out (big): out of memory on odd" in text
    assert new("--filter-out", "device_class:odd")["common_models"] == 8


def test_a_row_without_a_result_has_no_ratio(sweep, report, new):
    add(sweep, "old", "m", 100)
    add(sweep, "new", "m", "failed", status="failed")
    add(sweep, "new", "n", 100)
    add(sweep, "old", "o", 100)
    add(sweep, "new", "o", 300)
    sweep.curve("o", "b", device_class="new", status="partial", stop_reason="")
    verdict = new()
    assert [verdict[key] for key in ("geomean_ratio", "tie", "common_models")] == [None, None, 0]
    assert column(verdict, "ratio") == [None, None, approx(3)]
    assert column(verdict, "tie") == [None, None, False]
    assert column(verdict, "caveats") == [["failed"], ["absent"], ["partial"]]
    assert "no mean, since no model has a finished result" in report(status=3).stdout


def test_a_model_weighs_the_same_however_many_variants_it_has(sweep, new):
    for size, speed in [(1, 200), (2, 400), (3, 800)]:
        pair(sweep, "m", 100, speed, variant={"dims": {"n": size}})
    pair(sweep, "m", 100, 400, variant={"dims": {"n": 1}, "mode": "train"})
    pair(sweep, "m", "oom", 9000, variant={"dims": {"n": 4}})
    pair(sweep, "n", 100, 100)
    verdict = new()
    assert (verdict["geomean_ratio"], verdict["common_models"]) == (approx(2), 2)
    assert column(verdict, "dims") == ["n=1", "n=2", "n=3", "n=1", "n=4", None]
    assert column(verdict, "mode")[3] == "train"


def test_gangs_are_compared_with_gangs_of_their_size(sweep, report, new):
    pair(sweep, "m", 100, 400)
    pair(sweep, "m", 360, 800, gpus=4)
    add(sweep, "new", "m", 700, gpus=2)
    one, two, four = new()["models"]
    assert [row["gpus"] for row in (one, two, four)] == [1, 2, 4]
    assert (one["ratio"], two["ratio"], four["ratio"]) == (approx(4), None, approx(800 / 360))
    assert [four[side]["scaling_efficiency"] for side in ("own", "reference")] == approx([0.5, 0.9])
    text = lines(report("--reference", "old"))
    assert "m 4 2.22x 1.4% 800 360 50.0% 90.0%" in text
    assert "left out (m x2): absent on old" in text


def test_cost_and_energy_where_they_are_known(sweep, report, new):
    add(sweep, "old", "m", 100, point={"joules_per_item": 4.0})
    add(sweep, "new", "m", 200, point={"joules_per_item": 3.0})
    pair(sweep, "n", 100, 800)
    prices = "--price", "old=1", "--price", "new=3"
    verdict = new(*prices)
    assert column(verdict, "cost_ratio") == approx([1.5, 0.375])
    assert column(verdict, "energy_ratio") == [approx(0.75), None]
    assert verdict["geomean_cost_ratio"] == approx(0.75)
    assert (verdict["geomean_energy_ratio"], verdict["energy_models"]) == (approx(0.75), 1)
    assert "new 4.00x 1.4% 2.00x 8.00x 0.75x 0.75x energy of 1 model" in lines(report(*prices))
    level = "--price", "old=1", "--price", "new=2.01"
    assert column(new(*level), "cost_tie") == [True, False]
    assert "m 2.00x 1.4% 200 100 1.00x 0.75x cost tie" in lines(report(*level))
    assert new("--price", "new=3")["geomean_cost_ratio"] is None
    assert new("--price", "old=0", "--price", "new=3")["geomean_cost_ratio"] is None


def test_a_class_of_separate_devices_counts_with_its_median(sweep, new):
    for model, speeds in [("m", [20, 199, 200, 201, 400, "failed"]), ("n", [90, 106, 120])]:
        add(sweep, "old", model, 100)
        for index, speed in enumerate(speeds):
            add(sweep, "new", model, speed, device=f"GPU-{index}")
    m, n = new()["models"]
    assert (m["ratio"], m["tie"], m["own"]["device"]) == (approx(2), False, "GPU-2")
    assert m["caveat_details"] == {"per device": "new counts with the median of 5 devices"}
    assert (n["ratio"], n["tie"]) == (approx(1.06), True)


def test_a_group_is_one_model_and_a_source_never_counts(sweep, new):
    for member, old, speed in [("plain", 300, 200), ("small", 100, 600)]:
        pair(sweep, member, old, speed, group="bert", content=member)
    pair(sweep, "m", 100, 200)
    pair(sweep, "m", 9000, 9000, backend="source", source_only=1)
    add(sweep, "old", "n", 100)
    add(sweep, "new", "n", 100, backend="source", source_only=1)
    bert, m, n = new()["models"]
    assert (bert["model"], bert["ratio"], bert["caveats"]) == ("bert", approx(2), [])
    assert (bert["own"]["member"], bert["reference"]["member"]) == ("small", "plain")
    assert (m["ratio"], n["caveats"]) == (approx(2), ["absent"])


def test_a_budget_applies_to_both_classes(sweep, new):
    sweep.curve("m", "a", {1: 4.0, 16: 16.0}, device_class="old")
    sweep.curve("m", "a", {1: 4.0, 16: 8.0}, device_class="new")
    assert new()["geomean_ratio"] == approx(2)
    assert new("--latency-budget-ms", "10")["geomean_ratio"] == approx(8)


@pytest.mark.parametrize(
    "old, other, word, detail",
    [
        ({"content": "1"}, {"content": "2"}, "files differ", "not the same files"),
        ({}, {"settings": {"max_batch_size": 8}}, "settings differ", "in `max_batch_size`"),
        (
            {"settings": {"bmm": {"m": 1}}},
            {"settings": {"bmm": {"m": 2}}},
            "settings differ",
            "bmm",
        ),
        ({}, {"latency_budget_ms": 900.0}, "budgets differ", "--latency-budget-ms"),
        ({}, {"backend": "b"}, "unmatched", "b won on new, and has no result on old"),
        ({}, {"variant": {"dtype": "fp8"}}, "unmatched", "a fp8 won on new"),
    ],
)
def test_an_unlike_comparison_has_a_caveat(sweep, report, new, old, other, word, detail):
    add(sweep, "old", "m", 100, **old)
    add(sweep, "new", "m", 200, **other)
    verdict = new()
    assert (verdict["geomean_ratio"], verdict["caveats"][0]) == (approx(2), word)
    found = verdict["models"][0]["caveat_details"][word]
    assert detail in found and f"{word} (m): {found}" in lines(report())


def test_a_decisions_caveat_carries_over_to_the_ratio_and_the_mean(sweep, new):
    sweep.curve("m", "a", {1: 1.0, 2: "crashed"}, device_class="old")
    add(sweep, "new", "m", 4000)
    verdict = new()
    assert verdict["caveats"] == verdict["models"][0]["caveats"] == ["limited"]
    assert verdict["models"][0]["caveat_details"]["limited"].startswith("on old, a larger size")


def test_a_path_or_a_varied_option_is_no_other_setting(sweep, new):
    for name, speeds in [("old", [100, 90]), ("new", [100, 200])]:
        for threads, speed in enumerate(speeds):
            varied = {"threads": threads}
            settings = {"onnx": f"/{name}/m.onnx", "options": varied, "vary": varied}
            add(sweep, name, "m", speed, variant={"options": varied}, settings=settings)
    assert column(new(), "caveats") == [[]]


def test_what_else_differed_is_named(sweep, report, new):
    for name, driver, watts, threads, runtime in [
        ("old", "535.1", 400.0, 8, "1.20"),
        ("new", "580.2", 350.0, 4, "1.22"),
    ]:
        libraries = json.dumps({"cudnn": "9", "nccl": driver[0:3]})
        sweep.device(name, name).update(
            driver=driver, power_limit_w=watts, threads=threads, libraries=libraries
        )
        add(sweep, name, "m", 100, versions=json.dumps({"onnxruntime": runtime}))
    add(sweep, "new", "only here", 100, versions='{"jax": "1"}')
    assert {one["what"]: (one["own"], one["reference"]) for one in new()["differences"]} == {
        "driver": ("580.2", "535.1"),
        "power limit": ("350 W", "400 W"),
        "threads": ("4", "8"),
        "nccl": ("580", "535"),
        "onnxruntime": ("1.22", "1.20"),
    }
    assert "power limit 350 W 400 W" in lines(report("--reference", "old"))


def test_the_default_reference_is_the_slowest_of_those_that_ran_the_most(sweep, report, verdicts):
    for name, speed in [("fast", 400), ("slow b", 100), ("slow a", 100), ("slowest", 10)]:
        add(sweep, name, "m", speed)
        add(sweep, name, "n", "oom" if name == "slowest" else speed)
    for _ in range(2):
        assert {one["reference"] for one in verdicts()} == {"slow a"}
        assert {one["device_class"] for one in verdicts()} == {"fast", "slow b", "slowest"}
        sweep.curves.reverse()
    assert "--reference CLASS sets another" in report().stdout
    assert "--reference CLASS" not in report("--reference", "fast").stdout


def test_a_reference_is_a_name_a_pattern_or_a_part(sweep, report, verdicts, tmp_path):
    classes = ["NVIDIA A10", "NVIDIA A100", "NVIDIA H100 [x]"]
    for name in classes:
        add(sweep, name, "m", 100)
    for word, index in [("NVIDIA A10", 0), ("*a10", 0), ("a100", 1), (classes[2], 2)]:
        assert verdicts("--reference", word)[0]["reference"] == classes[index]
    listed = '; there are "NVIDIA A10", "NVIDIA A100", "NVIDIA H100 [x]"'
    for word, fault in [("A10", "more than one class"), ("T4", "no class")]:
        done = report("--reference", word, "--html", tmp_path / "page.html", status=2)
        assert f'"{word}" matches {fault}{listed}' in done.stderr
        assert done.stdout == "" and not (tmp_path / "page.html").exists()


def test_the_ratio_of_two_classes_does_not_depend_on_the_reference(sweep, verdicts):
    rng = random.Random(17)
    for index in range(60):
        for name in "abcd":
            speed = "failed" if rng.random() < 0.1 else math.exp(rng.uniform(3, 9))
            add(sweep, name, f"m{index % 20}", speed, variant={"dims": {"n": index}})

    def means(reference):
        found = verdicts("--reference", reference)
        return {reference: 1} | {one["device_class"]: one["geomean_ratio"] for one in found}

    first = means("a")
    for reference in "bcd":
        assert means(reference) == approx({name: first[name] / first[reference] for name in first})


def test_names_stay_text(sweep, report, verdicts):
    name = "%s\x1b[31m\n"
    add(sweep, name, name, 100, backend=name)
    add(sweep, "new", name, 200)
    add(sweep, "new", name + "2", 200)
    assert "\x1b" not in report("--reference", name).stdout
    assert verdicts("--reference", name)[0]["reference"] == name


def test_a_run_on_two_classes_ends_with_the_verdict(tmp_path):
    model = {"name": "m", "mlp": {"layers": [64, 64]}, "backends": ["openblas"]}
    spec = {"models": [model], "batch_sizes": [4], "search": "all", "measure": {"num_steps": 5}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))

    def rank(name):
        return ["-n", "1", "-x", f"BATCHSWEEP_DEVICE_CLASS={name}", *command("run", "spec.json")]

    words = ["mpirun", "--oversubscribe", *rank("left"), ":", *rank("right")]
    done = subprocess.run(
        words, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert "geometric mean of the 1 model that every class ran" in done.stdout
    assert "left against right" in done.stdout or "right against left" in done.stdout
