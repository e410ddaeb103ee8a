"""`batchsweep capacity`, on made-up result files."""

import csv
import json
import math

import numpy as np
import pytest
from harness import batchsweep
from sampled import SampledSweep, line

TOY = line(20, 2)
PINNED = ("--max-batch", 16, "--queue-delay-ms", 0)


@pytest.fixture
def sweep(tmp_path):
    sweep = SampledSweep()

    def run(*flags, slo=84, status=0):
        path = sweep.write(tmp_path / "r.h5")
        return batchsweep("capacity", path, "--slo-ms", slo, *flags, status=status)

    def plans(*flags, **options):
        return json.loads(run("--format", "json", *flags, **options).stdout)["plans"]

    sweep.capacity, sweep.plans = run, plans
    return sweep


def test_a_plan_has_the_best_backend_its_replicas_and_its_cost(sweep):
    sweep.curve("toy", "slow", line(30, 2))
    sweep.curve("toy", "fast", TOY, variant={"dtype": "fp16"})
    sweep.curve("toy", "source", line(1, 0.1), source_only=1)
    flags = ("--rate", 5000, "--price", "toy=3.6")
    [plan] = sweep.plans(*flags)
    assert (plan["backend"], plan["variant"]) == ("fast", {"dtype": "fp16"})
    assert (plan["max_batch"], plan["queue_delay_ms"], plan["caveats"]) == (16, 0, [])
    assert plan["rate_per_replica"] == pytest.approx(200, rel=0.03)
    assert 82 < plan["p99_ms"] <= 84
    assert plan["replicas"] == math.ceil(5000 / plan["rate_per_replica"])
    assert plan["cost_per_million"] == pytest.approx(1000 / plan["rate_per_replica"])
    assert plan["cost_per_hour"] == pytest.approx(3.6 * plan["replicas"])
    assert sweep.plans(*flags) == [plan]
    [row] = csv.DictReader(sweep.capacity("--format", "csv", *flags).stdout.splitlines())
    assert float(row["rate_per_replica"]) == pytest.approx(plan["rate_per_replica"])
    assert row["assumed"] == "Poisson arrivals; requests of one shape; no server overhead"
    assert row["assumed"] in sweep.capacity().stdout


def test_a_report_under_a_budget_names_capacity(sweep, tmp_path):
    sweep.curve("toy", "a", TOY)
    path = sweep.write(tmp_path / "r.h5")
    assert "capacity" not in batchsweep("report", path).stdout
    for view in ([], ["--points"]):
        text = batchsweep("report", path, "--latency-budget-ms", 84, *view).stdout
        assert (
            text.count("leave out queueing, so a server sustains less: `batchsweep capacity`") == 1
        )
    for view in (["--format=json"], ["--format=csv"], ["--format=csv", "--points"]):
        assert not batchsweep("report", path, *view).stderr
        done = batchsweep("report", path, "--latency-budget-ms", 84, *view)
        assert done.stderr.count("leave out queueing") == 1 and "queueing" not in done.stdout
    assert sweep.plans()[0]["rate_without_queueing"] == pytest.approx(32000 / 84)


def test_batches_of_millions_are_planned(sweep, tmp_path):
    sweep.curve("tiny", "a", line(0.001, 0.00002, 2**22))
    [plan] = sweep.plans("--html", tmp_path / "page.html", slo=1000)
    assert plan["rate_per_replica"] == pytest.approx(0.985 * 5e7, rel=0.01)


def test_the_cheapest_class_depends_on_the_rate(sweep):
    sweep.curve("toy", "a", TOY, device_class="small")
    sweep.curve("toy", "a", line(5, 0.5), device_class="large")
    prices = ("--price", "small=1", "--price", "large=3")
    for rate, cheapest in (((), "large"), (("--rate", 100), "small"), (("--rate", 9000), "large")):
        plans = sweep.plans(*prices, *rate)
        assert [plan["device_class"] for plan in plans if plan["cheapest"]] == [cheapest]
    assert "large" in sweep.capacity(*prices).stdout.split("The cheapest class")[1]


