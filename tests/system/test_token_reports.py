"""What the commands that read results say of text generation. The figures are made up."""

import csv
import json

import pytest
import sweeps
from browser import PROGRAM, Browser
from harness import batchsweep, need
from made_up import Sweep
from nights import Night, write_apart
from sampled import SampledSweep, line

# TTFT and TPOT. With 11 new tokens, the latencies are 200, 250, 400 and 640 ms.
TIMES = {1: (100, 10), 2: (125, 12.5), 4: (200, 20), 8: (240, 40), 16: "oom", 32: "oom"}


def slower(factor, times=TIMES):
    return {
        batch: time if isinstance(time, str) else (factor * time[0], factor * time[1])
        for batch, time in times.items()
    }


def as_json(*args, status=0):
    return json.loads(batchsweep(*args, "--format", "json", status=status).stdout)


def as_csv(*args):
    return list(csv.DictReader(batchsweep(*args, "--format", "csv").stdout.splitlines()))


def section(text, title):
    """The words of each line of the first table whose title starts so, headings included."""
    (block, *_) = [block for block in text.split("\n\n") if block.lstrip().startswith(title)]
    return [row.split() for row in block.strip().splitlines()[1:]]


@pytest.fixture
def mixed(tmp_path):
    sweep = SampledSweep()
    sweep.curve("plain", "a", line(10, 1))
    for prompt in (512, 64):
        sweep.generation("llm", "a", TIMES, prompt, 11, latency_budget_ms=5000.0)
    return sweep.write(tmp_path / "mixed.h5")


def test_the_figures_of_a_decision_a_curve_and_a_point(tmp_path):
    sweep = Sweep()
    sweep.generation("llm", "a", TIMES, 512, 11, gpus=2, tpot_budget_ms=25.0)
    sweep.points[2]["joules_per_item"] = 33.0
    path = sweep.write(tmp_path / "r.h5")
    report = as_json("report", path, "--price", 1.8)
    (decision,), (curve,) = report["decisions"], report["curves"]
    figures = {
        "batch": 4,
        "throughput": 10,
        "ttft_ms": 200,
        "tpot_ms": 20,
        "ttft_p99_ms": 220,
        "tpot_p99_ms": 22,
        "tokens_per_s": 110,
        "tokens_per_s_per_user": 50,
        "tokens_per_s_per_gpu": 55,
        "cost_per_million": 100,
        "cost_per_million_tokens": 100 / 11,
        "joules_per_million_tokens": 3e6,
    }
    rows = [decision, curve["recommended"], curve["points"][2]]
    rows += [
        as_csv("report", path, "--price", 1.8, *more)[i] for more, i in [([], 0), (["--points"], 2)]
    ]
    for row in rows:
        assert {key: float(row[key]) for key in figures} == pytest.approx(figures)
    keys = ["prompt_tokens", "new_tokens", "ttft_budget_ms", "tpot_budget_ms", "oom_batch"]
    assert [decision[key] for key in keys] == [curve[key] for key in keys]
    assert [decision[key] for key in keys] == [512, 11, None, 25, 16]
    assert decision["budget_verified"] is False
    assert curve["points"][4]["tokens_per_s"] is None


def test_one_new_token_has_no_tpot(tmp_path):
    sweep = Sweep()
    sweep.generation("llm", "a", {4: (50, None)}, 8, 1)
    done = batchsweep("report", sweep.write(tmp_path / "r.h5"), "--tpot-budget-ms", 1)
    assert "--tpot-budget-ms has no effect" in done.stderr
    assert section(done.stdout, "Recommendations for generation")[1] == [
        "llm",
        "a",
        "4",
        "80",
        "50",
    ]
    (decision,) = as_json("report", tmp_path / "r.h5")["decisions"]
    assert decision["tpot_ms"] is decision["tokens_per_s_per_user"] is None


def test_other_models_keep_their_keys_and_columns(mixed):
    plain, *_ = as_json("report", mixed, "--ttft-budget-ms", 1)["decisions"]
    assert (plain["batch"], plain["budget_verified"]) == (64, None)
    assert not [key for key in plain if "token" in key or "ttft" in key]
    assert "caveat_details,mode,options,member," in ",".join(as_csv("report", mixed)[0])
    assert "max_batch,prompt_tokens," in ",".join(as_csv("report", mixed)[0])
    assert "log,mode,options,prompt_tokens," in ",".join(as_csv("report", mixed, "--points")[0])


