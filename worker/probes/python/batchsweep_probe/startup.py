"""Sets the process up for whichever framework the user's code goes on to import.

This imports no framework: that would cost seconds for a model of another framework, and two
frameworks in one process can crash each other.
"""

from __future__ import annotations

import functools
import os
import random
import shlex
import sys
import weakref
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .request import Load

SEED = 0

SEEDERS: dict[str, Callable[[Any], object]] = {
    "numpy": lambda numpy: numpy.random.seed(SEED),
    "torch": lambda torch: torch.manual_seed(SEED),
    "tensorflow": lambda tensorflow: tensorflow.random.set_seed(SEED),
}


def seed() -> None:
    """Gives every process that builds the model the same weights and the same sample."""
    random.seed(SEED)
    for name, seeder in SEEDERS.items():
        if name in sys.modules:
            seeder(sys.modules[name])


# A new module is in training mode too, so only the call shows that the user meant it.
set_to_train: weakref.WeakSet[Any] = weakref.WeakSet()


def watch_train(torch: Any) -> None:
    train = torch.nn.Module.train

    @functools.wraps(train)
    def watched(module: Any, mode: bool = True) -> Any:
        if mode and module.__hash__:
            set_to_train.add(module)
        return train(module, mode)

    torch.nn.Module.train = watched


class ImportWatcher:
    """Seeds a library as soon as it is imported, and watches PyTorch's `train`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in SEEDERS:
            return None
        specs = (other.find_spec(name, path) for other in sys.meta_path if other is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def start(module: ModuleType) -> None:
            execute(module)
            SEEDERS[name](sys.modules[name])
            if name == "torch":
                watch_train(sys.modules[name])

        spec.loader.exec_module = start  # type: ignore[method-assign]
        return spec


def enable_jax_fp64() -> None:
    """Enabled only on demand, because it also changes the random numbers that JAX draws."""
    os.environ["JAX_ENABLE_X64"] = "1"
    if "jax" in sys.modules:
        sys.modules["jax"].config.update("jax_enable_x64", True)


def device_variables(load: Load) -> dict[str, str]:
    if load.gpu:
        # With cuda named first, JAX fails where it would fall back to the CPU.
        variables = {"CUDA_VISIBLE_DEVICES": load.gpu, "JAX_PLATFORMS": "cuda,cpu"}
        if load.dtype == "fp32":
            variables["NVIDIA_TF32_OVERRIDE"] = "0"
        return variables
    threads = str(load.threads)
    return {
        "CUDA_VISIBLE_DEVICES": "",
        "JAX_PLATFORMS": "cpu",
        "OMP_NUM_THREADS": threads,
        "PJRT_NPROC": threads,
        "TF_NUM_INTRAOP_THREADS": threads,
        "TF_NUM_INTEROP_THREADS": threads,
        # Inductor's pool would start beside the first samples, on their cores.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def plain_path(folder: str) -> str:
    """Inductor puts its cache's path in the C++ compiler's command line without quoting it."""
    if shlex.quote(folder) == folder:
        return folder
    return f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_RDONLY | os.O_DIRECTORY)}"


def cache_variables(load: Load) -> dict[str, str]:
    xla_cache = f'--tf_xla_persistent_cache_directory="{load.cache_dir}/tensorflow"'
    return {
        "TORCHINDUCTOR_CACHE_DIR": f"{plain_path(load.cache_dir)}/inductor",
        "TRITON_CACHE_DIR": f"{load.cache_dir}/triton",
        "JAX_COMPILATION_CACHE_DIR": f"{load.cache_dir}/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "TF_XLA_FLAGS": f"{xla_cache} {os.environ.get('TF_XLA_FLAGS', '')}",
    }


def configure(load: Load) -> None:
    os.makedirs(load.cache_dir, exist_ok=True)
    if load.dtype == "tf32":
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
    os.environ.update(device_variables(load), **cache_variables(load))
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TF_FORCE_GPU_ALLOW_GROWTH="true")
    # Without preallocation JAX still stops at three quarters of the GPU. It refuses to start
    # where both names of this setting are used.
    if "XLA_CLIENT_MEM_FRACTION" not in os.environ:
        os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.95")
    sys.meta_path.insert(0, ImportWatcher())
    seed()
