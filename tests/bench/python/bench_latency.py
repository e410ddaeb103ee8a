"""The Python probe's latency for a PyTorch model, against torch.utils.benchmark's.

The two take turns in short rounds on one core, so that a change in the machine's speed meets both.
Where the weights happen to lie in the CPU's caches moves a latency by some percent, so the figure
is the median over several processes, each with a new copy of the model on both sides.
"""

import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import torch  # noqa: E402
from probe_client import Probe  # noqa: E402
from python_probe import PROBE  # noqa: E402
from torch import nn  # noqa: E402
from torch.utils import benchmark  # noqa: E402

PROCESSES = 7
ROUNDS = 10
ROUND_SECONDS = 0.05
TOLERANCE = 0.05


def mlp():
    return nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 256)), torch.rand(1, 256)


def encoder():
    layer = nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    return layer, torch.rand(1, 32, 128)


def latency_ratio(function, batch):
    model, sample = function()
    scope = {"model": model.eval(), "x": torch.cat([sample] * batch)}
    timer = benchmark.Timer("model(x)", globals=scope, num_threads=1)
    count = max(20, int(ROUND_SECONDS / timer.timeit(10).mean))
    ours, theirs = [], []
    with Probe(*PROBE) as probe:
        probe.load("torch-eager", {"python": f"{Path(__file__).resolve()}:{function.__name__}"})
        probe.ask("prepare", batch=batch)
        for _ in range(ROUNDS):
            # As many calls to warm up as Timer.timeit makes.
            probe.ask("run", count=max(count // 100, 2))
            ours.append(statistics.mean(probe.ask("run", count=count)["latencies_ms"]))
            theirs.append(timer.timeit(count).mean * 1e3)
    medians = f"{statistics.median(ours):.4f} ms against {statistics.median(theirs):.4f} ms"
    print(f"{function.__name__}, batch {batch}: {medians}", file=sys.stderr)
    return statistics.median(a / b for a, b in zip(ours, theirs))


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_grad_enabled(False)
    for function, batch in ((mlp, 1), (mlp, 64), (encoder, 8)):
        ratio = statistics.median(latency_ratio(function, batch) for _ in range(PROCESSES))
        what = f"latency over torch.utils.benchmark's: {function.__name__}, batch {batch}"
        verdict = "met" if abs(ratio - 1) <= TOLERANCE else "missed"
        print(f"{what}\t{ratio:.3f}\t{1 - TOLERANCE} to {1 + TOLERANCE}\t{verdict}", flush=True)


if __name__ == "__main__":
    main()
