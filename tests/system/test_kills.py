"""SIGKILL at seeded random moments. BATCHSWEEP_KILLS=500 gives the long mode."""

import collections
import contextlib
import os
import random
import signal
import subprocess

import h5py
from sweeps import Sweep, children_of, essence, is_running, model, wait_until

KILLS = int(os.environ.get("BATCHSWEEP_KILLS", 12))
MAX_RANKS = 3

MODELS = [
    model("climb", {"search": "saturation"}, point_s=0.02),
    # With fewer ranks its share of the memory would grow, and its `oom` be rightly tried again.
    model("fit", {"search": "till_oom", "memory_limit_mb": 4096}, capacity=100, point_s=0.01),
    model("every", {"batch_sizes": list(range(1, 25))}, point_s=0.02),
    model("broken", {"max_batch_size": 16}, faults=[{"do": "failed", "batch": 8}]),
]


def stored(sweep):
    if not sweep.journal.exists():
        return set()
    return {(c["model"], p["batch"]) for c in sweep.curves() for p in c["points"]}


def kill_once(sweep, rng):
    """Runs the sweep and kills it; False if it finished first."""
    ranks = rng.choice([None, 2, MAX_RANKS])
    before = stored(sweep)
    sweep.forget_events()
    run = sweep.start(ranks=ranks)
    # Most kills fall among the points; the rest fall anywhere from the start on.
    if rng.random() < 0.8:
        count = rng.randrange(1, 40)
        wait_until(lambda: run.poll() is not None or len(sweep.events("prepare")) >= count, "work")
        delay = rng.random() * 0.05
    else:
        delay = rng.random() * 0.7
    with contextlib.suppress(subprocess.TimeoutExpired):
        run.wait(delay)
    if run.returncode is not None:
        assert run.returncode == 0, sweep.log()
        return False

    members = wait_until(lambda: children_of(run.pid) or [run.pid], "ranks") if ranks else [run.pid]
    victims = members if rng.random() < 0.4 else [rng.choice(members)]
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    try:
        run.wait(20)
    except subprocess.TimeoutExpired:  # mpirun may hang if a rank dies while MPI starts
        members = children_of(run.pid)
        for pid in [*members, run.pid]:
            os.kill(pid, signal.SIGKILL)
        run.wait()
    probes = {event["pid"] for event in sweep.events()}
    wait_until(lambda: not any(map(is_running, [*members, *probes])), "every process to end")

    if sweep.output.exists():
        with h5py.File(sweep.output) as file:
            assert file["points"]["samples_count"].sum() == len(file["samples"][:])
    after = stored(sweep)
    assert before <= after
    begun = collections.defaultdict(list)
    for event in sweep.events("prepare"):
        assert (event["name"], event["batch"]) not in before, "a stored point was measured again"
        if event["name"] == "every":
            begun[event["rank"]].append((event["name"], event["batch"]))
    for points in begun.values():
        assert set(points[:-1]) <= after, "a worker went on before its result was safe"
    return True


def test_every_resumed_result_equals_the_undisturbed_one(tmp_path):
    undisturbed = Sweep(tmp_path / "undisturbed", *MODELS)
    undisturbed.run()
    expected = essence(undisturbed.curves())
    rng = random.Random(int(os.environ.get("BATCHSWEEP_SEED", 1)))
    kills = sweeps = 0
    while kills < KILLS:
        sweep = Sweep(tmp_path / str(sweeps), *MODELS)
        sweeps += 1
        # A third death with one point in flight each time would rightly have it skipped.
        for _ in range(rng.choice([1, 2, 2])):
            kills += kill_once(sweep, rng)
        sweep.run(ranks=rng.choice([None, 2]))
        assert essence(sweep.curves()) == expected
    print(f"{kills} kills in {sweeps} sweeps")
