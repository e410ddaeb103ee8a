"""Lets a load survive a model that crashes or hangs at a size that is only being tried.

Before any framework is imported, the probe forks, and the child does all its work. If the child
dies in a `survivable` call, a new child loads the model again, and there that call raises `Fatal`
in place of running. Both make the same calls in the same order, so a call is known by its number.
If the child ends at any other time, the parent ends in the same way.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import mmap
import os
import resource
import signal
from collections.abc import Iterator
from typing import NoReturn

MIN_TIMEOUT_S = 5  # a first call may start libraries
MAX_TIMEOUT_S = 2**31 - 1  # of alarm()


class Fatal(Exception):
    """Stands in for a call that ended an earlier child."""


def end_like(code: int) -> NoReturn:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # keeps the child's core file
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)


class Supervisor:
    def __init__(self) -> None:
        self.numbers = itertools.count(1)
        self.running = memoryview(mmap.mmap(-1, 8)).cast("q")  # a call's number or 0; shared
        self.fatal: set[int] = set()
        self.timeout_s = 0.0  # none without a parent

    def fork(self, timeout_s: float) -> None:
        """Returns only in a child."""
        self.timeout_s = min(max(timeout_s, MIN_TIMEOUT_S), MAX_TIMEOUT_S)
        while child := os.fork():
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if not self.running[0]:
                end_like(code)
            print(f"a trial call ended the probe with status {code}; loading again without it")
            self.fatal.add(self.running[0])
            self.running[0] = 0

    @contextlib.contextmanager
    def survivable(self, timeout_s: float = math.inf) -> Iterator[None]:
        number = next(self.numbers)
        if number in self.fatal:
            raise Fatal("the model crashed or hung")
        self.running[0] = number
        # Unhandled, the signal ends even a call that is stuck in C.
        signal.alarm(math.ceil(min(timeout_s, self.timeout_s)))
        try:
            yield
        finally:
            signal.alarm(0)
            self.running[0] = 0


supervisor = Supervisor()
