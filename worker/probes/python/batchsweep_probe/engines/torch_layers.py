"""Asks PyTorch's own layers which axis of their input they take for the batch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from ..engine import LayerCall


def layer_call(layer: Any, value: Any) -> LayerCall | None:
    """None for a layer that treats all leading axes alike, such as Linear."""
    if isinstance(value, nn.utils.rnn.PackedSequence):
        return LayerCall(tuple(value.data.shape), int(value.batch_sizes[0]))
    if isinstance(layer, (nn.RNNBase, nn.MultiheadAttention)):
        rank, axis = 3, 0 if layer.batch_first else 1
    elif isinstance(layer, (nn.Conv1d, nn.Conv2d, nn.Conv3d)):
        rank, axis = len(layer.kernel_size) + 2, 0
    else:
        return None
    if not isinstance(value, torch.Tensor) or value.is_nested:
        return None
    return LayerCall(tuple(value.shape), value.shape[axis] if value.ndim == rank else None)


@contextlib.contextmanager
def watching() -> Iterator[list[LayerCall]]:
    calls: list[LayerCall] = []

    def record(layer: Any, arguments: tuple[Any, ...]) -> None:
        if arguments and (call := layer_call(layer, arguments[0])):
            calls.append(call)

    with nn.modules.module.register_module_forward_pre_hook(record):
        yield calls
