"""Probes that linger, and what MPI and its launchers leave behind."""

import os
import signal
import sys
from pathlib import Path

import pytest
from sweeps import Sweep, counted, is_running, model, statuses, wait_until


@pytest.mark.parametrize("op", ["load", "run"])
def test_a_probe_that_closes_its_socket_and_lives_is_noticed_at_once(tmp_path, op):
    sweep = Sweep(tmp_path, model(faults=[{"do": "close", "op": op}]), batch_sizes=[1])
    sweep.run(status=3, timeout=100)
    (point,) = counted(sweep.curve())
    assert point["status"] == "crashed" and "closed its socket" in point["message"]
    assert not any(is_running(event["pid"]) for event in sweep.events())


def test_a_probe_that_exits_soon_after_closing_its_socket_gives_its_status(tmp_path):
    script = "import os, time; os.read(3, 65536); os.close(3); time.sleep(0.1); os._exit(7)"
    sweep = Sweep(tmp_path, {"name": "m", "command": [sys.executable, "-c", script]})
    assert "exited with status 7" in sweep.run(status=3).stderr


def test_a_launcher_that_closes_the_descriptor_may_be_slow(tmp_path):
    launcher = ["sh", "-c", 'sleep 0.2; exec 3>&-; sleep 2; "$@"', "sh"]
    sweep = Sweep(tmp_path, model(), launcher=launcher, batch_sizes=[1])
    assert "again" not in sweep.run().stderr


def test_a_probe_behind_a_wrapper_ends_when_its_rank_and_its_reaper_are_killed(tmp_path):
    launcher = ["sh", "-c", 'echo $PPID > reaper; "$@"; true', "sh"]
    sweep = Sweep(tmp_path, model(faults=[{"do": "hang"}]), launcher=launcher)
    run = sweep.start()
    (event,) = wait_until(lambda: sweep.events("run"), "the hang")
    reaper = int((tmp_path / "reaper").read_text())
    os.kill(reaper, signal.SIGSTOP)  # or it might clean up between the two kills
    run.kill()
    os.kill(reaper, signal.SIGKILL)
    run.wait()
    wait_until(lambda: not is_running(event["pid"]), "the probe's end", 30)


def test_a_fifo_in_place_of_the_log_blocks_nobody(tmp_path):
    faults = [{"do": "noise"}, {"do": "failed", "batch": 2}]
    sweep = Sweep(tmp_path, model(faults=faults), batch_sizes=[1, 2])
    sweep.run()
    log = Path(counted(sweep.curve())[-1]["log"])
    log.unlink()
    os.mkfifo(log)
    assert "blocked" not in sweep.run("--retry-failed", timeout=100).stderr
    assert statuses(sweep.curve()) == {1: "ok", 2: "failed"} and log.is_fifo()
