"""The user's own files that a model is built from, beyond those that its spec lists: the modules
that it imports, and what it opens in its folder. An export is out of date when one has changed."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..request import Json

MAX_HASHED_BYTES = 64 << 20  # a larger file counts by its size and time


def hash_files(paths: Iterable[Path]) -> str:
    summary = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                summary.update(block)
    return summary.hexdigest()


def home(entry: Json) -> Path:
    """Files in it are named from there, so that a copy of the folder is judged by its own."""
    place = entry.get("python", "").rpartition(":")[0]
    return Path(os.path.abspath(place)).parent if place.endswith(".py") else Path.cwd()


def stamps(names: Iterable[str], entry: Json) -> dict[str, str | None]:
    def stamp(path: Path) -> str | None:
        if not path.is_file():
            return None
        status = path.stat()
        is_large = status.st_size > MAX_HASHED_BYTES
        return f"{status.st_size} {status.st_mtime_ns}" if is_large else hash_files([path])

    return {name: stamp(home(entry) / name) for name in sorted(names)}


@contextlib.contextmanager
def watching(entry: Json) -> Iterator[set[str]]:
    """The set holds their names once the block has ended."""
    read: set[str] = set()
    written: set[str] = set()

    def note(event: str, arguments: Any) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (written if is_written else read).add(os.path.abspath(arguments[0]))

    sys.addaudithook(note)
    names: set[str] = set()
    yield names
    folders = (home(entry), Path.cwd())
    paths = {p for p in read - written if any(map(Path(p).is_relative_to, folders))}
    paths |= {
        str(getattr(each, "__dict__", {}).get("__file__")) for each in list(sys.modules.values())
    }
    foreign = (str(Path(__file__).parents[2]), sysconfig.get_path("stdlib"), sys.prefix + "/lib")
    for name in paths:
        if not os.path.isabs(name) or name.startswith(foreign):
            continue
        if "-packages/" not in name and not name.endswith(".pyc") and os.path.isfile(name):
            path = Path(name)
            names.add(str(path.relative_to(folders[0])) if folders[0] in path.parents else name)
