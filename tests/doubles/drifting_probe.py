"""A double of a model on a noisy host. It reports times without spending them.

The model's `options`:
  ms           latencies at batch 1, 2, 4 and so on; in proportion past the last
  speeds       {backend: a factor on its speed}; `devices`: the same by the end of a device's id
  noise        a sample's relative deviation; `drift`: the host's, with a memory of `drift_s` (2)
  host         a path prefix: each device keeps its drift there, and else each process has its own
  seed         makes the draws repeatable, with `host`
  compile_ms   reported for each size that is new to the process
  item_bytes   it reports the memory of the largest batch so far, as an arena would
"""

import json
import math
import random
import socket
from pathlib import Path


class Probe:
    def load(self, request):
        self.options = request["model"]["options"]
        self.speed = self.options.get("speeds", {}).get(request["backend"], 1)
        device = request["device"]["id"].rpartition("/")[2]
        self.speed *= self.options.get("devices", {}).get(device, 1)
        self.host = Path(f"{self.options['host']}.{device}") if "host" in self.options else None
        if "seed" in self.options:
            random.seed(f"{self.options['seed']} {self.host.exists() and self.host.read_text()}")
        self.wandered, self.built = random.gauss(0, 1), set()
        return {}

    def prepare(self, request):
        self.batch = request["batch"]
        is_new = self.batch not in self.built
        self.built.add(self.batch)
        return {"compile_ms": self.options.get("compile_ms", 0) * is_new}

    def sample(self):
        table = self.options["ms"]
        step = min(int(math.log2(self.batch)), len(table) - 1)
        ms = table[step] * self.batch / 2**step / self.speed
        stays = math.exp(-ms / 1000 / self.options.get("drift_s", 2))
        self.wandered = stays * self.wandered + math.sqrt(1 - stays**2) * random.gauss(0, 1)
        noise = random.gauss(0, self.options.get("noise", 0))
        return ms * math.exp(noise + self.options.get("drift", 0) * self.wandered)

    def run(self, request):
        if self.host and self.host.exists():
            self.wandered = float(self.host.read_text() or 0)
        latencies = [self.sample() for _ in range(request["count"])]
        if self.host:
            self.host.write_text(repr(self.wandered))
        memory = self.options.get("item_bytes", 0) * max(self.built)
        return {"latencies_ms": latencies, "memory_bytes": memory}

    def output(self, _):
        return {"ok": False, "error": "unsupported"}


def main():
    probe, link = Probe(), socket.socket(fileno=3)
    for request in map(json.loads, link.makefile()):
        link.sendall(
            json.dumps({"ok": True, **getattr(probe, request["op"])(request)}).encode() + b"\n"
        )


if __name__ == "__main__":
    main()
