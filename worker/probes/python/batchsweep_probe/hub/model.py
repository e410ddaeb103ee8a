"""Builds a hub model and a sample for it, from the files that `files` has found."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from .. import sample_file, startup
from ..backends import version
from ..errors import Failed
from ..request import Json
from . import config as configuration
from .config import Axis, HubInput

SAMPLE_ITEMS = 8
# Heads that serve only to pretrain, or that take several texts for an item.
DROPPED_HEADS = ("ForMaskedLM", "ForPreTraining", "ForMultipleChoice")


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """Takes the inputs by name, and leaves caches and the like out of the outputs."""

    def __init__(self, model: Any, keywords: Json) -> None:
        super().__init__()
        self.model = model
        self.keywords = keywords

    def forward(self, **inputs: Any) -> Any:
        outputs = self.model(**inputs, **self.keywords)
        if not isinstance(outputs, Mapping):
            return outputs
        return {name: value for name, value in outputs.items() if torch.is_tensor(value)}


def from_timm(folder: Path, entry: Json) -> Any:
    import timm

    return timm.create_model(f"local-dir:{folder}", pretrained=entry.get("weights") != "random")


def model_class(config: Any, trusted: bool, fallback: str) -> Any:
    import transformers

    name = next(iter(config.architectures or ()), "")
    if trusted and (remote := getattr(config, "auto_map", {})):
        automatic = [key for key, value in remote.items() if str(value).endswith(f".{name}")]
        name = fallback if fallback in automatic or not automatic else automatic[0]
    found = None if name.endswith(DROPPED_HEADS) else getattr(transformers, name, None)
    return found if hasattr(found, "from_pretrained") else getattr(transformers, fallback)


def remark_on_missing(names: list[str], model: Any) -> list[str]:
    """transformers makes up the weights that a checkpoint lacks, which is right only for a few."""
    count = len(model.state_dict())
    lack = f"its checkpoint lacks {len(names)} of the {count} weights of {type(model).__name__}"
    if 2 * len(names) > count:
        raise Failed(f'{lack}, such as {names[0]}; to run without them, set "weights": "random"')
    return [f"Some weights are random: {lack}, such as {names[0]}."] if names else []


def from_transformers(folder: Path, entry: Json, described: Json, remarks: list[str]) -> Any:
    import transformers

    trusted = entry.get("trust_remote_code", False)
    is_built_in = described["model_type"] in transformers.CONFIG_MAPPING
    if "auto_map" in described and not (trusted or is_built_in):
        raise Failed(
            f"{entry['hub']} needs the Python code in its repository; if you trust that, "
            'set "trust_remote_code": true'
        )
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trusted)
    wants_head = entry.get("generate") and configuration.is_causal(described)
    chosen = model_class(config, trusted, "AutoModelForCausalLM" if wants_head else "AutoModel")
    if entry.get("weights") != "random":
        model, loaded = chosen.from_pretrained(
            folder, config=config, trust_remote_code=trusted, output_loading_info=True
        )
        remarks += remark_on_missing(sorted(loaded["missing_keys"]), model)
        return model
    if hasattr(chosen, "from_config"):
        return chosen.from_config(config, trust_remote_code=trusted)
    return chosen(config)


def given_shapes(entry: Json) -> Mapping[str, tuple[int, ...]] | None:
    """Of the arrays in the user's `inputs`, by the inputs' names."""
    given = entry.get("inputs")
    if given is None:
        return None
    given = {"file": given} if isinstance(given, str) else given
    names = {ours.removeprefix("/"): theirs for ours, theirs in given.get("names", {}).items()}
    try:
        arrays = sample_file.open_arrays(given["file"])
    except Failed as failure:
        raise Failed(f"{given['file']}: {failure}") from failure
    return {names.get(name, name): tuple(array.shape) for name, array in arrays.items()}


def make_input(each: HubInput, dims: Mapping[str, int], generator: Any) -> Any:
    shape = [SAMPLE_ITEMS, *(dims[a.name] if isinstance(a, Axis) else a for a in each.shape)]
    if each.vocabulary:
        first = configuration.first_plain_token(each.vocabulary)
        return torch.randint(first, each.vocabulary, shape, generator=generator)
    if each.fill is not None:
        return torch.full(shape, each.fill)
    # Each item has a level of its own, so that items still differ after pooling.
    levels = torch.linspace(-1, 1, SAMPLE_ITEMS).reshape(-1, *[1] * len(each.shape))
    return torch.randn(shape, generator=generator) + levels


class HubModel:
    def __init__(self, entry: Json) -> None:
        os.environ["HF_HUB_OFFLINE"] = "1"
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        self.entry = entry
        self.folder = Path(entry["snapshot"])
        if not self.folder.is_dir():
            raise Failed(f"{self.folder} is not on this host; put HF_HOME on a shared file system")
        self.config = configuration.read(self.folder)
        self.library = configuration.library(self.config)
        self.inputs = configuration.inputs(self.config)
        self.remarks: list[str] = []
        self.dims = {} if entry.get("generate") else self.choose_dims()
        self.versions = {self.library: version(self.library)}
        if "revision" in entry:
            self.versions["revision"] = entry["revision"]

    def choose_dims(self) -> dict[str, int]:
        """From the spec, else from the user's samples, else from the configuration."""
        defaults, chosen = configuration.default_dims(self.inputs), {}
        if unknown := sorted(self.entry.get("dims", {}).keys() - defaults.keys()):
            raise Failed(
                f'dims: it has no axis "{unknown[0]}", but {", ".join(defaults) or "none"}'
            )
        shapes = given_shapes(self.entry)
        if shapes is not None:
            self.inputs = [each for each in self.inputs if each.fill is None or each.name in shapes]
            for each in self.inputs:
                shape = next(iter(shapes.values())) if len(shapes) == 1 else shapes.get(each.name)
                pairs = zip(each.shape[::-1], (shape or ())[::-1])
                chosen.update({axis.name: size for axis, size in pairs if isinstance(axis, Axis)})
        chosen.update(self.entry.get("dims", {}))
        if assumed := [f"{name}={size}" for name, size in defaults.items() if name not in chosen]:
            self.remarks.append(f"Using {', '.join(assumed)}. Set other sizes with `--dim NAME=N`.")
        return {**defaults, **chosen}

    def transformer(self) -> Any:
        """In the checkpoint's precision."""
        startup.seed()
        model = from_transformers(self.folder, self.entry, self.config, self.remarks)
        self.versions["class"] = type(model).__name__
        return model

    def build(self) -> Any:
        """The model and a sample; for generation, the model alone."""
        if self.entry.get("generate") and self.library == "transformers":
            return self.transformer()
        generator = torch.Generator().manual_seed(startup.SEED)
        sample = {each.name: make_input(each, self.dims, generator) for each in self.inputs}
        if self.library == "timm":
            startup.seed()
            return from_timm(self.folder, self.entry).eval(), sample["pixel_values"]
        model = self.transformer().float()
        if "decoder_input_ids" in inspect.signature(model.forward).parameters:
            model = model.get_encoder()
            self.remarks.append("Only its encoder is timed.")
        elif model.can_generate():
            self.remarks.append(
                "One forward pass is timed, which is not how fast it generates. For that, give "
                "`--new-tokens N`, without `dims`, `inputs` or an ONNX backend."
            )
        is_resized = self.dims != configuration.default_dims(self.inputs)
        wanted = {"use_cache": False, "interpolate_pos_encoding": is_resized}
        parameters = inspect.signature(model.forward).parameters
        keywords = {name: value for name, value in wanted.items() if name in parameters}
        return Encoder(model, keywords).eval(), sample
