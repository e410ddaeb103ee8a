"""A model that sleeps for 20 + 2b ms at batch b: for Triton's Python backend, and as a probe."""

from __future__ import annotations

import json
import socket
import time
from typing import Any


def infer(batch: int) -> None:
    time.sleep((20 + 2 * batch) / 1000)


class TritonPythonModel:
    def execute(self, requests: list[Any]) -> list[Any]:
        import triton_python_backend_utils as triton

        infer(len(requests))
        inputs = [triton.get_input_tensor_by_name(one, "x").as_numpy() for one in requests]
        return [triton.InferenceResponse([triton.Tensor("y", x)]) for x in inputs]


def latency_ms(batch: int) -> float:
    start = time.perf_counter()
    infer(batch)
    return 1000 * (time.perf_counter() - start)


def probe() -> None:
    link, batch = socket.socket(fileno=3), 0
    for request in map(json.loads, link.makefile()):
        batch = request.get("batch", batch)
        reply: dict[str, Any] = {"ok": True}
        if request["op"] == "run":
            reply["latencies_ms"] = [latency_ms(batch) for _ in range(request["count"])]
        elif request["op"] not in ("load", "prepare"):
            reply = {"ok": False, "error": "unsupported", "message": "it only sleeps"}
        link.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    probe()
