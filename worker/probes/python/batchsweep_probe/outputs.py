"""One item's share of a model's outputs, for the output check."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from . import tree
from .inputs import Shape
from .tree import Tensor

MAX_VALUES = 256


def batch_axes(shapes: dict[int, list[Shape]]) -> list[int | None]:
    """For each output, the first axis whose size equals the batch size in every trial.

    With only one batch size, an axis of that size by chance is taken for the batch's.
    """
    batches = tuple(shapes)
    return [
        next((axis for axis, sizes in enumerate(zip(*seen)) if sizes == batches), None)
        for seen in zip(*shapes.values())
    ]


def trial_axes(trials: dict[int, Any]) -> list[int | None] | None:
    """None without trials, and no axes where the number of tensors depends on the batch."""
    shapes = {size: [each.shape for each in tree.tensors(found)] for size, found in trials.items()}
    if not shapes:
        return None
    return batch_axes(shapes) if len(set(map(len, shapes.values()))) == 1 else []


def subsample(pieces: Sequence[Tensor]) -> list[float | None]:
    """Joins the flat pieces, and keeps the values on an odd stride, as docs/probes.md says."""
    stride = math.ceil(sum(map(len, pieces)) / MAX_VALUES) | 1
    values: list[float] = []
    start = 0
    for piece in pieces:
        values += map(float, piece[start::stride].tolist())
        start = (start - len(piece)) % stride
    return [value if math.isfinite(value) else None for value in values]
