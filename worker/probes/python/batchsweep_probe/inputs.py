"""A model's inputs, and which of their items make a batch.

The sample is kept as a template: its own nesting, with an `Input` in the place of each tensor and
an `ItemList` in the place of each list that has an entry for each item.
"""

from __future__ import annotations

import copy
import dataclasses
import enum
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import tree
from .errors import Failed
from .tree import Tensor

Shape = tuple[int, ...]
Item = dict[str, Any]  # by input name: an Input that holds one item, or a list's entry


class Placeholder(enum.Enum):
    BATCH_SIZE = enum.auto()  # in a template, for an argument that gives the number of items


def renamed(name: str, aliases: Mapping[str, str]) -> str:
    """Such as "cache.keys" for "1.keys", where the model's second parameter is `cache`."""
    head, dot, rest = name.partition(".")
    return aliases.get(head, head) + dot + rest


def by_position(name: str, aliases: Mapping[str, str]) -> str:
    return renamed(name, {alias: position for position, alias in aliases.items()})


def part(tensor: Tensor, index: Any) -> Tensor:
    """A sparse tensor cannot be indexed, even to get all of it."""
    return tensor if index is ... else tensor[index]


@dataclass(frozen=True)
class Input:
    name: str
    element_type: str
    shape: Shape  # with all the available items
    axis: int | None  # the batch axis
    read: Callable[[Any], Tensor]  # takes an index; only what a batch needs is read
    is_constant: bool = False  # then its first item stands for all
    is_shared: bool = False  # then it cannot have a batch axis

    @staticmethod
    def of(name: str, tensor: Tensor) -> Input:
        shape = tuple(map(int, tensor.shape))
        return Input(name, tree.element_type(tensor), shape, None, functools.partial(part, tensor))

    @property
    def count(self) -> int:
        return 1 if self.axis is None or self.is_constant else self.shape[self.axis]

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
        return 1 if self.is_constant else len(self.entries)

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

    def __init__(self, template: Any, size: int, keywords: Mapping[str, Any]) -> None:
        self.template = template
        self.keywords = keywords
        self.size = size
        self.all: list[Input] = slots(template)

    def bind(self, model: Callable[..., Any], tensors: Iterable[Tensor]) -> Callable[[], Any]:
        """The model's call with these tensors for `all`, in new copies of their containers."""
        remaining = iter(tensors)
        arguments = fill(self.template, lambda _: next(remaining))
        keywords = copy.deepcopy(self.keywords)
        if isinstance(arguments, dict):
            return functools.partial(model, **arguments, **keywords)
        return functools.partial(model, *arguments, **keywords)


class Inputs:
    def __init__(
        self,
        template: Any,
        source: Literal["sample", "file", "generator"] = "sample",
        aliases: Mapping[str, str] | None = None,
        keywords: Mapping[str, Any] | None = None,
    ) -> None:
        """`template` is a tuple or a dict of arguments. `aliases` names those in a tuple, and
        `keywords` are further arguments, which hold no tensors."""
        self.template = template
        self.source = source
        self.aliases = aliases or {}
        self.keywords = keywords or {}
        found = slots(template)
        self.all = [each for each in found if isinstance(each, Input)]
        self.lists = [each for each in found if isinstance(each, ItemList)]
        batched = [each for each in found if isinstance(each, ItemList) or each.axis is not None]
        self.varying = [each for each in batched if not each.is_constant]
        # A file gives no entries for lists, which keep repeating the sample's.
        counted = [each for each in self.varying if source != "file" or isinstance(each, Input)]
        counts = {renamed(each.name, self.aliases): each.count for each in counted}
        self.items: int = min(counts.values(), default=1)
        if self.items == 0 or self.items != max(counts.values(), default=1):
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

        def written_out(_name: str, each: Any) -> Any:
            if each is Placeholder.BATCH_SIZE:
                return size
            return each if isinstance(each, Input) else [entry(each, at) for at in range(size)]

        def is_open(name: str, value: object) -> bool:
            return value is Placeholder.BATCH_SIZE or is_slot(name, value)

        template = tree.replace(self.template, written_out, is_open, objects=True)
        return Batch(template, size, self.keywords)


def quoted(names: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    return ", ".join(f'"{renamed(name, aliases or {})}"' for name in names)
