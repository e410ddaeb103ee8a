"""Nodes with a broken driver, workers that block, and work that a job has no devices for."""

import json
import os
import subprocess

import gpu_doubles
import h5py
import pytest
from harness import BATCHSWEEP, batchsweep, environment
from sweeps import Sweep, model, statuses

SIZES = [1, 2, 4, 8]
ALL_OK = dict.fromkeys(SIZES, "ok")


def run_ranks(sweep, prefixes, *args, env=None, status):
    """Runs one rank behind each prefix, which is a list of words."""
    words = ["mpirun", "--oversubscribe"]
    for prefix in prefixes:
        words += ["-n", "1", *prefix, BATCHSWEEP, "run", *args, ":"]
    done = subprocess.run(
        list(map(str, words[:-1])),
        cwd=sweep.folder,
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def with_fault(fault):
    return ["env", f"GPU_DOUBLE_FAULT={fault}"]


def printed(command, sweep, status=0):
    return json.loads(batchsweep(command, sweep.output, "--format", "json", status=status).stdout)


def stored_states(sweep):
    with h5py.File(sweep.output) as file:
        return [state.decode() for state in file["devices"]["state"]]


@pytest.mark.parametrize(
    "rank, fault, cause", [(0, "cuInit:fail", "error 803"), (1, "cuInit:crash", "ABRT")]
)
def test_a_broken_driver_costs_its_own_devices(tmp_path, rank, fault, cause):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES, canary=False)
    prefixes = [with_fault(fault) if each == rank else [] for each in range(2)]
    gpus = gpu_doubles.environment(tmp_path, 2)
    done = run_ranks(sweep, prefixes, "spec.json", env=gpus, status=3)
    name = f"{os.uname().nodename}/rank-{rank}"
    assert f"{name} (rank {rank}) has failed" in done.stderr
    assert statuses(sweep.curve()) == ALL_OK and stored_states(sweep)[rank] == "failed"
    texts = [batchsweep(command, sweep.output).stdout for command in ("status", "report")]
    for text in done.stdout, *texts:
        (line,) = [line for line in text.splitlines() if name in line]
        assert "failed" in line and cause in line
    assert [device["device"] for device in printed("report", sweep)["failed_devices"]] == [name]
    assert printed("status", sweep)["workers"][rank]["state"] == "failed"
    assert printed("health", sweep, 3)["devices"][rank]["verdict"] == "failed"

    sweep.run(ranks=2, env=gpus)  # the node is repaired
    assert "failed_devices" not in printed("report", sweep)
    assert name not in batchsweep("health", sweep.output, status=3).stdout


@pytest.mark.parametrize("healthy", [0, 1])
def test_a_health_check_names_the_devices_of_a_broken_driver(tmp_path, healthy):
    sweep = Sweep(tmp_path)
    unbound = ["env", "--unset=CUDA_VISIBLE_DEVICES"]  # so that only the driver speaks of GPUs
    prefixes = [unbound + with_fault("cuInit:fail")] + [[]] * healthy
    gpus = gpu_doubles.environment(tmp_path, 2, large_us=1, memory_mb=1100)
    args = ["--health", "--format=json"]
    devices = json.loads(run_ranks(sweep, prefixes, *args, env=gpus, status=3).stdout)["devices"]
    assert [device["verdict"] for device in devices] == ["failed"] + ["untested"] * healthy
    assert "error 803" in devices[0]["cause"]


@pytest.mark.parametrize("rank, gang", [(0, 1), (1, 2)])
def test_a_worker_that_blocks_in_a_task_is_given_up(tmp_path, rank, gang):
    sweep = Sweep(tmp_path, model(point_s=0.1), batch_sizes=[2, 4, 8], canary=False, gpus=[gang])
    blocks = with_fault("nvmlDeviceGetTotalEnergyConsumption:hang")
    prefixes = [blocks if each == rank else [] for each in range(gang + 1)]
    gpus = gpu_doubles.environment(tmp_path, 3)
    done = run_ranks(sweep, prefixes, "spec.json", "--rank-timeout", 2, env=gpus, status=3)
    assert f"(rank {rank}) has failed: its worker has been blocked" in done.stderr
    assert statuses(sweep.curve()) == {2: "ok", 4: "ok", 8: "ok"}


