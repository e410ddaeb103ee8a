"""A model's inputs, and which of their items make a batch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import tree
from .errors import Failed
from .tree import Tensor

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Input:
    name: str
    element_type: str
    shape: Shape  # with all the available items
    axis: int | None  # the batch axis
    read: Callable[[Any], Tensor]  # takes an index; only what a batch needs is read

    def shape_for(self, batch: int) -> Shape:
        return tuple(batch if axis == self.axis else size for axis, size in enumerate(self.shape))

    def first_items(self, count: int) -> Tensor:
        if self.axis is None:
            return self.read(...)
        return self.read((*[slice(None)] * self.axis, slice(count)))


class Inputs:
    def __init__(self, sample: Any, inputs: Sequence[Input]) -> None:
        """`inputs` describe the tensors of `sample`, which is a tuple or a mapping."""
        self.sample = sample
        self.all = inputs
        counts = {each.name: each.shape[each.axis] for each in inputs if each.axis is not None}
        if not counts:
            raise Failed("the sample holds no tensor with a batch axis")
        self.items = min(counts.values())
        if self.items == 0 or self.items != max(counts.values()):
            found = ", ".join(f'"{name}" has {count}' for name, count in counts.items())
            raise Failed(
                f"the inputs must hold the same number of items, at least one, but {found}; "
                'give each its axis in "batch_dim", or null where it has none'
            )

    def bind(self, model: Callable[..., Any], tensors: Sequence[Tensor]) -> Callable[[], Any]:
        """The model's call with these tensors in the places of the sample's."""
        remaining = iter(tensors)
        arguments = tree.replace(self.sample, lambda _path, _tensor: next(remaining))
        if isinstance(arguments, dict):
            return functools.partial(model, **arguments)
        return functools.partial(model, *arguments)

    def order(self, arange: Callable[[int], Tensor], batch: int) -> Tensor:
        """The item at each position. The first and the last are the same two in every batch."""
        order = arange(batch) + 1
        order[-1] = 1
        order[0] = 0
        return order % self.items


def is_within(name: str, key: str) -> bool:
    return f"{name}.".startswith(f"{key}.")


def batch_axis(batch_dim: Any, name: str, shape: Shape) -> int | None:
    """An entry of `batch_dim` covers the tensors nested under its name; the longest wins."""
    axis = batch_dim
    named = False
    if isinstance(batch_dim, dict):
        keys = [key for key in batch_dim if is_within(name, key)]
        named = name in keys
        axis = batch_dim[max(keys, key=len)] if keys else 0
    if axis is None or (not shape and not named):
        return None
    if not 0 <= axis < len(shape):
        raise Failed(f'"batch_dim" is {axis} for input "{name}", whose shape is {list(shape)}')
    return int(axis)


def from_sample(sample: Any, batch_dim: Any) -> Inputs:
    if not isinstance(sample, (tuple, Mapping)):
        sample = (sample,)
    inputs = []
    for name, tensor in tree.named_tensors(sample):
        shape = tuple(map(int, tensor.shape))
        axis = batch_axis(batch_dim, name, shape)
        inputs.append(Input(name, tree.element_type(tensor), shape, axis, tensor.__getitem__))
    for key in batch_dim if isinstance(batch_dim, dict) else ():
        if not any(is_within(each.name, key) for each in inputs):
            raise Failed(f'"batch_dim" names "{key}", but the inputs are {quoted(inputs)}')
    return Inputs(sample, inputs)


def quoted(inputs: Sequence[Input]) -> str:
    return ", ".join(f'"{each.name}"' for each in inputs)
