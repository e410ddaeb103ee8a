"""The real llama.cpp for tests and benchmarks: where it is, and models in its file format."""

import os
from pathlib import Path

import numpy as np
from harness import ROOT

DEPS = Path(os.environ.get("BATCHSWEEP_DEPS", ROOT / ".deps"))
BIN = Path(os.environ.get("BATCHSWEEP_LLAMA_CPP") or DEPS / "llama.cpp") / "bin"

TINY = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "max_position_embeddings": 256,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
}


def server_command(model, *more):
    where = ["--host", "127.0.0.1", "--port", "{port}", "--offline", "--no-webui"]
    words = [BIN / "llama-server", "--model", model, "--threads", "{threads}", *where, *more]
    return list(map(str, words))


def write_gguf(path, config, weights, add_vocabulary):
    """An fp32 Llama model from transformers' `config`, and `weights` under GGUF's names."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer)
    for name, values in weights.items():
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_tiny(path):
    """Random weights. The vocabulary is the 256 bytes, and special tokens that give no text."""
    from gguf import TokenType

    special = ["<s>", "</s>", *(f"<special{index}>" for index in range(30))]
    tokens = ["<unk>", *special, *(f"<0x{byte:02X}>" for byte in range(256))]

    def add_vocabulary(writer):
        writer.add_tokenizer_model("llama")
        writer.add_token_list(tokens)
        writer.add_token_scores([0.0] * len(tokens))
        writer.add_token_types(
            [TokenType.UNKNOWN, *[TokenType.CONTROL] * len(special), *[TokenType.BYTE] * 256]
        )

    width, inner = TINY["hidden_size"], TINY["intermediate_size"]
    layer = {
        **dict.fromkeys(("attn_norm", "ffn_norm"), (width,)),
        **dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (width, width)),
        **dict.fromkeys(("ffn_gate", "ffn_up"), (inner, width)),
        "ffn_down": (width, inner),
    }
    shapes = {
        **dict.fromkeys(("token_embd", "output"), (len(tokens), width)),
        "output_norm": (width,),
        **{
            f"blk.{index}.{name}": shape
            for index in range(TINY["num_hidden_layers"])
            for name, shape in layer.items()
        },
    }
    random = np.random.default_rng(0)
    weights = {f"{name}.weight": random.normal(0, 0.3, shape) for name, shape in shapes.items()}
    weights["output.weight"][-128:] = 0  # llama-server fails on a reply that is no UTF-8
    write_gguf(path, TINY, weights, add_vocabulary)
