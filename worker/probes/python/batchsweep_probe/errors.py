"""Turns exceptions into the protocol's three errors."""

from __future__ import annotations

import re
import sysconfig
import traceback
from pathlib import Path

TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")
EXCEPTION_NAME = re.compile(r"([\w.]*(?:Error|Exception)): ")

# What frameworks put before the reason: a traceback that ends in an exception's name, a traceback
# that ends in a frame, or the name of a compiler or a layer.
PREAMBLES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r'.*\n *File "[^\n]*, line \d+.*?\n *(?=[\w.]*(Error|Exception): )',
        r'.*defined at \(most recent call last\):(.*\n *File "[^\n]*)?\n',
        r"(backend=\S+ raised:|Exception encountered when calling [^\n]*)\n",
    )
]

# Frameworks report most failed allocations as plain runtime errors.
OUT_OF_MEMORY = re.compile(
    r"MemoryError|OutOfMemory|ResourceExhausted|RESOURCE_EXHAUSTED|bad_alloc|STATUS_ALLOC_FAILED"
    r"|(?i:out of memory|(can't|cannot|failed to|unable to) allocate)"
)


class Failed(Exception):
    """A request that went wrong; the text is written for the user."""

    error = "failed"


class Unsupported(Failed):
    """The backend does not fit the model, the device or the request."""

    error = "unsupported"


class OutOfMemory(Failed):
    error = "oom"


def place(exception: BaseException) -> str:
    """The innermost line of the user's own code, and the library's line that raised."""
    frames = traceback.extract_tb(exception.__traceback__)
    foreign = (str(Path(__file__).parent), sysconfig.get_path("stdlib"), "<")
    own = [f for f in frames if not (f.filename.startswith(foreign) or "-packages/" in f.filename)]
    shown = own[-1:] if own[-1:] == frames[-1:] else own[-1:] + frames[-1:]
    return ", then".join(f" at {f.filename}:{f.lineno} ({f.line or f.name})" for f in shown)


def reason(exception: BaseException) -> str:
    """The whole exception on one line, with its own reason first."""
    text = TERMINAL_STYLE.sub("", str(exception)).strip()
    if not text:
        return type(exception).__name__ + place(exception)
    name, context = type(exception).__name__, ""
    for preamble in PREAMBLES:
        if (found := preamble.match(text)) and (rest := text[found.end() :].strip()):
            before_frames = found[0].partition('File "')[0]  # the frames are in the log
            context += f" ({before_frames.strip().rstrip(':.')})"
            named = EXCEPTION_NAME.match(rest)
            name, text = (named[1], rest[named.end() :]) if named else (name, rest)
    return " ".join(f"{name}: {text}{context}".split())


def is_out_of_memory(exception: BaseException) -> bool:
    seen = set()
    cause: BaseException | None = exception
    while cause is not None and id(cause) not in seen:
        if OUT_OF_MEMORY.search(f"{type(cause).__name__}: {cause}"):
            return True
        seen.add(id(cause))
        cause = cause.__cause__ or cause.__context__
    return False


def reply_for(exception: BaseException) -> dict[str, object]:
    if isinstance(exception, Failed):
        return {"ok": False, "error": exception.error, "message": str(exception)}
    error = "oom" if is_out_of_memory(exception) else "failed"
    return {"ok": False, "error": error, "message": reason(exception)}