def test_each_kind_of_model_has_a_table_that_fits_a_terminal(mixed):
    text = batchsweep("report", mixed, "--price", 1).stdout
    assert [row[0] for row in section(text, "Recommendations on")] == ["model", "plain"]
    rows = section(text, "Recommendations for generation on toy (new tokens 11")
    assert " ".join(rows[0]).startswith("model prompt backend batch tokens/s per user TTFT ms TPOT")
    assert rows[1][:9] == ["llm", "512", "a", "8", "137.5", "25", "240", "40", "16"]
    assert rows[2][:2] == ["llm", "64"]
    assert "cost/M tokens" in text
    assert max(len(row) for row in text.splitlines() if not row.startswith("  ")) <= 120
    assert "whole batches that start together" in text
    assert "The other figures time the model alone" in text
    assert "capacity" not in text
    alone = batchsweep("report", mixed, "--filter-in", "model:llm").stdout
    assert "items/s" not in alone and "the model alone" not in alone


def test_the_detail_view_marks_each_size(mixed):
    text = batchsweep("report", mixed, "--points", "--ttft-budget-ms", 230).stdout
    rows = section(text, "llm 512+11 tokens on toy")
    assert rows[3] == ["4", "110", "50", "200", "20", "220.0", "22", "300", "recommended"]
    assert [row[-1] for row in rows[4:]] == ["budget", "oom", "oom"]


@pytest.mark.parametrize(
    ("flags", "batch"),
    [
        (["--ttft-budget-ms", 140], 2),
        (["--tpot-budget-ms", 23], 4),
        (["--ttft-budget-ms", 115, "--tpot-budget-ms", 23], 1),
        (["--latency-budget-ms", 300, "--tpot-budget-ms", 23], 2),
    ],
)
def test_every_budget_bounds_the_recommendation(mixed, flags, batch):
    assert as_json("report", mixed, *flags)["decisions"][1]["batch"] == batch


def test_the_closest_size_is_judged_by_the_budget_that_it_breaks(tmp_path):
    sweep = Sweep()
    sweep.generation("llm", "quick", {1: (100, 10), 2: (150, 11)}, 8, 11, tpot_budget_ms=5.0)
    sweep.generation("llm", "steady", {1: (900, 6), 2: (950, 7)}, 8, 11, tpot_budget_ms=5.0)
    (decision,) = as_json("report", sweep.write(tmp_path / "r.h5"))["decisions"]
    assert decision["tokens_per_s"] is None
    assert decision["closest"]["backend"] == "steady"
    assert decision["caveat_details"] == {
        "over budget": "the closest is batch 1 on steady, with a p99 TPOT of 6.60 ms (budget 5)"
    }


def test_a_server_is_unchecked_by_design(tmp_path):
    sweep = Sweep()
    sweep.generation("llm", "server", {1: (10, 1)}, 8, 11, settings={"server": ["serve"]})
    sweep.points[0]["flags"] = "unchecked"
    (decision,) = as_json("report", sweep.write(tmp_path / "r.h5"))["decisions"]
    assert decision["caveat_details"]["unchecked"].startswith("a server's replies are timed, but")


def test_the_advice_on_an_unverified_p99_verifies_it(tmp_path):
    keys = {"generate": {"prompt_tokens": 8, "new_tokens": 11}, "tpot_budget_ms": 50}
    model = sweeps.model("llm", keys, latency=[400, 20], first_token=[30, 8], capacity=20)
    sweep = sweeps.Sweep(tmp_path, model, measure=None, search=None)
    text = sweep.run().stdout
    assert "tokens/s" in text and "the p99 rests on 5 samples; to verify it" in text
    advice, _, rest = text.partition("to verify it, run ")[2].partition(", and ")
    assert rest.startswith("a `point_timeout_s` of 240 or more")  # 300 samples of 0.6 s
    assert as_json("report", sweep.output)["decisions"][0]["budget_verified"] is False
    again = json.loads(sweep.run(*advice.split()[1:], "--format", "json").stdout)
    assert again["decisions"][0]["budget_verified"] is True
    (point,) = again["curves"][0]["points"]
    assert point["batch"] == sweep.curve("llm")["recommended_batch"]


def two_classes():
    sweep = Sweep()
    for name, factor, budget in [("small", 2, 50.0), ("big", 1, 25.0)]:
        for backend, more in [("a", 1), ("b", 1.125)]:
            times, columns = slower(factor * more), {"device_class": name, "tpot_budget_ms": budget}
            sweep.generation("<b>llm", backend, times, 512, 11, **columns)
    return sweep


