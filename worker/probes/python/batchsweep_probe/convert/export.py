"""Builds a model as the Python probe does, and stores its inputs and its export to ONNX."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path

from .. import loading, startup
from ..backends import BACKENDS
from ..errors import Failed
from ..request import Json, Load
from ..user_model import UserModel
from . import items, own_files

PLAIN_BACKENDS = {"torch": "torch-eager", "jax": "jax", "tensorflow": "tensorflow"}


def make(request: Json, folder: Path) -> Json:
    entry = request["entry"]
    load = Load(
        backend=BACKENDS["torch-eager"],
        model=entry,
        options={},
        dtype=entry.get("dtype"),
        gpu=None,
        threads=request["threads"],
        memory_limit_bytes=0,
        cache_dir=os.path.join(request["folder"], "python"),
    )
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    startup.configure(load)
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu  # for a function that builds its model there
    with own_files.watching(entry) as names:
        user = UserModel(load)
    stamps = own_files.stamps(names if "python" in entry else (), entry)
    framework, exports = user.framework(), request["step"] == "export"
    if framework is None or (exports and framework != "torch"):
        raise Failed(f"{user.reference} gives no PyTorch model")
    load = dataclasses.replace(load, backend=BACKENDS[PLAIN_BACKENDS[framework]])
    engine, found = loading.start_engine(load, user, None)
    answer = {"versions": user.versions, "own_files": stamps, **items.save(engine, folder)}
    if not exports:
        return answer
    from . import torch_export

    exported = torch_export.export(engine, found, folder)
    versions = {**answer["versions"], **exported["versions"]}
    warning = loading.warning(user, engine, found.remarks)
    return {**answer, **exported, "versions": versions, **warning}
