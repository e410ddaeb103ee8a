"""Jobs on a real Slurm that is set up as other sites are, with their users' options."""

import json
import os
import shlex
import time

import gpu_doubles
import h5py
import pytest
from harness import BATCHSWEEP, ROOT, batchsweep
from slurm_cluster import Cluster
from sweeps import Sweep, model, statuses, wait_until

SCRIPT = [ROOT / "slurm" / "batchsweep.sbatch", "--batchsweep", BATCHSWEEP]
SITE = ["MpiDefault=pmi2", "DefMemPerCPU=500", "NodeName=DEFAULT RealMemory=40000"]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(*SITE, resources="CR_CPU_Memory") as running:
        yield running


class Job(Sweep):
    """A sweep that is submitted to the cluster."""

    def __init__(self, cluster, folder, *models, **keys):
        super().__init__(folder, *(models or [model()]), **{"batch_sizes": [1, 2], **keys})
        self.cluster = cluster

    def command(self, flags=""):
        gpus = [] if "--gpus-per-node" in flags else ["--gpus-per-node=0"]
        return [BATCHSWEEP, "submit", "spec.json", *gpus, *flags.split()]

    def submit(self, flags="", **how):
        done = self.cluster.call(*self.command(flags), cwd=self.folder, **how)
        self.id = done.stdout.strip() or self.id
        return done

    def sbatch(self, options="", flags="", **how):
        words = ["sbatch", "--parsable", *options.split(), *SCRIPT, "spec.json", *flags.split()]
        self.id = self.cluster.call(*words, cwd=self.folder, **how).stdout.strip()

    def log(self):
        path = self.folder / f"slurm-{self.id}.out"
        return path.read_text() if path.exists() else ""

    def ends_with(self, status):
        assert self.cluster.wait_for_end(self.id)["ExitCode"] == f"{status}:0", self.log()

    def status(self, *flags, **how):
        return self.cluster.call(BATCHSWEEP, "status", self.output, *flags, **how)

    def state(self):
        return json.loads(self.status("--format=json").stdout)["state"]

    def wait_for_batch(self, batch):
        wait_until(lambda: any(e["batch"] == batch for e in self.events("run")), f"batch {batch}")

    def column(self, table, name):
        with h5py.File(self.output) as file:
            return list(file[table][name])


def gated(folder, **options):
    """A model that goes on loading until the returned function is called."""
    os.mkfifo(folder / "gate")
    return model(versions_file="gate", **options), lambda: (folder / "gate").write_text("{}")


def doubles(folder, **programs):
    """The environment of job 1, in which each of the programs is one line of shell."""
    for name, line in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "SLURM_JOB_ID": 1}


def lengthen_last_run(sweep, seconds):
    sweep.journal.unlink(missing_ok=True)
    with h5py.File(sweep.output, "r+") as file:
        run = file["runs"][-1]
        run["started"] -= seconds
        file["runs"][-1] = run


def test_open_mpi_gets_pmix_although_the_site_has_pmi2(cluster, tmp_path):
    job = Job(cluster, tmp_path)
    job.submit("--nodes=2")
    job.ends_with(0)
    assert job.column("devices", "host") == [b"n1", b"n2"]


@pytest.mark.parametrize("kind", ["pmi2", "cray_shasta"])
def test_a_lone_task_runs_whatever_the_mpi_type(cluster, tmp_path, kind):
    Sweep(tmp_path, model())
    cluster.call("srun", f"--mpi={kind}", BATCHSWEEP, "run", "spec.json", "--smoke", cwd=tmp_path)


@pytest.mark.parametrize("kind", ["pmi2", "cray_shasta", "unheard_of"])
def test_a_launch_that_cannot_work_fails_once(cluster, tmp_path, kind):
    job = Job(cluster, tmp_path)
    job.submit("--nodes=2", env={"SLURM_MPI_TYPE": kind})
    job.ends_with(2)
    assert f"--mpi={kind} " in job.log() and "set SLURM_MPI_TYPE" in job.log()
    assert "restart" not in job.log()
    assert f"job {job.id} has ended, its log" in job.status(status=2).stderr


