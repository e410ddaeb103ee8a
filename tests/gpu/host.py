"""The host under test: its GPUs, and sweeps on them. Only Python's own library is used."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# In a bundle, this folder lies beside bin/ and libexec/.
PREFIX = Path(os.environ.get("BATCHSWEEP_BUILD", HERE.parent)).resolve()
PYTHON = os.environ.get("BATCHSWEEP_PYTHON", sys.executable)
FEW_SAMPLES = {"strategy": "num_steps", "num_steps": 3, "warmup_samples": 1}
TIMEOUT_S = 1500


class Skip(Exception):
    """This host lacks what a check needs."""


class Failure(Exception):
    pass


def expect(condition, complaint):
    if not condition:
        raise Failure(complaint)


def output_of(*argv, statuses=(0,), env=None):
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
        timeout=TIMEOUT_S,
    )
    expect(done.returncode in statuses, f"{words} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def batchsweep(*args, ranks=1, **keywords):
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] if ranks > 1 else []
    return output_of(*launcher, PREFIX / "bin" / "batchsweep", *args, **keywords)


def label(curve):
    return f"{curve['model']} {curve['variant']} / {curve['backend']} x{curve['gpus']}"


def counted(curve):
    return [point for point in curve["points"] if point["role"] != "surplus"]


def expect_good(curves, count):
    """There must be so many curves, and each point must have run and passed its checks."""
    expect(len(curves) == count, f"{len(curves)} curves came back, not {count}")
    for curve in curves:
        expect(curve["status"] == "complete", f"{label(curve)}: {curve['message']}")
        for point in counted(curve):
            where = f"{label(curve)} / batch {point['batch']}"
            expect(point["status"] in ("ok", "unstable"), f"{where}: {point['message']}")
            expect(point["device_ms"], f"{where}: no device time")


class Host:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.sweeps = 0
        self.listing = json.loads(output_of(PREFIX / "libexec" / "batchsweep" / "list-gpus"))
        self.gpus = self.listing["gpus"]
        self.doubles = any("double" in gpu["name"] for gpu in self.gpus)
        self._backends = None

    def available(self, *names):
        """Those of the backends that can run here; skips the check if none can."""
        if self._backends is None:
            rows = json.loads(batchsweep("backends", "--format", "json"))["backends"]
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
        batchsweep("run", path, "-o", path.with_suffix(".h5"), statuses=(0, 3), **keywords)
        return path.with_suffix(".h5")

    def report(self, *files):
        return json.loads(batchsweep("report", *files, "--format", "json", statuses=(0, 3)))[
            "curves"
        ]

    def sweep(self, spec, **keywords):
        return self.report(self.run(spec, **keywords))
