"""Tensors of any framework, nested in tuples, lists, mappings and data classes."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

Tensor = Any

REAL_KINDS = {"float": "floating-point", "int": "integer", "bool": "boolean"}


def is_tensor(value: object) -> bool:
    # Classes, numpy's scalars and JAX's random keys have these attributes too.
    return (
        hasattr(value, "shape")
        and hasattr(value, "dtype")
        and not isinstance(value, type)
        and not any(base.__name__ == "generic" for base in type(value).__mro__)
        and not element_type(value).startswith("key<")
    )


def element_type(tensor: Tensor) -> str:
    """Such as "float32", which is what numpy and every framework call it."""
    return str(getattr(tensor.dtype, "name", tensor.dtype)).removeprefix("torch.")


def kind(element: str) -> str:
    """The word that messages use for an element type's family."""
    return next((word for stem, word in REAL_KINDS.items() if stem in element), element)


def is_real(element: str) -> bool:
    return kind(element) in REAL_KINDS.values()


def is_floating(element: str) -> bool:
    return kind(element) == REAL_KINDS["float"]


def along(tensor: Tensor, axis: int, index: Any) -> Tensor:
    return tensor[(*[slice(None)] * axis, index)]


def replace(value: Any, change: Callable[[str, Tensor], Any], path: str = "") -> Any:
    """A copy in which each tensor is changed, given its dotted path. Other values pass through."""

    def child(key: object, item: Any) -> Any:
        return replace(item, change, f"{path}.{key}" if path else str(key))

    if is_tensor(value):
        return change(path, value)
    if isinstance(value, Mapping):
        return {key: child(key, item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        items = [child(index, item) for index, item in enumerate(value)]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        return items if isinstance(value, list) else tuple(items)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        changed = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(changed, field.name, child(field.name, getattr(value, field.name)))
        return changed
    return value


def named_tensors(value: Any) -> list[tuple[str, Tensor]]:
    found: list[tuple[str, Tensor]] = []
    replace(value, lambda path, tensor: found.append((path, tensor)))
    return found


def tensors(value: Any) -> list[Tensor]:
    return [tensor for _, tensor in named_tensors(value)]
