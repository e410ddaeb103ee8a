"""The scheduler and the event loop on real MPI ranks, with probes that sleep."""

import random
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import h5py
from harness import BUILD, batchsweep
from sweeps import Sweep, children_of, counted, wait_until

SAMPLES = {"strategy": "num_steps", "num_steps": 20, "warmup_samples": 10}


def sleeper(name, keys=None, **options):
    program = str(BUILD / "doubles" / "sleeper")
    return {"name": name, "command": [program], "options": options, **(keys or {})}


def figure(what, measured, target, met):
    print(what, measured, target, "met" if met else "missed", sep="\t", flush=True)


def makespan(sweep):
    """From the first dispatch to the last result, which leaves out MPI's start."""
    with h5py.File(sweep.output) as file:
        points = file["points"][:]
    return (points["started"] + points["elapsed_s"]).max() - points["started"].min()


def uneven_curves(folder, seed, ranks=16):
    rng = random.Random(seed)
    models = []
    for number in range(40):
        first_s, knee = 1e-3 * 12 ** rng.random(), 2 * 4 ** rng.random()
        keys = {"search": "all", "max_batch_size": 2 ** rng.randrange(5, 9)}
        models.append(
            sleeper(
                f"m{number}",
                {"search": "saturation"} if number % 2 else keys,
                load_s=0.05 * 10 ** rng.random(),
                fixed_s=first_s * knee / (knee + 1) / 2,
                item_s=first_s / (knee + 1) / 2,
            )
        )
    sweep = Sweep(folder, *models, measure=SAMPLES)
    sweep.run(ranks=ranks, timeout=900)
    curves = {curve["model"]: curve for curve in sweep.curves()}
    totals, chain = [], 0
    for entry in models:
        load_s = entry["options"]["load_s"]
        points = [p["samples_taken"] * p["mean_ms"] / 1000 for p in counted(curves[entry["name"]])]
        totals.append(load_s + sum(points))
        chain = max(chain, load_s + max(points))
    bound = max(sum(totals) / ranks, chain)
    array = max(sum(totals[first::ranks]) for first in range(ranks))
    print(f"seed {seed}: {makespan(sweep):.1f} s, bound {bound:.1f} s", file=sys.stderr)
    return makespan(sweep) / bound, array / bound


def one_curve(folder, ranks):
    entry = sleeper("m", fixed_s=0.01, print_gaps=True)
    sweep = Sweep(folder, entry, measure=SAMPLES, batch_sizes=list(range(1, 33)))
    started = time.monotonic()
    sweep.run(ranks=ranks)
    seconds = time.monotonic() - started
    logs = (folder / "results.h5.d" / "logs").iterdir()
    gaps = [1000 * float(gap) for log in logs for gap in log.read_text().split()]
    return seconds, makespan(sweep), gaps


def idle_share(folder):
    """The most that any of four ranks uses of a core, while one probe sleeps."""

    def used_s(pid):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    sweep = Sweep(folder, sleeper("m", fixed_s=0.25), measure=SAMPLES, batch_sizes=[1])
    run = sweep.start(ranks=4)
    wait_until(lambda: "Sweeping" in sweep.log(), "the sweep")
    before = {pid: used_s(pid) for pid in children_of(run.pid)}
    time.sleep(5)
    share = max(used_s(pid) - used for pid, used in before.items()) / 5
    run.wait()
    return share


def costs(folder, count):
    """CPU seconds of each command, the probes' included."""
    models = [sleeper(f"m{number}", fixed_s=1e-6) for number in range(count)]
    sweep = Sweep(folder, *models, batch_sizes=[1, 2])
    seconds = {}
    for name, words in {
        "check": ["check", "spec.json"],
        "run": ["run", "spec.json"],
        "resume": ["run", "spec.json"],
        "report": ["report", sweep.output],
    }.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        batchsweep(*words, cwd=folder, timeout=1800)
        seconds[name] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(count, "models:", seconds, file=sys.stderr)
    return seconds


def main(folder):
    ratios, arrays = zip(*(uneven_curves(folder / f"uneven{seed}", seed) for seed in range(3)))
    figure(
        "Makespan of 40 curves on 16 real ranks, over the bound",
        f"{statistics.mean(ratios):.2f} (worst of 3: {max(ratios):.2f}; "
        f"job array {statistics.mean(arrays):.2f})",
        "at most 1.3",
        max(ratios) <= 1.3,
    )
    one_s, one_busy_s, _ = one_curve(folder / "one", 1)
    four_s, four_busy_s, gaps = one_curve(folder / "four", 4)
    speedup, gap = one_s / four_s, statistics.median(gaps)
    measured = f"{speedup:.2f}x ({one_busy_s / four_busy_s:.2f}x without MPI's start)"
    figure("One curve of 32 points, 4 ranks over 1", measured, "3.3x", speedup >= 3.3)
    figure("A device's wait between points, median", f"{gap:.2f} ms", "under 3 ms", gap < 3)
    idle = idle_share(folder / "idle")
    figure("An idle rank's use of a core", f"{idle:.1%}", "under 5%", idle < 0.05)
    few, many = costs(folder / "few", 1000), costs(folder / "many", 10000)
    growth = {name: many[name] / few[name] for name in few}
    figure(
        "CPU time at 10,000 models over 1,000",
        ", ".join(f"{name} {ratio:.1f}x" for name, ratio in growth.items()),
        "linear: at most 13x",
        max(growth.values()) <= 13,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
