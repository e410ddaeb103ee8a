"""Whether a big night stays light: 1,800 curves with 550 MB of samples, and with a hundredth.

Each night is a real `batchsweep run` of a probe double. It is killed at its last curve, and then
finished. BATCHSWEEP_RELEASED names an earlier release's `batchsweep`, which then runs both nights
too. BATCHSWEEP_CURVES changes the number of curves.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import BATCHSWEEP, environment  # noqa: E402

CURVES = int(os.environ.get("BATCHSWEEP_CURVES", 1800))
SIZES = [2**power for power in range(10)]
SAMPLES = (38, 3820)  # of each point
MAX_RATIO, MAX_MB, REPEATS = 2, 500, 5
PROBE = [sys.executable, "-S", "-I", str(Path(__file__).with_name("night_probe.py"))]
READERS = {"`status`": ["status", "results.h5"], "`report`": ["report", "results.h5"]}
RESUME = ["run", "spec.json"]


def write_spec(folder, samples):
    folder.mkdir()
    models = [{"name": f"m{index}", "command": PROBE} for index in range(CURVES)]
    models[-1]["options"] = {"kill": True}
    measure = {"strategy": "num_steps", "num_steps": samples - 10, "warmup_samples": 10}
    spec = {"batch_sizes": SIZES, "search": "all", "latency_budget_ms": 35, "measure": measure}
    (folder / "spec.json").write_text(json.dumps({"models": models, **spec}))
    return folder


def run(folder, args, program=BATCHSWEEP, kill=False):
    """Returns its CPU seconds, the peak MB of it or its largest child, and its messages."""
    with open(folder / "log", "w") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": log}
        child = subprocess.Popen([program, *args], cwd=folder, env=environment(), **streams)
    while kill and not (folder / "kill").exists():
        assert child.poll() is None, (folder / "log").read_text()[-2000:]
        time.sleep(0.1)
    if kill:
        os.kill(child.pid, 9)
    _, status, usage = os.wait4(child.pid, 0)
    messages = (folder / "log").read_text()
    assert kill or status == 0, messages[-2000:]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, messages


def row(what, measured, target, met):
    print(f"{what}\t{measured}\t{target}\t{'met' if met else 'missed'}", flush=True)


def compare(what, nights, args, repeats=REPEATS):
    rounds = [[run(night, args) for night in nights] for _ in range(repeats)]
    assert args != RESUME or all("Measured 0 points" in one[2] for two in rounds for one in two)
    seconds, megabytes = (statistics.median(big[i] for _, big in rounds) for i in (0, 1))
    ratios = [statistics.median(big[i] / small[i] for small, big in rounds) for i in (0, 1)]
    row(
        f"{what}, 100 times the samples",
        f"{ratios[0]:.1f}x the time ({seconds:.2f} s), "
        f"{ratios[1]:.1f}x the memory ({megabytes:.0f} MB)",
        f"{MAX_RATIO}x, and {MAX_MB} MB",
        max(ratios) <= MAX_RATIO and megabytes < MAX_MB,
    )


def describe_run(megabytes, messages, seconds):
    row("rank 0's memory during the big night", f"{megabytes:.0f} MB", "500 MB", megabytes < MAX_MB)
    trace = r"refreshed .* ([\d.]+) s of CPU time .* ([\d.]+) s of rank 0's"
    costs = [tuple(map(float, found)) for found in re.findall(trace, messages)]
    child, own = (sum(cost) / seconds for cost in zip(*costs))
    print(
        f"{len(costs)} refreshes in {seconds:.0f} s: share of rank 0's time; their process's share "
        f"of a core\t{own:.2%}; {child:.1%}\t-\t-",
        flush=True,
    )


def measure(folder, program, whose):
    nights = [write_spec(folder / f"{whose} {samples}", samples) for samples in SAMPLES]
    run(nights[0], RESUME, program, kill=True)
    began = time.monotonic()
    _, peak, messages = run(nights[1], [*RESUME, "--verbose"], program, kill=True)
    seconds = time.monotonic() - began
    for name, args in READERS.items():
        compare(f"{name} on {whose} killed run", nights, args)
    peaks = [run(night, RESUME, program)[1] for night in nights]
    if program == BATCHSWEEP:
        describe_run(max(peak, *peaks), messages, seconds)
    for name, args in READERS.items():
        compare(f"{name} on {whose} finished run", nights, args)
    if program != BATCHSWEEP:
        compare(f"the first resume of {whose} finished run", nights, RESUME, repeats=1)
        compare(f"`report` on {whose} finished run after that", nights, READERS["`report`"])
    compare(f"a resume of {whose} finished run", nights, RESUME)


def main():
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), BATCHSWEEP, "a")
        if released := os.environ.get("BATCHSWEEP_RELEASED"):
            measure(Path(name), released, "an earlier release's")


if __name__ == "__main__":
    main()
