"""Models that fail at the smallest batch sizes, or past some size."""

from sweeps import Sweep, model, statuses


def needs_four(**options):
    return model(faults=[{"do": "failed", "batch": batch} for batch in (1, 2)], **options)


def test_the_larger_sizes_are_swept_and_the_run_succeeds(tmp_path):
    sweep = Sweep(tmp_path, needs_four(load={"versions": {"v": "1"}}), max_batch_size=8)
    assert "m / command, batch 1, 2 (" in sweep.run(ranks=2).stdout
    curve = sweep.curve()
    assert statuses(curve) == {1: "failed", 2: "failed", 4: "ok", 8: "ok"}
    assert (curve["status"], curve["recommended_batch"]) == ("complete", 8)
    assert "double says failed" not in sweep.run().stderr


def test_a_smoke_test_ends_with_the_first_size_that_runs(tmp_path):
    sweep = Sweep(tmp_path, needs_four())
    sweep.run("--smoke")
    assert [event["batch"] for event in sweep.events("prepare")] == [1, 2, 4]


def test_till_oom_finds_where_a_runtime_starts_to_fail_and_says_why(tmp_path):
    faults = [{"do": "failed", "batch": batch} for batch in range(12, 17)]
    sweep = Sweep(tmp_path, model(faults=faults), search="till_oom")
    printed = sweep.run().stdout
    curve = sweep.curve()
    assert (curve["max_batch"], curve["stop_reason"]) == (11, "failed")
    assert "batch 12 failed" in printed and "double says failed" in printed
