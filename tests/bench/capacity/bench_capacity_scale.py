"""The processor time that `batchsweep capacity` takes for a thousand curves.

Each curve is a model of its own, which is the dearest case, since each then gets a plan.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import command  # noqa: E402
from sampled import SampledSweep, line  # noqa: E402

CURVES = 1000
LIMIT_S = 60


def write(path: Path) -> Path:
    """Calls of 0.3 to 30 ms, which 1 to 1,000 items double; 11 sizes of 200 samples each.

    In every other curve, one sample of each size is a spike.
    """
    random = np.random.default_rng(18)
    sweep = SampledSweep()
    for index in range(CURVES):
        fixed_ms = 0.3 * 100 ** random.random()
        means = line(fixed_ms, fixed_ms / 1000 ** random.random(), 1024)
        spread = random.lognormal(0, 0.05, 200)
        spread[0] *= 3 if index % 2 else 1
        samples = {batch: ms * spread for batch, ms in means.items()}
        sweep.curve(f"model{index}", "backend", samples)
    return sweep.write(path)


def cpu_seconds(*args: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command(*args), stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode in (0, 3)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder) / "night.h5")
        times = {bound: cpu_seconds("capacity", path, "--slo-ms", bound) for bound in (10, 45, 500)}
        print(f"seconds by bound: {times}", file=sys.stderr)
        worst = max(times.values())
        verdict = "met" if worst < LIMIT_S else "missed"
        what = f"`capacity` for {CURVES:,} curves, worst of {len(times)} bounds"
        print(f"{what}\t{worst:.0f} s\tunder {LIMIT_S} s\t{verdict}")


if __name__ == "__main__":
    main()
