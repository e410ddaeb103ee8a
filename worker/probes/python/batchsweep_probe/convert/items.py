"""Stores the items that the Python probe gives a model, so that ONNX Runtime gets the same."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path

import numpy as np

from .. import host, tree
from ..check_items import CheckItems
from ..engine import Engine
from ..errors import Failed
from ..inputs import Input, Inputs, renamed
from ..request import Json
from ..sample import parameters_of

FILE = "inputs.npz"
MAX_TIMED_BYTES = 256 << 20


def input_names(inputs: Inputs) -> list[str]:
    names = [renamed(each.name, inputs.aliases) for each in inputs.all]
    return [f"input_{name}" if name[0].isdigit() else name for name in names]


def in_order_of_parameters(names: list[str], engine: Engine) -> list[str]:
    """As the user's own export has them, whatever the order of the sample's keys."""
    places = {each.name: place for place, each in enumerate(parameters_of(engine.model))}
    return sorted(names, key=lambda name: places.get(name.partition(".")[0], len(places)))


def save(engine: Engine, folder: Path) -> Json:
    """Each array has the timed items, and then those of the output check."""
    inputs = engine.inputs
    if inputs.lists or not inputs.all:
        raise Failed("the model takes a list with an entry for each item; ONNX needs tensors")
    check = CheckItems(inputs)
    items = [check[index] for index in range(len(check))]
    item_bytes = sum(8 * math.prod(each.shape_for(1)) for each in inputs.varying)
    timed = min(inputs.items, max(2, MAX_TIMED_BYTES // max(item_bytes, 1)))

    def values(each: Input) -> tree.Tensor:
        if each.axis is None:
            return host.array(each.read(...))
        if each.is_constant:
            return host.array(each.first_items(1)).repeat(timed + len(items), each.axis)
        parts = [each.first_items(timed), *(item[each.name].read(...) for item in items)]
        return np.concatenate([host.array(part) for part in parts], each.axis)

    names = input_names(inputs)
    with zipfile.ZipFile(folder / FILE, "w") as archive:  # np.savez refuses an input named "file"
        for name, each in zip(names, inputs.all):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.array(values(each), order="C"))
    names = in_order_of_parameters(names, engine)
    return {"inputs": FILE, "input_names": names, **check.reply_fields()}
