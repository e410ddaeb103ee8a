"""The default strategies, through the real worker and scheduler."""

import json

import pytest
from harness import ROOT, batchsweep
from sweeps import DOUBLE, Sweep, counted, essence, model

DRIFTING = [*DOUBLE[:-1], str(ROOT / "tests" / "doubles" / "drifting_probe.py")]
DEFAULTS = {"measure": None, "search": None}


def test_the_budget_is_refined_and_verified_and_a_resume_changes_nothing(tmp_path):
    sweep = Sweep(tmp_path, model(latency=[10, 0.1]), latency_budget_ms=20.05, **DEFAULTS)
    sweep.run()
    curve = sweep.curve()
    assert curve["stop_reason"] == "plateau"
    assert 95 <= curve["recommended_batch"] <= 100
    assert curve["budget_verified"] is True
    sweep.forget_events()
    sweep.run()
    assert sweep.events("run") == []
    assert essence([sweep.curve()]) == essence([curve])


def test_a_slower_rank_does_not_pick_the_winner(tmp_path):
    rates = {1: 500, 2: 1000, 4: 1030, 8: 1000, 16: 1000, 32: 1000}
    entry = model(curve=rates, slow={1: 1.08}, point_s=0.02)
    sweep = Sweep(tmp_path, entry, batch_sizes=list(rates), **DEFAULTS)
    sweep.run(ranks=2)
    curve = sweep.curve()
    assert curve["best_batch"] == 4
    assert len({point["batch"] for point in counted(curve) if point["role"] == "confirm"}) >= 2


def test_a_recommendation_beside_the_memory_limit_is_confirmed_afresh(tmp_path):
    sweep = Sweep(tmp_path, model(latency=[10, 0.1], capacity=100), **DEFAULTS)
    sweep.run()
    curve = sweep.curve()
    assert (curve["stop_reason"], curve["recommended_batch"]) == ("oom", 64)
    (confirmation,) = [p for p in curve["points"] if (p["role"], p["batch"]) == ("confirm", 64)]
    assert "fresh" in confirmation["flags"]


def drifting(tmp_path, backends=("command",), **options):
    """A model that is level from batch 4, on a host that all its probes share."""
    options = {"ms": [20, 20, 20], "host": str(tmp_path / "host"), **options}
    return {"name": "m", "command": DRIFTING, "backends": list(backends), "options": options}


def test_the_recommended_memory_is_that_of_a_fresh_probe(tmp_path):
    sweep = Sweep(tmp_path, drifting(tmp_path, item_bytes=1000), **DEFAULTS)
    sweep.run()
    assert sweep.curve()["max_batch"] == 32
    assert sweep.curve()["recommended"]["memory_bytes"] == 4000


def test_dear_builds_are_few_and_count_as_device_time(tmp_path):
    entry = drifting(tmp_path, ms=[20] * 7, compile_ms=30000)
    sweep = Sweep(tmp_path, entry, max_batch_size=256, **DEFAULTS)
    done = sweep.run(ranks=2)
    built = [point["batch"] for point in sweep.curve()["points"] if point["compile_ms"]]
    assert sweep.curve()["recommended_batch"] == 64
    assert built == [1, 8, 64, 128, 256]
    assert "compiling 3 min" in done.stdout or "compiling 2 min" in done.stdout


def test_backends_on_unequal_devices_take_turns_on_one_and_only_once(tmp_path):
    # Whichever backend the faster device sweeps looks the faster.
    for winner in ("a", "b"):
        folder = tmp_path / winner
        folder.mkdir()
        entry = drifting(folder, "ab", speeds={winner: 1.03}, devices={"cpu-1": 1.06})
        sweep = Sweep(folder, entry, batch_sizes=[4], **DEFAULTS)
        sweep.run(ranks=2)
        report = json.loads(batchsweep("report", sweep.output, "--format=json").stdout)
        (decision,) = report["decisions"]
        assert decision["backend"] == winner
        assert decision["runner_up"]["ratio"] == pytest.approx(1 / 1.03, abs=0.002)
        assert "Measured 0 points" in sweep.run(ranks=2).stderr


def test_a_drift_is_no_regression_but_a_slowdown_is(tmp_path):
    files = []
    for name, speed in [("base", 1), ("same", 1), ("slow", 0.5)]:
        (tmp_path / name).mkdir()
        entry = drifting(tmp_path, drift=0.08, noise=0.01, seed=1, speeds={"command": speed})
        sweep = Sweep(tmp_path / name, entry, **DEFAULTS)
        sweep.run()
        files.append(sweep.output)
    (change,) = json.loads(batchsweep("compare", *files[:2], "--format=json").stdout)["changes"]
    assert change["verdict"] == "same" and change["detectable_change"] > 0.1
    assert "slower" in batchsweep("compare", files[0], files[2], status=3).stdout
