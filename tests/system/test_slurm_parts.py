"""`submit --on` and `--array`, on a real Slurm with two partitions."""

import json
import shlex
from collections import Counter

import gpu_doubles
import h5py
import pytest
from harness import BATCHSWEEP, batchsweep
from slurm_cluster import Cluster
from sweeps import Sweep, model, wait_until

NAMES = ["a", "b", "c", "d"]
SIZES = [1, 2, 4, 8]
KINDS = ["--on", "-p old --gpus=1 --export=ALL,GPU_DOUBLE_NAME=Old"]
KINDS += ["--on", "--partition=new --gres gpu:1 '--export=ALL,GPU_DOUBLE_NAME=New One'"]


@pytest.fixture(scope="module")
def cluster():
    partitions = ["PartitionName=old Nodes=n1 State=UP", "PartitionName=new Nodes=n2 State=UP"]
    with Cluster(*partitions) as running:
        yield running


def submit(cluster, sweep, *flags, **how):
    env = gpu_doubles.environment(sweep.folder, 2)
    return cluster.call(BATCHSWEEP, "submit", "spec.json", *flags, cwd=sweep.folder, env=env, **how)


def read(cluster, sweep, command):
    done = cluster.call(BATCHSWEEP, command, sweep.output, "--format", "json")
    return json.loads(done.stdout), done.stderr


def wait_for_empty_queue(cluster):
    wait_until(lambda: not cluster.call("squeue", "-h").stdout, "the queue", period=0.3)


def test_a_second_submit_finishes_a_killed_and_a_cancelled_part(cluster, tmp_path):
    models = [model(name, slow={"n1": 2}) for name in NAMES]
    models[1]["options"]["faults"] = [{"do": "hang", "batch": 4, "times": 1}]
    sweep = Sweep(tmp_path, *models, batch_sizes=SIZES, canary=False)
    flags = ["--array", 3, "--max-restarts", 0, "--", "--hold"]
    old, new = submit(cluster, sweep, *KINDS, *flags).stdout.split()
    assert f"job {old}" in submit(cluster, sweep, *KINDS, status=2).stderr
    status, _ = read(cluster, sweep, "status")
    assert [status["state"], *(part["state"] for part in status["parts"])] == ["queued"] * 7

    assert "have not started" in read(cluster, sweep, "report")[1]
    cluster.call("scancel", f"{new}_2")
    cluster.call("scontrol", "release", f"{old}_1")
    wait_until((tmp_path / "b.fault-0-0").exists, "the hang")
    status, _ = read(cluster, sweep, "status")
    assert (status["state"], status["parts"][1]["state"]) == ("running", "running")
    cluster.call("sh", "-c", f"kill -KILL {sweep.events()[-1]['rank_pid']}")
    for part in f"{old}_0", f"{old}_2", f"{new}_0", f"{new}_1":
        cluster.call("scontrol", "release", part)
    wait_for_empty_queue(cluster)

    report, warnings = read(cluster, sweep, "report")
    assert Counter(curve["status"] for curve in report["curves"]) == {"complete": 6, "partial": 1}
    assert report["hardware"][0]["common_models"] == 2
    assert "unfinished curves on Old (double) (0 GiB) for b" in warnings
    assert f"part 2 of job {new} (--partition=new" in warnings and "has not started" in warnings
    assert "no results on New One (double) (0 GiB) for c" in warnings
    with h5py.File(sweep.output) as file:
        assert len(file["points"]["id"]) == 6 * len(SIZES) + 2

    submit(cluster, sweep, *KINDS, "--array", 2, "--", "--wait")
    report, warnings = read(cluster, sweep, "report")
    assert not warnings and read(cluster, sweep, "status")[0]["state"] == "done"
    (verdict,) = report["hardware"]
    assert (verdict["reference"][:3], verdict["common_models"]) == ("Old", len(NAMES))
    assert verdict["geomean_ratio"] == pytest.approx(2)
    prepared = Counter((event["name"], event["batch"]) for event in sweep.events("prepare"))
    assert prepared == {(name, size): 2 for name in NAMES for size in SIZES} | {("b", 4): 3}
    with h5py.File(sweep.output) as file:
        assert len(file["points"]["id"]) == 2 * len(NAMES) * len(SIZES)
        assert set(file["curves"]["status"]) == {b"complete"}
    assert not (tmp_path / "results.h5.d" / "parts").exists()
    assert not list(tmp_path.glob(".batchsweep*"))


