"""Answers --convert, for the ONNX probe: see worker/probes/onnx/conversion.c."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import importlib.util
import json
import os
import resource
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from .. import errors
from ..backends import EXPORT_PACKAGES, PRECISION_PACKAGES, install_advice, version
from ..errors import Failed, Unsupported
from ..request import Json
from .cache import ANSWER, Entry

# These decide what a model computes, besides its files. The folder's name is a hash of those, but
# the main file is hashed again here, in case it has been replaced since the run began.
DECISIVE_KEYS = (
    "dims",
    "constants",
    "batch_dim",
    "options",
    "revision",
    "weights",
    "trust_remote_code",
)
DOING = {"export": "the export to ONNX", "inputs": "reading the inputs of the group's source"}


def hash_files(paths: Iterable[Path]) -> str:
    summary = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                summary.update(block)
    return summary.hexdigest()


def function_key(reference: str) -> list[str]:
    """A function in a module counts with its whole package."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        return [name, hash_files([Path(place)])]
    sys.path.insert(0, os.getcwd())
    spec = importlib.util.find_spec(place.partition(".")[0])
    if spec is None:
        raise Failed(f"there is no module {place}")
    folders = spec.submodule_search_locations or ()
    paths = [path for each in folders for path in sorted(Path(each).rglob("*.py"))]
    return [reference, hash_files(paths or [Path(spec.origin or "")])]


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
    described = {key: entry.get(key) or None for key in (*DECISIVE_KEYS, "dtype")}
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


def convert(request: Json, samples: BinaryIO) -> Json:
    step, model = request["step"], request["model"]
    if step in DOING:
        entry = request["entry"] = source_entry(model)
        packages = list(EXPORT_PACKAGES) if step == "export" else ["numpy"]
        require(["torch", *packages] if step == "export" else packages, model)
        packages += ["torch", *(("transformers", "timm") if "hub" in entry else ())]
        module, key = "export", describe(entry)
    else:
        packages = list(PRECISION_PACKAGES)
        require(packages, model)
        request["data"] = samples.read()
        is_exported = "onnx" not in model
        module, key = (
            "precision",
            {
                "file": Path(request["file"]).parent.name
                if is_exported
                else hash_files([Path(request["file"])]),
                "samples": [request.get("samples"), hashlib.sha256(request["data"]).hexdigest()],
                "on_gpu": step == "int8" and request["on_gpu"],
            },
        )
        if step == "int8" and request["on_gpu"] and not request["items"]:
            raise Unsupported("int8 on a GPU must be calibrated; give real samples in `inputs`")
    versions = {name: version(name) for name in packages}
    summary = hashlib.sha256(json.dumps([key, versions], sort_keys=True).encode()).hexdigest()
    folder = Path(request["folder"], f"{step}-{summary[:12]}")

    def work(part: Path) -> Json:
        # The probe's limit is for inference.
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        made: Json = importlib.import_module(f".{module}", __package__).make(request, part)
        return made

    cached = Entry(folder, request["run"], request["seconds"])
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
