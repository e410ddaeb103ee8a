"""A job on a real Slurm that loses a node."""

import gpu_doubles
import h5py
import pytest
from harness import BATCHSWEEP, ROOT
from slurm_cluster import Cluster
from sweeps import Sweep, model, statuses, wait_until

SIZES = [1, 2, 3, 4]

# A node is the processes that have its host name, within the cluster's own PID namespace. Its
# slurmstepd is spared, so that srun hears of the lost ranks without a wait for time-outs.
POWER_OFF = """
node=$(readlink /proc/$(cat n2.pid)/ns/uts)
for process in /proc/[0-9]*; do
    [ "$(readlink $process/ns/uts)" = "$node" ] && [ "$(cat $process/comm)" != slurmstepd ] &&
        pids="$pids ${process#/proc/}"
done
kill -STOP $pids; kill -KILL $pids; true
"""
POWER_ON = "exec unshare --uts sh -c 'hostname n2; exec slurmd -N n2' >/dev/null 2>&1"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


def submit(cluster, sweep, *options, program=BATCHSWEEP, env=None):
    script = [ROOT / "slurm" / "batchsweep.sbatch", "--batchsweep", program, "spec.json"]
    sbatch = ["sbatch", "--parsable", "--output=log", "--ntasks-per-node=2", *options, *script]
    return cluster.call(*sbatch, cwd=sweep.folder, env=env).stdout.strip()


def finish_requeued(cluster, sweep, job):
    cluster.start_requeued(job)
    ended = cluster.wait_for_end(job, 60)
    assert ended["JobState"] == "COMPLETED", (sweep.folder / "log").read_text() + cluster.logs()
    assert statuses(sweep.curve()) == dict.fromkeys(SIZES, "ok")
    return ended


def test_a_job_whose_node_has_a_broken_driver_moves_to_another(cluster, tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES, canary=False)
    program = tmp_path / "batchsweep"
    program.write_text(
        '#!/bin/sh\n[ "$(uname -n)" = n1 ] && export GPU_DOUBLE_FAULT=cuInit:fail\n'
        f'exec "{BATCHSWEEP}" "$@"\n'
    )
    program.chmod(0o755)
    gpus = gpu_doubles.environment(tmp_path, 2)
    job = submit(cluster, sweep, "--nodelist=n1", "--gres=gpu:2", program=program, env=gpus)
    wait_until(lambda: cluster.job(job)["ExcNodeList"] == "n1", "the exclusion", period=0.3)
    assert finish_requeued(cluster, sweep, job)["NodeList"] == "n2"


def test_a_job_ends_once_the_partition_has_no_good_node_left(cluster, tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=SIZES, canary=False)
    gpus = gpu_doubles.environment(tmp_path, 2, fault="cuInit:fail")
    job = submit(cluster, sweep, "--exclude=n2", "--gres=gpu:2", env=gpus)
    ended = cluster.wait_for_end(job, 60)
    assert (ended["ExitCode"], ended["Restarts"]) == ("2:0", "0")
    assert "no rank has a usable device" in (tmp_path / "log").read_text()


def test_a_job_whose_node_dies_is_requeued_without_it(cluster, tmp_path):
    hang = {"do": "hang", "batch": 3, "times": 1}
    sweep = Sweep(tmp_path, model(faults=[hang]), batch_sizes=SIZES, canary=False)
    job = submit(
        cluster, sweep, "--nodes=2", "--gres=gpu:2", env=gpu_doubles.environment(tmp_path, 2)
    )
    wait_until((tmp_path / "m.fault-0-0").exists, "the hang")
    cluster.call("sh", "-c", POWER_OFF, cwd=cluster.folder)
    wait_until(lambda: cluster.job(job)["ExcNodeList"] == "n2", "the exclusion", period=0.3)
    cluster.call("sh", "-c", POWER_ON)  # so that Slurm itself would use it again
    ended = finish_requeued(cluster, sweep, job)
    assert (ended["NodeList"], ended["Restarts"]) == ("n1", "1")
    assert "restart 1" not in (tmp_path / "log").read_text()
    with h5py.File(sweep.output) as file:
        assert list(file["runs"]["ranks"]) == [4, 2]
