"""Models for the frameworks' parts of the GPU check."""


def torch_net():
    import torch
    from torch import nn

    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 10)
    return nn.Sequential(*layers), torch.randn(1, 3, 16, 16)


def llama():
    import transformers

    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=1000, num_hidden_layers=2, **sizes)
    return transformers.LlamaForCausalLM(config)


def jax_layer():
    import jax.numpy as jnp
    import numpy as np

    weights = np.random.randn(4096, 4096).astype("float32") / 64
    return lambda x: jnp.tanh(x @ weights), np.random.randn(1, 4096).astype("float32")


def torch_outer(dims):
    """An item's output takes 4 x side x side bytes."""
    import torch

    return lambda x: x[:, :, None] * x[:, None, :], torch.randn(1, dims["side"])


def jax_outer(dims):
    import numpy as np

    sample = np.random.randn(1, dims["side"]).astype("float32")
    return lambda x: x[:, :, None] * x[:, None, :], sample
