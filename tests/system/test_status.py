"""What `status` says of a run on another machine, and of one that was stopped."""

import json
import os
import threading
import time

import pytest
from harness import batchsweep
from sweeps import Sweep, model, wait_until


def killed_sweep(folder, *flags):
    sweep = Sweep(folder, model(faults=[{"do": "hang", "batch": 2}]), batch_sizes=[1, 2])
    run = sweep.start(*flags)
    wait_until(lambda: any(event["batch"] == 2 for event in sweep.events("run")), "the hang")
    run.kill()
    run.wait()
    return sweep


@pytest.mark.parametrize("skew_s, beats", [(-25, True), (25, True), (-25, False), (25, False)])
def test_the_state_does_not_depend_on_the_clocks(tmp_path, skew_s, beats):
    """The test plays a lease owner on another machine, whose clock is off."""
    sweep = killed_sweep(tmp_path)
    (owner,) = (tmp_path / "results.h5.d" / "lease").iterdir()
    owner.write_text(json.dumps({**json.loads(owner.read_text()), "host": "elsewhere"}))
    ended = threading.Event()

    def beat():
        os.utime(owner, (time.time() + skew_s,) * 2)

    def go_on_beating():
        while beats and not ended.wait(0.2):
            beat()

    beat()
    heart = threading.Thread(target=go_on_beating)
    heart.start()
    try:
        status = json.loads(batchsweep("status", sweep.output, "--format=json").stdout)
    finally:
        ended.set()
        heart.join()
    expected = ("running", "working") if beats else ("killed", "interrupted")
    assert (status["state"], status["workers"][0]["state"]) == expected


@pytest.mark.parametrize(
    "flags, advice", [([], "the same `run` command resumes it"), (["--fresh"], "drop --fresh")]
)
def test_the_advice_resumes_the_sweep(tmp_path, flags, advice):
    sweep = killed_sweep(tmp_path, *flags)
    assert advice in batchsweep("status", sweep.output).stdout.splitlines()[0]


def test_a_stopped_run_counts_only_the_points_that_it_left(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "hang", "batch": 3}]), batch_sizes=[1, 2, 3])
    run = sweep.start()
    wait_until(lambda: any(event["batch"] == 3 for event in sweep.events("run")), "the hang")
    run.terminate()
    assert run.wait(60) == 75
    assert "2 done, about 1 to go" in batchsweep("status", sweep.output).stdout
