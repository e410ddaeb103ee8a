"""The GPU check's benchmarks. Each side is measured in turn, several times, and medians compared.

On the doubles the shapes are tiny and no figure is shown: the run proves only that they work.
"""

import contextlib
import json
import os
from pathlib import Path
from statistics import median

from host import HERE, PREFIX, PYTHON, Failure, Skip, counted, expect, expect_good

# (batch, m, k, n): BERT's, GPT-2's and ALBERT's attention.
SHAPES = [
    (192, 128, 64, 128),
    (192, 128, 128, 64),
    (12, 1024, 1024, 64),
    (12, 1024, 64, 1024),
    (12, 512, 64, 512),
    (12, 512, 512, 64),
]


@contextlib.contextmanager
def near(gpu):
    """Keeps both sides on the CPUs near the GPU, to which batchsweep pins its probe."""
    before, local = os.sched_getaffinity(0), 0
    with contextlib.suppress(OSError):
        mask = Path("/sys/bus/pci/devices", gpu["bus"], "local_cpus").read_text()
        local = int(mask.replace(",", ""), 16)
    os.sched_setaffinity(0, {cpu for cpu in before if local >> cpu & 1} or before)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class Rounds:
    def __init__(self, host):
        self.host = host
        self.shapes = [(3, 4, 5, 6)] if host.doubles else SHAPES
        self.rounds, self.warmup, self.count = (1, 2, 5) if host.doubles else (3, 2000, 5000)

    def ours(self, backend):
        models = [
            {"name": str(index), "bmm": {"m": m, "k": k, "n": n}, "batch_sizes": [batch]}
            for index, (batch, m, k, n) in enumerate(self.shapes)
        ]
        measure = {"num_steps": self.count, "warmup_samples": self.warmup}
        spec = {"models": models, "backends": [backend], "dtype": "fp16", "measure": measure}
        curves = self.host.sweep(spec)
        expect_good(curves, len(models))
        return [counted(c)[-1]["mean_ms"] for c in sorted(curves, key=lambda c: c["model"])]

    def bare(self):
        program = PREFIX / "gpu-check" / "bare-loop"
        counts = self.warmup, self.count
        return [float(self.host.output_of(program, *shape, *counts)) for shape in self.shapes]

    def torch(self):
        device = "cpu" if self.host.doubles else "cuda"
        words = [device, self.warmup, self.count, json.dumps(self.shapes)]
        return json.loads(self.host.output_of(PYTHON, HERE / "torch_loop.py", *words))

    def compare(self, backend, rival, name, least, most):
        with near(self.host.gpus[0]):
            pairs = [(self.ours(backend), rival()) for _ in range(self.rounds)]
        missed = []
        for index, shape in enumerate(self.shapes):
            ours, theirs = (median(pair[side][index] for pair in pairs) for side in (0, 1))
            expect(ours > 0 and theirs > 0, f"{shape} took no time")
            if self.host.doubles:
                return "it runs; times on the doubles mean nothing"
            rounds = [[pair[side][index] for pair in pairs] for side in (0, 1)]
            self.host.figures.append({"shape": shape, backend: rounds[0], name: rounds[1]})
            met = least <= ours / theirs <= most
            missed += [] if met else [shape]
            print(
                f"{backend} over {name}, fp16 {shape}\t{ours / theirs:.3f} "
                f"({ours:.4f} ms, {theirs:.4f} ms)\t{least} to {most}\t{'met' if met else 'missed'}"
            )
        expect(not missed, f"missed on {missed}")
        return f"met on all {len(self.shapes)} shapes"


def against_bare_loop(host):
    rounds = Rounds(host)
    return rounds.compare("cublas", rounds.bare, "a bare loop", 0.98, 1.02)


def against_torch(host):
    try:
        test = f"import torch; assert {host.doubles} or torch.cuda.is_available()"
        host.output_of(PYTHON, "-c", test)
    except Failure:
        raise Skip(f"{PYTHON} has no PyTorch with CUDA; set BATCHSWEEP_PYTHON") from None
    rounds = Rounds(host)
    return rounds.compare("cublaslt", rounds.torch, "torch.bmm", 0, 1)
