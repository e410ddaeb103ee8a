"""Drives the bare loops, and gives the benchmarks the system tests' helpers."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import harness  # noqa: E402
import probe_client  # noqa: E402

__all__ = ["built", "harness", "loop", "probe_client", "report"]
PROGRAMS = harness.BUILD / "bench" / "bare"


def built(library):
    if not (PROGRAMS / f"bare_{library}").exists():
        print(f"{library} is not installed, so it is left out", file=sys.stderr)
        return False
    return True


@contextmanager
def loop(library, way, shape, threads):
    """Gives a function from a count of calls to their mean in ms."""
    with subprocess.Popen(
        [PROGRAMS / f"bare_{library}", way, *map(str, shape)],
        env=harness.environment({"OMP_NUM_THREADS": threads}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def mean_ms(count):
            print(count, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield mean_ms


def report(what, ratio, target, met):
    print(what, f"{ratio:.3f}x", target, "met" if met else "missed", sep="\t", flush=True)
