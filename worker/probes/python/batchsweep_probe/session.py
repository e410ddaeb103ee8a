"""A loaded model: prepares a batch size, times it and reads its outputs, on any engine."""

from __future__ import annotations

import gc
import math
import time
from typing import Any

from . import errors, outputs, tree
from .engine import Bind, Call, Engine
from .errors import Failed, Unsupported
from .request import Json

FLUSH_BYTES = 256 << 20  # twice the largest L2 cache of any GPU
IDLE_SECONDS = 1.0  # after which a GPU may have lowered its clocks
CLOCK_WARMING_SECONDS = 0.3
MAX_COMPILING_CALLS = 8


class Point:
    """One batch size, ready to run."""

    def __init__(self, engine: Engine, batch: int) -> None:
        self.engine = engine
        self.batch = batch
        on_gpu = engine.load.gpu is not None
        self.transfers = on_gpu and engine.load.flag("transfers")
        self.flush_l2 = on_gpu and engine.load.flag("flush_l2")
        self.events = engine.events()
        self.outputs: Any = None
        self.tensors = engine.tensors(batch)
        if self.transfers:
            self.tensors = [engine.to_host(tensor) for tensor in self.tensors]
        engine.wait(self.tensors)
        self.writes = engine.writes(self.tensors)
        start = time.perf_counter()
        self.bind: Bind = engine.compile(batch)
        self.call: Call = self.call_with_transfers if self.transfers else self.bind(self.tensors)
        self.compile_ms = (time.perf_counter() - start) * 1e3

    def call_with_transfers(self) -> Any:
        results = self.bind([self.engine.to_device(tensor) for tensor in self.tensors])()
        return [self.engine.to_host(tensor) for tensor in tree.tensors(results)]

    def reset(self) -> None:
        """What comes between two samples, outside the timing."""
        engine = self.engine
        self.outputs = None
        # A model that works in place would otherwise get its own results as inputs.
        if engine.writes(self.tensors) != self.writes:
            self.tensors = engine.tensors(self.batch)
            self.writes = engine.writes(self.tensors)
            self.call = self.bind(self.tensors)
            engine.wait(self.tensors)
        if self.flush_l2:
            engine.wait(engine.write_scratch(FLUSH_BYTES))

    def sample(self) -> float:
        """One inference from an idle device to an idle device, in milliseconds."""
        self.reset()
        call, wait, events, clock = self.call, self.engine.wait, self.events, time.perf_counter
        if events:
            events[0].record()
        start = clock()
        results = call()
        if events:
            events[1].record()
        wait(results)
        end = clock()
        self.outputs = results
        return (end - start) * 1e3

    def finish_compiling(self) -> None:
        """Runs until nothing is left to compile, and counts that time as the compiler's."""
        latencies = [self.sample()]
        for _ in range(MAX_COMPILING_CALLS):
            before = self.engine.compilations()
            latencies.append(self.sample())
            # A CUDA graph is recorded in the second call, and replayed from the third.
            recorded = len(latencies) > 2 or not self.engine.load.gpu
            if recorded and self.engine.compilations() == before:
                self.compile_ms += max(0, sum(latencies) - len(latencies) * latencies[-1])
                return
        raise Failed("the model is compiled anew at every call; TORCH_LOGS=recompiles shows why")


class Session:
    def __init__(self, engine: Engine, work_per_item: dict[str, int]) -> None:
        """`work_per_item` holds "flops" and "bytes", where they are known."""
        self.engine = engine
        self.work_per_item = work_per_item
        self.point: Point | None = None
        self.busy_at = -math.inf
        self.output_axes = self.find_output_axes()
        # A full collection would walk all of the framework's objects in the middle of a sample.
        gc.collect()
        gc.freeze()

    def find_output_axes(self) -> list[int | None] | None:
        try:
            shapes = {batch: self.engine.output_shapes(batch) for batch in outputs.TRIAL_BATCHES}
        except Unsupported:
            raise
        except Exception as exception:
            # Batch size 1 may still run, and a real fault is reported when a point runs.
            print(f"while looking for the outputs' batch axes: {errors.last_line(exception)}")
            return None
        return outputs.batch_axes(shapes) if len(set(map(len, shapes.values()))) == 1 else []

    def prepare(self, batch: int) -> Json:
        self.point = None
        gc.collect()
        self.engine.release()
        point = Point(self.engine, batch)
        reply: Json = {key: amount * batch for key, amount in self.work_per_item.items()}
        if self.engine.compiles:
            point.finish_compiling()
            reply["compile_ms"] = point.compile_ms
        reply.update(self.engine.reply_fields())
        self.point = point
        return reply

    def warm_clocks(self, point: Point) -> None:
        if self.engine.load.gpu and time.monotonic() - self.busy_at > IDLE_SECONDS:
            # The first call may start libraries, which leaves the GPU idle.
            point.sample()
            end = time.monotonic() + CLOCK_WARMING_SECONDS
            while time.monotonic() < end:
                point.sample()

    def run(self, count: int) -> Json:
        point = self.point
        if point is None:
            raise Failed("run before prepare")
        self.warm_clocks(point)
        compilations = self.engine.compilations()
        latencies, device_ms = [], []
        for _ in range(count):
            latencies.append(point.sample())
            if point.events:
                device_ms.append(point.events[0].elapsed_time(point.events[1]))
        self.busy_at = time.monotonic()
        if self.engine.compilations() != compilations:
            raise Failed(
                "the model was compiled again in a sample; TORCH_LOGS=recompiles shows why"
            )
        known = {"device_ms": device_ms, "memory_bytes": self.engine.peak_bytes()}
        return {"latencies_ms": latencies, **{key: value for key, value in known.items() if value}}

    def output(self) -> Json:
        point = self.point
        if point is None or not (results := tree.tensors(point.outputs)):
            raise Unsupported("no run has given a tensor to check")
        axes = self.output_axes
        if axes is None:
            axes = outputs.batch_axes({point.batch: [tuple(each.shape) for each in results]})
        batched = [
            (tensor, axis)
            for tensor, axis in zip(results, axes)
            if axis is not None and tree.is_real(tree.element_type(tensor))
        ]
        if not batched:
            raise Unsupported("no output holds numbers along a batch axis")

        def item(position: int) -> list[float | None]:
            parts = (t if point.batch == 1 else tree.along(t, a, position) for t, a in batched)
            return outputs.subsample([self.engine.flatten(part) for part in parts])

        return {"first": item(0), "last": item(point.batch - 1)}
