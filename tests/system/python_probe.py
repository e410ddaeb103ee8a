"""What the tests of the Python probe share."""

import math
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import LIBEXEC, need
from probe_client import Probe

PROBE = (sys.executable, LIBEXEC / "python" / "probe.py")
MODELS = Path(__file__).parent / "python_models"


def need_frameworks(*names):
    for name in names:
        need(find_spec(name), f"{name} is not installed; scripts/test.sh installs it")


def python_probe(*frameworks, env=None):
    need_frameworks(*frameworks)
    return Probe(*PROBE, cwd=MODELS, env=env, timeout=600)


def tiny(function, **entry):
    return {"python": f"tiny.py:{function}", **entry}


def inferred(ask, items):
    """Every output, whole, for a batch of these items. `ask` sends a request; it was prepared."""
    request = {"positions": list(range(1, len(items))), "items": items[1:], "rest": items[0]}
    return [
        np.array(
            ask("values", output=index, indices=list(range(math.prod(shape))))["values"], float
        ).reshape(shape)
        for index, shape in enumerate(ask("infer", **request)["shapes"])
    ]
