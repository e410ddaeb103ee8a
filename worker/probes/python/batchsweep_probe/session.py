"""A loaded model: prepares a batch size, times it and reads its outputs, on any engine."""

from __future__ import annotations

import gc
import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import errors, outputs, tree
from .engine import Engine
from .errors import Failed, Unsupported
from .point import Point
from .request import Json

if TYPE_CHECKING:
    from .check import Check


class Session:
    def __init__(
        self,
        engine: Engine,
        work_per_item: dict[str, int],
        trials: dict[int, Any],
        new_point: Callable[[Any, int], Point] = Point,
    ) -> None:
        """`work_per_item` holds "flops" and "bytes", where they are known, and `trials` the
        outlines of the outputs at some batch sizes."""
        self.engine = engine
        self.work_per_item = work_per_item
        self.new_point = new_point
        self.point: Point | None = None
        self.output_axes = outputs.trial_axes(trials)
        self.check: Check | None = None
        if importlib.util.find_spec("numpy"):  # which PyTorch does without
            from . import check

            self.check = check.Check(engine.inputs, trials)
        # A full collection would walk all of the framework's objects in the middle of a sample.
        gc.collect()
        gc.freeze()

    def prepare(self, batch: int) -> Json:
        self.point = None
        gc.collect()
        self.engine.release()
        point = self.new_point(self.engine, batch)
        point.warm_up()
        reply: Json = {key: amount * batch for key, amount in self.work_per_item.items()}
        if self.engine.compiles:
            reply["compile_ms"] = point.compile_ms
        reply.update(self.engine.reply_fields())
        self.point = point
        return reply

    def run(self, count: int) -> Json:
        point = self.point
        if point is None:
            raise Failed("run before prepare")
        if gpu := self.engine.gpu:
            gpu.warm_clocks()
        compilations = self.engine.compilations()
        reply = point.samples(count)
        if gpu:
            gpu.mark_busy()
        if self.engine.compilations() != compilations:
            raise Failed(
                "the model was compiled again in a sample; TORCH_LOGS=recompiles shows why"
            )
        if peak := self.engine.peak_bytes():
            reply["memory_bytes"] = peak
        return reply

    def checked_point(self) -> tuple[Check, Point]:
        if self.check is None:
            raise Unsupported("the output check needs numpy")
        if self.point is None:
            raise Failed("infer and values must follow prepare")
        return self.check, self.point

    def output(self) -> Json:
        point = self.point
        if point is None or not (results := tree.tensors(point.outputs)):
            raise Unsupported("no run has given a tensor to check")
        axes = self.output_axes
        if axes is None:
            axes = outputs.batch_axes({point.size: [tuple(each.shape) for each in results]})
        batched = [
            (tensor, axis)
            for tensor, axis in zip(results, axes)
            if axis is not None and tree.is_real(tree.element_type(tensor))
        ]
        if not batched:
            raise Unsupported("no output holds numbers along a batch axis")

        def item(position: int) -> list[float | None]:
            parts = (t if point.size == 1 else tree.along(t, a, position) for t, a in batched)
            return outputs.subsample([self.engine.flatten(part) for part in parts])

        try:
            return {"first": item(0), "last": item(point.size - 1)}
        except Exception as exception:  # such as a missing row, which is for the check to judge
            raise Unsupported(f"cannot read the outputs: {errors.reason(exception)}") from exception