def test_spikes_count_and_the_warm_up_does_not(sweep):
    for model, samples in (("cold", [900] * 50 + [10] * 300), ("spiky", [10] * 340 + [90] * 10)):
        sweep.point(sweep.curve(model, "a"), 1, samples, kept_first=50, spike_ms=20.0)
    cold, spiky = sweep.plans(status=3)
    assert cold["rate_per_replica"] > 70
    assert (spiky["rate_per_replica"], spiky["backend"]) == (None, None)
    assert spiky["caveat_details"] == {"over budget": "even a lone request has a p99 of 90 ms"}


@pytest.mark.parametrize("fault", ["wrong", "crashed", "timeout", "failed", "oom"])
def test_the_cap_stays_below_a_fault(sweep, fault):
    sweep.curve("holed", "a", {**TOY, 8: fault})
    sweep.curve("broken", "a", {**TOY, 1: fault})
    holed, broken = sweep.plans(slo=148, status=3)
    assert (holed["max_batch"], holed["caveats"]) == (4, ["limited"])
    assert holed["rate_without_queueing"] == pytest.approx(4000 / 28)
    assert (broken["rate_per_replica"], broken["caveats"]) == (None, ["failed"])
    assert "batch 1 of broken" in broken["caveat_details"]["failed"]
    assert sweep.plans("--max-batch", 8, status=3)[0]["caveats"] == ["limited"]


def test_sizes_that_were_not_measured_are_named(sweep):
    sweep.curve("gap", "a", {1: 22, 64: 148})
    sweep.curve("late", "a", {8: 36, 16: 52, 32: 84})
    sweep.curve("fixed", "a", {1: "failed", 8: 36}, fixed_batch=8)
    sweep.curve("short", "a", line(20, 2, 2))
    gap, late, fixed, short = sweep.plans()
    assert gap["rate_per_replica"] == pytest.approx(200, rel=0.03)
    assert "between 1 and 64" in gap["caveat_details"]["interpolated"]
    assert "below 8" in late["caveat_details"]["interpolated"]
    assert (fixed["max_batch"], fixed["caveats"]) == (8, ["padded"])
    assert short["caveats"] == ["limited", "delayed"]


def test_doubts_about_any_size_in_use_are_passed_on(sweep):
    curve = sweep.curve("toy", "a")
    for batch, ms in TOY.items():
        flags = {2: "throttled,dependent", 64: "disturbed"}.get(batch, "")
        sweep.point(curve, batch, [ms] * 20, flags=flags, compile_ms=50.0)
    assert set(sweep.plans()[0]["caveats"]) == {"throttled", "dependent", "compiles", "unverified"}


def test_a_rate_that_hangs_on_a_few_percent_of_latency_is_marked(sweep):
    sweep.curve("toy", "a", TOY)
    [plan], [tighter] = sweep.plans(slo=50), sweep.plans(slo=48.5)
    lower = float(plan["caveat_details"]["sensitive"].split()[-3])
    assert lower == pytest.approx(tighter["rate_per_replica"], rel=0.1)
    assert lower < 0.85 * plan["rate_per_replica"]


def test_a_delay_that_needs_full_batches_is_marked(sweep):
    sweep.curve("toy", "a", TOY)
    assert sweep.plans("--max-batch", 8, "--queue-delay-ms", 30, slo=100)[0]["caveats"] == [
        "delayed"
    ]
    assert (
        "light load"
        in sweep.plans("--max-batch", 4, "--queue-delay-ms", 400, slo=200)[0]["caveats"]
    )


BUMP = {1: 40, 2: 40, 4: 10, 8: 12, 16: 14, 32: 60}


def test_a_bound_that_is_missed_at_lighter_loads_is_marked(sweep):
    sweep.curve("bump", "a", BUMP)
    [light], [heavy] = (sweep.plans("--rate", rate, slo=60) for rate in (50, 2000))
    assert light["caveats"] == ["misses rate", "light load"]
    assert float(light["caveat_details"]["misses rate"].split()[-2]) == pytest.approx(79, abs=1)
    assert heavy["caveats"] == ["light load"]


def test_a_narrow_band_of_rates_is_found(sweep):
    sweep.curve("bump", "a", BUMP)
    rates = [sweep.plans(slo=slo)[0]["rate_per_replica"] for slo in (39, 40, 50, 60)]
    assert rates[0] > 1000 and rates == sorted(rates)


