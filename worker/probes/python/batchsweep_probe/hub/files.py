"""Answers --fetch: finds a hub model's files, in a folder or the cache, or downloads them."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from .. import errors
from ..backends import EXPORT_PACKAGES, install_advice
from ..errors import Failed
from ..request import Json
from . import config as configuration

# In order of preference. Both libraries read a .bin file without running its pickled code.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)

Get = Callable[[str], "Path | None"]  # a file of the model by its name; None if there is none


class Absent(Failed):
    """A file is not at hand."""


def require(get: Get, name: str) -> Path:
    if path := get(name):
        return path
    raise Absent(f"it has no {name}")


def weight_files(get: Get) -> list[Path]:
    first = next(filter(None, map(get, WEIGHTS)), None)
    if first is None:
        raise Absent('it has no model.safetensors or pytorch_model.bin; try "weights": "random"')
    if first.suffix != ".json":
        return [first]
    shards = sorted(set(json.loads(first.read_bytes())["weight_map"].values()))
    return [first, *(require(get, shard) for shard in shards)]


class Repository:
    def __init__(self, name: str, revision: str, downloads: bool) -> None:
        if advice := install_advice(["huggingface_hub"]):
            raise Failed(advice)
        self.name, self.revision, self.downloads = name, revision, downloads
        self.folder = require(self.get, "config.json").parent
        self.revision = self.folder.name  # the commit, which every other file then comes from

    def get(self, file: str) -> Path | None:
        import huggingface_hub as hub

        cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        if not self.downloads:
            return None
        try:
            return Path(hub.hf_hub_download(self.name, file, revision=self.revision))
        except hub.errors.LocalEntryNotFoundError as error:
            raise Failed(
                f"its {file} is not in the cache, and cannot be downloaded "
                f"({errors.reason(error.__cause__ or error)}); check the name, or run "
                "`batchsweep check` on a host that has a network and shares the cache (HF_HOME)"
            ) from error
        except hub.errors.EntryNotFoundError:
            return None
        except hub.errors.HfHubHTTPError as error:
            raise Failed(
                f"it cannot be downloaded; check the name and `revision`, and for a gated or "
                f"private model HF_TOKEN ({errors.reason(error)})"
            ) from error

    def get_code(self, config: Json) -> None:
        import huggingface_hub as hub

        if self.downloads:
            hub.snapshot_download(self.name, revision=self.revision, allow_patterns="*.py")
        for reference in config.get("auto_map", {}).values():
            if isinstance(reference, str) and "--" not in reference:
                require(self.get, f"{reference.rpartition('.')[0]}.py")


def find(request: Json) -> Json:
    name, has_weights = request["hub"], request["weights"] != "random"
    folder = Path(request["folder"], Path(name).expanduser())
    answer: Json = {}
    if folder.is_dir():
        if request["revision"] != "main":
            raise Failed("it is a folder, which has no `revision`")
        config = configuration.read(folder)
        files = [folder / "config.json"]
        if has_weights:
            files += weight_files(lambda file: folder / file if (folder / file).exists() else None)
        if request["trust_remote_code"]:
            files += sorted(folder.glob("*.py"))
        answer["files"] = list(map(str, files))
    elif name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise Failed(f"there is no folder {folder}")
    else:
        repository = Repository(name, request["revision"], request.get("download", False))
        folder, answer["revision"] = repository.folder, repository.revision
        config = configuration.read(folder)
        configuration.inputs(config)  # before any weights are downloaded in vain
        if has_weights:
            weight_files(repository.get)
        if request["trust_remote_code"]:
            repository.get_code(config)
    if request["runs_here"]:
        needed = ["torch", configuration.library(config)]
        if install_advice(needed):
            raise Failed(install_advice([*needed, *EXPORT_PACKAGES]))
        if advice := install_advice(EXPORT_PACKAGES):
            answer["warning"] = f"the ONNX backends cannot run it: {advice}"
    dims = configuration.default_dims(configuration.inputs(config))
    answer["causal"] = configuration.is_causal(config)
    answer["context_tokens"] = configuration.context_tokens(config)
    return {**answer, "snapshot": str(folder), "dims": dims}


def answer(request: Json) -> Json:
    try:
        return {"ok": True, **find(request)}
    except Exception as exception:
        is_remote = not Path(request["folder"], Path(request["hub"]).expanduser()).is_dir()
        if isinstance(exception, Absent) and is_remote and not request.get("download"):
            return {"ok": True, "absent": True}
        return errors.reply_for(exception)
