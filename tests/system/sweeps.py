"""Sweeps of the probe double in a test's own folder, and what they leave behind."""

import json
import subprocess
import sys
import time
from pathlib import Path

from harness import ROOT, batchsweep, command, environment

DOUBLE = [sys.executable, "-S", "-I", str(ROOT / "tests" / "doubles" / "probe_double.py")]
FEW_SAMPLES = {"strategy": "num_steps", "num_steps": 3, "warmup_samples": 1}


def model(name="m", keys=None, **options):
    """An entry for the double; `keys` are the entry's own, the rest its options."""
    options = {"events": "events.jsonl", **options}
    return {"name": name, "command": DOUBLE, "options": options, **(keys or {})}


def counted(curve):
    return [point for point in curve["points"] if point["role"] != "surplus"]


def statuses(curve):
    return {point["batch"]: point["status"] for point in counted(curve)}


def essence(curves):
    """What must not depend on the workers, or on what happened on the way."""
    of_curve = ["status", "stop_reason", "best_batch", "recommended_batch", "max_batch"]
    of_point = ["batch", "status", "role", "samples_taken", "samples_kept", "mean_ms", "p99_ms"]
    return {
        (curve["model"], curve["backend"], curve["gpus"]): (
            [curve[key] for key in of_curve],
            [[point[key] for key in of_point] for point in counted(curve)],
        )
        for curve in curves
    }


def wait_until(condition, what, timeout=120, period=0.02):
    end = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what}"
        time.sleep(period)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except (OSError, IndexError):
            pass
    return found


class Sweep:
    def __init__(self, folder, *models, **keys):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.output = self.folder / "results.h5"
        self.journal = self.folder / "results.h5.d" / "journal"
        self.write(*models, **keys)

    def write(self, *models, **keys):
        spec = {"models": list(models), "measure": FEW_SAMPLES, "search": "all", **keys}
        spec = {key: value for key, value in spec.items() if value is not None}
        (self.folder / "spec.json").write_text(json.dumps(spec))

    def run(self, *args, **how):
        return batchsweep("run", "spec.json", *args, cwd=self.folder, **how)

    def start(self, *args, ranks=None, env=None):
        """Starts a run in the background; `log` gives what it prints."""
        with open(self.folder / "run.log", "w") as log:
            return subprocess.Popen(
                command("run", "spec.json", *args, ranks=ranks),
                cwd=self.folder,
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def log(self):
        return (self.folder / "run.log").read_text()

    def curves(self, *args):
        done = batchsweep("report", self.output, "--format", "json", *args, status=None)
        assert done.returncode in (0, 3), done.stderr
        return json.loads(done.stdout)["curves"]

    def curve(self, name="m"):
        (curve,) = [curve for curve in self.curves() if curve["model"] == name]
        return curve

    def events(self, op=None):
        path = self.folder / "events.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if op in (None, event["op"])]

    def forget_events(self):
        (self.folder / "events.jsonl").unlink(missing_ok=True)