def test_a_run_whose_only_worker_blocks_stops(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES, canary=False)
    gpus = gpu_doubles.environment(tmp_path, fault="nvmlDeviceGetTotalEnergyConsumption:hang")
    sweep.run("--rank-timeout", 2, "--exit-file", "exit", env=gpus, status=75, timeout=100)
    assert (tmp_path / "exit").read_text() == f"75 lost 0\nfailed_host {os.uname().nodename}\n"


def test_a_worker_that_blocks_in_the_handshake_is_left_out(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES)
    os.mkfifo(tmp_path / "topology")
    prefixes = [[], ["env", "HWLOC_XMLFILE=topology"]]
    done = run_ranks(sweep, prefixes, "spec.json", "--rank-timeout", 2, status=3)
    assert f"{os.uname().nodename}/rank-1 (rank 1) has failed: its worker" in done.stderr
    assert statuses(sweep.curve()) == ALL_OK


def test_a_slow_probe_is_not_taken_for_a_blocked_worker(tmp_path):
    sweep = Sweep(tmp_path, model(load_s=3.5), batch_sizes=[1])
    sweep.run("--rank-timeout", 2, ranks=2)
    assert stored_states(sweep) == ["working"] * 2


def test_the_member_whose_folder_is_unwritable_is_retired(tmp_path):
    """The ranks disagree on a path, as nodes do on what is mounted there."""
    sweep = Sweep(tmp_path, model(), batch_sizes=[2, 4], gpus=[2])
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "cache").touch()
    args = ["spec.json", "--cache-dir", "/proc/self/cwd/cache"]
    done = run_ranks(sweep, [[], ["env", "--chdir=other"], []], *args, status=0)
    assert "(rank 1) is retired: /proc/self/cwd/cache" in done.stderr
    assert stored_states(sweep) == ["working", "retired", "working"]
    assert statuses(sweep.curve()) == {2: "ok", 4: "ok"}


def test_curves_that_another_type_of_device_left_unfinished_are_reported(tmp_path):
    stop = {"do": "kill_rank", "batch": 4, "times": 1}
    sweep = Sweep(tmp_path, model(faults=[stop]), batch_sizes=SIZES)
    first, second = ({"BATCHSWEEP_DEVICE_CLASS": name} for name in ("A100", "H100"))
    sweep.run(env=first, status=-9)
    batchsweep("report", sweep.output)

    done = sweep.run("--exit-file", "exit", env=second, status=3)
    assert (tmp_path / "exit").read_text() == "3 none 4\n"
    assert "1 curve is unfinished, since this job cannot measure on A100" in done.stderr
    for text in done.stdout, batchsweep("report", sweep.output, status=3).stdout:
        assert "m / command on A100" in text.partition("left unfinished")[2]
    status = printed("status", sweep)
    assert (status["state"], status["curves"]["partial"]) == ("finding", 1)
    assert "A100" in status["message"]

    sweep.write(model(keys={"device_classes": ["H100"]}, faults=[stop]), batch_sizes=SIZES)
    sweep.run(env=second)  # the spec no longer asks for it
    sweep.write(model(faults=[stop]), batch_sizes=SIZES)
    sweep.run(env=first)
    assert [statuses(curve) for curve in sweep.curves()] == [ALL_OK] * 2
    batchsweep("report", sweep.output)


def test_a_gang_that_a_smaller_job_cannot_finish_is_reported(tmp_path):
    stop = {"do": "kill_rank", "batch": 4, "times": 1}  # a member's share of 8
    sweep = Sweep(tmp_path, model(faults=[stop]), batch_sizes=[2, 4, 8], gpus=[2])
    sweep.run(ranks=2, status=None)
    for text in sweep.run(status=3).stdout, batchsweep("report", sweep.output, status=3).stdout:
        assert "m / command" in text.partition("left unfinished")[2]
    sweep.run(ranks=2)
    batchsweep("report", sweep.output)
