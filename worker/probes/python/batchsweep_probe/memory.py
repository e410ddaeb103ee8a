"""The host memory of this process: its limit and its peak."""

from __future__ import annotations

import contextlib
import resource
from collections.abc import Iterator
from pathlib import Path

from .errors import OutOfMemory

MEGABYTE = 1 << 20
HEADROOM_BYTES = 2 << 30


def status_bytes(key: str) -> int:
    """A size from /proc/self/status, or 0 if it is absent."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/status").read_bytes().splitlines():
            if line.startswith(key.encode() + b":"):
                return int(line.split()[1]) * 1024
    return 0


def peak_bytes() -> int:
    return status_bytes("VmHWM")


def reset_peak() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def set_limit(size: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


@contextlib.contextmanager
def limited_after(limit: int, what: str) -> Iterator[None]:
    """Allows HEADROOM_BYTES more inside; after it, allocations fail beyond `limit`, unless it is 0.

    For work that does not grow with the batch, and that aborts or hangs where an allocation
    fails: starting a library or its threads, and compiling.
    """
    if not limit:
        yield
        return
    set_limit(limit + HEADROOM_BYTES)
    yield
    used = status_bytes("VmData")
    if used > limit:
        raise OutOfMemory(
            f"after {what} the probe holds {used // MEGABYTE} MB, "
            f"and memory_limit_mb is {limit // MEGABYTE}"
        )
    set_limit(limit)
