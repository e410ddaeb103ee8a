"""Drives the bare loops, and gives the benchmarks the system tests' helpers."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import harness  # noqa: E402
import probe_client  # noqa: E402

__all__ = ["Loop", "awake", "built", "harness", "probe_client", "report"]
PROGRAMS = harness.BUILD / "bench" / "bare"


def built(library):
    if not (PROGRAMS / f"bare_{library}").exists():
        print(f"{library} is not installed, so it is left out", file=sys.stderr)
        return False
    return True


class Loop(subprocess.Popen):
    """A bare loop's process, for a `with` block."""

    def __init__(self, library, way, shape, threads):
        super().__init__(
            [PROGRAMS / f"bare_{library}", way, *map(str, shape)],
            env=harness.environment({"OMP_NUM_THREADS": threads}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def mean_ms(self, count):
        print(count, file=self.stdin, flush=True)
        return float(self.stdout.readline())


@contextmanager
def awake(process, among):
    """A library's threads spin for a tenth of a second after a call, and would slow the side whose
    turn is next, so the others are stopped."""
    others = [other for other in among if other is not process]
    for other in others:
        other.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for other in others:
            other.send_signal(signal.SIGCONT)


def report(what, measured, target, met):
    print(what, measured, target, "met" if met else "missed", sep="\t", flush=True)
