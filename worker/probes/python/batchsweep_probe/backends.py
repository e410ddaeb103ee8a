"""The backends of this probe, and what is installed for them. Imports no framework."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

PRECISION_PACKAGES = ("onnx", "onnxruntime")
EXPORT_PACKAGES = (*PRECISION_PACKAGES, "onnxscript")


def is_installed(package: str) -> bool:
    spec = importlib.util.find_spec(package)
    # A folder of that name that is left from an old installation has no origin.
    return spec is not None and spec.origin is not None


def install_advice(packages: Iterable[str]) -> str | None:
    missing = [package for package in packages if not is_installed(package)]
    if not missing:
        return None
    return (
        f"{sys.executable} lacks {', '.join(missing)}; pip install {' '.join(missing)}, "
        "or name another Python in BATCHSWEEP_PYTHON"
    )


class Backend(NamedTuple):
    engine: str  # MODULE.CLASS under engines/
    packages: tuple[str, ...]  # what it needs, its framework first
    gpu_only: bool = False

    @property
    def framework(self) -> str:
        return self.packages[0]

    def missing(self) -> str | None:
        """Why the backend cannot run in this interpreter."""
        for package in self.packages:
            if not is_installed(package):
                return f"{package} is not installed for {sys.executable}"
        return None

    def cpu_only(self) -> str | None:
        """Why the installed framework cannot use a GPU, as far as its files show."""
        if self.framework == "torch" and is_cpu_torch():
            return f"torch is a CPU build for {sys.executable}, so it runs only on CPU workers"
        if self.framework == "jax" and not any(map(importlib.util.find_spec, JAX_CUDA_PLUGINS)):
            return f"jax has no CUDA plugin for {sys.executable}, so it runs only on CPU workers"
        return None

    def versions(self) -> dict[str, str]:
        found = {package: version(package) for package in self.packages}
        return {**found, "python": platform.python_version()}


BACKENDS = {
    "torch-eager": Backend("torch_eager.TorchEager", ("torch",)),
    "torch-compile": Backend("torch_compile.TorchCompile", ("torch",)),
    "torch-compile-triton": Backend("torch_compile.TorchTriton", ("torch", "triton"), True),
    "jax": Backend("jax_jit.JaxJit", ("jax", "jaxlib")),
    "tensorflow": Backend("tensorflow_graph.TensorFlowGraph", ("tensorflow",)),
    "tensorflow-xla": Backend("tensorflow_graph.TensorFlowXla", ("tensorflow",)),
    "server": Backend("", ("httpx",)),  # has no engine; see server/
}

# Packages that are also distributed under other names.
OTHER_DISTRIBUTIONS = {
    "tensorflow": ("tensorflow_cpu", "tensorflow_gpu", "tensorflow_aarch64", "tf_nightly"),
    "triton": ("pytorch_triton",),
    "onnxruntime": ("onnxruntime_gpu",),
}

JAX_CUDA_PLUGINS = [f"jax_cuda{major}_plugin" for major in range(11, 20)]
GET_GPU_BUILD = {
    "torch": "pip uninstall torch && pip install torch",
    "jax": "pip install 'jax[cuda13]'",
}


def is_cpu_torch() -> bool:
    """False also where the libraries are not in their usual place, so that a run decides."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return False
    core = (Path(spec.origin).parent / "lib" / "libtorch_cpu.so").resolve()
    for_gpus = (core.with_name(f"libtorch_{kind}.so") for kind in ("cuda", "hip"))
    return core.exists() and not any(library.exists() for library in for_gpus)


def version(package: str) -> str:
    for distribution in (package, *OTHER_DISTRIBUTIONS.get(package, ())):
        try:
            return importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            continue
    return "unknown"


def describe() -> dict[str, object]:
    described: dict[str, object] = {}
    for name, backend in BACKENDS.items():
        reason = backend.missing()
        details: dict[str, object]
        details = {"reason": reason} if reason else {"versions": backend.versions()}
        if not reason and (cpu_only := backend.cpu_only()):
            details.update(cpu_only=cpu_only, install=GET_GPU_BUILD[backend.framework])
        described[name] = {"available": not reason, **details}
    return described
