"""The operations that differ between frameworks. `session` holds the shared logic."""

from __future__ import annotations

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from . import memory, tree
from .errors import Failed
from .gpu import Gpu
from .inputs import Batch, Input, Inputs, Item, Shape, order
from .request import Json, Load
from .tree import Tensor

Call = Callable[[], Any]  # one inference, which returns the model's outputs
Bind = Callable[[Sequence[Tensor]], Call]
Order = Callable[[Callable[[int], Tensor]], Tensor]  # given an arange, the item at each position


class LayerCall(NamedTuple):
    """The input of a layer that knows which axis is its batch."""

    shape: Shape
    batch: int | None  # None if the input has no batch axis


class Engine(ABC):
    compiles = True
    traces = True  # the model's Python code runs once for each batch size, and not in a sample
    keeps_gpu_memory = False  # so that the process's size is that of its largest batch so far

    def __init__(
        self,
        load: Load,
        model: Callable[..., Any],
        inputs: Inputs,
        cast_to: str | None,
        gpu: Gpu | None = None,
    ) -> None:
        """`cast_to` is the element type that the model and its inputs must be given, if any."""
        self.load = load
        self.gpu = gpu
        self.model = model
        self.inputs = inputs
        self.cast_to = cast_to
        self.traced_outputs: Any = None
        self.own_types: set[str] = set()  # of the weights before the cast, where that is known
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Sets the framework up, and puts the model on the device."""

    @abstractmethod
    def weight_types(self) -> Iterable[str]:
        """The element types of the model's weights."""

    @abstractmethod
    def place(self, value: Tensor, element_type: str) -> Tensor:
        """Converts a tensor or a numpy array to a tensor on the device."""

    @abstractmethod
    def gather(self, items: Tensor, axis: int, order: Order) -> Tensor:
        """A new tensor with the items in that order, built on the device."""

    @abstractmethod
    def trial(self, batch: Batch) -> Any:
        """The model's outputs, or objects with their shapes and types. Compiles nothing."""

    @abstractmethod
    def compile(self, batch: Batch) -> Bind:
        """Compiles for this batch size only. The work may be left to the first call."""

    @abstractmethod
    def wait(self, outputs: Any) -> None:
        """Returns when the device is idle."""

    @abstractmethod
    def flatten(self, tensor: Tensor) -> Tensor:
        """Its values in one dimension on the host, with `tolist`."""

    @abstractmethod
    def to_host(self, tensor: Tensor) -> Tensor:
        """Starts a copy from the GPU to pinned memory."""

    @abstractmethod
    def to_device(self, tensor: Tensor) -> Tensor:
        """Starts a copy of what `to_host` gave to the GPU."""

    def gpu_error(self, version: str) -> Failed:
        return Failed(
            f"{self.load.backend.framework} {version} cannot use {self.load.gpu}; "
            "install a build with CUDA that fits the driver"
        )

    def release(self) -> None:
        """Forgets the last batch size, and its peak of memory."""
        memory.reset_peak()

    def peak_bytes(self) -> int:
        return memory.peak_bytes()

    def watching_layers(self) -> AbstractContextManager[list[LayerCall]]:
        """Lists the calls of layers inside it, where the framework allows that."""
        return contextlib.nullcontext([])

    def remarks(self) -> list[str]:
        """What the user should know of how the model was set up."""
        return []

    def draws_from_fixed_key(self) -> bool:
        """Whether the model, as last compiled, draws the same random numbers at every call."""
        return False

    def compilations(self) -> int:
        """A count that grows whenever a call triggers a compilation."""
        return 0

    def writes(self, tensors: Sequence[Tensor]) -> int:
        """A count that grows whenever one of them is changed in place."""
        return 0

    def events(self) -> tuple[Any, Any] | None:
        """Two CUDA events with `record` and `elapsed_time`, where the framework has them."""
        return None

    def reply_fields(self) -> Json:
        """`notes` and `warning` for the batch size that was just prepared."""
        return {}

    def compiling(self) -> AbstractContextManager[None]:
        return memory.limited_after(self.load.memory_limit_bytes, "compiling")

    def element_type(self, each: Input) -> str:
        if self.cast_to and tree.is_floating(each.element_type):
            return self.cast_to
        return each.element_type

    def tensor(self, each: Input, size: int) -> Tensor:
        """Builds an input of a timed batch. Only its distinct items pass through the host."""
        items = self.place(each.first_items(min(size, each.count)), self.element_type(each))
        if each.axis is None:
            return items
        return self.gather(items, each.axis, functools.partial(order, size=size, count=each.count))

    def tensors(self, batch: Batch) -> list[Tensor]:
        return [self.tensor(each, batch.size) for each in batch.all]

    def arranged(self, each: Input, size: int, rest: Item, placed: Mapping[int, Item]) -> Tensor:
        """Builds a batched input that has some items at given positions, and `rest` elsewhere."""
        import numpy as np

        items = [item[each.name].read(...) for item in (rest, *placed.values())]
        indices = np.zeros(size, int)
        indices[list(placed)] = range(1, len(items))
        joined = self.place(np.concatenate(items, each.axis), self.element_type(each))
        return self.gather(joined, each.axis or 0, lambda _: indices)

    def flat_model(self, batch: Batch) -> Callable[..., list[Tensor]]:
        """The model as a function from tensors to tensors, as tracers need it."""

        def call(*tensors: Tensor) -> list[Tensor]:
            outputs = batch.bind(self.model, tensors)()
            self.traced_outputs = tree.replace(outputs, lambda *_: tree.Outline((), ""))
            return tree.tensors(outputs)

        return call

    def nested(self, results: Any) -> Any:
        """Undoes what `flat_model` did to the outputs, if the model was traced."""
        if self.traced_outputs is None:
            return results
        remaining = iter(results)
        return tree.replace(self.traced_outputs, lambda *_: next(remaining))
