"""What a `load` request asks for."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from .backends import BACKENDS, Backend
from .errors import Failed, Unsupported

Json = dict[str, Any]

# The dtypes that the probe can cast to, the lowest first, with the frameworks' names for them.
ELEMENT_TYPES = {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "tf32": "float32",
    "fp64": "float64",
}


class Lengths(NamedTuple):
    prompt_tokens: int
    new_tokens: int


@dataclass(frozen=True)
class Load:
    backend: Backend
    model: Json
    options: Json
    dtype: str | None
    gpu: str | None  # its UUID
    threads: int
    memory_limit_bytes: int
    cache_dir: str

    @staticmethod
    def parse(request: Json) -> Load:
        """Makes every check that needs no import."""
        name, model, device = request["backend"], request["model"], request["device"]
        if name not in BACKENDS:
            raise Unsupported(f"the Python probe has no backend {name!r}")
        # Compiled code is for one kind of processor, and a job's nodes share the cache folder.
        device_class = re.sub(r"\W+", "-", device.get("class", ""), flags=re.ASCII)
        load = Load(
            backend=BACKENDS[name],
            model=model,
            options=model.get("options", {}),
            dtype=model.get("dtype"),
            gpu=device["id"] if device["kind"] == "gpu" else None,
            threads=device.get("threads") or 1,
            memory_limit_bytes=int(device.get("memory_limit_bytes", 0)),
            cache_dir=os.path.abspath(os.path.join(request["cache_dir"], "python", device_class)),
        )
        if reason := load.why_unsupported():
            raise Unsupported(f"{name}: {reason}")
        return load

    @property
    def trains(self) -> bool:
        return bool(self.model.get("mode") == "train")

    @property
    def generates(self) -> Lengths | None:
        given = self.model.get("generate")
        return Lengths(given["prompt_tokens"], given["new_tokens"]) if given else None

    def why_unsupported(self) -> str | None:
        is_torch = self.backend.framework == "torch"
        if "python" not in self.model and not ({"bmm", "hub"} & self.model.keys() and is_torch):
            return "it does not run this kind of model"
        if self.trains and not is_torch:
            return "only PyTorch models are trained"
        if self.generates and not is_torch:
            return "only PyTorch models generate"
        if "hub" in self.model and self.dtype not in (*ELEMENT_TYPES, None):
            return f"it does not quantise a model to {self.dtype}"
        if self.model.get("parallel") == "tensor":
            return 'it does not shard a model; use "parallel": "data"'
        if self.backend.gpu_only and not self.gpu:
            return "it needs a GPU"
        if self.dtype == "tf32" and not self.gpu:
            return "tf32 needs a GPU"
        return self.backend.missing() or (self.backend.cpu_only() if self.gpu else None)

    def flag(self, name: str) -> bool:
        value = self.options.get(name, False)
        if not isinstance(value, bool):
            raise Failed(f"options.{name} must be true or false, not {value!r}")
        return value

    def element_type(self) -> str | None:
        """What the probe has to cast floating-point values to, if anything."""
        if self.dtype is None:
            return None
        if self.dtype not in ELEMENT_TYPES:
            raise Unsupported(
                f"the probe casts to {', '.join(ELEMENT_TYPES)} only; for {self.dtype}, "
                'give the model\'s function a "dtype" parameter'
                + (", or name an ONNX backend in its `backends`" if self.dtype == "int8" else "")
            )
        return ELEMENT_TYPES[self.dtype]
