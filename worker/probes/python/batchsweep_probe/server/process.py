"""The server's processes: their port, output, memory and end.

The server stays in the probe's process group and below the worker's reaper, which ends it if the
probe or the rank is killed. The probe adopts its orphans, so that it can find them all too.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import os
import random
import re
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from .. import errors
from ..errors import Failed, OutOfMemory
from ..memory import MEGABYTE
from .gpus import gpu_variables
from .settings import Settings

HOST = "127.0.0.1"
PORTS = range(20000, 29000)  # below those that the kernel gives to outgoing connections
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
TERM_GRACE_S = 0.1  # the worker waits 0.2 s for its probe
KEPT_LINES, QUOTED_LINES, QUOTED_CHARACTERS = 300, 3, 400

PORT_TAKEN = re.compile(r"(?i)address (already )?in use|EADDRINUSE|couldn't bind")
COMPLAINT = re.compile(r"(?i)error|fail|fatal|exception|invalid|cannot|not found")
NO_MEMORY = re.compile(
    errors.OUT_OF_MEMORY.pattern + r"|(?i:not enough memory|no available memory"
    r"|larger than the available KV cache memory)"
)

prctl = ctypes.CDLL(None).prctl


def claim_port() -> tuple[int, socket.socket]:
    """A free port, and a lock that keeps other workers off it during the minutes in which a server
    may load before it binds. Otherwise one worker could time another's server."""
    for port in random.sample(PORTS, 100):
        lock = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError), socket.socket() as trial:
            lock.bind(f"\0batchsweep-port-{port}")
            trial.bind((HOST, port))
            return port, lock
        lock.close()
    raise Failed(f"found no free port on {HOST} from {PORTS[0]} to {PORTS[-1]}")


def descendants() -> list[int]:
    children = collections.defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            parent = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(name))
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found[1:]


def total_bytes(pids: list[int], key: bytes) -> int:
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            found = re.search(key + rb":\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes())
            total += int(found[1]) * 1024 if found else 0
    return total


def describe_end(status: int) -> str:
    if status == 0:
        return "exited with status 0 (it must stay in the foreground)"
    if status > 0:
        return f"exited with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"


class Process:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.port, self.lock = claim_port()
        self.lines: collections.deque[str] = collections.deque(maxlen=KEPT_LINES)
        words = settings.words(self.port)
        gpus = gpu_variables(settings.devices) if settings.on_gpu else {}
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        print("starting", *words, file=sys.stderr, flush=True)
        try:
            self.child = subprocess.Popen(
                words,
                env={"PYTHONUNBUFFERED": "1", **os.environ, **gpus},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                # For a server in its own session, whose reaper is killed.
                preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)),
            )
        except OSError as error:
            raise Failed(f"cannot start the server {words[0]}: {error.strerror}") from None
        self.copier = threading.Thread(target=self.copy_output, daemon=True)
        self.copier.start()

    def copy_output(self) -> None:
        assert self.child.stdout
        while line := self.child.stdout.readline(1 << 16):
            text = self.without_key(line.decode(errors="replace"))
            self.lines.append(text)
            print(text, end="", file=sys.stderr, flush=True)

    def without_key(self, text: str) -> str:
        return text.replace(self.settings.api_key, "[key]") if self.settings.api_key else text

    def forget_output(self) -> None:
        """What it printed while all was well explains no later failure."""
        self.lines.clear()

    def last_words(self) -> str:
        lines = [" ".join(errors.TERMINAL_STYLE.sub("", line).split()) for line in list(self.lines)]
        telling = [*filter(NO_MEMORY.search, lines)] or [*filter(COMPLAINT.search, lines)] or lines
        last = [line[:QUOTED_CHARACTERS] for line in dict.fromkeys(telling) if line][-QUOTED_LINES:]
        return f"; it printed: {' | '.join(last)}" if last else ""

    def check_alive(self) -> None:
        if self.child.poll() is not None:
            raise Failed()  # `explain` says how it ended

    def lost_its_port(self) -> bool:
        return self.child.returncode is not None and any(map(PORT_TAKEN.search, list(self.lines)))

    def explain(self, failure: Failed) -> Failed:
        """A failure, together with what became of the server."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(TERM_GRACE_S)  # its connections close just before it can be waited for
        message, status = self.without_key(str(failure)), self.child.returncode
        if status is not None:
            self.end()
            message = f"the server {describe_end(status)}" + (f" ({message})" if message else "")
        no_memory = any(map(NO_MEMORY.search, [message, *list(self.lines)]))
        if no_memory or status is not None:
            message += self.last_words()
        return (OutOfMemory if no_memory or failure.error == "oom" else Failed)(message)

    def reset_peak_memory(self) -> None:
        for pid in descendants():
            with contextlib.suppress(OSError):
                Path(f"/proc/{pid}/clear_refs").write_text("5")

    def check_memory(self) -> int:
        """The peak on a CPU, or 0. RLIMIT_DATA would not do as the limit: it holds for each process
        apart, and counts the untouched stack of each of a server's many threads."""
        if self.settings.on_gpu:
            return 0
        pids, limit = descendants(), self.settings.memory_limit_bytes
        if 0 < limit < (used := total_bytes(pids, b"RssAnon")):
            raise OutOfMemory(
                f"the server holds {used // MEGABYTE} MB, "
                f"and memory_limit_mb is {limit // MEGABYTE}"
            )
        return total_bytes(pids, b"VmHWM")

    def end(self) -> None:
        self.child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(TERM_GRACE_S)
        self.child.kill()
        self.child.wait()
        # A process of another user, as under sudo, cannot be ended from here.
        with contextlib.suppress(ChildProcessError, PermissionError):
            while pids := descendants():
                for pid in pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                os.wait()
        self.copier.join(1)
        self.lock.close()
