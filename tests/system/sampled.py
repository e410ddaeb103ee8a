"""Made-up result files whose points have samples, for the commands that read those."""

import numpy as np
import result_files
from made_up import STARTED, Sweep


def line(fixed_ms, item_ms, largest=64):
    """A latency for each power of two."""
    return {2**power: fixed_ms + item_ms * 2**power for power in range(largest.bit_length())}


class SampledSweep(Sweep):
    """A point's outcome may also be a list of samples. A number stands for 300 equal ones."""

    def __init__(self, run="run"):
        super().__init__(run)
        self.samples = []

    def point(self, curve, batch, outcome, device=None, **columns):
        if not isinstance(outcome, str):
            samples = [outcome] * 300 if np.isscalar(outcome) else list(outcome)
            kept = samples[columns.get("kept_first", 0) :]
            outcome = float(np.mean(kept))
            columns = {
                "p99_ms": float(np.percentile(kept, 99)),
                "samples_taken": len(samples),
                "samples_kept": len(kept),
                "samples_offset": len(self.samples),
                "samples_count": len(samples),
                **columns,
            }
            self.samples += samples
        super().point(curve, batch, outcome, device, **columns)

    def write(self, path):
        runs = [{"id": self.run, "started": STARTED, "outcome": "done"}]
        return result_files.write(path, runs, self.devices, self.curves, self.points, self.samples)
