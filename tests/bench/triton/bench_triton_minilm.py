"""The error of `capacity` for a real model: MiniLM from Hugging Face, as `export` configures it.

It has one thread, so that the server and perf_analyzer have another core. Each plan is served by a
real Triton, whose Python backend runs the exported file in ONNX Runtime.
"""

from __future__ import annotations

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import batchsweep  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402
from real_triton import install, serve  # noqa: E402
from serving import Load, plan, report, say, use_python_backend  # noqa: E402
from sweeps import Sweep  # noqa: E402

MODEL = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
LENGTH = 32
BOUND_MS = 60
INPUTS = "input_ids", "attention_mask", "token_type_ids"
SHAPES = tuple(f"--shape={name}:{LENGTH}" for name in INPUTS)
LOAD = Load("minilm", requests=3000, flags=("--input-data=zero", *SHAPES))


def exported(results: Path, repository: Path, *flags: object) -> Path:
    batchsweep("export", results, "--to", repository, "--slo-ms", BOUND_MS, *flags)
    use_python_backend(repository)
    return repository


def check(what: str, results: Path, repository: Path, *flags: object) -> None:
    rate = plan(results, BOUND_MS, *flags)["rate_per_replica"]
    with serve(exported(results, repository, *flags)) as server:
        LOAD.send(server, rate / 2, "--request-count", "100")  # warms up
        real, p99_ms = LOAD.sustained(server, BOUND_MS, rate)
    title = f"MiniLM, p99 of {BOUND_MS} ms, {what}"
    figures = f"{rate / real - 1:+.1%} ({rate:.1f} and {real:.1f} a second)"
    report(f"{title}: planned rate against Triton's", figures)
    report(f"{title}: Triton's p99 at the planned rate", f"{p99_ms:.1f} ms")


def main() -> None:
    install()
    entry = {
        "name": "minilm",
        "onnx": hf_hub_download(*MODEL),
        "backends": ["onnx-cpu"],
        "dims": {"sequence_length": LENGTH},
        "options": {"intra_op_num_threads": 1},
    }
    measure = {"strategy": "num_steps", "num_steps": 300, "warmup_samples": 10}
    with tempfile.TemporaryDirectory() as name:
        folder, calibration = Path(name), Path(name, "calibration.csv")
        sweep = Sweep(folder, entry, batch_sizes=[1, 2, 4, 8], measure=measure)
        sweep.run()
        say(batchsweep("report", sweep.output, "--points").stdout)
        check("not calibrated", sweep.output, folder / "first")

        # As a user would: load the first deployment at half its planned rate, and plan again.
        first = plan(sweep.output, BOUND_MS)
        with serve(folder / "first") as server:
            LOAD.send(server, first["rate_per_replica"] / 2, "-f", str(calibration))
        say(calibration.read_text())
        tested = "--max-batch", first["max_batch"], "--queue-delay-ms", first["queue_delay_ms"]
        flags = "--slo-ms", BOUND_MS, "--calibrate", calibration, *tested
        fit = re.search(r"the fit is (.*)", batchsweep("capacity", sweep.output, *flags).stderr)
        assert fit
        say(fit[0])
        check("calibrated", sweep.output, folder / "second", *fit[1].split())


if __name__ == "__main__":
    main()
