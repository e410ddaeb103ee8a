"""Runs a model at small batch sizes when it is loaded, to learn how its shapes follow the batch."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

from . import errors, tree
from .engine import Engine, LayerCall
from .inputs import Inputs, Shape
from .restart import Fatal, supervisor

# At batch size 1 a model may squeeze its batch axis away.
SIZES = (2, 3)
HUNG_AFTER_S, HUNG_FACTOR = 30, 20  # times the call before
BEST_SCORE = 5
ALL_FOLLOW = 3  # the lowest score at which every output follows the batch


def growing_axes(small: Any, large: Any) -> Iterator[int | None]:
    """For each output, the first axis that grows with the batch. A list's length is an axis."""
    if isinstance(small, tree.Outline) and isinstance(large, tree.Outline):
        grows = [0 < a * SIZES[1] == b * SIZES[0] for a, b in zip(small.shape, large.shape)]
        if grows:
            yield grows.index(True) if any(grows) else None
        return
    few, many = tree.children(small) or {}, tree.children(large) or {}
    if len(few) != len(many):
        yield 0
    else:
        for pair in zip(few.values(), many.values()):
            yield from growing_axes(*pair)


class Trial:
    """Calls at each of `sizes`, up to the first that fails."""

    def __init__(self, engine: Engine, inputs: Inputs, sizes: Sequence[int] = SIZES) -> None:
        self.outlines: dict[int, Any] = {}
        self.layers: list[list[LayerCall]] = []
        self.failure = ""
        self.too_large = False  # it ran out of memory, crashed or hung
        timeout_s = math.inf
        for size in sizes:
            started = time.monotonic()
            try:
                with supervisor.survivable(timeout_s), engine.watching_layers() as calls:
                    self.outlines[size] = tree.outline(engine.trial(inputs.batch(size)))
                self.layers.append(calls)
                timeout_s = HUNG_AFTER_S + HUNG_FACTOR * (time.monotonic() - started)
            except errors.Unsupported:
                raise
            except Exception as exception:
                self.failure = errors.reason(exception)
                self.too_large = isinstance(exception, Fatal) or errors.is_out_of_memory(exception)
                print(f"while looking for the batch axes, at size {size}: {self.failure}")
                return

    def score(self) -> int:
        """How well the outputs follow the batch: any or all of them, and on their first axis."""
        axes = set(growing_axes(*self.outlines.values()))
        if axes <= {None}:
            return 0
        return (1 if None in axes else ALL_FOLLOW) + (0 in axes) + (axes == {0})

    def shapes(self) -> list[Shape]:
        return [each.shape for each in tree.tensors(list(self.outlines.values()))]

    def layers_agree(self) -> bool | None:
        """Whether the first layer whose input grew saw a larger batch. None if unknown."""
        few, many = [*self.layers, [], []][:2]
        pairs = zip(few, many) if len(few) == len(many) else ()
        return next((a.batch != b.batch for a, b in pairs if a.shape != b.shape), None)
