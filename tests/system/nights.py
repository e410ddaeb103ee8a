"""Result files for many nights, with made-up figures."""

import result_files
from made_up import Sweep

FIRST = 1767304800.0  # 2026-01-01 22:00 UTC
SIZES = (1, 2, 4, 8, 16)


def started(night):
    return FIRST + 86400 * night


def latencies(speed=1.0, sizes=SIZES):
    """At a speed of 1, batch 8 and above give 1000 items a second, and smaller ones fewer."""
    return {batch: max(batch, 4 + batch / 2) / speed for batch in sizes}


class Night(Sweep):
    """One run on one card. The keywords are the device's columns."""

    def __init__(self, night, run=None, host="node0", version="1.0", **device):
        super().__init__(run or f"night{night}")
        self.record = {"id": self.run, "started": started(night), "version": version}
        self.device("toy", host).update({"kind": "gpu", "device": f"GPU-{host}", **device})
        self.free_at[0] = started(night)

    def measure(self, model="m", speed=1.0, points=None, **columns):
        points = latencies(speed) if points is None else points
        return self.curve(model, "b", points, **{"planned": self.record["started"], **columns})

    def write(self, path):
        return write_together(path, [self])


def write_together(path, nights):
    tables = [
        [row for night in nights for row in getattr(night, name)]
        for name in ("devices", "curves", "points")
    ]
    runs = [{**night.record, "outcome": "done"} for night in nights]
    return result_files.write(path, runs, *tables)


def write_apart(folder, nights):
    return [night.write(folder / f"{night.run}.h5") for night in nights]
