"""`capacity` against a real Triton that serves a model which sleeps for 20 + 2b ms.

batchsweep sweeps the model, and is calibrated on one run of perf_analyzer. Triton then gets each
plan's cap and delay. perf_analyzer finds the rate that it sustains, and MLPerf's LoadGen judges it
below and above the planned rate. Arguments replace the cases: each is a bound in ms, perhaps with
a queue delay to use in place of the best, as in 84:10.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from real_triton import HERE, PYTHON, Server, environment, install, serve  # noqa: E402
from serving import Load, plan, report, say  # noqa: E402
from sweeps import Sweep  # noqa: E402

CASES = ("52", "84", "148", "84:10")
SIZES = [1, 2, 4, 8, 16, 32]
CALIBRATION_RATE = 100
LOAD = Load("sleeper", requests=6000)
LOADGEN_QUERIES = 10_000
TOLERANCE = 0.15
MODEL = HERE / "models" / "sleeper.py"
CONFIG = """backend: "python"
max_batch_size: {cap}
input {{ name: "x" data_type: TYPE_FP32 dims: [ 4 ] }}
output {{ name: "y" data_type: TYPE_FP32 dims: [ 4 ] }}
dynamic_batching {{ max_queue_delay_microseconds: {delay} }}
instance_group {{ count: 1 kind: KIND_CPU }}
"""


def repository(folder: Path, cap: int, delay_ms: float) -> Path:
    model = folder / "repository" / "sleeper"
    (model / "1").mkdir(parents=True, exist_ok=True)
    shutil.copy(MODEL, model / "1" / "model.py")
    (model / "config.pbtxt").write_text(CONFIG.format(cap=cap, delay=round(1000 * delay_ms)))
    return model.parent


def loadgen(server: Server, rate: float, bound_ms: float, folder: Path) -> tuple[str, float]:
    """Its verdict, and its p99 in ms."""
    words = [server.grpc_address, rate, bound_ms, LOADGEN_QUERIES, folder]
    command = [PYTHON, HERE / "loadgen_client.py", *words]
    subprocess.run(list(map(str, command)), env=environment(), check=True, stdout=sys.stderr)
    summary = (folder / "mlperf_log_summary.txt").read_text()
    say("\n".join(re.findall(r"^ *(?:Result is|.* satisfied|Scheduled samples).*", summary, re.M)))
    fields = dict(re.findall(r"^(.*?) *: (\S+)$", summary, re.M))
    return fields["Result is"], float(fields["99.00 percentile latency (ns)"]) / 1e6


def check(folder: Path, results: Path, calibration: Path, case: str) -> None:
    bound, _, delay = case.partition(":")
    bound_ms = float(bound)
    planned = plan(results, bound_ms, "--calibrate", calibration)
    if delay:  # beside --calibrate, this flag would describe the server that was calibrated on
        keys = "overhead_ms", "item_overhead_ms", "network_ms"
        fit = [f"--{key.replace('_', '-')}={planned['assumptions'][key]}" for key in keys]
        planned = plan(results, bound_ms, *fit, "--queue-delay-ms", delay)
    rate, title = planned["rate_per_replica"], f"sleeping model, p99 of {bound_ms:g} ms"
    title += f", delay of {delay} ms" if delay else ""
    with serve(repository(folder, planned["max_batch"], planned["queue_delay_ms"])) as server:
        real, _ = LOAD.sustained(server, bound_ms, rate)
        report(
            f"{title}: planned rate against Triton's",
            f"{rate / real - 1:+.1%} ({rate:.1f} and {real:.1f} a second)",
            f"within {TOLERANCE:.0%}",
            abs(rate / real - 1) <= TOLERANCE,
        )
        for share, wanted in (0.85, "VALID"), (1.2, "INVALID"):
            verdict, p99_ms = loadgen(server, share * rate, bound_ms, folder)
            what = f"{title}: LoadGen at {share:.0%} of the planned rate"
            report(what, f"{verdict} (p99 {p99_ms:.1f} ms)", wanted, verdict == wanted)


def main() -> None:
    install()
    with tempfile.TemporaryDirectory() as name:
        folder, calibration = Path(name), Path(name, "calibration.csv")
        entry = {"name": "sleeper", "command": [sys.executable, str(MODEL)]}
        measure = {"strategy": "num_steps", "num_steps": 100, "warmup_samples": 2}
        sweep = Sweep(folder, entry, batch_sizes=SIZES, measure=measure)
        sweep.run()
        with serve(repository(folder, SIZES[-1], 0)) as server:
            LOAD.send(server, CALIBRATION_RATE, "-f", str(calibration))
        say(calibration.read_text())
        for case in sys.argv[1:] or CASES:
            check(folder, sweep.output, calibration, case)


if __name__ == "__main__":
    main()
