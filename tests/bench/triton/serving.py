"""What the benchmarks against a real Triton share: its repositories, and finding its rate."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import batchsweep
from real_triton import HERE, Server, perf_analyzer

STEP = 1.1  # between the rates that are tried
MAX_STEPS = 12


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def report(what: str, measured: str, target: str = "", is_met: bool = True) -> None:
    """A row of scripts/bench.sh's table."""
    verdict = ("met" if is_met else "missed") if target else ""
    print(f"{what}\t{measured}\t{target}\t{verdict}", flush=True)


def plan(results: Path, bound_ms: float, *flags: object) -> dict[str, Any]:
    done = batchsweep("capacity", results, "--slo-ms", bound_ms, "--format=json", *flags)
    (found,) = json.loads(done.stdout)["plans"]
    say(
        f"{done.stderr}planned for {bound_ms} ms: {found['rate_per_replica']:.1f} a second, "
        f"with a cap of {found['max_batch']} and a delay of {found['queue_delay_ms']} ms"
    )
    return dict(found)


def use_python_backend(repository: Path) -> None:
    """Changes only the backend of each exported model, to the double in models/onnx_runner.py."""
    exported = 'platform: "onnxruntime_onnx"\nbackend: "onnxruntime"\n'
    for config in repository.glob("*/config.pbtxt"):
        text = config.read_text(encoding="utf-8")
        assert exported in text
        config.write_text(text.replace(exported, 'backend: "python"\n'), encoding="utf-8")
        shutil.copy(HERE / "models" / "onnx_runner.py", config.parent / "1" / "model.py")


@dataclass
class Load:
    """Poisson load on one model."""

    model: str
    requests: int
    flags: tuple[str, ...] = ()

    def send(self, server: Server, rate: float, *flags: str) -> None:
        perf_analyzer(server, self.model, rate, self.requests, *self.flags, *flags)

    def measure(self, server: Server, rate: float) -> tuple[float, float]:
        """The rate that was really sent, and the p99 in ms."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "profile.json")
            self.send(server, rate, "--profile-export-file", str(path))
            requests = json.loads(path.read_bytes())["experiments"][0]["requests"]
        sent = np.array([each["timestamp"] for each in requests])
        answered = np.array([each["response_timestamps"][0] for each in requests])
        offered, p99_ms = len(sent) / np.ptp(sent) * 1e9, np.quantile(answered - sent, 0.99) / 1e6
        say(f"  {offered:.1f} a second: p99 {p99_ms:.1f} ms")
        return float(offered), float(p99_ms)

    def sustained(self, server: Server, bound_ms: float, planned: float) -> tuple[float, float]:
        """The rate at which the p99 crosses the bound, between the two steps on either side of it,
        or NaN if it never does; and the p99 at the planned rate."""
        tried = [self.measure(server, planned)]
        is_within = tried[0][1] <= bound_ms
        for step in range(1, MAX_STEPS + 1):
            tried.append(self.measure(server, planned * STEP ** (step if is_within else -step)))
            if (tried[-1][1] <= bound_ms) != is_within:
                rates, p99s = zip(*sorted(tried[-2:], key=lambda pair: pair[1]))
                return float(np.interp(bound_ms, p99s, rates)), tried[0][1]
        return float("nan"), tried[0][1]