def test_a_size_that_caught_no_spike_by_luck_does_not_win(sweep):
    def curve(model, spikes):
        sizes = zip(line(10, 0.1).items(), spikes)
        sweep.curve(model, "a", {b: [ms] * (200 - n) + [30 * ms] * n for (b, ms), n in sizes})

    curve("even", [1] * 7)
    curve("lucky", [1, 1, 1, 2, 0, 1, 1])
    curve("own", [0] * 6 + [30])
    even, lucky, own = sweep.plans("--max-batch", 16, "--queue-delay-ms", 0, slo=200)
    assert lucky["rate_per_replica"] == pytest.approx(even["rate_per_replica"], rel=0.2)
    assert "batch 16" in lucky["caveat_details"]["rare spikes"]
    assert sweep.plans(slo=200)[1]["rate_per_replica"] < 30
    assert own["rate_per_replica"] > 1300


def test_a_short_stall_of_a_small_size_is_not_scaled_up(sweep):
    sweep.curve("toy", "a", {1: [0.01] * 196 + [1] * 4, 2: [10] * 100})
    [plan] = sweep.plans("--max-batch", 2, "--queue-delay-ms", 10, slo=100)
    assert plan["rate_per_replica"] > 150


def test_a_delay_that_gains_nothing_is_dropped(sweep):
    sweep.curve("toy", "a", line(30, 0.5))
    assert sweep.plans()[0]["queue_delay_ms"] == 0


def test_a_given_delay_is_named_when_it_breaks_the_bound(sweep):
    sweep.curve("toy", "a", TOY)
    [plan] = sweep.plans("--max-batch", 8, "--queue-delay-ms", 70, status=3)
    assert "92 ms, of which 70 ms are" in plan["caveat_details"]["over budget"]


def test_a_batch_that_is_not_the_first_axis_is_marked(sweep):
    sweep.curve("first", "a", TOY, settings={"batch_dim": {"x": 0}})
    sweep.curve("given", "a", TOY, settings={"batch_dim": {"x": 0, "y": 1}})
    sweep.curve("inferred", "a", TOY, message='Using axis 1 of "x" as the batch.')
    assert [plan["caveats"] for plan in sweep.plans()] == [[], ["batch axis"], ["batch axis"]]
    assert "batch axis" not in sweep.capacity("--max-batch", 1).stdout


def test_what_no_server_runs_is_left_out(sweep):
    sweep.curve("toy", "a", TOY, variant={"mode": "train"})
    assert "measured in training" in sweep.capacity(status=2).stderr
    sweep.curve("toy", "a", TOY)
    sweep.curve("link", "a", TOY, settings={"allreduce": {}})
    answer = json.loads(sweep.capacity("--format", "json").stdout)
    assert [plan["workload"] for plan in answer["plans"]] == ["toy"]
    assert {row["workload"] for row in answer["skipped"]} == {"toy train", "link"}


def test_members_of_a_group_and_gangs_compete_for_one_plan(sweep):
    sweep.curve("eager", "a", line(30, 2), group="toy")
    sweep.curve("export", "b", TOY, group="toy", member_order=1)
    sweep.curve("export", "b", line(5, 0.5), group="toy", member_order=1, gpus=4)
    [few], [many] = (sweep.plans("--rate", rate, "--price", "toy=1") for rate in (300, 30000))
    assert (few["model"], few["member"], few["gpus"], few["replicas"]) == ("toy", "export", 1, 2)
    assert (many["gpus"], many["cost_per_hour"]) == (4, 4 * many["replicas"])


def test_the_slowest_device_decides(sweep):
    for device, fixed_ms in (("gpu0", 10), ("gpu1", 20), ("gpu2", 15), ("gpu3", 99)):
        sweep.curve("toy", "a", line(fixed_ms, 2), device=device)
    [plan] = sweep.plans()
    assert plan["device"] == "gpu1"
    assert plan["caveat_details"]["slowest device"].startswith("3 of 4 devices")


