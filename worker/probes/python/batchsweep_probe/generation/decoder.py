"""The steps of a generation for one batch: the prefill, and then a token at a time.

This loop takes the place of `model.generate`, which waits for the device after every token to see
whether to stop, and obeys the checkpoint's settings for sampling, beams and the end of a text. Like
`generate`, it lets the model prepare its own inputs, which covers the architectures' ways with
masks and caches.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..errors import Failed
from ..request import Json
from ..tree import Tensor

CACHE_NAMES = ("past_key_values", "cache_params", "state")  # attention, Mamba, RWKV


def greedy(_step: int, logits: Tensor) -> Tensor:
    return logits.argmax(-1)


class Decoder:
    def __init__(self, model: Any, length: int, static: bool) -> None:
        """`length` counts the prompt and the new tokens. A `static` cache is allocated whole in the
        first prefill, and then keeps its place, as compiled code needs."""
        self.model = self.prefill = self.decode = model
        self.parameters = inspect.signature(model.forward).parameters
        self.cache_name = next((n for n in CACHE_NAMES if n in self.parameters), CACHE_NAMES[0])
        self.static_cache: Any = None
        if static:
            from transformers import StaticCache

            self.static_cache = StaticCache(config=model.config, max_cache_len=length)

    def reset(self) -> None:
        """Must come between two generations."""
        if self.static_cache is not None:
            self.static_cache.reset()

    def step(self, forward: Any, tokens: Tensor, start: int, cache: Any) -> tuple[Tensor, Any]:
        """The logits for what follows `tokens`, whose first has position `start`, and the cache."""
        batch, end = len(tokens), start + tokens.shape[1]
        positions = torch.arange(start, end, device=tokens.device)
        optional = {
            "position_ids": positions.expand(batch, -1).contiguous(),
            "cache_position": positions,
            "logits_to_keep": 1,
        }
        given: Json = {name: value for name, value in optional.items() if name in self.parameters}
        # Nothing is padded, and a model that gets a mask waits for the device to see that.
        if self.static_cache is not None:
            given["attention_mask"] = tokens.new_ones(batch, end)
        given.update({self.cache_name: cache, "use_cache": True, "is_first_iteration": not start})
        inputs = self.model.prepare_inputs_for_generation(tokens, **given)
        inputs.pop("is_first_iteration", None)  # transformers 4 passes it on
        outputs = forward(**inputs, return_dict=True)
        cache = outputs.get(self.cache_name)
        if cache is None:
            raise Failed(f"{type(self.model).__name__} returns no cache")
        if self.static_cache is not None and cache is not self.static_cache:
            raise Failed(f"{type(self.model).__name__} makes a cache of its own")
        return outputs.logits[:, -1], cache

    def tokens(
        self, prompts: Tensor, count: int, choose: Callable[[int, Tensor], Tensor] = greedy
    ) -> Iterator[Tensor]:
        """Yields `count` times a token for each prompt, without waiting for the device."""
        logits, cache = self.step(self.prefill, prompts, 0, self.static_cache)
        yield (token := choose(0, logits))
        # On a GPU, `generate` gives a mixture of experts other kernels for these steps.
        with getattr(self.model, "_optimize_model_for_decode", contextlib.nullcontext)():
            for step in range(1, count):
                start = prompts.shape[1] + step - 1
                logits, cache = self.step(self.decode, token[:, None], start, cache)
                yield (token := choose(step, logits))
