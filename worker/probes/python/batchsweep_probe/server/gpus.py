"""Shows a server its GPUs, and no others."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from pathlib import Path

LIST_GPUS = Path(__file__).parents[3] / "list-gpus"
LIST_TIMEOUT_S = 60

# The order of NVML, in which vLLM looks up the same numbers.
BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def gpu_variables(ids: list[str]) -> dict[str, str]:
    """By number, since many releases of vLLM fail on a UUID. A MIG instance has only its UUID,
    which also serves if the driver cannot be asked."""
    unmasked = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, KeyError):
        printed = subprocess.check_output(
            [LIST_GPUS], env={**unmasked, **BY_BUS}, timeout=LIST_TIMEOUT_S
        )
        listed = [gpu["id"] for gpu in json.loads(printed)["gpus"]]
        if all(id.startswith("GPU-") for id in listed):
            ids = [str(listed.index(id)) for id in ids]
    return {**BY_BUS, "CUDA_VISIBLE_DEVICES": ",".join(ids)}
