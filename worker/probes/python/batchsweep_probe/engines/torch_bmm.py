"""The built-in `bmm` model, on the same generated values as the C probes'."""

from __future__ import annotations

import functools

import torch

from ..inputs import Input, Inputs
from ..tree import Tensor

GENERATED_ITEMS = 64
CHUNK_ELEMENTS = 1 << 16


def signed(value: int) -> int:
    """PyTorch has no unsigned 64-bit arithmetic, but its signed one wraps to the same bits."""
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def shifted(z: Tensor, bits: int) -> Tensor:
    return (z >> bits) & ((1 << (64 - bits)) - 1)


def fnv1a64(text: str) -> int:
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = signed((value ^ byte) * 0x100000001B3)
    return value


def reals(stream: str, first: int, count: int) -> Tensor:
    """Values of a stream, which fp16 holds exactly."""
    values = torch.empty(count, dtype=torch.float16)
    for start in range(0, count, CHUNK_ELEMENTS):
        end = min(start + CHUNK_ELEMENTS, count)
        z = (torch.arange(start, end) + first + 1) * signed(0x9E3779B97F4A7C15) + fnv1a64(stream)
        z = (z ^ shifted(z, 30)) * signed(0xBF58476D1CE4E5B9)
        z = (z ^ shifted(z, 27)) * signed(0x94D049BB133111EB)
        z ^= shifted(z, 31)
        values[start:end] = (shifted(z, 56) - 128) / 128
    return values


def matrices(stream: str, rows: int, columns: int, index: tuple[slice]) -> Tensor:
    items, size = range(GENERATED_ITEMS)[index[0]], rows * columns
    return reals(stream, items.start * size, len(items) * size).reshape(-1, rows, columns)


def inputs(m: int, k: int, n: int) -> Inputs:
    operands = [
        Input(
            name, "float16", (GENERATED_ITEMS, *size), 0, functools.partial(matrices, name, *size)
        )
        for name, size in (("a", (m, k)), ("b", (k, n)))
    ]
    return Inputs(tuple(operands), "generator")


def work(m: int, k: int, n: int, element_type: str) -> dict[str, int]:
    element_bytes = torch.finfo(getattr(torch, element_type)).bits // 8
    return {"flops": 2 * m * k * n, "bytes": (m * k + k * n + m * n) * element_bytes}


def product(a: Tensor, b: Tensor) -> Tensor:
    return torch.bmm(a, b)
