"""`submit` and the batch script, on a real Slurm."""

import shlex

import gpu_doubles
import h5py
import pytest
from harness import BATCHSWEEP, ROOT, batchsweep
from slurm_cluster import Cluster
from sweeps import Sweep, essence, model, wait_until

AWKWARD = 'it\'s $HOME "and" `more` %j'


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


def test_a_sweep_loses_a_rank_is_warned_requeues_and_finishes(cluster, tmp_path):
    def models(*faults):
        sizes = {"batch_sizes": list(range(1, 13))}
        return [model(name, sizes, point_s=0.1, faults=list(faults)) for name in ("a", AWKWARD)]

    undisturbed = Sweep(tmp_path / "undisturbed", *models())
    undisturbed.run()
    killer = {"do": "kill_rank", "batch": 7, "times": 1}
    entries = [models(killer)[0], models({"do": "hang", "batch": 12, "times": 2})[1]]
    sweep = Sweep(tmp_path / AWKWARD, *entries, canary=False)
    gpus = gpu_doubles.environment(tmp_path, 2)
    submit = [BATCHSWEEP, "submit", "spec.json", "--nodes", 2, "--gpus-per-node", 2, "--fresh"]
    job = cluster.call(*submit, "--", "--time=10", cwd=sweep.folder, env=gpus).stdout.strip()
    assert f"job {job}" in cluster.call(*submit, cwd=sweep.folder, status=2).stderr

    def log():
        path = sweep.folder / f"slurm-{job}.out"
        return path.read_text() if path.exists() else ""

    wait_until(lambda: "Sweeping" in log().partition("restart 1 of")[2], "the restart")
    cluster.call("scancel", "--signal=USR1", "--batch", job)
    cluster.wait_for(job, "PENDING")
    assert "stopped by SIGUSR1" in log()
    (sweep.folder / f"{AWKWARD}.fault-0-1").mkdir(exist_ok=True)
    cluster.start_requeued(job)
    ended = cluster.wait_for_end(job)
    assert (ended["JobState"], ended["Restarts"]) == ("COMPLETED", "1"), log() + cluster.logs()

    assert essence(sweep.curves("--all")) == essence(undisturbed.curves())
    assert len(sweep.curves("--all")) == 2
    with h5py.File(sweep.output) as file:
        assert list(file["runs"]["outcome"])[1:] == [b"stopped", b"done"]
        assert set(file["runs"]["slurm_job"]) == {job.encode()}
        assert set(file["devices"]["host"]) == {b"n1", b"n2"}
        assert set(file["devices"]["kind"]) == {b"gpu"}
        assert len(set(file["devices"]["device"])) == 4
    assert not list(sweep.folder.glob(".batchsweep*"))


def test_plain_sbatch_with_mpirun_passes_the_exit_status_on(cluster, tmp_path):
    broken = model("broken", faults=[{"do": "failed", "op": "load"}])
    sweep = Sweep(tmp_path, model(), broken, batch_sizes=[1, 2])
    script = [ROOT / "slurm" / "batchsweep.sbatch", "--batchsweep", BATCHSWEEP]
    sbatch = ["sbatch", "--parsable", "--nodes=2", "--ntasks-per-node=1", *script]
    job = cluster.call(*sbatch, "--launcher", "mpirun", "spec.json", cwd=tmp_path).stdout.strip()
    assert cluster.wait_for_end(job)["ExitCode"] == "3:0"
    assert sweep.curve()["status"] == "complete"


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_refused_command_line_is_not_started_again(cluster, tmp_path, launcher):
    script = [ROOT / "slurm" / "batchsweep.sbatch", "--batchsweep", BATCHSWEEP]
    sbatch = ["sbatch", "--parsable", "--ntasks=2", "--output=log", *script]
    job = cluster.call(*sbatch, "--launcher", launcher, "--bogus", cwd=tmp_path).stdout.strip()
    assert cluster.wait_for_end(job)["ExitCode"] == "2:0"
    assert (tmp_path / "log").read_text().count("unknown option") == 1


def test_the_run_knows_when_its_job_ends(cluster, tmp_path):
    sweep = Sweep(tmp_path, model(latency=[0, 50], sleep=1), batch_sizes=[1, 2, 10000])
    run = [BATCHSWEEP, "run", "spec.json", "--exit-file", "exit"]
    cluster.call("srun", "--mpi=pmix", "--time=3", *run, cwd=tmp_path, status=75)
    assert (tmp_path / "exit").read_text() == "75 job_end 2\n"
    assert sweep.curve()["status"] == "partial"


def test_srun_without_pmix_is_refused(cluster, tmp_path):
    Sweep(tmp_path, model())
    srun = ["srun", "--mpi=none", "--ntasks=3", BATCHSWEEP, "run", "spec.json"]
    assert cluster.call(*srun, cwd=tmp_path, status=2).stderr.count("--mpi=pmix") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["spec.json"]


def test_the_examples_submit_their_jobs(cluster, tmp_path):
    """The cluster lacks their hardware, so extra options ask for less and hold the jobs."""
    Sweep(tmp_path, model())
    less = ["--nodes=1", "--ntasks-per-node=1", "--gres=gpu:1", "--mem=0", "--hold"]
    less += ["--job-name=example"]
    env = {"PATH": f"{BATCHSWEEP.parent}:{cluster.environment['PATH']}"}
    env |= {"FIRST_GRES": "gpu:1", "SECOND_GRES": "gpu:2"}
    for example in (ROOT / "slurm" / "examples").iterdir():
        cluster.call(example, "spec.json", *less, cwd=tmp_path, env=env)
    assert len(cluster.call("squeue", "-h", "--name=example").stdout.splitlines()) == 4
    cluster.call("scancel", "--name=example")


def test_a_dry_run_prints_words_that_a_shell_reads_back(tmp_path):
    sweep = Sweep(tmp_path / AWKWARD, model())
    flags = ["--gpus-per-node", "h100:4", "-o", AWKWARD, "--dtype", "fp16", "--dry-run"]
    done = batchsweep("submit", "spec.json", *flags, "--", "--comment=a b", cwd=sweep.folder)
    words = shlex.split(done.stdout)
    assert {"--ntasks-per-node=4", "--cpus-per-task=2", "--gres=gpu:h100:4"} < set(words)
    assert "--comment=a b" in words
    spec, output = sweep.folder / "spec.json", sweep.folder / AWKWARD
    assert words[-3:] == [str(spec), f"--output={output}", "--dtype=fp16"]
    assert [path.name for path in sweep.folder.iterdir()] == ["spec.json"]


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "--gpus-per-node"),
        (["--gpus-per-node", "many"], "TYPE:N"),
        (["--gpus-per-node", "1", "--nodes", "1.5"], "whole number"),
        (["--gpus-per-node", "1", "--cpus-per-task", "1"], "from 2"),
        (["--gpus-per-node", "1", "--launcher", "ssh"], "srun or mpirun"),
        (["--gpus-per-node", "1", "--time-limit", "soon"], "H:MM:SS"),
        (["--gpus-per-node", "1", "-o", "spec.json"], "spec.json"),
    ],
)
def test_submit_checks_before_it_submits(tmp_path, flags, cause):
    Sweep(tmp_path, model())
    done = batchsweep("submit", "spec.json", "--dry-run", *flags, cwd=tmp_path, status=2)
    assert cause in done.stderr and not done.stdout
