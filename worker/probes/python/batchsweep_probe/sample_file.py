"""Takes the inputs' values from the user's .npy, .npz or HDF5 file."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Collection
from typing import Any

import numpy as np

from . import errors, tree
from .errors import Failed
from .inputs import Input, Inputs, by_position, fill, quoted, renamed
from .tree import Tensor

NAMELESS = ""  # the array of a .npy file


def open_hdf5(path: str) -> dict[str, Tensor]:
    h5py = importlib.import_module("h5py")
    datasets: dict[str, Tensor] = {}

    def collect(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            datasets[name] = node

    # Some cluster file systems have no locks.
    h5py.File(path, "r", locking=False).visititems(collect)
    return datasets


def open_arrays(path: str) -> dict[str, Tensor]:
    """Of these, only an .npz file is read whole."""
    try:
        with open(path, "rb") as file:
            is_numpy = file.read(6).startswith((b"\x93NUMPY", b"PK"))
        if not is_numpy:
            return open_hdf5(path)
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        return {NAMELESS: loaded} if tree.is_tensor(loaded) else dict(loaded)
    except MemoryError:
        raise
    except Exception as exception:
        cause = errors.reason(exception)
        raise Failed(f"cannot read it as a .npy, .npz or HDF5 file: {cause}") from exception


def match(arrays: dict[str, Tensor], names: dict[str, str], inputs: Inputs) -> dict[str, Tensor]:
    """The arrays by the names of the inputs."""
    found = ", ".join(f'"{name}"' if name else "one array without a name" for name in arrays)
    found = found or "no array"
    names = {
        NAMELESS if NAMELESS in arrays else ours.removeprefix("/"): by_position(
            theirs, inputs.aliases
        )
        for ours, theirs in names.items()
    }
    expected = [each.name for each in inputs.all]
    for ours, theirs in names.items():
        if ours not in arrays:
            raise Failed(f'"names" has "{ours}", but the file holds {found}')
        if theirs not in expected:
            known = quoted(expected, inputs.aliases)
            raise Failed(f'"names" has "{theirs}", but the inputs are {known}')
    batched = [each for each in inputs.varying if isinstance(each, Input)]
    if inputs.lists and not batched:
        lists = quoted((each.name for each in inputs.lists), inputs.aliases)
        raise Failed(f"a file cannot fill the list {lists}; return its items in the sample")
    batched = batched or inputs.all
    matched = {
        by_position(name, inputs.aliases): array
        for name, array in arrays.items()
        if name not in names
    }
    matched.update({theirs: arrays[ours] for ours, theirs in names.items()})
    if len(arrays) == 1 and len(batched) == 1 and not matched.keys() & set(expected):
        return {batched[0].name: next(iter(arrays.values()))}
    if missing := [each.name for each in batched if each.name not in matched]:
        raise Failed(
            f"expected {quoted(missing, inputs.aliases)}, found {found}; map the file's names to "
            'the model\'s with "inputs": {"file": ..., "names": {...}}'
        )
    return matched


def read(array: Tensor, target: Input, index: Any) -> Tensor:
    """A copy that every framework takes: writable, row-major and in this machine's byte order."""
    values = np.array(array[index], dtype=array.dtype.newbyteorder("="), order="C")
    if values.dtype.kind in "iu" and values.size:
        limits = np.iinfo(target.element_type)
        for value in int(values.min()), int(values.max()):
            if not limits.min <= value <= limits.max:
                raise Failed(
                    f'input "{target.name}": expected values that {target.element_type} holds, '
                    f'found {value} in the "inputs" file'
                )
    return values


def substitute(original: Input, array: Tensor) -> Input:
    shape = tuple(array.shape or ())
    if original.axis is not None and len(shape) + 1 == len(original.shape):  # a single item
        array = np.expand_dims(array[()], original.axis)
    found = dataclasses.replace(
        original, shape=tuple(array.shape or ()), read=functools.partial(read, array, original)
    )
    if found.shape_for(1) != original.shape_for(1):
        expected = str(list(original.shape_for(-1))).replace("-1", "items")
        raise Failed(f'input "{original.name}": expected shape {expected}, found {list(shape)}')
    if tree.kind(tree.element_type(array)) != tree.kind(original.element_type):
        raise Failed(
            f'input "{original.name}": expected {original.element_type} or another '
            f"{tree.kind(original.element_type)} type, found {array.dtype.name}"
        )
    return found


def apply(entry: Any, inputs: Inputs, constants: Collection[str] = ()) -> Inputs:
    """`entry` is the spec's "inputs". An input without a batch axis may keep the sample's value."""
    if isinstance(entry, str):
        entry = {"file": entry}
    try:
        arrays = match(open_arrays(entry["file"]), entry.get("names", {}), inputs)

        def from_file(each: Any) -> Any:
            is_fixed = each.name in constants or renamed(each.name, inputs.aliases) in constants
            is_given = isinstance(each, Input) and each.name in arrays and not is_fixed
            if not is_given:
                return each
            # Its messages use the parameter's name.
            named = dataclasses.replace(each, name=renamed(each.name, inputs.aliases))
            return dataclasses.replace(substitute(named, arrays[each.name]), name=each.name)

        return Inputs(fill(inputs.template, from_file), "file", inputs.aliases, inputs.keywords)
    except Failed as failure:
        raise Failed(f"{entry['file']}: {failure}") from failure
