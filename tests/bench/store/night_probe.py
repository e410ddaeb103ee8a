"""A double of a probe that answers at once with made-up latencies, for bench_night.py.

The model with the option `kill` waits in its load, once, for the benchmark to kill the run.
"""

import functools
import json
import random
import socket
import time
from pathlib import Path


@functools.cache
def latencies(batch, count):
    """In whole nanoseconds, like a real clock's. At batch 128, a few are over the budget."""
    rng = random.Random(batch)
    values = [round((1 + batch / 4) * rng.lognormvariate(0, 0.02), 6) for _ in range(count)]
    return json.dumps({"ok": True, "latencies_ms": values})


def main():
    link, batch = socket.socket(fileno=3), 0
    for request in map(json.loads, link.makefile()):
        batch, reply = request.get("batch", batch), '{"ok": true}'
        if request["op"] == "run":
            reply = latencies(batch, request["count"])
        elif request["op"] == "output":
            reply = '{"ok": true, "first": [1.0, 2.0], "last": [3.0, 4.0]}'
        elif request.get("model", {}).get("options", {}).get("kill") and not Path("kill").exists():
            Path("kill").touch()
            time.sleep(600)
        link.sendall(reply.encode() + b"\n")


if __name__ == "__main__":
    main()