def test_overhead_is_as_good_as_a_slower_model(sweep):
    sweep.curve("toy", "a", TOY)
    sweep.curve("bare", "a", line(17, 1.5))
    toy = sweep.plans()[0]
    bare = sweep.plans("--overhead-ms", 3, "--item-overhead-ms", 0.5, "--network-ms", 6, slo=90)[1]
    assert bare["rate_per_replica"] == pytest.approx(toy["rate_per_replica"], rel=0.02)
    assert "3 ms a batch, 0.5 ms an item, and 6 ms in the network" in bare["assumed"]


def lengths(sweep, model, backend, latencies):
    for length, sizes in latencies.items():
        sweep.curve(model, backend, sizes, variant={"dims": {"sequence_length": length}})


def test_only_equal_shapes_share_a_batch(sweep):
    lengths(sweep, "bert", "a", {128: TOY, 256: TOY, 512: line(50, 9)})
    lengths(sweep, "bert", "short-only", {128: line(1, 0.1), 256: {1: "oom"}})
    sweep.curve("other", "a", TOY)
    assert len(sweep.plans(slo=300)) == 4
    mixed, other = sweep.plans("--mix", "sequence_length=128:50%, 256=50", slo=300)
    assert (mixed["backend"], mixed["variant"]) == ("a", {})
    assert mixed["assumptions"]["mix"] == {"sequence_length=128": 0.5, "256": 0.5}
    assert other["assumptions"]["mix"] is None
    # Two requests in a row have one shape, on average, and take 24 ms.
    assert 50 < mixed["rate_per_replica"] < 2000 / 24 < other["rate_per_replica"] / 4
    light, heavy = (sweep.plans("--mix", f"128:{n},512:1", slo=300)[0] for n in (9, 1))
    assert light["rate_per_replica"] > 2 * heavy["rate_per_replica"]


def test_a_shape_that_a_model_lacks_is_named(sweep):
    lengths(sweep, "whole", "a", {128: TOY, 512: TOY})
    lengths(sweep, "part", "a", {128: TOY})
    whole, part = sweep.plans("--mix", "128:.8,512:.2", status=3)
    assert "a mix of 128 (80%), 512 (20%)" in whole["assumed"]
    assert part["caveat_details"] == {"failed": "512 of the mix was never measured"}
    assert "requests of one shape (128)" in sweep.capacity("--mix", "128:1").stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--mix", "64:1"], 'there are "sequence_length=128", "sequence_length=256"'),
        (["--mix", "128:1,sequence_length=128:2"], "both name"),
        (["--mix", "128:-1"], "VARIANT:WEIGHT"),
        (["--mix", "128:0"], "above 0"),
        (["--max-batch", "2.5"], "whole number"),
        (["--rate", "0"], "--rate"),
        (["--price", "H100=1"], "matches no class"),
        (["--filter-in", "model:none"], "the filters keep none"),
        (["--arrivals", "absent.txt"], "--arrivals: absent.txt: cannot be read"),
        (["--calibrate", "a.csv", "--overhead-ms", "1"], "either"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sweep, flags, cause):
    lengths(sweep, "bert", "a", {128: TOY, 256: TOY})
    assert cause in sweep.capacity(*flags, status=2).stderr


def test_a_trace_is_scaled_in_time_and_played_to_its_end(sweep, tmp_path):
    sweep.curve("toy", "a", {1: 10})

    def rate(gaps):
        np.savetxt(tmp_path / "t.txt", np.cumsum(gaps), encoding="utf-16")
        [plan] = sweep.plans("--arrivals", tmp_path / "t.txt", slo=30)
        assert plan["assumptions"]["arrivals"] == str(tmp_path / "t.txt")
        return plan["rate_per_replica"]

    assert rate([1] * 2000) == rate([0.001] * 2000) == pytest.approx(99, rel=0.01)
    assert rate([1] * 90000 + [0.25] * 10000) == pytest.approx(100 * 0.25 / 0.925, rel=0.02)
    poisson = sweep.plans(slo=30)[0]["rate_per_replica"]
    assert rate(np.random.default_rng(1).exponential(1, 50000)) == pytest.approx(poisson, rel=0.05)


def test_what_was_read_of_a_trace_is_said(sweep, tmp_path):
    sweep.curve("toy", "a", {1: 10})
    (tmp_path / "t.csv").write_text("n,ts\n" + "".join(f"7,{i}\n" for i in range(50)))
    said = sweep.capacity("--arrivals", tmp_path / "t.csv").stderr
    assert 'read 50 requests from the column "ts"' in said
    assert "evenly spaced" in said


