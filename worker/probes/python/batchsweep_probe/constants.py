"""Puts the spec's `constants` into the sample."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from . import tree
from .errors import Failed
from .inputs import Input, by_position, quoted, renamed
from .request import Json


def filled(each: Input, value: Any, aliases: Mapping[str, str]) -> Input:
    """One number fills the tensor, and a list is repeated along the axes that it lacks."""
    try:
        given = np.array(value)
        if given.ndim == 1 and each.shape[2:] and given.size == math.prod(each.shape[1:]):
            given = given.reshape(each.shape[1:])
        typed = given.astype(
            "float64" if tree.is_floating(each.element_type) else each.element_type
        )
        if (typed == given).all():
            values = np.array(np.broadcast_to(typed, each.shape), order="C")
            # A list for the whole of a tensor leaves no axis to the batch.
            is_whole = given.shape == each.shape and each.shape[:1] != (1,)
            return dataclasses.replace(each.holding(values), is_constant=True, is_shared=is_whole)
    except (ValueError, TypeError, OverflowError):
        pass
    raise Failed(
        f'"constants" gives {json.dumps(value)} for input {quoted([each.name], aliases)}, '
        f"which takes {each.element_type} values in the shape {list(each.shape)}; "
        "give one value, or an item's"
    )


def apply(
    constants: Json, template: Any, aliases: Mapping[str, str], optional: Collection[str]
) -> tuple[Any, Json]:
    """The new template, and the constants for `optional` parameters that the sample leaves out."""
    names: list[str] = []
    unused = {by_position(name, aliases): value for name, value in constants.items()}

    def is_named(name: str, value: Any) -> bool:
        names.append(name)
        return isinstance(value, Input) or (bool(name) and name in unused)

    def change(name: str, old: Any) -> Any:
        if name not in unused:
            return old
        new = unused.pop(name)
        if isinstance(old, (list, tuple)) and not isinstance(new, list):
            return [filled(each, new, aliases) if isinstance(each, Input) else new for each in old]
        return filled(old, new, aliases) if isinstance(old, Input) else new

    changed = tree.replace(template, change, is_named, objects=True)
    if unknown := [name for name in unused if name not in optional]:
        known = dict.fromkeys(renamed(name, aliases) for name in [*names[1:], *optional])
        raise Failed(
            f'"constants" names {quoted(unknown, aliases)}, but the inputs are {quoted(known)}'
        )
    return changed, unused
