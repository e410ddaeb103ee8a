"""A model's inputs, and which of their items make a batch.

The sample is kept as a template: its own nesting, with an `Input` in the place of each tensor and
an `ItemList` in the place of each list that has an entry for each item.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import tree
from .errors import Failed
from .tree import Tensor

Shape = tuple[int, ...]
Item = dict[str, Any]  # by input name: an Input that holds one item, or a list's entry


@dataclass(frozen=True)
class Input:
    name: str
    element_type: str
    shape: Shape  # with all the available items
    axis: int | None  # the batch axis
    read: Callable[[Any], Tensor]  # takes an index; only what a batch needs is read
    is_constant: bool = False  # then it holds one item, which stands for all

    @staticmethod
    def of(name: str, tensor: Tensor, axis: int | None = None) -> Input:
        shape = tuple(map(int, tensor.shape))
        return Input(name, tree.element_type(tensor), shape, axis, tensor.__getitem__)

    @property
    def count(self) -> int:
        return 1 if self.axis is None else self.shape[self.axis]

    def shape_for(self, batch: int) -> Shape:
        return tuple(batch if axis == self.axis else size for axis, size in enumerate(self.shape))

    def items(self, start: int, stop: int) -> Tensor:
        if self.axis is None:
            return self.read(...)
        return self.read((*[slice(None)] * self.axis, slice(start, stop)))

    def first_items(self, count: int) -> Tensor:
        return self.items(0, count)

    def item(self, index: int) -> Input:
        """One item, still with its batch axis, as an input that is read whole."""
        return dataclasses.replace(
            self, shape=self.shape_for(1), axis=None, read=lambda _: self.items(index, index + 1)
        )

    def holding(self, values: Tensor) -> Input:
        return dataclasses.replace(self, shape=tuple(values.shape), read=values.__getitem__)


@dataclass(frozen=True)
class ItemList:
    name: str
    entries: Sequence[Any]  # templates, whose inputs have no batch axis
    is_constant: bool = False

    @property
    def count(self) -> int:
        return len(self.entries)

    def item(self, index: int) -> Any:
        return self.entries[index % self.count]


def is_slot(_name: str, value: object) -> bool:
    return isinstance(value, (Input, ItemList))


def slots(template: Any) -> list[Any]:
    return [slot for _, slot in tree.leaves(template, is_slot, objects=True)]


def fill(template: Any, value_for: Callable[[Any], Any]) -> Any:
    return tree.replace(template, lambda _, slot: value_for(slot), is_slot, objects=True)


def order(arange: Callable[[int], Tensor], size: int, count: int) -> Tensor:
    """The item at each position. The first and the last are the same two in every batch."""
    positions = arange(size) + 1
    positions[-1] = 1
    positions[0] = 0
    return positions % count


class Batch:
    """The arguments of a call with `size` items: a template whose lists have been written out."""

    def __init__(self, template: Any, size: int) -> None:
        self.template = template
        self.size = size
        self.all: list[Input] = slots(template)

    def bind(self, model: Callable[..., Any], tensors: Iterable[Tensor]) -> Callable[[], Any]:
        """The model's call with these tensors for `all`, in new copies of their containers."""
        remaining = iter(tensors)
        arguments = fill(self.template, lambda _: next(remaining))
        if isinstance(arguments, dict):
            return functools.partial(model, **arguments)
        return functools.partial(model, *arguments)


class Inputs:
    def __init__(
        self,
        template: Any,
        source: Literal["sample", "file", "generator"] = "sample",
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        """`template` is a tuple or a dict of arguments. `aliases` names those in a tuple."""
        self.template = template
        self.source = source
        self.aliases = aliases or {}
        found = slots(template)
        self.all = [each for each in found if isinstance(each, Input)]
        self.lists = [each for each in found if isinstance(each, ItemList)]
        batched = [each for each in found if isinstance(each, ItemList) or each.axis is not None]
        self.varying = [each for each in batched if not each.is_constant]
        counted = [each for each in self.varying if source != "file" or isinstance(each, Input)]
        counts = {each.name: each.count for each in counted or batched}
        if not counts:
            raise Failed("the sample holds no tensor with a batch axis")
        self.items: int = min(counts.values())
        if self.items == 0 or self.items != max(counts.values()):
            listed = ", ".join(f'"{name}" has {count}' for name, count in counts.items())
            raise Failed(
                f"the inputs must hold the same number of items, at least one, but {listed}; "
                'give each its axis in "batch_dim", or null where it has none'
            )

    def item(self, index: int) -> Item:
        return {each.name: each.item(index) for each in self.varying}

    def batch(self, size: int, item_at: Callable[[int], Item] | None = None) -> Batch:
        """`item_at` gives the item at each position, if that is not the one of `order`."""

        def entry(each: ItemList, position: int) -> Any:
            if item_at and not each.is_constant:
                return item_at(position)[each.name]
            return each.item(0 if position == 0 else 1 if position == size - 1 else position + 1)

        def written_out(each: Any) -> Any:
            return each if isinstance(each, Input) else [entry(each, at) for at in range(size)]

        return Batch(fill(self.template, written_out), size)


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
    template = tree.replace(
        sample, lambda name, t: Input.of(name, t, batch_axis(batch_dim, name, tuple(t.shape)))
    )
    inputs = slots(template)
    for key in batch_dim if isinstance(batch_dim, dict) else ():
        if not any(is_within(each.name, key) for each in inputs):
            raise Failed(f'"batch_dim" names "{key}", but the inputs are {quoted(inputs)}')
    return Inputs(template)


def quoted(inputs: Sequence[Input]) -> str:
    return ", ".join(f'"{each.name}"' for each in inputs)