@pytest.mark.parametrize(
    "library, default, offered, chosen",
    [
        ("libmpi_cray.so.12", "cray_shasta", "cray_shasta pmi2 pmix", "cray_shasta"),
        ("libmpich.so.12", "pmi2", "cray_shasta pmi2 pmix", "pmi2"),
        ("libmpich.so.12", "none", "cray_shasta pmi2 pmix", "pmi2"),
        ("libmpich.so.12", "(null)", "cray_shasta", "cray_shasta"),
        ("libopen-pal.so.40", "none", "cray_shasta pmi2", "pmi2"),
        ("libopen-pal.so.40", "pmix_v3", "pmi2 pmix", "pmix_v3"),
    ],
)
def test_the_mpi_type_fits_the_site_and_the_library(tmp_path, library, default, offered, chosen):
    """Doubles stand in for the sites and the MPI libraries that this machine lacks."""
    env = doubles(
        tmp_path,
        ldd=f"echo {library}",
        scontrol=f"echo 'MpiDefault              = {default}'",
        srun=f'if [ "$1" = --mpi=list ]; then echo none {offered}; else echo "$1" >>used; fi',
    )
    batchsweep("spec.json", prefix=SCRIPT[:2], cwd=tmp_path, env=env, status=2)
    used = (tmp_path / "used").read_text().split()
    assert [word for word in used if word != "--overlap"] == [f"--mpi={chosen}"]  # not node checks


def test_with_export_none_a_restart_keeps_the_points_of_a_fresh_run(cluster, tmp_path):
    job = Job(cluster, tmp_path, model(faults=[{"do": "kill_rank", "batch": 2, "times": 1}]))
    job.submit("--fresh -- --export=NONE")
    job.ends_with(0)
    assert [event["batch"] for event in job.events("prepare")] == [1, 2, 2]
    assert job.events("load")[1]["environment"]["BATCHSWEEP_RESTART_COUNT"] == "1"


def test_wait_prints_the_id_at_once_and_passes_the_status_on(cluster, tmp_path):
    job = Job(cluster, tmp_path, model(faults=[{"do": "failed", "op": "load"}]))
    waiting = cluster.start(*job.command("-- --wait --hold"), cwd=tmp_path)
    job.id = waiting.stdout.readline().strip()
    assert f"job {job.id}" in job.submit(status=2).stderr
    cluster.call("scontrol", "release", job.id)
    waiting.communicate(timeout=120)
    assert waiting.returncode == 3


def test_a_refusal_of_sbatch_is_bad_input(cluster, tmp_path):
    job = Job(cluster, tmp_path)
    done = cluster.call(*job.command("-- --wait -p nowhere"), cwd=tmp_path, status=2)
    assert "invalid partition" in done.stderr and not done.stdout


def test_a_job_counts_its_own_requeues_and_its_whole_time(cluster, tmp_path):
    job = Job(cluster, tmp_path, model(faults=[{"do": "hang", "batch": 2}]))
    job.sbatch(flags="--fresh --time-limit=30:00", env={"SLURM_RESTART_COUNT": "20"})
    job.wait_for_batch(2)
    cluster.call("scancel", "--signal=USR1", "--batch", job.id)
    cluster.wait_for(job.id, "PENDING")
    assert job.state() == "queued"
    lengthen_last_run(job, 3600)
    cluster.start_requeued(job.id)
    job.ends_with(75)
    assert cluster.job(job.id)["Restarts"] == "1" and "of --time-limit" in job.log()
    assert [event["batch"] for event in job.events("prepare")] == [1, 2]
    assert statuses(job.curve()) == {1: "ok"}
    assert not list(tmp_path.glob(".batchsweep*"))


def test_each_night_of_a_scrontab_job_gets_the_whole_time_limit(tmp_path):
    """Such a job keeps its id, and Slurm counts each night as a restart."""
    sweep = Sweep(tmp_path, model(), batch_sizes=[1, 2])
    job = {"SLURM_JOB_ID": 7, "SLURM_RESTART_COUNT": 20}
    sweep.run("--time-limit=0.001", env=job, status=75)
    lengthen_last_run(sweep, 3600)
    sweep.run("--time-limit=30:00", env=job)


@pytest.mark.parametrize("cron, restarts", [("", "20"), ("CronJob=Yes", "0")])
def test_the_nights_of_a_scrontab_job_are_not_restarts(tmp_path, cron, restarts):
    """Debian's Slurm comes without scrontab, so doubles stand in for it."""
    env = doubles(
        tmp_path,
        scontrol=f'[ "$1" != requeue ] && echo " Restarts=20 {cron}"',
        srun='echo "$SLURM_RESTART_COUNT" >restarts; echo 75 job_end 3 >.batchsweep-exit.1',
    )
    env |= {"SLURM_RESTART_COUNT": 20, "SLURM_MPI_TYPE": "pmix"}
    done = batchsweep("spec.json", prefix=SCRIPT[:2], cwd=tmp_path, env=env, status=75)
    assert "requeueing job 1" in done.stderr
    assert (tmp_path / "restarts").read_text().strip() == restarts


def test_a_launcher_that_hangs_after_the_run_is_ended(tmp_path):
    hangs = "trap '' TERM; echo 3 none 3 >.batchsweep-exit.1; exec sleep 200"
    env = doubles(tmp_path, scontrol="true", srun=hangs) | {"SLURM_MPI_TYPE": "pmix"}
    done = batchsweep("spec.json", prefix=SCRIPT[:2], cwd=tmp_path, env=env, status=3, timeout=120)
    assert "the run has ended, but srun has not" in done.stderr


