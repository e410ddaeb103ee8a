"""The report's page in headless Chromium, on result files with made-up figures."""

import json

import pytest
import sweeps
from browser import PROGRAM, Browser
from harness import batchsweep, need
from made_up import Sweep
from sampled import SampledSweep, line

MODELS = "#decisions tbody td:first-child"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(PROGRAM, "Chromium is not installed")
    running = Browser(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a sweep's page. Whatever a test then does, the page must stay quiet and offline."""
    page = tmp_path / "page.html"

    def run(sweep, *args, status=0):
        batchsweep("report", sweep.write(tmp_path / "r.h5"), "--html", page, *args, status=status)
        browser.open(page)

    yield run
    assert browser.complaints() == []
    assert browser.requests() == [page.as_uri()]


def latencies(per_item):
    return {**{2**power: 1 + per_item * 2**power for power in range(6)}, 64: "oom"}


def two_classes():
    sweep = Sweep()
    for name, factor in [("small", 2), ("big", 1)]:
        for index in range(8):
            device = sweep.device(name, f"{name}{index // 4}")
            place = {"device_class": name, "device": device["device"]}
            canary = sweep.curve("canary", "a", kind="canary", **place)
            sweep.point(canary, 1, 1.25 if device["rank"] == 5 else 1.0, device)
        for model, per_item in [("beta", 0.25), ("alpha", 2.0), ("gamma", 0.01)]:
            for backend, slower in [("a", 2), ("b", 1)]:
                points = latencies(per_item * factor * slower)
                sweep.curve(model, backend, points, device_class=name, latency_budget_ms=6.0)
    return sweep


def test_the_page_says_what_a_sweep_in_parts_lacks(browser, tmp_path):
    sweep = sweeps.Sweep(tmp_path, sweeps.model("a"), sweeps.model("<b>&"), batch_sizes=[1])
    sweep.run("--shard", "0/2", env={"BATCHSWEEP_DEVICE_CLASS": "X"})
    batchsweep("report", sweep.output, "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.texts("#missing li") == ["no results on X for <b>&"]


def test_rows_with_a_budget_show_what_a_server_sustains(browser, show):
    sweep = Sweep()
    sweep.curve("free", "a", latencies(1))
    for index in range(14):
        sweep.curve(f"m{index}", "a", {1: 10}, latency_budget_ms=20.0 + index)
    show(sweep)
    assert "batchsweep capacity" in browser.texts("#decisions .lead code")
    assert "queueing" not in browser.texts("#model-0 p")[0]
    assert "without queueing (see capacity)" in browser.texts("#model-1 p")[0]
    assert browser.texts("#load h3") == [f"m{index}" for index in range(12)]
    assert "the other 2 rows" in browser.texts("#load .lead")[0]
    browser.hover("#load .card:nth-child(2)")
    assert "over the bound of 21 ms" in browser.texts("#load .card:nth-child(2) .note")


def test_the_page_of_capacity_plots_the_p99_against_the_load(browser, tmp_path):
    sweep, page, name = SampledSweep(), tmp_path / "page.html", "</script><b>toy"
    sweep.curve(name, "a", line(20, 2), device_class="small")
    sweep.curve(name, "a", line(10, 1), device_class="big")
    sweep.curve("slow", "a", {1: 500}, device_class="big")
    results = sweep.write(tmp_path / "r.h5")
    flags = ("capacity", results, "--slo-ms", 84, "--price", 1, "--html")
    assert "--html" in batchsweep(*flags, results, status=2).stderr
    batchsweep(*flags, page, status=3)
    plan = json.loads(batchsweep(*flags, page, "--format", "json", status=3).stdout)["plans"][1]
    browser.open(page)
    assert browser.texts("#load h3") == [name, "slow"]
    assert browser.texts("#plans td:nth-child(2)") == ["big cheapest", "small ", "big "]
    assert browser.texts("#load .note")[0] == f"{plan['rate_per_replica']:.0f}/s"
    assert "lone request has a p99 of 500 ms" in browser.texts("#load .cause")[0]
    ring, bound = (
        browser.evaluate(
            f"(box => box.y + box.height / 2)(document.querySelector('{mark}').getBBox())"
        )
        for mark in (".planned", ".bound")
    )
    assert ring == pytest.approx(bound, abs=2)
    browser.hover("#load .promised")
    assert browser.texts("#tip dd") == ["865"]  # 64 items in 74 ms
    finite = [point["p99_ms"] for point in plan["load"] if point["p99_ms"]]
    assert finite == sorted(finite)
    assert finite[0] < 44 and finite[-1] > 120
    assert browser.complaints() == []
    assert browser.requests() == [page.as_uri()]


def test_charts_mark_and_hover(browser, show):
    show(two_classes())
    assert browser.texts("h2")[0] == "What to deploy"
    browser.click("#decisions tbody a")
    assert browser.texts("#model-0 .note") == [
        "out of memory",
        "batch 16",
        "budget 6 ms",
        "batch 16",
    ]
    assert len(browser.texts("#model-0 .interval")) == 4
    for chart in (1, 2):
        browser.hover(f"#model-0 .plot:nth-child({chart}) .recommended")
        (tip,) = browser.texts("#tip")
        assert tip.startswith("b, batch 16") and "3,168 to 3,232" in tip and "5.50 ms" in tip
    browser.hover("h1")
    assert browser.texts("#tip") == []


def test_tables_sort_and_filter(browser, show):
    show(two_classes(), "--filter-in", "device_class:big")
    assert browser.texts(MODELS) == ["beta", "alpha", "gamma"]
    throughput = f"#decisions th:nth-child({browser.texts('#decisions th').index('Items/s') + 1})"
    browser.click(throughput)
    assert browser.texts(MODELS) == ["gamma", "beta", "alpha"]
    browser.click(throughput)
    assert browser.texts(MODELS) == ["alpha", "beta", "gamma"]
    browser.type("#filter", "big GAM")
    assert browser.texts(MODELS) == ["gamma"]
    assert browser.texts("article h3") == ["gamma", "gammabig"]


def centre(browser, selector):
    box = browser.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2


def test_the_hardware_verdict(browser, show):
    sweep = Sweep()
    for name, driver, speeds in [("old", "535", [1, 1, 1]), ("new", "580", [4, 1, "oom"])]:
        sweep.device(name, name)["driver"] = driver
        for model, speed in zip(["far", "level", "large"], speeds):
            sweep.curve(model, "a", {1: speed if speed == "oom" else 1 / speed}, device_class=name)
    show(sweep, "--price", "old=1", "--price", "new=3", status=3)
    assert browser.texts("#hardware h2") == ["Hardware against old"]
    assert browser.texts("#hardware .lane p") == ["new2.00×± 1%", "new1.50×± 1%"]
    parity, mean, far = (centre(browser, f".lane .{name}") for name in ("parity", "mean", "dot"))
    assert far > parity + 100 and mean == pytest.approx((parity + far) / 2, abs=1)
    browser.hover(".lane .dot")
    assert browser.texts("#tip")[0].startswith("far: newspeed4.00×")
    assert browser.texts(".workloads td") == [
        *["far", "1,000", "4,0004.00×cheapest", ""],
        *["level", "1,000cheapest", "1,0001.00×tie", ""],
        *["large", "1,000", "out of memory", "left out"],
    ]
    assert browser.texts(".differences td") == ["driver", "new", "580", "535"]
    browser.type("#filter", "level")
    assert browser.texts(".workloads td:first-child") == ["level"]


def test_classes_with_nothing_in_common(browser, show):
    name, sweep = "<img src=x>", Sweep()
    sweep.curve(name, name, {1: 1.0}, device_class=name)
    sweep.curve("m", "a", device_class="__proto__", status="partial", stop_reason="")
    show(sweep)
    assert "There is no mean" in browser.texts("#hardware .lead")[0]
    assert browser.texts(".workloads td") == [
        *[name, "1,000", "absent", "left out"],
        *["m", "absent", "unfinished", "left out"],
    ]
    show(sweep, "--filter-in", "model:m")
    assert browser.texts("#hardware") == []


def test_devices_and_timeline(browser, show):
    show(two_classes())
    assert len(browser.texts(".tile")) == 16
    assert browser.texts(".tile.slow") == ["80%"]
    browser.hover(".tile.slow")
    assert "run-device-5" in browser.texts("#tip")[0]
    browser.hover(".timeline .search", across=0.002, down=0.01)
    assert browser.texts("#tip")[0].startswith("canary / a, batch 1workerrank 0")


def test_variants_are_named_by_their_axes(browser, show):
    sweep = Sweep()
    for size in (8, 16):
        for dtype, per_item in [("fp32", 2), ("fp16", 1)]:
            variant = {"dtype": dtype, "dims": {"n": size}, "parallel": "tensor"}
            sweep.curve("m", "a", latencies(per_item), variant)
    show(sweep)
    assert browser.texts(MODELS) == ["m n=8", "m n=16"]
    cells = browser.texts("#decisions tbody tr:first-child td")
    assert "fp16 tensor" in cells and "fp32 0.50×" in cells
    browser.hover("#model-0")
    assert browser.texts("#model-0 .legend span") == ["a fp32 tensor", "a fp16 tensor"]


def test_names_stay_text(browser, show):
    name = '</script><!--<img src=x onerror="console.log(1)">@SCRIPT@&amp;'
    sweep = Sweep()
    sweep.device(name, name)
    curve = sweep.curve(name, name, latencies(1), {"dtype": name}, device_class=name, message=name)
    sweep.point(curve, 128, "crashed", message=name, log=name)
    sweep.curve("__proto__", "constructor", {1: 1.0}, device_class=name)
    show(sweep)
    assert browser.texts(MODELS) == [name, "__proto__"]
    browser.hover(".recommended")
    assert browser.texts("#tip b")[0].startswith(name)
    assert browser.evaluate("document.querySelectorAll('img').length") == 0


def test_a_group_shows_its_winner_its_source_and_the_file_to_deploy(browser, show):
    sweep, path = Sweep(), "/cache/<b>/model.onnx"
    sweep.curve(
        "plain", "onnx-cpu", {1: 4.0, 2: 6.0}, {"dtype": "fp32"}, {"onnx": "a"}, group="bert"
    )
    keys = {"group": "bert", "member_order": 1, "converted_file": path}
    sweep.curve("small", "onnx-cpu", {1: 1.0, 2: 1.5}, {"dtype": "int8"}, **keys)
    show(sweep)
    row = dict(zip(browser.texts("#decisions th"), browser.texts("#decisions td")))
    assert (row["Model"], row["Member"], row["Over source"]) == ("bert", "small", "4.00×")
    assert browser.texts("#models .cause") == [f"Converted file: {path}"]


def test_curves_with_little_or_nothing(browser, show):
    sweep = Sweep()
    sweep.curve("failed", "a", {1: "failed"}, status="failed")
    sweep.curve("waiting", "a", status="partial")
    sweep.curve("single", "a", {8: 1.0})
    sweep.curve("slow", "a", {3: 9.0, 5: 9.0}, latency_budget_ms=1.0)
    show(sweep, status=3)
    browser.hover("#model-3")
    assert browser.texts("#decisions .badge") == ["failed", "partial", "over budget"]
    assert browser.texts("#model-2 .bar") == ["8,000"]
    assert "The lowest p99 is 9.90 ms" in browser.texts("#model-3 p")[0]
    show(Sweep())
    assert browser.texts(".lead") == ["There are no curves to report."]


def test_a_limited_model_shows_the_cause(browser, show):
    sweep = Sweep()
    sweep.point(sweep.curve("m", "a", {1: 1.0}), 2, "failed", message="<b>no kernel</b>")
    show(sweep)
    assert browser.texts("#decisions .badge") == ["limited"]
    (cause,) = browser.texts("#model-0 .cause")
    assert cause.startswith("limited: batch 2 failed: <b>no kernel</b>. Fix the cause")


def test_200_models_are_drawn_as_they_come_into_view(browser, show):
    sweep = Sweep()
    for index in range(200):
        for backend in "abc":
            sweep.curve(f"model{index}", backend, latencies(0.1))
    show(sweep)
    assert len(browser.texts(MODELS)) == 200
    assert len(browser.texts("article .plot")) < 20
    browser.click("#decisions tbody tr:last-child a")
    assert len(browser.texts("#model-199 .plot")) == 2
    browser.type("#filter", "model150")
    browser.hover("#model-150")
    assert len(browser.texts("article .plot")) == 2
