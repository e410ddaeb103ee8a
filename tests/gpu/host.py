"""The host under test: its GPUs, and sweeps on them. Only Python's own library is used."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# In a bundle, this folder lies beside bin/ and libexec/.
PREFIX = Path(os.environ.get("BATCHSWEEP_BUILD", HERE.parent)).resolve()
PYTHON = os.environ.get("BATCHSWEEP_PYTHON", sys.executable)
FEW_SAMPLES = {"strategy": "num_steps", "num_steps": 3, "warmup_samples": 1}


class Skip(Exception):
    """This host lacks what a check needs."""


class Failure(Exception):
    pass


def expect(condition, complaint):
    if not condition:
        raise Failure(complaint)


def label(curve):
    return f"{curve['model']} {curve['variant']} / {curve['backend']} x{curve['gpus']}"


def counted(curve):
    return [point for point in curve["points"] if point["role"] != "surplus"]


def expect_good(curves, count, events=True):
    """There must be so many curves, and each point must have run and passed its checks."""
    expect(len(curves) == count, f"{len(curves)} curves came back, not {count}")
    for curve in curves:
        expect(curve["status"] == "complete", f"{label(curve)}: {curve['message']}")
        for point in counted(curve):
            where = f"{label(curve)} / batch {point['batch']}"
            expect(point["status"] in ("ok", "unstable"), f"{where}: {point['message']}")
            expect(point["device_ms"] or not events, f"{where}: no device time")


class Host:
    def __init__(self, folder, seconds):
        self.deadline = time.monotonic() + seconds
        self.figures = []  # of the running part, for the results file
        self.folder = Path(folder)
        self.sweeps = 0
        self.listing = json.loads(self.output_of(PREFIX / "libexec" / "batchsweep" / "list-gpus"))
        self.gpus = self.listing["gpus"]
        self.doubles = any("double" in gpu["name"] for gpu in self.gpus)
        self._backends = None

    def output_of(self, *argv, statuses=(0,), env=None):
        variables = {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "BATCHSWEEP_PYTHON": PYTHON,
            **os.environ,
            **(env or {}),
        }
        words = [str(word) for word in argv]
        done = subprocess.run(
            words,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=max(self.deadline - time.monotonic(), 0),
        )
        expect(done.returncode in statuses, f"{words} exited {done.returncode}:\n{done.stderr}")
        return done.stdout

    def batchsweep(self, *args, ranks=1, **keywords):
        mpirun = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] * (ranks > 1)
        return self.output_of(*mpirun, PREFIX / "bin" / "batchsweep", *args, **keywords)

    def available(self, *names):
        """Those of the backends that can run here; skips the check if none can."""
        if self._backends is None:
            rows = json.loads(self.batchsweep("backends", "--format", "json"))["backends"]
            self._backends = {row["backend"]: row for row in rows}
        usable = [name for name in names if self._backends[name]["status"] == "available"]
        if not usable:
            raise Skip(f"{names[0]}: {self._backends[names[0]]['detail']}")
        return usable

    def run(self, spec, **keywords):
        """Sweeps the spec, and returns the result file."""
        self.sweeps += 1
        path = self.folder / f"sweep-{self.sweeps}.json"
        defaults = {"canary": False, "search": "all", "measure": FEW_SAMPLES}
        path.write_text(json.dumps({**defaults, **spec}))
        self.batchsweep("run", path, "-o", path.with_suffix(".h5"), statuses=(0, 3), **keywords)
        return path.with_suffix(".h5")

    def report(self, *files):
        printed = self.batchsweep("report", *files, "--format", "json", statuses=(0, 3))
        return json.loads(printed)["curves"]

    def sweep(self, spec, **keywords):
        return self.report(self.run(spec, **keywords))
