"""The default strategies, through the real worker and scheduler."""

from sweeps import Sweep, counted, essence, model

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
    (confirmation,) = [point for point in curve["points"] if point["role"] == "confirm"]
    assert confirmation["batch"] == 64
    assert "fresh" in confirmation["flags"]
