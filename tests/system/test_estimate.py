"""`run --smoke --estimate`, on doubles that report their times without spending them."""

import json
import re
import sys

import h5py
import pytest
from harness import ROOT, batchsweep
from sweeps import Sweep, model, wait_until

DRIFTING = [sys.executable, "-S", "-I", str(ROOT / "tests" / "doubles" / "drifting_probe.py")]


def estimate(sweep, **how):
    return json.loads(sweep.run("--smoke", "--estimate", "--format", "json", **how).stdout)


def sampling_seconds(sweep):
    sweep.run()
    with h5py.File(sweep.output) as file:
        return file["samples"][:].sum() / 1000


@pytest.mark.parametrize(
    "keys",
    [
        {"batch_sizes": [1, 3, 50, 700]},
        {"search": "saturation", "measure": "num_steps"},
        {"search": "till_oom", "max_batch_size": 3000},
        {"search": "auto", "measure": "auto"},
        {"search": "auto", "measure": "auto", "latency_budget_ms": 500},
    ],
)
def test_the_estimate_follows_the_search_and_the_stop_strategy(tmp_path, keys):
    sweep = Sweep(tmp_path, model(latency=[40, 8]), **keys)
    estimated = estimate(sweep)["device_seconds"]
    assert not sweep.output.exists()
    assert len({event["batch"] for event in sweep.events("prepare")}) <= 4
    assert estimated == pytest.approx(sampling_seconds(sweep), rel=0.3)


def test_a_host_that_drifts_takes_longer_and_memory_ends_a_curve(tmp_path):
    def estimated(keys=None, **options):
        entry = {"name": "m", "command": DRIFTING, "options": {"ms": [4, 5, 8], **options}}
        spec = {"search": "auto", "measure": "auto", **(keys or {})}
        return estimate(Sweep(tmp_path, entry, **spec))["device_seconds"]

    seeded = {"seed": 1, "host": str(tmp_path / "host"), "noise": 0.005}
    assert estimated(drift=0.08, **seeded) > 3 * estimated(drift=0, **seeded)
    (quiet,) = estimate(Sweep(tmp_path, model(), search="auto", measure="auto"))["classes"]
    assert quiet["device_seconds_drifting"] > 3 * quiet["device_seconds"]
    every = {"search": "all", "measure": "num_steps", "memory_limit_mb": 1000}
    # 30 calls at each size up to 512, where an item takes 2 ms.
    assert estimated(every, noise=0, drift=0, item_bytes=1 << 20) == pytest.approx(61, rel=0.2)


def test_it_gives_a_time_for_these_workers_and_for_others(tmp_path):
    broken = model("broken", faults=[{"do": "failed", "op": "load"}])
    slow = [model(f"m{i}", latency=[0, 1000]) for i in range(8)]
    sweep = Sweep(tmp_path, *slow, broken, batch_sizes=[100], point_timeout_s=1000)
    found = estimate(sweep, ranks=2, status=3)
    assert found["device_seconds"] == pytest.approx(8 * 4 * 100, rel=0.05)
    assert [curve["device_seconds"] for curve in found["curves"]][-1] is None
    hours, minutes, _ = map(int, found["time"].split(":"))
    assert 1600 < 60 * (60 * hours + minutes) < 3200
    text = sweep.run("--estimate", ranks=2, status=3).stdout
    assert f"With 2 workers, as in this run, ask Slurm for --time={found['time']}" in text
    assert "leaves out 1 curve" in text and "double says failed" in text
    assert re.search(r"^ +4 +8 min +0:13:00$", text.partition("In parts")[2], re.MULTILINE), text
    assert re.search(r"^ +16 +7 min +0:11:00$", text, re.MULTILINE), text


def test_a_running_sweep_has_an_expected_end(tmp_path):
    hangs = model(point_s=0.4, faults=[{"do": "hang", "batch": 8}])
    sweep = Sweep(tmp_path, hangs, batch_sizes=list(range(1, 200)))

    def status():
        done = batchsweep("status", sweep.output, "--format", "json", status=None)
        return json.loads(done.stdout or "{}")

    run = sweep.start()
    try:
        now = wait_until(lambda: (seen := status()).get("expected_end") and seen, "an estimate")
        expected = now["started"] + now["elapsed_s"] + now["seconds_left"]
        assert now["seconds_left"] > 60 and now["expected_end"] == pytest.approx(expected, abs=1)
        text = batchsweep("status", sweep.output, env={"TZ": "UTC"}).stdout
        assert re.search(r"Ends: +about \w+ \d{4}-\d\d-\d\d \d\d:\d\d UTC", text)
    finally:
        run.kill()
        run.wait()
    assert status()["expected_end"] is None
