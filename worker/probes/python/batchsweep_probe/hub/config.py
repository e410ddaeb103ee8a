"""What a hub model's config.json says of its inputs. Imports no framework."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from ..errors import Failed
from ..request import Json

SEQUENCE_LENGTH, IMAGE_SIZE, AUDIO_SAMPLES, AUDIO_FRAMES = 128, 224, 16000, 50
SIZE_KEYS = ("vocab_size", "type_vocab_size", "max_position_embeddings", "image_size")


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
    raise Failed(
        f"the inputs of a {config.get('model_type')} model do not follow from its configuration; "
        "give it as a `python` model, with a sample"
    )


def default_dims(found: list[HubInput]) -> dict[str, int]:
    return dict(axis for each in found for axis in each.shape if isinstance(axis, Axis))
