"""PyTorch through torch.compile and Inductor."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import torch._dynamo
import torch._inductor
import torch._inductor.config
from torch._dynamo.callback import callback_handler
from torch._dynamo.utils import counters

from ..engine import Bind
from ..errors import Failed, Unsupported
from ..gpu import MULTIPROCESSOR_COUNT
from ..inputs import Batch
from ..request import Json
from .torch_eager import TorchEager

# Where the graph breaks, a function that many layers share is compiled once for each of them.
MAX_COMPILATIONS = 1024

# The limits of Inductor's Triton templates. The one for bmm puts the batch on a grid's second axis.
TRITON_MIN_SMS = 68
TRITON_MAX_PRODUCTS = 65535

# Dynamo would fall back to eager mode after an error or at its limit. Releases differ in the names.
DYNAMO_SETTINGS = {
    "suppress_errors": False,
    "cache_size_limit": MAX_COMPILATIONS,
    "accumulated_cache_size_limit": MAX_COMPILATIONS,
    "fail_on_cache_limit_hit": True,
    "fail_on_recompile_limit_hit": True,
}


class TorchCompile(TorchEager):
    compiles = True

    def start(self) -> None:
        super().start()
        for name, value in DYNAMO_SETTINGS.items():
            if hasattr(torch._dynamo.config, name):
                setattr(torch._dynamo.config, name, value)
        self.settings = self.inductor_settings()

    def inductor_settings(self) -> Json:
        """torch.compile takes a mode or settings, not both, so the mode is expanded."""
        modes = torch._inductor.list_mode_options()
        mode = self.load.options.get("mode", "default")
        if not isinstance(mode, str) or mode not in modes:
            raise Failed(f"options.mode is {mode!r}; torch.compile has {', '.join(modes)}")
        settings = self.load.options.get("inductor", {})
        if not isinstance(settings, dict):
            raise Failed("options.inductor must be an object of Inductor's settings")
        # For bmm this backend uses ATen only, to contrast with torch-compile-triton.
        products = {"max_autotune_gemm_backends": "ATEN"} if "bmm" in self.load.model else {}
        return {**modes[mode], **products, **settings}

    def release(self) -> None:
        torch._dynamo.reset()
        counters.clear()
        super().release()
        # The C++ compiler inherits the memory limit, and may need more than the model does.
        headroom = contextlib.ExitStack()
        callback_handler.register_start_callback(
            lambda *_: headroom.enter_context(self.compiling())
        )
        callback_handler.register_end_callback(lambda *_: headroom.close())

    def compiled(self) -> Any:
        fullgraph = self.load.flag("fullgraph")
        # A sliding window's cache counts its tokens in an integer, which must not be a constant.
        dynamic = None if self.load.generates else False
        return torch.compile(
            self.model, dynamic=dynamic, fullgraph=fullgraph, options=self.settings
        )

    def compilations(self) -> int:
        return int(counters["stats"]["unique_graphs"])

    def reply_fields(self) -> Json:
        if not self.compilations():
            raise Failed(
                "torch.compile compiled nothing, so this would time eager mode; "
                "unset TORCHDYNAMO_DISABLE, or see TORCH_LOGS=graph_breaks"
            )
        breaks = sum(counters["graph_break"].values())
        return {"notes": {"graphs": self.compilations(), "graph_breaks": breaks}}


class TorchTriton(TorchCompile):
    def start(self) -> None:
        if self.gpu and (count := self.gpu.attribute(MULTIPROCESSOR_COUNT)) < TRITON_MIN_SMS:
            raise Unsupported(
                f"Inductor's Triton products need {TRITON_MIN_SMS} SMs, and this GPU has {count}"
            )
        if self.load.dtype == "fp64":
            raise Unsupported("Inductor has no Triton products for fp64")
        super().start()

    def compile(self, batch: Batch) -> Bind:
        if "bmm" in self.load.model and batch.size > TRITON_MAX_PRODUCTS:
            raise Unsupported(f"Inductor's Triton bmm ends at batch {TRITON_MAX_PRODUCTS}")
        return super().compile(batch)

    def inductor_settings(self) -> Json:
        forced = {"max_autotune_gemm": True, "max_autotune_gemm_backends": "TRITON"}
        if hasattr(torch._inductor.config, "autotune_fallback_to_aten"):
            forced["autotune_fallback_to_aten"] = False
        return {**super().inductor_settings(), **forced}
