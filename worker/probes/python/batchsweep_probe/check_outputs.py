"""Presents whatever a model returns as numeric arrays, for `infer` and `values`.

A list with an entry for each item becomes an axis: a list of dicts gives one output for each key,
with the list's length in front. Lists inside an entry become further axes. Nothing is stacked in
memory; an element is looked up in its entry, and is zero where that entry is smaller than others.
"""

from __future__ import annotations

import math
import numbers
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import host, tree
from .inputs import Shape
from .tree import Tensor

Path = tuple[Any, ...]  # the keys that lead to a value, with ENTRY for each list that is an axis
ENTRY = None
TEXT = (str, bytes)
SCALARS = (numbers.Number, np.bool_, *TEXT)


def number(value: Any) -> float | str | None:
    """The protocol's form of an element."""
    if isinstance(value, TEXT):
        return zlib.crc32(value.encode(errors="replace") if isinstance(value, str) else value)
    if not isinstance(value, numbers.Real):
        return 0
    return None if math.isnan(value) else str(value) if math.isinf(value) else float(value)


class Output:
    def __init__(self, lengths: Shape, rank: int, pieces: dict[Shape, Tensor]) -> None:
        """`pieces` holds tensors of that rank, by their places in lists of those lengths."""
        self.depth = len(lengths)
        self.pieces = pieces
        sizes = zip((0,) * rank, *(piece.shape for piece in pieces.values()))
        self.shape = (*lengths, *(int(max(each)) for each in sizes))

    def values(self, indices: Sequence[int]) -> list[float | str | None]:
        found: list[float | str | None] = [0] * len(indices)
        wanted = defaultdict(list)
        for slot, index in enumerate(indices):
            place = tuple(map(int, np.unravel_index(index, self.shape)))
            entry, inner = place[: self.depth], place[self.depth :]
            piece = self.pieces.get(entry)
            if piece is not None and all(at < size for at, size in zip(inner, piece.shape)):
                wanted[entry].append((slot, inner))
        for entry, elements in wanted.items():
            slots, places = zip(*elements)
            picked = host.array(self.pieces[entry], tuple(map(list, zip(*places))))
            for slot, value in zip(slots, np.broadcast_to(picked, len(slots)).tolist()):
                found[slot] = number(value)
        return found


class Walk:
    """Collects the pieces of one call's outputs."""

    def __init__(self, results: Any, item_lists: set[Path], objects: bool) -> None:
        self.item_lists = item_lists
        self.objects = objects
        self.entered: set[int] = set()
        self.lengths: dict[Path, int] = defaultdict(int)
        self.pieces: dict[tuple[Path, int], dict[Shape, Tensor]] = defaultdict(dict)
        self.visit(results, (), ())

    def visit(self, value: Any, path: Path, place: Shape) -> None:
        is_list = isinstance(value, list)
        if isinstance(value, SCALARS) or (is_list and tree.holds_only(value, numbers.Real)):
            value = np.asarray(value, object if isinstance(value, TEXT) else None)
        if tree.is_tensor(value):
            self.add(value, path, place)
            return
        members = tree.children(value, self.objects)
        if members is None or id(value) in self.entered:
            return
        self.entered.add(id(value))
        if path in self.item_lists or (is_list and (place or tree.holds_only(value, TEXT))):
            self.lengths[path] = max(self.lengths[path], len(members))
            for index, member in enumerate(members.values()):
                self.visit(member, (*path, ENTRY), (*place, index))
        else:
            for key, member in members.items():
                self.visit(member, (*path, str(key)), place)
        self.entered.remove(id(value))

    def add(self, tensor: Tensor, path: Path, place: Shape) -> None:
        if tree.is_ragged(tensor):
            self.item_lists = self.item_lists | {path}
            self.visit(list(tensor), path, place)
        elif "complex" in tree.element_type(tensor):
            for part in "real", "imag":
                values = getattr(tensor if hasattr(tensor, part) else np.asarray(tensor), part)
                self.add(values, (*path, part), place)
        else:
            self.pieces[path, len(tensor.shape)][place] = tensor

    def output(self, path: Path, rank: int) -> Output:
        lengths = tuple(self.lengths[path[:at]] for at, key in enumerate(path) if key is ENTRY)
        return Output(lengths, rank, self.pieces[path, rank])


def list_lengths(value: Any, path: Path = ()) -> dict[Path, int]:
    found = {path: len(value)} if isinstance(value, (list, tuple)) else {}
    for key, member in (tree.children(value) or {}).items():
        found.update(list_lengths(member, (*path, str(key))))
    return found


class CheckOutputs:
    def __init__(self, trials: dict[int, Any]) -> None:
        """`trials` holds the outlines of the model's outputs at some batch sizes."""
        lengths = [list_lengths(outline) for outline in trials.values()]
        self.item_lists = {
            path
            for path, length in (lengths[0] if lengths else {}).items()
            if length != lengths[-1].get(path, length) or [length] == list(trials)
        }
        walks = [self.walk(outline) for outline in trials.values()]
        self.known = list(dict.fromkeys(key for walk in walks for key in walk.pieces))

    def walk(self, results: Any) -> Walk:
        """Other objects, such as caches, count only where the model returns nothing else."""
        plain = Walk(results, self.item_lists, objects=False)
        return plain if plain.pieces else Walk(results, self.item_lists, objects=True)

    def present(self, results: Any) -> list[Output]:
        walk = self.walk(results)
        # An item without detections has no keys either, but the outputs must keep their numbers.
        paths = {path for path, _ in walk.pieces}
        absent = [key for key in self.known if ENTRY in key[0] and key[0] not in paths]
        order = {key: index for index, key in enumerate(self.known)}
        keys = sorted([*walk.pieces, *absent], key=lambda key: order.get(key, len(order)))
        return [walk.output(*key) for key in keys]