def test_a_job_submitted_from_a_job_inherits_none_of_its_variables(cluster, tmp_path):
    job = Job(cluster, tmp_path)
    outer = {"JOB_ID": "9999", "RESTART_COUNT": "20", "MEM_PER_CPU": "9999", "HET_SIZE": "2"}
    job.submit("-- --mem=1G", env={f"SLURM_{name}": value for name, value in outer.items()})
    job.ends_with(0)
    assert job.events("load")[0]["environment"]["SLURM_RESTART_COUNT"] == "0"


def test_a_heterogeneous_job_uses_all_its_components(cluster, tmp_path):
    job = Job(cluster, tmp_path)
    job.submit("-- --time=10 -w n1 : --ntasks=2 --cpus-per-task=3 -w n2")
    job.ends_with(0)
    assert job.column("devices", "host") == [b"n1", b"n2", b"n2"]


@pytest.mark.parametrize("options", ["--array=0-2", "--array=5,7%1", ": --ntasks=1"])
def test_a_pending_job_of_any_shape_is_queued_and_holds_its_output(cluster, tmp_path, options):
    job = Job(cluster, tmp_path)
    job.submit(f"-- --hold {options}")
    listing = {"SQUEUE_PARTITION": "other", "SQUEUE_STATES": "running"}
    assert f"job {job.id}, which is PENDING" in job.submit(status=2, env=listing).stderr
    assert f"queued as Slurm job {job.id} (JobHeldUser)" in job.status().stdout
    cluster.call("scancel", job.id)
    job.submit("-- --hold")
    cluster.call("scancel", job.id)


def test_a_run_follows_an_extended_limit_and_status_a_suspension(cluster, tmp_path):
    slow, let_load = gated(tmp_path, latency=[0, 50], sleep=1, capacity=2)
    job = Job(cluster, tmp_path, slow, batch_sizes=[1, 2, 10000])
    job.submit("-- --time=10")
    wait_until(lambda: job.events("load"), "the load")
    cluster.call("scontrol", "suspend", job.id)
    assert job.state() == "suspended"
    cluster.call("scontrol", "resume", job.id)
    assert job.state() == "running"
    cluster.call("scontrol", "update", f"JobId={job.id}", "TimeLimit=1-0")
    let_load()
    wait_until(lambda: any(e["batch"] == 10000 for e in job.events("prepare")), "the long point")
    cluster.call("scancel", job.id)


def test_a_running_point_finishes_after_slurms_warning(cluster, tmp_path):
    slow, let_load = gated(tmp_path)
    job = Job(cluster, tmp_path, slow)
    job.submit("--max-requeues=0 -- --time=10")
    wait_until(lambda: job.events("load"), "the load")
    cluster.call("scontrol", "update", f"JobId={job.id}", "TimeLimit=2")
    wait_until(lambda: "The job ends soon" in job.log(), "the warning")
    time.sleep(3)  # longer than the grace of any other SIGUSR1
    let_load()
    job.ends_with(75)
    assert statuses(job.curve()) == {1: "ok"} and "--max-requeues (0) is reached" in job.log()


@pytest.mark.parametrize(
    "flags, memory",
    [
        ("--gpus-per-node=1 --", "32G"),
        ("--gpus-per-node=2 --", "32G"),  # the nodes lack 32G for each GPU
        ("--gpus-per-node=2 -- --exclusive", "0"),
        ("--gpus-per-node=2 -- --mem 3G", "3G"),
        ("--gpus-per-node=2 -- --mem-per-cpu=1G", None),
    ],
)
def test_a_job_with_gpus_asks_for_memory_that_the_nodes_have(cluster, tmp_path, flags, memory):
    job = Job(cluster, tmp_path)
    job.submit(f"{flags} --hold", env=gpu_doubles.environment(tmp_path, 2))
    assert cluster.job(job.id).get("MinMemoryNode") == memory
    cluster.call("scancel", job.id)


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": 1}])
def test_a_probe_that_is_killed_in_a_job_names_mem(tmp_path, job):
    """The test cluster has no cgroups, so the probe sends itself their SIGKILL."""
    sweep = Sweep(tmp_path, model(faults=[{"do": "kill_group"}]), batch_sizes=[1])
    sweep.run(env=job, status=3)
    message = sweep.curve()["points"][0]["message"]
    assert "SIGKILL" in message and ("--mem" in message) == bool(job)


def test_a_dry_run_shows_the_memory(tmp_path):
    Sweep(tmp_path, model())
    done = batchsweep("submit", "spec.json", "--gpus-per-node=4", "--dry-run", cwd=tmp_path)
    assert "--mem=128G" in shlex.split(done.stdout)
