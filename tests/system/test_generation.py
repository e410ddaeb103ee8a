"""Generation as an ordinary kind of curve, through the probe double."""

import json

import h5py
import pytest
from harness import batchsweep
from sweeps import Sweep, counted, model

LENGTHS = {"prompt_tokens": [16, 64], "new_tokens": 101}
# TTFT is 10 ms an item, and TPOT 20 ms plus 0.1 ms an item.
TIMES = {"latency": [2000, 20], "first_token": [0, 10]}


def test_each_prompt_length_is_a_curve_and_every_first_token_is_stored(tmp_path):
    sweep = Sweep(tmp_path, model(**TIMES), generate=LENGTHS, batch_sizes=[1, 8])
    assert "batch 8: 374 tokens/s, TTFT 80.00 ms, TPOT 20.8 ms" in sweep.run(ranks=2).stderr
    asked = {json.dumps(load["model"]["generate"], sort_keys=True) for load in sweep.events("load")}
    assert asked == {f'{{"new_tokens": 101, "prompt_tokens": {n}}}' for n in (16, 64)}
    with h5py.File(sweep.output) as file:
        points = file["points"][()]
        assert len(points) == 4
        for point in points:
            start, count = point["first_token_samples_offset"], point["first_token_samples_count"]
            stored = file["first_token_samples"][start : start + count]
            assert list(stored) == [10 * point["batch"]] * 4
            assert point["ttft_ms"] == point["ttft_p99_ms"] == 10 * point["batch"]
            assert point["tpot_ms"] == pytest.approx(20 + 0.1 * point["batch"])


def test_a_new_budget_reuses_the_points_and_new_lengths_do_not(tmp_path):
    sweep = Sweep(tmp_path, model(**TIMES), generate={"new_tokens": 101}, measure=None, search=None)
    assert "prompt_tokens=128 new_tokens=101" in sweep.run("--ttft-budget-ms", 505).stderr
    first = sweep.curve()
    assert 48 <= first["recommended_batch"] <= 50
    assert (first["stop_reason"], first["budget_verified"]) == ("over_budget", False)
    assert sum(event["count"] for event in sweep.events("run")) < 50

    for budget_ms, is_cut_short in (505, False), (5000, True):
        done = batchsweep("report", sweep.output, "--format=json", "--ttft-budget-ms", budget_ms)
        assert ("cut short" in json.loads(done.stdout)["decisions"][0]["caveats"]) == is_cut_short

    sweep.forget_events()
    sweep.run("--ttft-budget-ms", 505)
    assert not sweep.events("run")
    sweep.run("--tpot-budget-ms", 29.05)
    assert 86 <= sweep.curve()["recommended_batch"] <= 90
    assert min(event["batch"] for event in sweep.events("run")) > first["max_batch"]

    sweep.forget_events()
    sweep.run("--prompt-tokens", 7, "--max-batch-size", 2)
    assert {event["batch"] for event in sweep.events("run")} == {1, 2}


def test_till_oom_finds_where_the_cache_stops_fitting(tmp_path):
    sweep = Sweep(tmp_path, model(**TIMES, capacity=11), generate=True, measure=None)
    sweep.run("--search", "till_oom")
    assert sweep.curve()["max_batch"] == 11


def test_a_gang_has_its_first_token_when_its_last_member_does(tmp_path):
    remarks = [{"first_token_ms": [ms]} for ms in (5, 50)]
    one = {"num_steps": 1, "warmup_samples": 0}
    sweep = Sweep(tmp_path, model(**TIMES, remarks=remarks), generate=True, gpus=2, measure=one)
    sweep.run("--batch-sizes", 4, ranks=2)
    with h5py.File(sweep.output) as file:
        assert list(file["points"]["ttft_ms"]) == [50]
    for load in sweep.events("load"):
        members = load["gang"]["members"]
        assert len(members) == 2 and members[load["gang"]["index"]]["id"] == load["device"]["id"]


@pytest.mark.parametrize("times", [None, [0], [2021], [1, 1], ["1"]])
def test_a_reply_without_right_first_tokens_is_no_speed(tmp_path, times):
    remarks = [{} if times is None else {"first_token_ms": times}]
    sweep = Sweep(tmp_path, model(latency=[2000, 20], remarks=remarks), generate=True)
    sweep.run(status=3)
    (point,) = counted(sweep.curve())
    assert point["status"] == "failed" and "first_token_ms must list" in point["message"]


def test_the_estimate_follows_the_token_budget(tmp_path):
    sweep = Sweep(tmp_path, model(**TIMES), generate={"new_tokens": 101}, measure=None, search=None)
    flags = ("--tpot-budget-ms", 29.05)
    estimate = json.loads(sweep.run("--smoke", "--estimate", "--format", "json", *flags).stdout)
    sweep.run(*flags)
    real_s = sum(p["samples_taken"] * p["mean_ms"] for p in sweep.curve()["points"]) / 1000
    assert estimate["device_seconds"] == pytest.approx(real_s, rel=0.2)


def test_the_plan_shows_the_budgets(tmp_path):
    Sweep(tmp_path, model(), generate=LENGTHS, ttft_budget_ms=500)
    done = batchsweep("check", "spec.json", "--format=json", "--tpot-budget-ms=30", cwd=tmp_path)
    rows = json.loads(done.stdout)["plan"]
    assert [(row["ttft_budget_ms"], row["tpot_budget_ms"]) for row in rows] == [(500, 30)] * 2
