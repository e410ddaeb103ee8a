"""`run --smoke --estimate`, and `status` at half time, against the real sweep of each example.

bench_estimate.py [EXAMPLE...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parents[3]
BATCHSWEEP = Path(os.environ.get("BATCHSWEEP_BUILD", ROOT / "build")) / "bin" / "batchsweep"
ENVIRONMENT = {**os.environ, "BATCHSWEEP_PYTHON": sys.executable}
EXAMPLES = ["mlp.json", "bmm.json", "onnx.json", "command/spec.json", "python/sweep.json", "MiniLM"]


def operands(name):
    if name != "MiniLM":
        return [ROOT / "examples" / name]
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return [path, "--dim", "sequence_length=32"]


def read(*words):
    command = [BATCHSWEEP, *words, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    return json.loads(done.stdout or "{}")


def sweep(words, output):
    """Returns its seconds, and the times at which `status` said that it would end."""
    command = [BATCHSWEEP, "run", *words, "-o", output]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, ends = time.time(), {}
    with subprocess.Popen(command, env=ENVIRONMENT, **quiet) as run:
        while True:
            try:
                if run.wait(max(1, (time.time() - started) / 10)):
                    sys.exit(f"the sweep of {words[0]} failed")
                return time.time() - started, ends
            except subprocess.TimeoutExpired:
                end = read("status", output).get("expected_end")
                ends[time.time() - started] = end and end - started


for name in sys.argv[1:] or EXAMPLES:
    words = operands(name)
    began = time.time()
    estimate = read("run", *words, "--smoke", "--estimate")["device_seconds"]
    pilot = time.time() - began
    with tempfile.TemporaryDirectory() as folder:
        seconds, ends = sweep(words, Path(folder) / "results.h5")
    end = ends and ends[min(ends, key=lambda at: abs(at - seconds / 2))]
    ratio = estimate / seconds
    print(
        f"{name}, a sweep of {seconds:.0f} s: the estimate; the time to make it; "
        "`status` at half time",
        f"{ratio:.2f}x; {pilot / seconds:.2f}x; " + (f"{end / seconds:.2f}x" if end else "none"),
        "0.5x to 2x",
        "met" if 0.5 <= ratio <= 2 else "missed",
        sep="\t",
        flush=True,
    )
