"""Probes that linger, and what MPI and its launchers leave behind."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from harness import BUILD, batchsweep, need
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


@pytest.mark.parametrize(
    "args, env",
    [
        (["report", "nothing.h5"], {"PMIX_RANK": 1}),
        (["status", "nothing.h5"], {"PMIX_RANK": 1, "PMIX_NAMESPACE": "job"}),
        (["check", "nothing.json"], {"SLURM_PROCID": 1}),
        (["nothing"], {"PMIX_RANK": 1, "PMIX_NAMESPACE": "job"}),
        (["run", "--nothing"], {"PMIX_RANK": 1}),
    ],
)
def test_a_launchers_variables_hide_no_error(tmp_path, args, env):
    assert "nothing" in batchsweep(*args, cwd=tmp_path, env=env, status=2).stderr


def behind_mpi_double(**variables):
    return {
        "LD_PRELOAD": BUILD / "doubles" / "libmpi_double.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
        **variables,
    }


def test_every_message_is_received_and_mpi_prints_nothing_on_stdout(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[4, 8], gpus=[1, 3])
    done = sweep.run("--format=json", ranks=4, env=behind_mpi_double())
    assert len(json.loads(done.stdout)["curves"]) == 2
    counts = re.findall(r"sent (\d+) received (\d+)", done.stderr)
    assert len(counts) == 4
    assert sum(int(sent) for sent, _ in counts) == sum(int(received) for _, received in counts)


def test_an_mpi_without_threads_is_refused(tmp_path):
    env = behind_mpi_double(MPI_DOUBLE_NO_THREADS=1)
    done = Sweep(tmp_path, model()).run(ranks=2, env=env, status=2)
    assert done.stderr.count("MPI_THREAD_FUNNELED") == 1


def test_the_real_ucx_finds_no_stray_message_and_leaves_the_json_whole(tmp_path):
    need(list(Path("/usr/lib").glob("*/openmpi/lib/*/mca_pml_ucx.so")), "Open MPI lacks UCX")
    ucx = {
        "OMPI_MCA_pml": "ucx",
        "OMPI_MCA_pml_ucx_tls": "any",
        "OMPI_MCA_pml_ucx_devices": "any",
        "UCX_TLS": "self,sm",
        "UCX_NO_SUCH_SETTING": "makes it warn",
    }
    sweep = Sweep(tmp_path, model(), batch_sizes=[4, 8], gpus=[1, 3])
    done = sweep.run("--format=json", ranks=4, env=ucx)
    assert len(json.loads(done.stdout)["curves"]) == 2
    assert "UCX_NO_SUCH_SETTING" in done.stderr and "was not matched" not in done.stderr
