"""One batch size of a model: its inputs, its compiled code and its samples."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any

from . import tree
from .engine import Bind, Call, Engine
from .errors import Failed
from .inputs import Item
from .request import Json
from .tree import Tensor

# Recording two events costs some microseconds, which would show in a shorter sample than this.
SHORT_INFERENCE_MS = 0.5
MAX_COMPILING_CALLS = 8
ALWAYS_COMPILING = "the model is compiled anew at every call; TORCH_LOGS=recompiles shows why"


class Point:
    def __init__(self, engine: Engine, size: int) -> None:
        self.engine = engine
        self.size = size
        self.batch = engine.inputs.batch(size)
        self.transfers = engine.gpu is not None and engine.load.flag("transfers")
        self.events = engine.events()
        self.repeats = False  # device time comes from a second, untimed inference
        self.release()
        self.restore_inputs()
        start = time.perf_counter()
        self.bind = engine.compile(self.batch)
        self.compile_ms = (time.perf_counter() - start) * 1e3

    def release(self) -> None:
        """Frees all tensors, so that an inference for the output check fits where a sample does."""
        self.tensors: list[Tensor] = []
        self.writes: int | None = None
        self.outputs: Any = None  # of the last sample
        self.inferred: Sequence[Any] | None = None  # of the last `infer`

    def restore_inputs(self) -> None:
        """A model that works in place would otherwise get its own results as inputs."""
        if self.engine.writes(self.tensors) != self.writes:
            self.release()
            self.tensors = self.staged(self.engine.tensors(self.batch))
            self.writes = self.engine.writes(self.tensors)

    def staged(self, tensors: list[Tensor]) -> list[Tensor]:
        if self.transfers:
            tensors = [self.engine.to_host(tensor) for tensor in tensors]
        self.engine.wait(tensors)
        return tensors

    def call_with_transfers(self, bind: Bind, tensors: Sequence[Tensor]) -> Any:
        results = bind([self.engine.to_device(tensor) for tensor in tensors])()
        return tree.replace(results, lambda _, tensor: self.engine.to_host(tensor))

    def call(self, bind: Bind, tensors: Sequence[Tensor]) -> Call:
        """Each call gets new containers, because a model may add to a cache or empty a list."""
        if self.transfers:
            return functools.partial(self.call_with_transfers, bind, tensors)
        return bind(tensors)

    def infer(self, rest: Item, placed: Mapping[int, Item]) -> Any:
        """The outputs for a batch with some items at given positions, and `rest` elsewhere."""
        engine, batch, bind = self.engine, self.batch, self.bind
        if engine.inputs.lists:  # their entries may differ in shape
            batch = engine.inputs.batch(self.size, lambda position: placed.get(position, rest))
            bind = engine.compile(batch)
        tensors = [
            engine.arranged(each, self.size, rest, placed)
            if each.axis is not None and not each.is_constant
            else engine.tensor(each, self.size)
            for each in batch.all
        ]
        tensors = self.staged(tensors)
        results = self.call(bind, tensors)()
        engine.wait(results)
        return engine.nested(results)

    def sample(self, events: tuple[Any, Any] | None = None) -> float:
        """One inference from an idle device to an idle device, in milliseconds."""
        self.outputs = None
        self.restore_inputs()
        call = self.call(self.bind, self.tensors)
        wait, clock = self.engine.wait, time.perf_counter
        if self.engine.gpu:
            self.engine.gpu.flush_l2()
        start = clock()
        if events:
            events[0].record()
        results = call()
        if events:
            events[1].record()
        wait(results)
        end = clock()
        self.outputs = results
        return (end - start) * 1e3

    def sample_with_device_time(self, events: tuple[Any, Any]) -> tuple[float, float]:
        latency_ms = self.sample(None if self.repeats else events)
        if self.repeats:
            self.sample(events)
        device_ms = events[0].elapsed_time(events[1])
        self.repeats = device_ms < SHORT_INFERENCE_MS
        return latency_ms, device_ms

    def samples(self, count: int) -> Json:
        """The lists of a reply to `run`."""
        if not self.events:
            return {"latencies_ms": [self.sample() for _ in range(count)]}
        host, device = zip(*(self.sample_with_device_time(self.events) for _ in range(count)))
        return {"latencies_ms": host, "device_ms": device}

    def warm_up(self) -> None:
        """Runs until nothing is left to compile, and counts that time as the compiler's."""
        if not self.engine.compiles:
            return
        latencies = [self.sample()]
        for _ in range(MAX_COMPILING_CALLS):
            before = self.engine.compilations()
            latencies.append(self.sample())
            # A CUDA graph is recorded in the second call, and replayed from the third.
            recorded = len(latencies) > 2 or not self.engine.load.gpu
            if recorded and self.engine.compilations() == before:
                self.compile_ms += max(0, sum(latencies) - len(latencies) * latencies[-1])
                return
        raise Failed(ALWAYS_COMPILING)