def test_a_total_of_gpus_gets_a_rank_each_and_a_cancelled_last_part_is_written(cluster, tmp_path):
    hangs = model(faults=[{"do": "hang", "batch": 8, "times": 1}], point_s=0.1)
    sweep = Sweep(tmp_path, hangs, batch_sizes=SIZES, canary=False)
    job = submit(cluster, sweep, "--on", "-p all -G 4").stdout.strip()
    wait_until(lambda: read(cluster, sweep, "status")[0]["points_done"] == 3, "points", period=0.3)
    cluster.call("scancel", job)
    wait_for_empty_queue(cluster)
    with h5py.File(sweep.output) as file:
        assert len(file["points"]["id"]) == 3
        assert len(set(file["devices"]["device"])) == 4
        assert set(file["devices"]["state"]) == {b"working"}


def test_an_interrupted_fresh_is_finished_and_one_class_is_measured_once(cluster, tmp_path):
    sweep = Sweep(
        tmp_path, *(model(name, point_s=0.2) for name in "ab"), batch_sizes=[1, 2], canary=False
    )
    twice = [*KINDS, "--on", "-p all -G1 --export=ALL,GPU_DOUBLE_NAME=Old", "--array", 2]
    submit(cluster, sweep, *twice, "--", "--wait")
    assert len(sweep.events("prepare")) == 8
    assert read(cluster, sweep, "status")[0]["state"] == "done"

    wait_for_empty_queue(cluster)
    old, *others = submit(cluster, sweep, *twice, "--fresh", "--", "--hold").stdout.split()
    cluster.call("scancel", f"{old}_1", *others)
    cluster.call("scontrol", "release", f"{old}_0")
    wait_for_empty_queue(cluster)
    assert "or --fresh on Old (double) (0 GiB) for b" in read(cluster, sweep, "report")[1]
    submit(cluster, sweep, *KINDS, "--", "--wait")
    assert len(sweep.events("prepare")) == 16
    assert not read(cluster, sweep, "report")[1]
    wait_for_empty_queue(cluster)


def test_nothing_is_submitted_if_slurm_refuses_one_kind(cluster, tmp_path):
    sweep = Sweep(tmp_path, model())
    done = submit(cluster, sweep, *KINDS[:2], "--on", "-p absent --gpus=1", status=2)
    assert "-p absent" in done.stderr and "invalid partition" in done.stderr
    assert not done.stdout and not cluster.call("squeue", "-h").stdout


def dry_run(folder, *flags, status=0):
    Sweep(folder, model("a"), model("b"))
    return batchsweep("submit", "spec.json", "--dry-run", *flags, cwd=folder, status=status)


@pytest.mark.parametrize(
    "on, added",
    [
        ("--gres=shard:1,gpu:a100:4", "--mem=128G --nodes=1 --ntasks-per-node=4"),
        ("--gres gpu", "--mem=32G --nodes=1 --ntasks-per-node=1"),
        ("--gpus-per-node=a100:2,v100:1", "--mem=96G --nodes=1 --ntasks-per-node=3"),
        ("-Gh100:8 --mem=1G", "--ntasks=8 --gpus-per-task=h100:1 --gpu-bind=none"),
        ("--gpus-per-task=1 -n4", "--mem-per-gpu=32G"),
        ("--gpus 8 -n 8", "--mem-per-gpu=32G"),
        ("-C 'a100|h100' --gres=gpumem:4", "--mem=64G --nodes=1 --ntasks-per-node=2 --gres=gpu:2"),
    ],
)
def test_each_kind_gets_a_task_for_each_of_its_gpus(tmp_path, on, added):
    done = dry_run(tmp_path, "--gpus-per-node", 2, "--on", on, "--array", "2%1", "--", "-t5")
    words = shlex.split(done.stdout)
    script = next(i for i, word in enumerate(words) if word.endswith(".sbatch"))
    own = words.index("-t5")
    assert words[own + 1 : script] == shlex.split(on)
    usual = ["--parsable", "--cpus-per-task=2", "--array=0-1%1"]
    assert sorted(words[1:own]) == sorted(usual + added.split())


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--on", "-p cpu"], "--gpus-per-node 0"),
        (["--on", "a100"], "options of sbatch"),
        (["--on", " "], "options of sbatch"),
        (["--on", "-G1 -C 'a"], "quote"),
        (["--on", "-G1", "--array", "0"], "number of parts"),
        (["--on", "-G1", "--array", "0-3"], "number of parts"),
        (["--on", "-G1", "--array", "10001"], "number of parts"),
        (["--on", "-G1 --array=0-3"], "to submit itself"),
        (["--on", "-G1", "--", ":", "-G1"], "heterogeneous"),
    ],
)
def test_bad_parts_are_refused(tmp_path, flags, cause):
    done = dry_run(tmp_path, *flags, status=2)
    assert cause in done.stderr and not done.stdout