def serve(rate, count, batch_ms, item_ms):
    """A double of a server with a cap of 16: when each request was sent, and its latency."""
    sent = np.cumsum(np.random.default_rng(2).exponential(1000 / rate, count))
    answered, free_at = [], 0
    while len(answered) < count:
        first = len(answered)
        start = max(free_at, sent[first])
        size = min(np.searchsorted(sent, start, "right") - first, 16)
        free_at = start + batch_ms + item_ms * size
        answered += [free_at] * size
    return sent, answered - sent


def load_test_csv(path, rows, delimiter=","):
    header = ["Inferences/Second", "Network+Server Send/Recv", "Server Compute Infer"]
    lines = [[rows[0][0], *header, "Avg latency", "p50 latency", "p99 latency"]]
    lines += [row[1:] for row in rows]
    text = "".join(delimiter.join(map(str, cells)) + "\n" for cells in lines)
    path.write_text(text.replace(".", ",") if delimiter == ";" else text)
    return path


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_calibration_finds_the_overhead_in_a_csv(sweep, tmp_path, delimiter):
    sweep.curve("toy", "a", TOY)
    us = 1000 * serve(100, 50000, 24, 2)[1] + 1500
    figures = [round(value) for value in (us.mean(), *np.percentile(us, [50, 99]))]
    rows = [
        ["Request Rate", 105, 100.125, 1500, 30000, *figures],
        ["Request Rate", 900, 280.5, 1500, 56000, 900000, 900000, 990000],
    ]
    path = load_test_csv(tmp_path / "pa.csv", rows, delimiter)
    done = sweep.capacity(*PINNED, "--calibrate", path, "--format", "json")
    fit = json.loads(done.stdout)["plans"][0]["assumptions"]
    assert fit["overhead_ms"] == pytest.approx(4, abs=0.3)
    assert (fit["item_overhead_ms"], fit["network_ms"], fit["calibration"]) == (0, 1.5, str(path))
    assert "could not keep up" in done.stderr
    assert "poor" not in done.stderr


def test_calibration_replays_a_profile(sweep, tmp_path):
    sweep.curve("toy", "a", TOY)
    requests = [
        {
            "timestamp": round(1.7e18 + 1e6 * at),
            "response_timestamps": [round(1.7e18 + 1e6 * (at + ms))],
        }
        for at, ms in zip(*serve(120, 3000, 21, 3))
    ]
    experiment = {"experiment": {"mode": "request_rate", "value": 120}, "requests": requests}
    (tmp_path / "pa.json").write_text(json.dumps({"experiments": [experiment]}))
    fit = sweep.plans(*PINNED, "--calibrate", tmp_path / "pa.json")[0]["assumptions"]
    assert fit["overhead_ms"] == pytest.approx(1, abs=0.7)
    assert fit["item_overhead_ms"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("us", "cause"), [(900, "was 0.9 ms"), (22000, "10 times the model's")])
def test_a_doubtful_calibration_is_a_caveat_of_the_plan(sweep, tmp_path, us, cause):
    sweep.curve("toy", "a", line(2, 0))
    path = load_test_csv(tmp_path / "pa.csv", [["Concurrency", 1, 40, 0, 0, us, us, us]])
    assert cause in sweep.plans("--calibrate", path)[0]["caveat_details"]["poor fit"]


def test_calibration_says_what_it_cannot_use(sweep, tmp_path):
    sweep.curve("toy", "a", TOY)

    def calibrate(concurrency, us, status):
        row = ["Concurrency", concurrency, 40, 0, 0, us, us, us]
        path = load_test_csv(tmp_path / "pa.csv", [row])
        return sweep.capacity("--calibrate", path, status=status).stderr

    assert float(calibrate(1, 25000, 0).split("--overhead-ms")[1].split()[0]) == pytest.approx(
        3, abs=0.02
    )
    assert "the fit is poor" in calibrate(1, 9000, 0)
    assert "--request-rate-range" in calibrate(4, 25000, 2)
    sweep.curve("toy", "b", TOY)
    assert "--filter-in" in calibrate(1, 25000, 2)
