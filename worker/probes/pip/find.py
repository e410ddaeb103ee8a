"""Prints where pip put ONNX Runtime and NVIDIA's libraries for this interpreter, as a line of JSON.

It imports none of those packages, so it is quick and works where they would not load.
"""

import json
import sys
from pathlib import Path

LIBRARY_FOLDERS = ("nvidia/*/lib", "tensorrt_libs")


def onnxruntime(site: Path) -> str:
    """The CPU and GPU packages share a folder, so it may hold a library of each."""
    libraries = sorted(site.glob("onnxruntime/capi/libonnxruntime.so*"))
    for library in libraries:
        version = library.name.partition(".so.")[2]
        if any(site.glob(f"onnxruntime_gpu-{version}.dist-info")):
            return str(library)
    return str(libraries[-1]) if libraries else ""


def main() -> None:
    runtimes, folders = [], []
    for entry in sys.path:
        site = Path(entry).absolute()
        try:
            runtimes.append(onnxruntime(site))
            for pattern in LIBRARY_FOLDERS:
                folders.extend(sorted(map(str, site.glob(pattern))))
        except OSError:  # as for an import, a folder that cannot be read holds nothing
            continue
    found = {"onnxruntime": next(filter(None, runtimes), ""), "library_path": ":".join(folders)}
    print("\n" + json.dumps(found))  # a start-up file may have left a line unfinished


if __name__ == "__main__":
    main()
