"""Turns exceptions into the protocol's three errors."""

from __future__ import annotations

import re

MAX_MESSAGE_CHARACTERS = 600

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


def last_line(exception: BaseException) -> str:
    """The exception on one line. A long text keeps both ends, where compilers put the cause."""
    line = " ".join(f"{type(exception).__name__}: {exception}".split()).rstrip(":")
    if len(line) <= MAX_MESSAGE_CHARACTERS:
        return line
    half = MAX_MESSAGE_CHARACTERS // 2
    return f"{line[:half]} ... {line[-half:]}"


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
    return {"ok": False, "error": error, "message": last_line(exception)}
