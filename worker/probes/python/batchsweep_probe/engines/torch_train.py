"""A training step without its optimiser: the forward pass, a loss, and the backward pass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from .. import tree
from ..engine import Bind, Call
from ..errors import Failed
from ..tree import Tensor


def loss_of(outputs: Any) -> Tensor:
    """The model's own if it names one, else the sum of its outputs' means."""
    own = outputs.get("loss") if isinstance(outputs, Mapping) else getattr(outputs, "loss", None)
    results = tree.tensors(outputs if own is None else own)
    terms = [each.real.mean() for each in results if getattr(each, "requires_grad", False)]
    if not terms:
        raise Failed('"mode" is "train", but no output depends on a weight that needs a gradient')
    return sum(terms[1:], terms[0])


def with_backward(bind: Bind, parts: Iterable[Any]) -> Bind:
    weights = [
        weight
        for part in parts
        for weight in (part.parameters() if isinstance(part, torch.nn.Module) else [part])
    ]

    def bind_step(tensors: Sequence[Tensor]) -> Call:
        forward = bind(tensors)
        for weight in weights:
            weight.grad = None

        def step() -> Any:
            outputs = forward()
            loss_of(outputs).backward()
            return outputs

        return step

    return bind_step
