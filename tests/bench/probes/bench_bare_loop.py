"""The mean latency that `batchsweep run` reports, against a bare C loop around the same call.

Both run on one core, which batchsweep's own processes must share with the probe. The two take
turns, each in fresh processes, and the figure is the median of the ratios.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import bare

TINY = {"onnx": str(bare.harness.ROOT / "examples" / "tiny.onnx")}
BMM = {"bmm": {"m": 64, "k": 64, "n": 96}}
# backend, model, and the bare side's library, way and shape
CASES = [
    ("openblas", BMM, "openblas", "loop", (1, 64, 64, 96)),
    ("onednn", BMM, "onednn", "matmul", (1, 64, 64, 96)),
    ("onednn", BMM, "onednn", "matmul", (100, 64, 64, 96)),
    ("onnx-cpu", TINY, "onnx", "run", (1, 1, 128, 1)),
]
ROUNDS, WARM_UP, SAMPLED_MS = 15, 50, 150


def bare_ms(library, way, shape, count):
    with bare.loop(library, way, shape, threads=1) as mean_ms:
        mean_ms(WARM_UP)
        return mean_ms(count)


def reported_ms(backend, model, batch, count):
    entry = {"name": "m", **model, "backends": [backend], "batch_sizes": [batch]}
    measure = {"strategy": "num_steps", "num_steps": count, "warmup_samples": WARM_UP}
    spec = {"models": [entry], "measure": measure, "search": {"strategy": "all"}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.json").write_text(json.dumps(spec))
        bare.harness.batchsweep("run", "spec.json", cwd=folder)
        report = bare.harness.batchsweep("report", "results.h5", "--format", "json", cwd=folder)
    return json.loads(report.stdout)["curves"][0]["points"][0]["mean_ms"]


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for backend, model, library, way, shape in CASES:
        if not bare.built(library):
            continue
        count = round(SAMPLED_MS / bare_ms(library, way, shape, WARM_UP)) + 1
        pairs = [
            (reported_ms(backend, model, shape[0], count), bare_ms(library, way, shape, count))
            for _ in range(ROUNDS)
        ]
        ratios = sorted(ours / theirs for ours, theirs in pairs)
        print(f"{backend}: ratios from {ratios[0]:.3f} to {ratios[-1]:.3f}", file=sys.stderr)
        microseconds = median(theirs for _, theirs in pairs) * 1e3
        what = (
            f"reported mean latency over a bare C loop's, {backend}, {microseconds:.0f} us a call"
        )
        bare.report(what, median(ratios), "0.98x to 1.02x", abs(median(ratios) - 1) <= 0.02)


if __name__ == "__main__":
    main()
