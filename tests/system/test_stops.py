"""A stop from outside is never the fault of the point that was running."""

import contextlib
import os
import signal

import pytest
from harness import BATCHSWEEP, ROOT
from slurm_cluster import Cluster
from sweeps import Sweep, children_of, is_running, model, statuses, wait_until

HANG = {"do": "hang", "batch": 2, "times": 3}


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def await_the_slow_point(sweep):
    """Returns the process id of its rank."""
    running = wait_until(lambda: [e for e in sweep.events("run") if e["batch"] == 2], "the point")
    sweep.forget_events()
    return running[0]["rank_pid"]


def stop_in_the_slow_point(sweep, stop, ranks, env=None):
    """`stop` gets the process ids of the launcher and the ranks; the point's rank is the last."""
    run = sweep.start(ranks=ranks, env=env)
    busy = await_the_slow_point(sweep)
    members = children_of(run.pid) if ranks else [run.pid]
    stop(run.pid, sorted(members, key=lambda pid: pid == busy))
    run.wait(60)
    wait_until(lambda: not any(map(is_running, members)), "the ranks to end")


def before_any_handler(_, members):
    for number in (signal.SIGSTOP, signal.SIGTERM, signal.SIGKILL):
        send(members, number)


STOPS = {
    "Ctrl-C to mpirun": (2, lambda launcher, _: send([launcher], signal.SIGINT)),
    "SIGHUP to mpirun": (1, lambda launcher, _: send([launcher], signal.SIGHUP)),
    "SIGHUP": (None, lambda _, members: send(members, signal.SIGHUP)),
    "SIGTERM to the idle rank": (2, lambda _, members: send(members[:1], signal.SIGTERM)),
    "SIGKILL before any handler": (2, before_any_handler),
}


def slow_sweep(folder):
    return Sweep(folder, model(faults=[HANG]), batch_sizes=[1, 2])


@pytest.mark.parametrize("how", STOPS)
def test_three_stops_during_one_point_leave_it_to_be_measured(tmp_path, how):
    ranks, stop = STOPS[how]
    sweep = slow_sweep(tmp_path)
    for _ in range(3):
        stop_in_the_slow_point(sweep, stop, ranks)
    sweep.run()
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok"}
    assert not list(sweep.journal.parent.glob("signalled.*"))


@pytest.mark.parametrize("count", ["BATCHSWEEP_RESTART_COUNT", "SLURM_RESTART_COUNT", "BY_HAND"])
def test_in_a_slurm_job_a_kill_counts_only_if_the_batch_script_outlived_it(tmp_path, count):
    sweep = slow_sweep(tmp_path)
    for start in range(3):
        stop_in_the_slow_point(sweep, before_any_handler, None, {"SLURM_JOB_ID": 7, count: start})
    sweep.run(env={"SLURM_JOB_ID": 7, count: 3})
    assert statuses(sweep.curve())[2] == ("crashed" if "BATCHSWEEP" in count else "ok")


def test_a_point_that_takes_the_whole_job_down_is_skipped_in_the_end(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "kill_rank", "batch": 2}]), batch_sizes=[1, 2])
    for start in range(10):
        job = {"SLURM_JOB_ID": 7, "SLURM_RESTART_COUNT": start}
        sweep.run(env=job, status=-signal.SIGKILL if start < 9 else 0)
    assert sweep.curve()["points"][1]["flags"] == ["fatal"]


def test_a_point_that_kills_a_member_of_its_gang_is_fatal(tmp_path):
    entry = model(keys={"gpus": 2}, faults=[{"do": "kill_rank", "index": 1, "batch": 2}])
    sweep = Sweep(tmp_path, entry, batch_sizes=[2, 4])
    for _ in range(3):
        assert sweep.run(ranks=2, status=None).returncode not in (0, 3)
    assert "is skipped" in sweep.run(ranks=2).stderr


def test_slurm_spares_a_point_that_it_preempts_but_not_one_that_kills_its_rank(tmp_path):
    """A preemption and `scontrol requeue` end a running job in the same way."""
    sweep = slow_sweep(tmp_path)
    script = [ROOT / "slurm" / "batchsweep.sbatch", "--batchsweep", BATCHSWEEP, "spec.json"]
    with Cluster() as cluster:
        sbatch = ["sbatch", "--parsable", "--nodes=2", "--ntasks-per-node=1", *script]
        job = cluster.call(*sbatch, cwd=tmp_path).stdout.strip()
        for left in (2, 1, 0):
            await_the_slow_point(sweep)
            cluster.call("scontrol", "requeue", job)
            if not left:
                killer = model("killer", {"batch_sizes": [1]}, faults=[{"do": "kill_rank"}])
                sweep.write(model(faults=[HANG]), killer, batch_sizes=[1, 2])
            cluster.start_requeued(job)
        assert cluster.wait_for_end(job)["ExitCode"] == "3:0"
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok"}
    assert sweep.curve("killer")["points"][0]["flags"] == ["fatal"]
