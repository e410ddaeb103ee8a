"""Tiny causal language models with random weights, some with faults."""

import torch
import transformers

VOCABULARY, WINDOW = 200, 9
# Each architecture takes those of these that it knows. Weights this large make the context matter.
SIZES = {
    **dict.fromkeys(["hidden_size", "n_embd", "d_model", "word_embed_proj_dim"], 32),
    **dict.fromkeys(["num_hidden_layers", "n_layer", "num_layers", "num_key_value_heads"], 2),
    **dict.fromkeys(["num_attention_heads", "n_head", "num_heads"], 4),
    **dict.fromkeys(["intermediate_size", "ffn_dim"], 64),
    "head_dim": 8,
    "vocab_size": VOCABULARY,
    "initializer_range": 0.1,
}


def config(kind="llama", **changes):
    defaults = transformers.AutoConfig.for_model(kind).to_dict()
    sizes = {key: size for key, size in SIZES.items() if key in defaults}
    if defaults.get("sliding_window"):
        sizes["sliding_window"] = WINDOW
    return transformers.AutoConfig.for_model(kind, **{**sizes, **changes})


def causal(kind="llama", **changes):
    return transformers.AutoModelForCausalLM.from_config(config(kind, **changes))


def near_ties():
    """Tokens come in twins. Which of two wins depends on the batch size and on the compiler."""
    model = causal(num_hidden_layers=1)
    model.lm_head.weight.data[1::2] = model.lm_head.weight.data[::2]

    def rounding(_head, _inputs, logits):
        favoured = (len(logits) > 1) != torch.compiler.is_compiling()
        return logits + 1e-5 * (torch.arange(VOCABULARY) % 2 == favoured)

    model.lm_head.register_forward_hook(rounding)
    return model, {"input_ids": torch.ones(1, 4, dtype=int)}


def faulty(options):
    """The prefill is always right."""
    model = causal()

    def damage(_model, _arguments, keywords):
        for layer in getattr(keywords.get("past_key_values"), "layers", ()):
            if options["fault"] == "forgets":
                layer.values = torch.zeros_like(layer.values)
            elif options["fault"] == "mixes":
                layer.values = layer.values[:1].expand_as(layer.values)

    model.register_forward_pre_hook(damage, with_kwargs=True)
    return model


def large_cache():
    """Each step adds 1 MiB for each item to the cache."""
    model = causal(num_hidden_layers=1)

    def grow(_model, _arguments, outputs):
        ballast = vars(outputs.past_key_values).setdefault("ballast", [])
        ballast.append(torch.ones(len(outputs.logits), 2**18))

    model.register_forward_hook(grow)
    return model
