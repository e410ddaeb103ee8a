"""The distinct items with which the worker checks a model's outputs."""

from __future__ import annotations

import hashlib

from . import host, tree
from .inputs import Input, Inputs, Item
from .request import Json
from .variations import LEVELS, Variations

WANTED = 5  # the worker uses no more
MAX_SEARCHED = 64


def digest(item: Item) -> bytes:
    summary = hashlib.sha256()
    for name, leaf in tree.leaves(item, lambda _, value: is_atom(value), objects=True):
        if isinstance(leaf, Input):
            values = host.array(leaf.read(...))
            summary.update(b"" if values.dtype.hasobject else values.tobytes())
            leaf = values.tolist() if values.dtype.hasobject else values.shape
        summary.update(repr((name, leaf)).encode(errors="replace"))
    return summary.digest()


def is_atom(value: object) -> bool:
    return isinstance(value, Input) or tree.children(value, objects=True) is None


class CheckItems:
    """The user's own distinct items come first, and then variations of them."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.seen: set[bytes] = set()
        self.variants: list[int] = []
        if inputs.source == "generator":
            self.own = list(range(WANTED))
            return
        self.own = []
        for index in range(min(inputs.items, MAX_SEARCHED)):
            if len(self.own) < WANTED and self.is_new(inputs.item(index)):
                self.own.append(index)
        if inputs.source == "sample" and len(self.own) < WANTED:
            self.variations = Variations([inputs.item(index) for index in self.own], inputs.aliases)
            for variant in range(len(LEVELS)):
                if len(self) < WANTED and self.is_new(self.variations.make(variant)):
                    self.variants.append(variant)

    def reply_fields(self) -> Json:
        given = 0 if self.inputs.source == "generator" else len(self.own)
        return {"check_items": len(self), "given_items": given}

    def is_new(self, item: Item) -> bool:
        known = len(self.seen)
        self.seen.add(digest(item))
        return len(self.seen) > known

    def __len__(self) -> int:
        return len(self.own) + len(self.variants)

    def __getitem__(self, index: int) -> Item:
        """Built on demand, so that no item takes memory during the samples."""
        if index < len(self.own):
            return self.inputs.item(self.own[index])
        return self.variations.make(self.variants[index - len(self.own)])
