"""Talks to a probe as a worker does, and holds the tests' own copy of the generator."""

import json
import math
import os
import socket
import subprocess
import tempfile

import numpy as np
from harness import environment

CPU = {"kind": "cpu", "id": "test/cpu-0", "class": "test", "threads": 1}
GENERATED_ITEMS = 64


class Probe:
    """A probe process, for a `with` block. Each call returns the reply."""

    def __init__(self, *argv, cwd=None, env=None, timeout=120):
        self.folder = tempfile.TemporaryDirectory()
        self.log_path = os.path.join(self.folder.name, "log")
        ours, theirs = socket.socketpair()
        with theirs, open(self.log_path, "wb") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *map(str, argv)],
                cwd=cwd,
                env=environment(env),
                stdin=theirs,
                stdout=log,
                stderr=log,
            )
        with ours:
            ours.settimeout(timeout)
            self.stream = ours.makefile("rw", encoding="utf-8")

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.stream.close()
        try:
            status = self.process.wait(30)
            assert failure or status == 0, self.log()
        finally:
            self.process.kill()
            self.folder.cleanup()

    def log(self):
        with open(self.log_path, errors="replace") as log:
            return log.read()

    def send(self, op, **fields):
        self.stream.write(json.dumps({"op": op, **fields}, default=str) + "\n")
        self.stream.flush()

    def receive(self, error=None):
        """Checks that the reply is ok, or else that it has the given error."""
        line = self.stream.readline()
        assert line, f"the probe ended with {self.process.wait()}: {self.log()}"
        reply = json.loads(line)
        assert reply.get("error") == error and reply["ok"] == (error is None), line + self.log()
        return reply

    def ask(self, op, error=None, **fields):
        self.send(op, **fields)
        return self.receive(error)

    def load_request(self, backend, model, device=None, **fields):
        return {
            "protocol": 1,
            "backend": backend,
            "model": {"name": "test", **model},
            "device": {**CPU, **(device or {})},
            "gang": {"size": 1, "index": 0},
            "cache_dir": self.folder.name,
            **fields,
        }

    def load(self, backend, model, device=None, error=None, **fields):
        return self.ask("load", error, **self.load_request(backend, model, device, **fields))

    def outputs(self, batch):
        """Prepares and runs the batch once; returns the first and the last item's outputs."""
        self.ask("prepare", batch=batch)
        self.ask("run", count=1)
        reply = self.ask("output")
        return np.array(reply["first"], float), np.array(reply["last"], float)


def describe(*argv, env=None):
    line = subprocess.check_output([*map(str, argv), "--describe"], env=environment(env))
    return json.loads(line)["backends"]


def _bits(name, first, count):
    seed = 0xCBF29CE484222325
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001B3 % 2**64
    u = np.uint64
    z = u(seed) + np.arange(first + 1, first + count + 1, dtype=u) * u(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
    return z ^ (z >> u(31))


def reals(name, shape, item=0):
    count = math.prod(shape)
    return ((_bits(name, item * count, count) >> np.uint64(56)) / 128 - 1).reshape(shape)


def integers(name, shape, below, item=0):
    count = math.prod(shape)
    values = (_bits(name, item * count, count) >> np.uint64(32)) % np.uint64(below)
    return values.astype(np.int64).reshape(shape)


def item_order(batch, items=GENERATED_ITEMS):
    return [0 if p == 0 else (1 if p == batch - 1 else p + 1) % items for p in range(batch)]


def subsampled(*outputs):
    values = np.concatenate([np.ravel(output) for output in outputs]).astype(float)
    return values[:: math.ceil(len(values) / 256) | 1]


def product_output(model, item):
    """What a bmm or mlp model must give for an item, subsampled."""
    if "bmm" in model:
        m, k, n = (model["bmm"][key] for key in "mkn")
        return subsampled(reals("a", (m, k), item) @ reals("b", (k, n), item))
    widths = model["mlp"]["layers"]
    x = reals("x", widths[:1], item)
    for layer in range(len(widths) - 1):
        shape = widths[layer : layer + 2]
        weights = reals(f"weight{layer}", shape) / 2 ** math.ceil(math.log2(shape[0]) / 2)
        x = (np.maximum(x, 0) if layer else x) @ weights + reals(f"bias{layer}", shape[1:])
    return subsampled(x)
