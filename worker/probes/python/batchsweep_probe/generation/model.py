"""Sets a causal language model up for generation, and makes its prompts."""

from __future__ import annotations

import functools
import inspect
import traceback
from typing import Any

import torch

from .. import errors
from ..engines.torch_eager import TorchEager
from ..errors import Failed, Unsupported
from ..gpu import Gpu
from ..hub.config import context_tokens, first_plain_token
from ..inputs import Input, Inputs
from ..request import Lengths, Load
from ..tree import Tensor
from ..user_model import UserModel, can_generate
from .decoder import Decoder
from .point import BRIEF_TOKENS

ITEMS = 2**31  # so that no prompt recurs in a batch
TRIAL = Lengths(2, 2)


def language_model(made: Any, reference: str) -> Any:
    """`made` is the model or a pipeline, alone or beside a tokenizer or a sample."""
    members = made if isinstance(made, (tuple, list)) and made else [made]
    for member in members:
        is_module = isinstance(member, torch.nn.Module)
        model: Any = member if is_module else getattr(member, "model", None)
        if hasattr(model, "get_base_model"):  # PEFT, whose adapters are inside the base model
            model = model.get_base_model()
        if can_generate(model) and not model.config.is_encoder_decoder:
            return model
    raise Failed(
        f"{reference} gives a {type(members[0]).__name__}, but `generate` needs a decoder-only "
        "language model of transformers with its head, as from AutoModelForCausalLM; "
        'to time one forward pass, set "generate": false'
    )


def texts(vocabulary: int, length: int, index: tuple[slice]) -> Tensor:
    """Random tokens, seeded with the item's number."""
    draw = functools.partial(torch.randint, first_plain_token(vocabulary), vocabulary, (length,))
    generator = torch.Generator()
    return torch.stack([draw(generator=generator.manual_seed(i)) for i in range(ITEMS)[index[0]]])


def inputs(vocabulary: int, prompt_tokens: int) -> Inputs:
    length = prompt_tokens + BRIEF_TOKENS
    read = functools.partial(texts, vocabulary, length)
    return Inputs((Input("input_ids", "int64", (ITEMS, length), 0, read),), "generator")


def keep_last_logits(model: Any) -> None:
    """The logits of a whole prompt would often take more memory than its cache."""
    head = model.get_output_embeddings()
    if head is not None and "logits_to_keep" not in inspect.signature(model.forward).parameters:
        head.register_forward_pre_hook(lambda _, given: (given[0][:, -1:], *given[1:]))


def why_not_generating(engine: TorchEager, static: bool) -> str | None:
    # Without this mark, a model may take a static cache and compute nonsense, as GPT-Neo does.
    if static and not getattr(engine.model, "_can_compile_fullgraph", False):
        return f"transformers does not mark {type(engine.model).__name__} as fit for one"
    prompts = engine.tensor(engine.inputs.all[0], 1)[:, : TRIAL.prompt_tokens]
    try:
        list(Decoder(engine.model, sum(TRIAL), static).tokens(prompts, TRIAL.new_tokens))
    except Exception as exception:
        if errors.is_out_of_memory(exception):
            raise
        traceback.print_exc()
        return str(errors.reply_for(exception)["message"])
    return None


def start_engine(
    engine_class: type[Any], load: Load, lengths: Lengths, user: UserModel, gpu: Gpu | None
) -> TorchEager:
    model = language_model(user.model, user.reference)
    config = model.config.get_text_config()
    if 0 < (context := context_tokens(config.to_dict())) < sum(lengths):
        raise Failed(
            f"{user.reference} has a context of {context} tokens, too few for prompt_tokens "
            f"{lengths.prompt_tokens} and new_tokens {lengths.new_tokens}"
        )
    # transformers keeps rotary frequencies in fp32; in 16 bits, late positions get wrong angles.
    frequencies = {name: each for name, each in model.named_buffers() if name.endswith("inv_freq")}
    prompts = inputs(config.vocab_size, lengths.prompt_tokens)
    engine: TorchEager = engine_class(load, model, prompts, user.cast_to, gpu)
    for name, buffer in frequencies.items():
        model.get_buffer(name).data = buffer.to(engine.device)
    keep_last_logits(model)
    if reason := why_not_generating(engine, static=False):
        raise Failed(f"{user.reference} cannot generate: {reason}")
    if engine.compiles and (reason := why_not_generating(engine, static=True)):
        raise Unsupported(f"compiled generation needs a static cache: {reason}")
    return engine
