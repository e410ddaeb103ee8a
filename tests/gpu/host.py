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
PYTHON = os.environ.get("BATCHSWEEP_PYTHON") or sys.executable
FEW_SAMPLES = {"strategy": "num_steps", "num_steps": 3, "warmup_samples": 1}
COMPILING = ("torch-compile", "torch-compile-triton", "jax", "onnx-tensorrt")


class Skip(Exception):
    """This host lacks what a check needs."""


class Failure(Exception):
    pass


class OutOfTime(Exception):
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


def stop(process):
    """Asks first, so that mpirun and batchsweep end their children and free the GPU."""
    process.terminate()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()


class Host:
    def __init__(self, folder, seconds):
        self.seconds = seconds
        self.end = self.deadline = time.monotonic() + seconds  # of the check, and of the part
        self.figures = []  # of the running part, for the results file
        self.folder = Path(folder)
        self.sweeps = 0
        self.gpus, self.doubles = [], False
        self._backends = None

    def allow(self, share):
        """Gives what follows this share of the time that is left."""
        now = time.monotonic()
        self.deadline = now + (self.end - now) * share

    def find_gpus(self):
        """Returns the driver's version."""
        listing = json.loads(self.output_of(PREFIX / "libexec" / "batchsweep" / "list-gpus"))
        self.gpus = listing["gpus"]
        self.doubles = any("double" in gpu["name"] for gpu in self.gpus)
        expect(not listing.get("broken"), f"the driver fails: {listing.get('reason')}")
        if not self.gpus:
            raise Skip(f"there is no GPU here: {listing['reason']}")
        return listing["driver"]

    def output_of(self, *argv, statuses=(0,), env=None):
        variables = {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            **os.environ,
            "BATCHSWEEP_PYTHON": PYTHON,
            **(env or {}),
        }
        words = [str(word) for word in argv]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        try:
            process = subprocess.Popen(words, env=variables, text=True, **pipes)
        except OSError as error:
            raise Failure(f"cannot start {words[0]}: {error.strerror}") from None
        try:
            stdout, stderr = process.communicate(timeout=max(self.deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired as expired:
            stop(process)
            said = (expired.stderr or b"").decode(errors="replace").splitlines()[-5:]
            raise OutOfTime("\n".join([f"the time ran out in {' '.join(words)}", *said])) from None
        expect(process.returncode in statuses, f"{words} exited {process.returncode}:\n{stderr}")
        return stdout

    def batchsweep(self, *args, ranks=1, **keywords):
        mpirun = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] * (ranks > 1)
        return self.output_of(*mpirun, PREFIX / "bin" / "batchsweep", *args, **keywords)

    def backends(self):
        if self._backends is None:
            rows = json.loads(self.batchsweep("backends", "--format", "json"))["backends"]
            self._backends = {row["backend"]: row for row in rows}
        return self._backends

    def available(self, *names):
        """Those of the backends that can run here; skips the check if none can."""
        usable = [name for name in names if self.backends()[name]["status"] == "available"]
        if not usable:
            raise Skip(f"{names[0]}: {self.backends()[names[0]]['detail']}")
        return usable

    def run(self, spec, **keywords):
        """Sweeps the spec, and returns the result file."""
        backends = spec.get("backends", [])
        for backend in backends:
            self.available(backend)
        self.sweeps += 1
        path = self.folder / f"sweep-{self.sweeps}.json"
        defaults = {"canary": False, "search": "all", "measure": FEW_SAMPLES}
        # Short, so that a hang is reported with its point before the part's time is up.
        defaults["point_timeout_s"] = self.seconds / 24
        defaults["load_timeout_s"] = self.seconds / (4 if set(backends) & set(COMPILING) else 8)
        path.write_text(json.dumps({**defaults, **spec}))
        self.batchsweep("run", path, "-o", path.with_suffix(".h5"), statuses=(0, 3), **keywords)
        return path.with_suffix(".h5")

    def report(self, *files):
        printed = self.batchsweep("report", *files, "--format", "json", statuses=(0, 3))
        return json.loads(printed)["curves"]

    def sweep(self, spec, **keywords):
        return self.report(self.run(spec, **keywords))
