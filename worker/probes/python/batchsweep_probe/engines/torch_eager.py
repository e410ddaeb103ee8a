"""PyTorch without a compiler."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch

from .. import startup, tree
from ..engine import Bind, Engine, LayerCall, Order
from ..inputs import Batch, Input, Item
from ..tree import Tensor
from . import torch_layers, torch_train

TRIAL_SEED = 0x7E1A15EED  # one that no model sets itself


def held_by(value: Any) -> Iterator[Any]:
    if isinstance(value, (torch.nn.Module, torch.Tensor)):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from held_by(member)


def parts(model: Any) -> Iterator[Any]:
    """The module that a model is, or the modules and tensors that it refers to."""
    if isinstance(model, torch.nn.Module):
        yield model
    elif isinstance(model, functools.partial):
        yield from parts(model.func)
        yield from held_by([model.args, model.keywords])
    elif inspect.ismethod(model):
        yield from parts(model.__self__)
    elif inspect.isfunction(model):
        used = inspect.getclosurevars(model)
        yield from held_by([used.nonlocals, used.globals, model.__defaults__])
    else:
        yield from held_by(getattr(model, "__dict__", None))


class TorchEager(Engine):
    compiles = False
    traces = False
    reseeds = False

    def start(self) -> None:
        if self.load.gpu and not torch.cuda.is_available():
            raise self.gpu_error(torch.__version__)
        self.device = torch.device("cuda:0" if self.load.gpu else "cpu")
        tf32 = self.load.dtype == "tf32"
        torch.set_float32_matmul_precision("high" if tf32 else "highest")
        torch.backends.cudnn.allow_tf32 = tf32
        if "bmm" in self.load.model:  # it is compared with the cuBLAS backends, which sum in fp32
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        torch.backends.cudnn.benchmark = self.load.flag("cudnn_benchmark")
        torch.set_grad_enabled(self.load.trains)
        if not self.load.gpu:
            torch.set_num_threads(self.load.threads)
            # Its threads start now, before the memory limit holds.
            torch.ones(512, 512).mm(torch.ones(512, 512)).relu()
        torch.nn.Module.train = inspect.unwrap(torch.nn.Module.train)  # before Dynamo meets it
        self.training = [module for module in startup.set_to_train if module.training]
        self.own_types = set(self.weight_types())
        for part in parts(self.model):
            self.move_and_cast(part)

    def remarks(self) -> list[str]:
        if all(module.training for module in self.training):
            return []
        return [
            "The model's train() is undone: it runs in eval() mode. To time training, set "
            '"mode": "train".'
        ]

    def watching_layers(self) -> AbstractContextManager[list[LayerCall]]:
        return torch_layers.watching()

    def move_and_cast(self, part: Any) -> None:
        dtype = getattr(torch, self.cast_to) if self.cast_to else None
        if isinstance(part, torch.nn.Module):
            part.to(self.device, dtype)  # a quantised model of transformers refuses any dtype=
            # A module from torch.export keeps the mode in which it was exported.
            with contextlib.suppress(NotImplementedError):
                if not (self.load.trains and part.training):  # else layers stay frozen as they are
                    part.train(self.load.trains)
        else:
            part.data = part.to(self.device, dtype if part.is_floating_point() else None)

    def weight_types(self) -> Iterable[str]:
        for part in parts(self.model):
            weights = part.parameters() if isinstance(part, torch.nn.Module) else [part]
            yield from map(tree.element_type, weights)

    def place(self, value: Tensor, element_type: str) -> Tensor:
        # A copy, so that a model that works in place does not change the sample.
        dtype = getattr(torch, element_type)
        return torch.as_tensor(value).detach().to(self.device, dtype, copy=True)

    def gather(self, items: Tensor, axis: int, order: Order) -> Tensor:
        indices = order(functools.partial(torch.arange, device=self.device))
        # Indexing, unlike index_select, preserves a channels-last layout.
        return items[indices] if axis == 0 else items.index_select(axis, indices)

    def arranged(self, each: Input, size: int, rest: Item, placed: Mapping[int, Item]) -> Tensor:
        # Written over a timed batch, because compiled code is specialised for its strides.
        tensor = self.tensor(each, size)
        tensor.copy_(torch.as_tensor(rest[each.name].read(...)))
        for position, item in placed.items():
            tensor.narrow(each.axis, position, 1).copy_(torch.as_tensor(item[each.name].read(...)))
        return tensor

    def trial(self, batch: Batch) -> Any:
        torch.default_generator.manual_seed(TRIAL_SEED)
        outputs = batch.bind(self.model, self.tensors(batch))()
        self.reseeds |= torch.initial_seed() != TRIAL_SEED
        return outputs

    def draws_from_fixed_key(self) -> bool:
        return self.reseeds

    def compile(self, batch: Batch) -> Bind:
        bind = functools.partial(batch.bind, self.compiled())
        return torch_train.with_backward(bind, parts(self.model)) if self.load.trains else bind

    def compiled(self) -> Any:
        return self.model

    def wait(self, outputs: Any) -> None:
        if self.gpu:
            self.gpu.wait()

    def flatten(self, tensor: Tensor) -> Tensor:
        return torch.as_tensor(tensor).cpu().reshape(-1)

    def to_host(self, tensor: Tensor) -> Tensor:
        return torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor, True)

    def to_device(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)

    def release(self) -> None:
        super().release()
        if self.load.gpu:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    def peak_bytes(self) -> int:
        return int(torch.cuda.max_memory_reserved()) if self.load.gpu else super().peak_bytes()

    def writes(self, tensors: Sequence[Tensor]) -> int:
        return sum(tensor._version for tensor in tensors)

    def events(self) -> tuple[Any, Any] | None:
        if not self.load.gpu:
            return None
        return torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