def test_the_hardware_verdict_is_in_tokens(tmp_path):
    path = two_classes().write(tmp_path / "r.h5")
    (row,) = as_json("report", path)["hardware"][0]["models"]
    assert (row["ratio"], row["own"]["tokens_per_s"]) == pytest.approx((2, 110))
    assert "--tpot-budget-ms sets one" in row["caveat_details"]["budgets differ"]
    text = batchsweep("report", path, "--tpot-budget-ms", 100).stdout
    assert section(text, "big against small, for generation")[1][3:5] == ["137.5", "68.75"]
    assert "budgets differ" not in text


def test_compare_and_history_show_tokens(tmp_path):
    nights = [Night(night) for night in range(12)]
    for index, night in enumerate(nights):
        planned = {"planned": night.record["started"]}
        night.measure("plain")
        night.generation("llm", "a", TIMES, 64, 11, **planned)
        night.generation("llm", "a", slower(1 + index // 6), 512, 11, **planned)
    files = write_apart(tmp_path, nights)
    text = batchsweep("compare", files[0], files[-1], status=3).stdout
    label = ["llm", "512+11", "tokens", "/", "a", "8"]
    assert section(text, "Mean ms to the first")[2] == [*label, "240", "480", "40", "80"]
    rows = section(text, "Items or tokens per second")
    assert rows[1][4:7] == ["1000", "1000", "items/s"]
    assert rows[3][:10] == [*label, "137.5", "68.75", "tokens/s", "0.50x"]
    change = as_json("compare", files[0], files[-1], status=3)["changes"][2]
    assert (change["new_throughput"], change["new_tokens_per_s"]) == (6.25, 68.75)

    text = batchsweep("history", *files, "--filter-in", "model:llm", status=3).stdout
    assert [row[7] for row in section(text, "Tokens per second")[1:]] == ["137.5", "68.75"]
    curve = as_json("history", *files, status=3)["curves"][1]
    assert curve["verdict"] == "slower"
    assert (curve["latest_level"], curve["latest_tokens_per_s"]) == pytest.approx((6.25, 68.75))


def test_aggregate_and_merge_keep_lengths_apart(tmp_path):
    for run, prompt, factor in [("short", 64, 1), ("long", 512, 2)]:
        sweep = Sweep(run)
        sweep.generation("llm", "a", slower(factor), prompt, 11)
        sweep.write(tmp_path / f"{run}.h5")
    batchsweep("merge", "short.h5", "long.h5", "-o", "both.h5", cwd=tmp_path)
    assert len(as_json("aggregate", tmp_path / "both.h5")["groups"]) == 2
    batchsweep("aggregate", "both.h5", "--clean-csv", "raw.csv", cwd=tmp_path)
    with (tmp_path / "raw.csv").open() as file:
        rows = {row["variant_generate"]: row for row in csv.DictReader(file)}
    row = rows["new_tokens=11 prompt_tokens=512"]
    figures = [row[key] for key in ("tokens_per_s", "tokens_per_s_per_user", "time_ttft")]
    assert list(map(float, figures)) == pytest.approx([68.75, 12.5, 0.48])


def test_capacity_plans_only_the_other_models(mixed):
    ask = ("capacity", mixed, "--slo-ms", 5000)
    answer = as_json(*ask)
    assert [plan["model"] for plan in answer["plans"]] == ["plain"]
    assert [row["workload"] for row in answer["skipped"]] == [
        "llm 512+11 tokens",
        "llm 64+11 tokens",
    ]
    reason = answer["skipped"][0]["reason"]
    assert "does not model continuous batching" in reason
    assert reason in batchsweep(*ask).stdout
    assert reason in batchsweep(*ask, "--format", "csv").stderr
    for more in [("--filter-in", "model:llm"), ("--mix", "512:1"), ("--mix", "prompt_tokens=64:1")]:
        done = batchsweep(*ask, *more, status=2)
        assert reason in done.stderr and not done.stdout


def test_a_calibration_is_fitted_to_the_model_that_is_planned(mixed, tmp_path):
    load_test = tmp_path / "load.csv"
    load_test.write_text("Request Rate,Inferences/Second,p50 latency\n1,1,13000\n")
    answer = as_json("capacity", mixed, "--slo-ms", 100, "--calibrate", load_test)
    assert answer["plans"][0]["assumptions"]["overhead_ms"] == pytest.approx(2, rel=0.05)
    assert len(answer["skipped"]) == 2


def test_export_says_why_it_leaves_generation_out(mixed, tmp_path):
    flags = ("--to", tmp_path / "models", "--filter-in", "model:llm")
    answer = as_json("export", mixed, *flags, status=3)
    assert answer["models"] == []
    assert ["continuous batching" in row["notes"][0] for row in answer["skipped"]] == [True, True]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(PROGRAM, "Chromium is not installed")
    running = Browser(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def show(browser, tmp_path):
    def run(command, *args):
        batchsweep(command, *args, "--html", tmp_path / f"{command}.html")
        browser.open(tmp_path / f"{command}.html")

    yield run
    assert browser.complaints() == []


def centres(browser, selector):
    return browser.evaluate(
        f"[...document.querySelectorAll('{selector}')].map(node => node.getBoundingClientRect())"
        ".map(box => [box.x + box.width / 2, box.y + box.height / 2])"
    )


def test_the_page_plots_each_gpu_against_each_user(browser, show, tmp_path):
    show("report", two_classes().write(tmp_path / "r.h5"), "--tpot-budget-ms", 25)
    assert "for a p99 TPOT within 25 ms" in browser.texts("#decisions .lead")[0]
    assert browser.texts("#decisions tbody tr:first-child td")[3:8] == [
        "4",
        "110",
        "50",
        "200",
        "20",
    ]
    assert browser.texts("#hardware .amount") == ["27.5", "110"]
    browser.hover("#tokens .card")
    assert browser.texts("#tokens h3") == ["<b>llm 512+11 tokens"]
    assert browser.texts("#tokens .legend span") == ["big: a", "big: b", "small: a", "small: b"]
    assert browser.texts("#tokens .batch.note") == ["4", "1"]
    assert len(browser.texts("#tokens .mark[fill='#fff']")) == 1 + 1 + 3 + 3
    # The first line's marks are at 100, 80, 50 and 25 for each user, and 55 to 137.5 for the GPU.
    (x1, y1), (_, y2), (x4, y4), *_ = centres(browser, "#tokens .mark")
    assert (y1 - y2) / (y1 - y4) == pytest.approx((88 - 55) / (110 - 55), abs=0.01)
    assert x1 > x4 and y1 > y4
    assert centres(browser, "#tokens .recommended")[0] == pytest.approx([x4, y4], abs=1)
    assert centres(browser, "#tokens .budget")[0][0] == pytest.approx(x4 - (x1 - x4) / 5, abs=1)
    browser.hover("#tokens .recommended")
    assert browser.texts("#tip b") == ["big: a, batch 4"]
    assert "20 ms (p99 22)" in browser.texts("#tip dd")
    browser.hover("#model-0")
    assert "110 tokens/s, 50 for each user, TTFT 200 ms" in browser.texts("#model-0 p")[0]
    assert {"tokens per second", "p99 TTFT, ms"} < set(browser.texts("#model-0 text"))


def test_a_page_of_both_kinds_with_little_to_plot(browser, show, tmp_path):
    sweep = Sweep()
    sweep.curve("plain", "a", {1: 1, 2: 1.5}, settings={"command": ["probe"]})
    sweep.generation("prefill", "a", {1: (40, None), 2: (50, None)}, 8, 1)
    sweep.generation("single", "a", {2: (50, 5)}, 8, 11)
    sweep.generation("slow", "a", TIMES, 8, 11, ttft_budget_ms=1.0)
    show("report", sweep.write(tmp_path / "r.h5"))
    browser.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(browser.texts("#decisions table")) == 2
    assert "Over source" not in browser.texts("#decisions th")
    assert browser.texts("#tokens h3") == ["single 8+11 tokenstoy", "slow 8+11 tokenstoy"]
    assert "40 tokens/s, TTFT 50 ms." in browser.texts("#model-1 p")[0]
    assert browser.texts("#model-2 td")[1:5] == ["220", "200", "50", "5"]
    assert "p99 TTFT of 110 ms" in browser.texts("#model-3 .cause")[0]
    assert not {"NaN", "undefined", "null"} & set(browser.texts("main")[0].split())


def test_the_pages_of_capacity_and_history(browser, show, mixed):
    show("capacity", mixed, "--slo-ms", 100)
    assert "continuous batching" in browser.texts("#skipped td")[2]
    show("history", mixed)
    assert "138 → 138 tokens/s" in browser.texts("#curve-0 p")[0]
    assert "items/s" in browser.texts("#curve-2 p")[0]
