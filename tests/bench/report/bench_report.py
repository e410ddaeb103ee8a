"""Whether `batchsweep report` is linear: its time for 100,000 points over that for 10,000."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import command  # noqa: E402
from made_up import Sweep  # noqa: E402

LIMIT = 12
REPEATS = 5


def write(path, points, classes):
    """Models of two backends and ten batch sizes each, on four workers."""
    sweep = Sweep()
    for index in range(4):
        sweep.device(f"toy{index % classes}", "node0")
    for index in range(points // 10):
        per_item = 0.1 + index % 7 / 50
        latencies = {2**power: 1 + per_item * 2**power for power in range(9)} | {512: "oom"}
        model, device_class = divmod(index // 2, classes)
        sweep.curve(f"model{model}", "ab"[index % 2], latencies, device_class=f"toy{device_class}")
    return sweep.write(path)


def cpu_seconds(*args):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        command("report", *args), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder, classes):
    files = [write(folder / f"{points}.h5", points, classes) for points in (10_000, 100_000)]
    views = {
        "report": [],
        "report --points": ["--points"],
        "report --format json": ["--format", "json"],
        "report --html": ["--html", folder / "page.html"],
    }
    for view, flags in views.items():
        rounds = [[cpu_seconds(file, *flags) for file in files] for _ in range(REPEATS)]
        small, large = map(min, zip(*rounds))
        what = f"`{view}`" + (f" on {classes} classes" if classes > 1 else "")
        print(f"{what}: {small:.3f} s and {large:.3f} s of CPU time", file=sys.stderr)
        verdict = "met" if large <= LIMIT * small else "missed"
        what += ", 100,000 points over 10,000"
        print(f"{what}\t{large / small:.1f}x\tat most {LIMIT}x\t{verdict}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        for classes in (1, 4):
            measure(Path(name), classes)


if __name__ == "__main__":
    main()
