"""Answers `infer` and `values`, with which the worker checks a model's outputs."""

from __future__ import annotations

import math
from typing import Any

from .check_items import CheckItems
from .check_outputs import CheckOutputs
from .errors import Failed, Unsupported
from .inputs import Inputs
from .point import Point
from .request import Json


def index(request: Json, key: str, count: int) -> int:
    return indices({key: [request.get(key)]}, key, count)[0]


def indices(request: Json, key: str, count: int) -> list[int]:
    found = request.get(key)
    if not isinstance(found, list) or any(type(i) is not int or not 0 <= i < count for i in found):
        raise Failed(f'"{key}" must hold whole numbers from 0 to below {count}')
    return found


class Check:
    def __init__(self, inputs: Inputs, trials: dict[int, Any]) -> None:
        self.items = CheckItems(inputs)
        self.outputs = CheckOutputs(trials)

    def reply_fields(self) -> Json:
        return self.items.reply_fields()

    def infer(self, point: Point, request: Json) -> Json:
        positions = indices(request, "positions", point.size)
        wanted = indices(request, "items", len(self.items))
        rest = index(request, "rest", len(self.items))
        if len(positions) != len(wanted):
            raise Failed('"positions" and "items" must have the same length')
        if point.engine.draws_from_fixed_key():  # so a row's noise depends on its position
            raise Unsupported("the model draws random numbers from a fixed key")
        point.release()
        items = {number: self.items[number] for number in {rest, *wanted}}
        results = point.infer(items[rest], {at: items[n] for at, n in zip(positions, wanted)})
        point.inferred = self.outputs.present(results)
        return {"shapes": [output.shape for output in point.inferred]}

    def values(self, point: Point, request: Json) -> Json:
        if point.inferred is None:
            raise Failed("values must follow infer")
        output = point.inferred[index(request, "output", len(point.inferred))]
        return {"values": output.values(indices(request, "indices", math.prod(output.shape)))}
