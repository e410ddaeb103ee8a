"""Answers --convert, for the ONNX probe: see worker/probes/onnx/conversion.c."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import json
import os
import resource
from pathlib import Path
from typing import BinaryIO

from .. import errors
from ..backends import EXPORT_PACKAGES, PRECISION_PACKAGES, install_advice, version
from ..errors import Failed, Unsupported
from ..request import Json
from . import own_files
from .cache import ANSWER, Entry

# These decide what a model computes, besides its files. The folder's name is a hash of those, but
# the main file is hashed again here, in case it has been replaced since the run began.
DECISIVE_KEYS = (
    "dtype",
    "dims",
    "constants",
    "options",
    "revision",
    "weights",
    "trust_remote_code",
)
DOING = {"export": "the export to ONNX", "inputs": "reading the inputs of the group's source"}


def function_key(reference: str) -> list[str]:
    place, _, name = reference.rpartition(":")
    return [name, own_files.hash_files([Path(place)])] if place.endswith(".py") else [reference]


def source_entry(model: Json) -> Json:
    """The entry of the model in Python. A group's source comes with its lists of values."""
    entry = dict(model.get("source", model))
    if "source" in model:
        own = model.get("dims", {})
        entry["dims"] = {name: own.get(name, all[0]) for name, all in entry.get("dims", {}).items()}
        entry.pop("vary", None)
    entry.pop("mode", None)
    if "dtype" in entry:  # other precisions are made from the export
        entry["dtype"] = "fp32"
    return entry


def describe(entry: Json) -> Json:
    described = {key: entry.get(key) or None for key in DECISIVE_KEYS}
    described.update(
        {key: function_key(entry[key]) for key in ("python", "unpack") if key in entry}
    )
    names = entry["inputs"].get("names") if isinstance(entry.get("inputs"), dict) else None
    return {**described, "batch_dim": entry.get("batch_dim"), "names": names}


def require(packages: list[str], model: Json) -> None:
    """A backend that the user has not asked to convert for is only left out."""
    if advice := install_advice(packages):
        is_asked_for = "backends" in model and "onnx" not in model
        raise (Failed if is_asked_for else Unsupported)(f"it must be converted, but {advice}")


def find_entry(request: Json, key: list[object]) -> Entry:
    """Only an export shows which files the model is built from. If those have changed since, their
    present state leads on to another folder, since results may still name the old one."""
    summary = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    folder = Path(request["folder"], f"{request['step']}-{summary[:12]}")
    cached = Entry(folder, request["run"], request["seconds"])
    then = cached.known().get("own_files", {})
    now = own_files.stamps(then, request.get("entry", {}))
    return cached if now == then else find_entry(request, [summary, now])


def versions(packages: list[str]) -> dict[str, str]:
    return {name: version(name) for name in packages}


def export_key(request: Json) -> list[object]:
    entry = request["entry"]
    needed = ["torch", *EXPORT_PACKAGES] if request["step"] == "export" else ["numpy"]
    require(needed, request["model"])
    libraries = ["transformers", "timm"] if "hub" in entry else []
    return [describe(entry), versions([*needed, "torch", *libraries])]


def precision_key(request: Json) -> list[object]:
    require(list(PRECISION_PACKAGES), request["model"])
    on_gpu = request["step"] == "int8" and request["on_gpu"]
    if on_gpu and not request["items"]:
        raise Unsupported("int8 on a GPU must be calibrated; give real samples in `inputs`")
    path = Path(request["file"])
    key = {
        # An export's folder is named by its own key.
        "file": own_files.hash_files([path]) if "onnx" in request["model"] else path.parent.name,
        "samples": [request.get("samples"), hashlib.sha256(request["data"]).hexdigest()],
        "on_gpu": on_gpu,
    }
    return [key, versions(list(PRECISION_PACKAGES))]


def convert(request: Json, samples: BinaryIO) -> Json:
    step = request["step"]
    if step in DOING:
        request["entry"] = source_entry(request["model"])
        module, cached = "export", find_entry(request, export_key(request))
    else:
        request["data"] = samples.read()
        module, cached = "precision", find_entry(request, precision_key(request))
    folder = cached.folder

    def work(part: Path) -> Json:
        # The probe's limit is for inference.
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        made: Json = importlib.import_module(f".{module}", __package__).make(request, part)
        return made

    files = [folder / name for key in ("file", "inputs") if (name := cached.known().get(key))]
    if not all(map(Path.exists, files)):  # as after the user has moved one away to deploy it
        with contextlib.suppress(FileNotFoundError):
            (folder / ANSWER).unlink()
    answer = cached.get(work)
    if not answer["ok"]:
        what = DOING.get(step, f"the conversion to {step}")
        verb = "is not possible" if answer["error"] == "unsupported" else "failed"
        return {**answer, "message": f"{what} {verb}: {answer['message']}"}
    paths = {key: str(folder / answer[key]) for key in ("file", "inputs") if key in answer}
    return {**answer, **paths}


def answer(descriptor: int) -> Json:
    try:
        with os.fdopen(descriptor, "rb") as file:
            return convert(json.loads(file.readline()), file)
    except Exception as exception:
        return errors.reply_for(exception)
