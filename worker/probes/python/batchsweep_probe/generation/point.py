"""One batch size of a model that generates. A sample is a whole generation."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import Any

import torch

from ..engines.torch_eager import TorchEager
from ..errors import Failed
from ..inputs import Item
from ..outputs import MAX_VALUES
from ..point import ALWAYS_COMPILING, MAX_COMPILING_CALLS, Point
from ..request import Json, Lengths
from ..tree import Tensor
from .decoder import Decoder

BRIEF_TOKENS = 4  # the prefill and three steps, for the output check and the least warm-up
MASKED_BELOW = -6e4  # models rule tokens out with their type's lowest number


def comparable(logits: Tensor) -> Tensor:
    """Some of each row's logits, less their mean. Whole rows might not fit beside the largest
    batch. A row's shift changes no probability, and can be most of bf16's error."""
    some = logits[:, :: math.ceil(logits.shape[1] / MAX_VALUES)].double()
    masked = some < MASKED_BELOW
    return (some - some.masked_fill(masked, math.nan).nanmean(1, True)).masked_fill(
        masked, -math.inf
    )


class Generation(Point):
    """The engine's one input holds each item's prompt, and then BRIEF_TOKENS to check it with."""

    def __init__(self, engine: TorchEager, size: int, lengths: Lengths) -> None:
        super().__init__(engine, size)
        self.prompt_tokens, self.new_tokens = lengths
        self.decoder = Decoder(engine.model, sum(lengths), static=engine.compiles)
        self.compiled = engine.compiled()

    def use(self, forward: Any) -> None:
        """As in transformers, the prefill stays eager, since real prompts differ in length; unless
        there is nothing else to compile."""
        if self.new_tokens > 1:
            self.decoder.decode = forward
        else:
            self.decoder.prefill = forward

    def generate(self) -> tuple[float, float]:
        """Milliseconds from an idle device to the first token of every item, and to the last."""
        engine, clock = self.engine, time.perf_counter
        self.restore_inputs()
        prompts = self.tensors[0][:, : self.prompt_tokens]
        self.decoder.reset()
        engine.wait(prompts)
        if engine.gpu:
            engine.gpu.flush_l2()
        start = clock()
        steps = self.decoder.tokens(engine.to_device(prompts), self.new_tokens)
        self.deliver([next(steps)])
        first = end = clock()
        if later := list(steps):
            self.deliver(later)
            end = clock()
        return (first - start) * 1e3, (end - start) * 1e3

    def deliver(self, tokens: list[Tensor]) -> None:
        self.engine.wait(self.engine.to_host(torch.stack(tokens)) if self.transfers else tokens)

    def samples(self, count: int) -> Json:
        first, last = zip(*(self.generate() for _ in range(count)))
        return {"latencies_ms": last, "first_token_ms": first}

    def timing_compilations(self, **inputs: Any) -> Any:
        before, start = self.engine.compilations(), time.perf_counter()
        outputs = self.compiled(**inputs)
        if self.engine.compilations() != before:
            self.compile_ms += (time.perf_counter() - start) * 1e3
        return outputs

    def warm_up(self) -> None:
        """A few steps do for eager mode on a CPU. Otherwise a whole generation comes first: a late
        step may need other compiled code, as when a window has filled, and on a GPU each length of
        the cache brings its own allocations and kernels. CUDA graphs are recorded in a second."""
        engine = self.engine
        self.use(self.timing_compilations)
        for _ in range(engine.compiles + bool(engine.gpu)):
            self.generate()
        for _ in range(MAX_COMPILING_CALLS):
            before = engine.compilations()
            self.outputs = self.forced_logits(self.tensors[0])
            if engine.compilations() == before:
                self.use(self.compiled)
                return
        raise Failed(ALWAYS_COMPILING)

    def forced_logits(self, texts: Tensor) -> list[Tensor]:
        """Those of the prefill, and those of the next steps. Each step is fed the text's own token,
        whichever the model chose, because right models choose differently in a near tie."""
        texts, kept = self.engine.to_device(texts), []

        def forced(step: int, logits: Tensor) -> Tensor:
            kept.append(comparable(logits))
            return texts[:, self.prompt_tokens + step].contiguous()

        self.decoder.reset()
        count = min(BRIEF_TOKENS, self.new_tokens)
        list(self.decoder.tokens(texts[:, : self.prompt_tokens], count, forced))
        return [kept[0], torch.cat(kept[1:], 1)] if kept[1:] else kept

    def infer(self, rest: Item, placed: Mapping[int, Item]) -> Any:
        return self.forced_logits(self.engine.arranged(self.batch.all[0], self.size, rest, placed))
