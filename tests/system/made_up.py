"""Result files with made-up figures, for testing what reads them. Nothing here was measured."""

import json

import result_files

STARTED = 1.7e9


class Sweep:
    """One run. The keywords of `curve` and `point` are the file's columns; reals must be floats."""

    def __init__(self, run="run"):
        self.run = run
        self.devices, self.curves, self.points = [], [], []
        self.free_at = {}

    def device(self, device_class, host):
        rank = len(self.devices)
        self.devices.append(
            {
                "id": f"{self.run}/{rank}",
                "run": self.run,
                "rank": rank,
                "host": host,
                "device": f"{self.run}-device-{rank}",
                "device_class": device_class,
            }
        )
        return self.devices[-1]

    def curve(self, model, backend, latencies=None, variant=None, settings=None, **columns):
        """`latencies` gives a point for each batch size: its mean in ms, or a failure's status."""
        curve = {
            "id": f"{self.run}-curve-{len(self.curves)}",
            "run": self.run,
            "kind": "sweep",
            "model": model,
            "variant": json.dumps(variant or {}, sort_keys=True),
            "settings": json.dumps(settings or {}),
            "backend": backend,
            "backend_order": len(self.curves),
            "device_class": "toy",
            "gpus": 1,
            "planned": STARTED,
            "fingerprint": f"{self.run}-print",
            "status": "complete",
            "stop_reason": "saturated",
            **columns,
        }
        self.curves.append(curve)
        for batch, outcome in (latencies or {}).items():
            self.point(curve, batch, outcome)
        return curve

    def generation(self, model, backend, times, prompt_tokens, new_tokens, **columns):
        """`times` gives for each batch size its TTFT and TPOT in ms, or a failure's status."""
        lengths = {"prompt_tokens": prompt_tokens, "new_tokens": new_tokens}
        curve = self.curve(model, backend, variant={"generate": lengths}, **columns)
        for batch, outcome in times.items():
            if isinstance(outcome, str):
                self.point(curve, batch, outcome)
                continue
            ttft, tpot = map(float, (outcome[0], outcome[1] or "nan"))
            means = {"ttft_ms": ttft, "tpot_ms": tpot, "new_tokens": new_tokens}
            tails = {"ttft_p99_ms": 1.1 * ttft, "tpot_p99_ms": 1.1 * tpot}
            latency = ttft + (tpot * (new_tokens - 1) if new_tokens > 1 else 0)
            self.point(curve, batch, latency, **means, **tails)
        return curve

    def point(self, curve, batch, outcome, device=None, **columns):
        peers = [one for one in self.devices if one["device_class"] == curve["device_class"]]
        peers = peers or [self.device(curve["device_class"], "node0")]
        device = device or min(peers, key=lambda one: self.free_at.get(one["rank"], 0))
        started = self.free_at.get(device["rank"], STARTED)
        figures = {"status": outcome, "elapsed_s": 0.5}
        if not isinstance(outcome, str):
            throughput = 1000 * batch / outcome
            figures = {
                "status": "ok",
                "elapsed_s": 0.2 + outcome / 50,
                "prepare_ms": 100.0,
                "mean_ms": float(outcome),
                "p50_ms": float(outcome),
                "p99_ms": 1.1 * outcome,
                "throughput": throughput,
                "interval_low": 0.99 * throughput,
                "interval_high": 1.01 * throughput,
                "samples_taken": 30,
                "samples_kept": 20,
            }
        self.free_at[device["rank"]] = started + figures["elapsed_s"]
        self.points.append(
            {
                "id": f"{self.run}-point-{len(self.points)}",
                "curve": curve["id"],
                "run": self.run,
                "batch": batch,
                "role": "search",
                "started": started,
                **{key: device[key] for key in ("rank", "host", "device")},
                **figures,
                **columns,
            }
        )

    def write(self, path):
        runs = [{"id": self.run, "started": STARTED, "outcome": "done"}]
        return result_files.write(path, runs, self.devices, self.curves, self.points)
