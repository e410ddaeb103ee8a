"""What the tests of the backend `server` share."""

import contextlib
import json
import sys

from harness import ROOT
from python_probe import python_probe

DOUBLE = [sys.executable, "-S", "-I", "-u", str(ROOT / "tests" / "doubles" / "server_double.py")]


class Double:
    """An entry for the server double, with these settings, and what it recorded."""

    def __init__(self, folder, prompt=20, new=6, words=(), keys=None, **settings):
        self.path = folder / "server.jsonl"
        command = [*DOUBLE, "{port}", json.dumps({"events": str(self.path), **settings}), *words]
        lengths = {"prompt_tokens": prompt, "new_tokens": new}
        self.model = {"name": "m", "server": command, "generate": lengths, **(keys or {})}

    def events(self, key):
        lines = self.path.read_text().split("\n")[:-1] if self.path.exists() else []
        return [event for event in map(json.loads, lines) if key in event]

    def starts(self):
        return self.events("pids")

    def pids(self):
        return [pid for start in self.starts() for pid in start["pids"]]

    def requests(self):
        return [event["request"] for event in self.events("request")]


@contextlib.contextmanager
def loaded(model, env=None, **load):
    with python_probe("httpx", env=env) as probe:
        probe.loaded = probe.load("server", model, **load)
        yield probe


def measure(probe, batch, count=1):
    probe.ask("prepare", batch=batch)
    return probe.ask("run", count=count)


def first_failure(model, batch=2, env=None, **load):
    """The reply that fails, on the way from `load` to a sample."""
    with python_probe("httpx", env=env) as probe:
        steps = {
            "load": probe.load_request("server", model, **load),
            "prepare": {"batch": batch},
            "run": {"count": 1},
        }
        for op, fields in steps.items():
            probe.send(op, **fields)
            if not (reply := json.loads(probe.stream.readline()))["ok"]:
                assert "batchsweep_probe" not in probe.log()  # in a traceback
                return reply
    raise AssertionError(f"it was measured: {reply}")
