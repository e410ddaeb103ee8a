"""What a hub model's config.json says of its inputs. Imports no framework."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

from ..errors import Failed
from ..request import Json

SEQUENCE_LENGTH, IMAGE_SIZE, AUDIO_SAMPLES, AUDIO_FRAMES = 128, 224, 16000, 50
SIZE_KEYS = ("vocab_size", "type_vocab_size", "max_position_embeddings", "image_size")
CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "n_ctx")

# These are matched against a `model_type`.
DECODERS = re.compile(
    r"(llama|mistral|mixtral|qwen[23](_moe)?|gemma[23]?(_text)?|phi3?|gpt(2|j|_neox?|_bigcode|_oss)"
    r"|opt|bloom|falcon|mpt|olmo[23e]?|granite|starcoder2|smollm3|deepseek_v[23]|mamba2?)$"
)
# Their classes are named as a causal model's, but they have no cache or need more than a text.
LOOKALIKES = re.compile(r"(openai-gpt|xlm|xlnet|whisper|trocr)$|.*blip|kosmos|musicgen|clvp")


class Axis(NamedTuple):
    """One that `dims` can size."""

    name: str
    default: int


class HubInput(NamedTuple):
    name: str
    shape: tuple[int | Axis, ...]  # of one item
    vocabulary: int = 0  # for token ids
    fill: int | None = None  # for a mask or the like, which the model can do without


def read(folder: Path) -> Json:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise Failed(f"cannot read {folder / 'config.json'}: {error}") from error
    if not isinstance(config, dict) or not {"model_type", "architecture"} & config.keys():
        raise Failed("its config.json is not that of a transformers or timm model")
    for key in SIZE_KEYS:
        if isinstance(config.get(key), str):
            raise Failed(f'in its config.json, "{key}" must be a number without quotes')
    return config


def library(config: Json) -> str:
    return "timm" if "architecture" in config else "transformers"


def is_causal(config: Json) -> bool:
    """Whether it is a decoder-only language model with its head, which may also take images."""
    kind, name = str(config.get("model_type")), str((config.get("architectures") or [""])[0])
    if config.get("is_encoder_decoder") or LOOKALIKES.match(kind):
        return False
    if "bert" in kind and not config.get("is_decoder"):
        return False
    if name.endswith("ForConditionalGeneration"):
        return bool({"text_config", "vision_config"} & config.keys())
    return name.endswith(("ForCausalLM", "LMHeadModel")) if name else bool(DECODERS.match(kind))


def context_tokens(config: Json) -> int:
    """The most that a prompt and its new tokens may be together; 0 if that is not known."""
    config = config.get("text_config") or config
    stated = next((config[key] for key in CONTEXT_KEYS if type(config.get(key)) is int), 0)
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type")) in ("yarn", "dynamic"):  # added to stretch it
        trained = rope.get("original_max_position_embeddings") or stated
        stated = max(stated, int(trained * (rope.get("factor") or 1)))
    return max(stated, 0)


def first_plain_token(vocabulary: int) -> int:
    """Lower ids are often padding and the like."""
    return min(5, vocabulary // 2)


def text_inputs(config: Json) -> list[HubInput]:
    longest = config.get("max_position_embeddings") or config.get("n_positions") or 0
    if 0 < longest <= SEQUENCE_LENGTH + 1 and "roberta" in config.get("model_type", ""):
        longest -= 2  # its positions start after the padding's
    default = min(longest, SEQUENCE_LENGTH) if longest > 0 else SEQUENCE_LENGTH
    shape = (Axis("sequence_length", default),)
    found = [
        HubInput("input_ids", shape, vocabulary=config["vocab_size"]),
        HubInput("attention_mask", shape, fill=1),
    ]
    has_types = (config.get("type_vocab_size") or 0) > 1
    return [*found, HubInput("token_type_ids", shape, fill=0)] if has_types else found


def image_input(channels: int, size: int | list[int]) -> HubInput:
    height, width = size if isinstance(size, list) else (size, size)
    return HubInput("pixel_values", (channels, Axis("height", height), Axis("width", width)))


def speech_input(config: Json) -> HubInput | None:
    if "conv_stride" in config:  # wav2vec 2.0 and its kin take the waveform
        return HubInput("input_values", (Axis("audio_samples", AUDIO_SAMPLES),))
    if features := config.get("feature_projection_input_dim"):
        return HubInput("input_features", (Axis("frames", AUDIO_FRAMES), features))
    bins = config.get("num_mel_bins")
    if bins and "max_source_positions" in config:  # Whisper, whose convolutions halve the frames
        return HubInput("input_features", (bins, 2 * config["max_source_positions"]))
    if bins and "max_length" in config:  # a spectrogram transformer
        return HubInput("input_values", (config["max_length"], bins))
    return None


def inputs(config: Json) -> list[HubInput]:
    """Of an encoder-decoder model, the encoder's."""
    if library(config) == "timm":
        described = config.get("pretrained_cfg", config)
        channels, *size = described.get("input_size", (3, IMAGE_SIZE, IMAGE_SIZE))
        return [image_input(config.get("model_args", {}).get("in_chans", channels), size)]
    if isinstance(config.get("encoder"), dict):
        return inputs(config["encoder"])
    if "text_config" in config and "vision_config" in config:  # as CLIP, and with its defaults
        text = {"vocab_size": 32000, "max_position_embeddings": 64, **config["text_config"]}
        return text_inputs(text) + inputs({"num_channels": 3, **config["vision_config"]})
    if speech := speech_input(config):
        return [speech]
    if {"num_channels", "image_size", "backbone"} & config.keys():
        return [image_input(config.get("num_channels", 3), config.get("image_size") or IMAGE_SIZE)]
    if "vocab_size" in config:
        return text_inputs(config)
    if is_causal(config):  # which gives only its differences from the defaults
        return text_inputs({"vocab_size": 256, **config.get("text_config", config)})
    raise Failed(
        f"the inputs of a {config.get('model_type')} model do not follow from its configuration; "
        "give it as a `python` model, with a sample"
    )


def default_dims(found: list[HubInput]) -> dict[str, int]:
    return dict(axis for each in found for axis in each.shape if isinstance(axis, Axis))
