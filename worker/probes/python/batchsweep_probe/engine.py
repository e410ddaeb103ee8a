"""The operations that differ between frameworks. `session` holds the shared logic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from . import memory, tree
from .errors import Failed
from .inputs import Input, Inputs, Shape
from .request import Json, Load
from .tree import Tensor

Call = Callable[[], Any]  # one inference, which returns the model's outputs
Bind = Callable[[Sequence[Tensor]], Call]


class Engine(ABC):
    compiles = True

    def __init__(
        self, load: Load, model: Callable[..., Any], inputs: Inputs, cast_to: str | None
    ) -> None:
        """`cast_to` is the element type that the model and its inputs must be given, if any."""
        self.load = load
        self.model = model
        self.inputs = inputs
        self.cast_to = cast_to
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
    def gather(self, items: Tensor, axis: int, batch: int) -> Tensor:
        """A new tensor with the items in `inputs.order`, built on the device."""

    @abstractmethod
    def output_shapes(self, batch: int) -> list[Shape]:
        """The shapes of the model's outputs, found without compiling."""

    @abstractmethod
    def compile(self, batch: int) -> Bind:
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

    @abstractmethod
    def write_scratch(self, size: int) -> Tensor:
        """Starts writing `size` bytes of the GPU's memory."""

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

    def tensors(self, batch: int) -> list[Tensor]:
        """Builds a batch's inputs. Only the distinct items pass through the host's memory."""
        built = []
        for each in self.inputs.all:
            items = self.place(each.first_items(batch), self.element_type(each))
            built.append(items if each.axis is None else self.gather(items, each.axis, batch))
        return built

    def call_flat(self, *tensors: Tensor) -> list[Tensor]:
        """The model as a function from tensors to tensors, as tracers need it."""
        return tree.tensors(self.inputs.bind(self.model, tensors)())
