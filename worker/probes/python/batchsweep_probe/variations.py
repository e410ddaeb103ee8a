"""Makes up items for the output check, where the sample has too few distinct ones.

A variation is one of the user's items with new content. Its values come from the range of the
sample's floating-point values, or from the sample's own integers and words. What describes the
content, such as a mask, a length or a position, stays as it is. Each variation has its own mean,
so that variations still differ after pooling.

Every backend and dtype must get the same variations. So the random numbers are seeded, and no
choice depends on a threshold that rounding could cross.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import host, tree
from .inputs import Input, Item
from .tree import Tensor

# Each variation's mean, as a share of the range. The last are spares for those that are repeats.
LEVELS = (0.15, 0.85, 0.3, 0.7, 0.4, 0.6, 0.05, 0.95)
OWN_SHARE = 0.25  # of a floating-point value, which comes from the user's item
MIN_FREE_TOKENS = 2

DESCRIBES_CONTENT = re.compile(
    r"mask|length|position|offset|segment|token_type|box|grid|padding"
    r"|(^|[._])(lens?|pos|sizes?|shapes?)($|[._])",
    re.IGNORECASE,
)


def is_field(_name: str, value: object) -> bool:
    return isinstance(value, (Input, str))


def values_of(field: Input | str) -> Tensor:
    return (
        np.array(field.split(), object) if isinstance(field, str) else host.array(field.read(...))
    )


def joined(arrays: Sequence[Tensor]) -> Tensor:
    return np.concatenate([each.ravel() for each in arrays])


def can_vary(arrays: Sequence[Tensor]) -> bool:
    values = joined(arrays)
    if values.dtype.kind == "f":  # an additive mask holds infinities, or the type's minimum
        return bool(values.size and np.abs(values).max() < np.finfo(values.dtype).max)
    return bool(values.size) and values.dtype.kind in "iubOUS"


def is_content(arrays: Sequence[Tensor]) -> bool:
    """False for what may be a mask (two values), a length, a label or positions (sorted)."""
    values = joined(arrays)
    if values.dtype.kind in "OUS":
        return any(each.size > 1 for each in arrays)
    if not np.any((values > values.min()) & (values < values.max())):
        return False
    rows = (each.reshape(-1, each.shape[-1] if each.ndim else 1) for each in arrays if each.size)
    return values.dtype.kind == "f" or any(np.any(row[:, 1:] < row[:, :-1]) for row in rows)


def shares(count: int, variant: int, name: str) -> Tensor:
    """Numbers between 0 and 1 in a random order, whose mean is the variation's level."""
    order = np.random.RandomState([variant, zlib.crc32(name.encode())]).permutation(count)
    return ((order + 0.5) / count) ** (1 / LEVELS[variant] - 1)


def drawn(pool: Tensor, share: Tensor) -> Tensor:
    return pool[np.minimum(share * len(pool), len(pool) - 1).astype(int)]


def vary_reals(own: Tensor, arrays: Sequence[Tensor], variant: int, name: str) -> Tensor:
    values = joined(arrays)
    low, high = float(values.min()), float(values.max())
    if low == high:  # such as ones or zeros
        low, high = sorted((0.0, high or 1.0))
    fresh = low + (high - low) * shares(own.size, variant, name).reshape(own.shape)
    return (OWN_SHARE * own.astype(float) + (1 - OWN_SHARE) * fresh).astype(np.float32)


def free_tokens(tokens: Tensor) -> slice:
    """Leaves out the padding at either end, and the tokens that start and end a text."""
    changes = np.flatnonzero(tokens[1:] != tokens[:-1]) + 1
    if len(changes) > 2:
        start = changes[0] + (changes[0] > 1)
        stop = changes[-1] - (changes[-1] < len(tokens) - 1)
        if len(np.unique(tokens[start:stop])) >= MIN_FREE_TOKENS:
            return slice(start, stop)
    return slice(None)


def vary_tokens(own: Tensor, arrays: Sequence[Tensor], variant: int, name: str) -> Tensor:
    pool = np.unique(joined([each.ravel()[free_tokens(each.ravel())] for each in arrays]))
    if own.dtype.kind in "iub" and (len(pool) == 1 or own.size == 1):
        # Too few to draw from. A table that has a row for an id has one for each lower id.
        top = int(pool[-1]) or (255 if own.dtype == np.uint8 else 1)
        pool = np.unique(np.linspace(0, top, 256).astype(own.dtype))
    tokens = own.flatten()
    free = free_tokens(tokens)
    tokens[free] = drawn(pool, shares(len(tokens[free]), variant, name))
    return tokens.reshape(own.shape)


def vary_text(own: Tensor, arrays: Sequence[Tensor], variant: int, name: str) -> str:
    """Each variation has another length, so that even one word gives distinct texts."""
    return " ".join(drawn(np.unique(joined(arrays)), shares(own.size + variant + 1, variant, name)))


class Variations:
    def __init__(self, items: Sequence[Item], aliases: Mapping[str, str]) -> None:
        """`aliases` gives the model's parameter names for inputs that are passed by position."""
        self.items = items
        self.fields: dict[str, list[Input | str]] = {}
        for item in items:
            for name, field in tree.leaves(item, is_field, objects=True):
                self.fields.setdefault(name, []).append(field)
        names = [
            name
            for name in self.fields
            if not DESCRIBES_CONTENT.search(aliases.get(name, name)) and can_vary(self.arrays(name))
        ]
        self.varied = [name for name in names if is_content(self.arrays(name))]
        # A single word inside an item is a setting, such as an image's mode or a message's role.
        names = [n for n in names if n in items[0] or isinstance(self.fields[n][0], Input)]
        if names and not self.varied:
            # A placeholder such as ones or arange. Masks usually follow what they describe.
            reals = [name for name in names if self.arrays(name)[0].dtype.kind == "f"]
            self.varied = reals if names[0] in reals else names[:1]

    def arrays(self, name: str) -> list[Tensor]:
        return [values_of(field) for field in self.fields[name]]

    def make(self, variant: int) -> Item:
        def vary(name: str, field: Input | str) -> Any:
            if name not in self.varied:
                return field
            own, arrays = values_of(field), self.arrays(name)
            if isinstance(field, str):
                return vary_text(own, arrays, variant, name)
            change = vary_reals if own.dtype.kind == "f" else vary_tokens
            return field.holding(np.asarray(change(own, arrays, variant, name)))

        own = self.items[variant % len(self.items)]
        made: Item = tree.replace(own, vary, is_field, objects=True)
        return made
