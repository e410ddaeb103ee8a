"""One item's share of a model's outputs, for the output check."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .inputs import Shape
from .tree import Tensor

MAX_VALUES = 256

# At batch size 1 a model may squeeze its batch axis away.
TRIAL_BATCHES = (2, 3)


def batch_axes(shapes: dict[int, list[Shape]]) -> list[int | None]:
    """For each output, the first axis whose size is that of every batch at which it was seen.

    With only one batch size, an axis of that size by chance is taken for the batch's.
    """
    batches = tuple(shapes)
    return [
        next((axis for axis, sizes in enumerate(zip(*seen)) if sizes == batches), None)
        for seen in zip(*shapes.values())
    ]


def thinned(pieces: Sequence[Tensor]) -> list[float | None]:
    """The flat pieces joined, and cut down by an odd stride, which follows no row's length."""
    stride = math.ceil(sum(map(len, pieces)) / MAX_VALUES) | 1
    values: list[float] = []
    start = 0
    for piece in pieces:
        values += map(float, piece[start::stride].tolist())
        start = (start - len(piece)) % stride
    return [value if math.isfinite(value) else None for value in values]
