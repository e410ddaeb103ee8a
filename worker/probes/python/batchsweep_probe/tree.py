"""Tensors of any framework, nested in tuples, lists, mappings, data classes and objects."""

from __future__ import annotations

import collections
import copy
import dataclasses
import enum
import numbers
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Tensor = Any
IsLeaf = Callable[[str, Any], bool]  # given a value's dotted path, and the value

REAL_KINDS = {"float": "floating-point", "int": "integer", "bool": "boolean"}


def is_tensor(value: object) -> bool:
    # Classes, numpy's scalars and JAX's random keys have these attributes too.
    return is_ragged(value) or (
        hasattr(value, "shape")
        and hasattr(value, "dtype")
        and not isinstance(value, type)
        and not any(base.__name__ == "generic" for base in type(value).__mro__)
        and not is_typed_key(value)
    )


def is_typed_key(value: object) -> bool:
    """What `jax.random.key` gives. It passes through whole."""
    return hasattr(value, "dtype") and element_type(value).startswith("key<")


def is_ragged(value: object) -> bool:
    """PyTorch's nested tensors, and TensorFlow's ragged ones."""
    return getattr(value, "is_nested", None) is True or type(value).__name__ == "RaggedTensor"


def element_type(tensor: Tensor) -> str:
    """Such as "float32", which is what numpy and every framework call it."""
    if getattr(tensor.dtype, "kind", None) in ("U", "S", "O"):
        return "string"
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


def holds_only(values: Sequence[Any], classes: Any) -> bool:
    return bool(values) and all(isinstance(value, classes) for value in values)


def blank(value: Any) -> Any:
    """An object of the same class without attributes; a TypeError if its state is in C."""
    base: Any = types.SimpleNamespace if isinstance(value, types.SimpleNamespace) else object
    return base.__new__(type(value))


def attributes(value: Any) -> dict[str, Any] | None:
    """The state of a plain Python object. None for code, and for what cannot be copied."""
    if isinstance(value, (str, bytes, numbers.Number, enum.Enum)) or hasattr(value, "__del__"):
        return None
    # Some releases of transformers make a cache a module.
    if callable(value) and (isinstance(value, type) or "Cache" not in type(value).__name__):
        return None
    try:
        blank(value)
    except TypeError:
        return None
    if is_typed_key(value):
        return None
    slots = (name for base in type(value).__mro__ for name in vars(base).get("__slots__", ()))
    state = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    state.update(getattr(value, "__dict__", {}))
    state = {name: each for name, each in state.items() if not name.endswith("__")}
    return state if state or hasattr(value, "__dict__") else None


def children(value: Any, objects: bool = False) -> dict[Any, Any] | None:
    """What a container holds, by key. With `objects`, any plain object counts as a container."""
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, (tuple, list, collections.deque)):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return attributes(value) if objects else None


def is_tensor_at(_path: str, value: object) -> bool:
    return is_tensor(value)


def replace(
    root: Any,
    change: Callable[[str, Any], Any],
    is_leaf: IsLeaf = is_tensor_at,
    objects: bool = False,
) -> Any:
    """A copy in which each leaf is changed, given its dotted path. Other values pass through."""
    copies: dict[int, Any] = {}  # objects may refer to each other in a circle

    def visit(value: Any, path: str) -> Any:
        if is_leaf(path, value):
            return change(path, value)
        if id(value) in copies:
            return copies[id(value)]
        members = children(value, objects)
        if members is None:
            return value
        prefix = f"{path}." if path else ""
        changed = ((key, visit(member, f"{prefix}{key}")) for key, member in members.items())
        if isinstance(value, Mapping):
            # A ModelOutput of transformers is also read by position and by attribute.
            build: Any = type(value) if dataclasses.is_dataclass(value) else None
            return build(**dict(changed)) if build else dict(changed)
        if isinstance(value, collections.deque):
            return collections.deque((item for _, item in changed), value.maxlen)
        if isinstance(value, (tuple, list)):
            items = [item for _, item in changed]
            if hasattr(value, "_fields"):
                return type(value)(*items)
            return items if isinstance(value, list) else tuple(items)
        if dataclasses.is_dataclass(value):
            duplicate = copy.copy(value)
        else:
            duplicate = copies[id(value)] = blank(value)
        for name, item in changed:
            object.__setattr__(duplicate, name, item)
        return duplicate

    return visit(root, "")


def leaves(
    root: Any, is_leaf: IsLeaf = is_tensor_at, objects: bool = False
) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []

    def collect(path: str, leaf: Any) -> Any:
        found.append((path, leaf))
        return leaf

    replace(root, collect, is_leaf, objects)
    return found


def tensors(value: Any) -> list[Tensor]:
    return [tensor for _, tensor in leaves(value)]


class Outline:
    """A tensor's shape and type, without its memory."""

    def __init__(self, shape: Sequence[Any], dtype: str) -> None:
        self.shape = tuple(shape)
        self.dtype = dtype

    @property
    def real(self) -> Outline:
        return Outline(self.shape, "float")

    imag = real


def outline(value: Any) -> Any:
    """A copy with an Outline for each tensor."""

    def describe(_path: str, tensor: Tensor) -> Outline:
        shape = [0] if is_ragged(tensor) else tensor.shape
        return Outline(shape, element_type(tensor))

    return replace(value, describe, objects=True)
