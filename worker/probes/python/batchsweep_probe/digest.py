"""A number that is alike for like inputs, as docs/probes.md defines it."""

from __future__ import annotations

import numpy as np

from . import host, tree
from .inputs import Inputs

ELEMENTS = 256


def of(inputs: Inputs) -> float | None:
    digest = 0.0
    for each in inputs.all:
        if each.axis is not None and tree.is_real(each.element_type):
            values = host.array(each.first_items(1)).ravel()[:ELEMENTS].astype(float)
            weights = np.sin(np.arange(1, len(values) + 1) ** 2.0)
            digest += float(values @ weights / (np.linalg.norm(values) or 1))
    return digest if np.isfinite(digest) else None
