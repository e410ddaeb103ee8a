"""Tensors of any framework as numpy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import tree
from .tree import Tensor


def array(tensor: Tensor, index: Any = ...) -> Tensor:
    """`tensor[index]`. Floating-point types that numpy lacks, such as bfloat16, become float32."""
    element = tree.element_type(tensor) if tree.is_tensor(tensor) else ""
    widen = tree.is_floating(element) and element not in ("float16", "float32", "float64")
    if hasattr(tensor, "detach"):  # PyTorch, which indexes on the device
        tensor = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
        part = tensor[index].cpu()
        return (part.float() if widen else part).numpy()
    part = np.asarray(np.asarray(tensor)[index])
    return part.astype(np.float32) if widen else part
