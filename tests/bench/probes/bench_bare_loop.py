"""The mean latency that `batchsweep run` reports, against a bare C loop around the same call.

Both run on one core, which batchsweep's own processes must share with the probe. The two take
turns, each in fresh processes, and the figure is the median of the ratios, with its 95% interval.
On a shared host one ratio scatters by a tenth, hence the many rounds.
"""

import json
import os
import tempfile
from pathlib import Path
from statistics import median

import bare
import h5py

TINY = {"onnx": str(bare.harness.ROOT / "examples" / "tiny.onnx")}
BMM = {"bmm": {"m": 64, "k": 64, "n": 96}}
# backend, model, and the bare side's library, way and shape. onednn chooses between two calls, so
# no one loop is sure to make the same.
CASES = [
    ("openblas", BMM, "openblas", "loop", (1, 64, 64, 96)),
    ("openblas", BMM, "openblas", "loop", (100, 64, 64, 96)),
    ("onnx-cpu", TINY, "onnx", "run", (1, 1, 128, 1)),
]
ROUNDS, WARM_UP, SAMPLED_MS = 300, 50, 50


def bare_ms(library, way, shape, count):
    with bare.Loop(library, way, shape, threads=1) as loop:
        loop.mean_ms(WARM_UP)
        return loop.mean_ms(count)


def reported_ms(backend, model, batch, count):
    entry = {"name": "m", **model, "backends": [backend], "batch_sizes": [batch]}
    measure = {"strategy": "num_steps", "num_steps": count, "warmup_samples": WARM_UP}
    spec = {"models": [entry], "measure": measure, "search": {"strategy": "all"}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.json").write_text(json.dumps(spec))
        bare.harness.batchsweep("run", "spec.json", cwd=folder)
        with h5py.File(Path(folder, "results.h5")) as results:
            return results["points"][0]["mean_ms"]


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
        reach = round(ROUNDS**0.5)  # two standard deviations of the median's place
        middle, low, high = (ratios[ROUNDS // 2 + step] for step in (0, -reach, reach))
        microseconds = median(theirs for _, theirs in pairs) * 1e3
        bare.report(
            f"reported mean latency over a bare C loop's, {backend}, {microseconds:.0f} us a call",
            f"{middle:.3f}x ({low:.3f} to {high:.3f})",
            "0.98x to 1.02x",
            abs(middle - 1) <= 0.02,
        )


if __name__ == "__main__":
    main()
