"""Answers `load`: from a model's entry to a session on its backend's engine."""

from __future__ import annotations

import contextlib
import importlib

from . import inputs, memory, startup
from .engine import Engine
from .errors import Unsupported
from .request import ELEMENT_TYPES, Json, Load
from .session import Session
from .user_model import UserModel


def engine_class(load: Load) -> type[Engine]:
    module, _, name = load.backend.engine.partition(".")
    found: type[Engine] = getattr(importlib.import_module(f".engines.{module}", __package__), name)
    return found


def lowest_precision(engine: Engine) -> str | None:
    """A model's own precision, which sets the output check's tolerance."""
    used = {each.element_type for each in engine.inputs.all}
    # This may trace the model. A failure is reported later, when a point runs.
    with contextlib.suppress(Exception):
        used.update(engine.weight_types())
    return next((dtype for dtype, element in ELEMENT_TYPES.items() if element in used), None)


def start_python(load: Load) -> tuple[Session, Json]:
    user = UserModel(load)
    found = inputs.from_sample(user.sample, load.model.get("batch_dim", 0))
    framework = user.framework(found)
    if framework != load.backend.framework:
        raise Unsupported(
            f"{load.model['python']} gives no {load.backend.framework} model"
            + (f", but one for {framework}" if framework else "")
        )
    if "inputs" in load.model:
        from . import sample_file

        found = sample_file.apply(load.model["inputs"], found)
    engine = engine_class(load)(load, user.model, found, user.cast_to)
    reply: Json = {"versions": {**load.backend.versions(), **user.versions()}}
    if dtype := load.dtype or user.dtype or lowest_precision(engine):
        reply["dtype"] = dtype
    return Session(engine, {}), reply


def start_bmm(load: Load) -> tuple[Session, Json]:
    element_type = load.element_type() or "float32"
    from .engines import torch_bmm

    m, k, n = (load.model["bmm"][key] for key in "mkn")
    engine = engine_class(load)(load, torch_bmm.product, torch_bmm.inputs(m, k, n), element_type)
    reply = {"versions": load.backend.versions(), "dtype": load.dtype or "fp32"}
    return Session(engine, torch_bmm.work(m, k, n, element_type)), reply


def start(load: Load) -> tuple[Session, Json]:
    startup.configure(load)
    with memory.limited_after(load.memory_limit_bytes, "loading the model"):
        return start_python(load) if "python" in load.model else start_bmm(load)
