#!/usr/bin/env python3
"""A probe of your own, in the standard library alone. Its "model" hashes each item of a batch."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import time
from typing import Any


class Model:
    """Each method answers the request of its name."""

    item_bytes = 0
    items: list[bytes]

    def load(self, request: dict[str, Any]) -> dict[str, Any]:
        self.item_bytes = request["model"].get("options", {}).get("item_bytes", 1024)
        return {}

    def prepare(self, request: dict[str, Any]) -> dict[str, Any]:
        self.items = [os.urandom(self.item_bytes) for _ in range(request["batch"])]
        return {"bytes": self.item_bytes * request["batch"]}

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        latencies = []
        for _ in range(request["count"]):
            start = time.perf_counter()
            for item in self.items:
                hashlib.sha256(item).digest()
            latencies.append((time.perf_counter() - start) * 1e3)
        return {"latencies_ms": latencies}


def answer(model: Model, request: dict[str, Any]) -> dict[str, Any]:
    ops = {"load": model.load, "prepare": model.prepare, "run": model.run}
    if request["op"] not in ops:
        return {"ok": False, "error": "unsupported", "message": "unknown op"}
    try:
        return {"ok": True, **ops[request["op"]](request)}
    except MemoryError:
        return {"ok": False, "error": "oom", "message": "out of memory"}


def connect() -> socket.socket:
    try:
        return socket.socket(fileno=3)
    except OSError:  # a launcher has closed it
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(os.environ["BATCHSWEEP_SOCKET"])
        return connection


def main() -> None:
    model = Model()
    with connect() as connection:
        for line in connection.makefile("rb"):
            connection.sendall(json.dumps(answer(model, json.loads(line))).encode() + b"\n")


if __name__ == "__main__":
    main()
