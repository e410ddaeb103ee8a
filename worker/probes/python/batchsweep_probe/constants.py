"""Puts the spec's `constants` into the sample."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import tree
from .errors import Failed
from .inputs import Input, quoted
from .request import Json


def filled(each: Input, value: Any) -> Input:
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
        f'"constants" gives {json.dumps(value)} for input "{each.name}", which takes '
        f"{each.element_type} values in the shape {list(each.shape)}; give one value, or an item's"
    )


def apply(constants: Json, template: Any, aliases: Mapping[str, str]) -> Any:
    """An input that is passed by position also answers to its parameter's name."""
    names: list[str] = []
    unused = dict(constants)

    def is_named(name: str, value: Any) -> bool:
        names.append(aliases.get(name, name))
        return isinstance(value, Input) or (bool(name) and bool({name, names[-1]} & unused.keys()))

    def change(name: str, old: Any) -> Any:
        key = name if name in unused else aliases.get(name, name)
        if key not in unused:
            return old
        new = unused.pop(key)
        if isinstance(old, (list, tuple)) and not isinstance(new, list):
            return [filled(each, new) if isinstance(each, Input) else new for each in old]
        return filled(old, new) if isinstance(old, Input) else new

    changed = tree.replace(template, change, is_named, objects=True)
    if unused:
        raise Failed(f'"constants" names {quoted(unused)}, but the inputs are {quoted(names[1:])}')
    return changed
