"""The probe's GPU through NVIDIA's driver, so that every framework's is warmed, flushed and waited
for as the C probes' is (probes/gpu/sampler.c). The frameworks share its primary context."""

from __future__ import annotations

import ctypes
import math
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

from .errors import Failed

IDLE_S, WARM_S, WARM_BYTES = 1.0, 0.2, 2 << 20
MULTIPROCESSOR_COUNT, L2_CACHE_SIZE = 16, 38  # of CUdevice_attribute


class Gpu:
    def __init__(self, uuid: str, flush_l2: bool) -> None:
        """CUDA_VISIBLE_DEVICES must name it alone, and no framework may have used it yet."""
        self.uuid = uuid
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise Failed(f"cannot use {uuid}: {error}") from error
        self.device, context, self.scratch = c_int(), c_void_p(), c_uint64()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), self.device)
        self.call("cuCtxSetCurrent", context)
        self.flush_bytes = 2 * self.attribute(L2_CACHE_SIZE) if flush_l2 else 0
        self.call("cuMemAlloc_v2", byref(self.scratch), c_size_t(max(self.flush_bytes, WARM_BYTES)))
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        self.context_bytes = total.value - free.value
        self.last_busy = -math.inf

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            text = c_char_p()
            self.driver.cuGetErrorString(status, byref(text))
            reason = text.value.decode() if text.value else f"error {status}"
            raise Failed(f"cannot use {self.uuid}: {name}: {reason}")

    def attribute(self, number: int) -> int:
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), number, self.device)
        return value.value

    def wait(self) -> None:
        self.call("cuCtxSynchronize")

    def write_scratch(self, size: int) -> None:
        self.call("cuMemsetD8_v2", self.scratch, 0, c_size_t(size))
        self.wait()

    def flush_l2(self) -> None:
        if self.flush_bytes:
            self.write_scratch(self.flush_bytes)

    def warm_clocks(self) -> None:
        """Keeps the GPU busy for a moment, if it has been idle long enough to lower its clocks."""
        start = time.monotonic()
        if start - self.last_busy > IDLE_S:
            while time.monotonic() < start + WARM_S:
                self.write_scratch(WARM_BYTES)

    def mark_busy(self) -> None:
        self.last_busy = time.monotonic()
