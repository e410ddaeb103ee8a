"""A model for transformers.json. With `generate`, a function needs to return no sample."""

from typing import Any


def smollm2() -> Any:
    """Needs transformers, which downloads the weights (270 MB) at the first run."""
    import torch
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M", dtype=torch.float32
    )
