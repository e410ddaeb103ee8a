"""Answers `load`: from a model's entry to a session on its backend's engine."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Collection

from . import batching, memory, startup
from .backends import version
from .engine import Engine
from .errors import Unsupported
from .gpu import Gpu
from .request import ELEMENT_TYPES, Json, Lengths, Load
from .restart import supervisor
from .session import Session
from .trials import Trial
from .user_model import UserModel


def engine_class(load: Load) -> type[Engine]:
    module, _, name = load.backend.engine.partition(".")
    found: type[Engine] = getattr(importlib.import_module(f".engines.{module}", __package__), name)
    return found


def lowest_of(used: Collection[str]) -> str | None:
    return next((dtype for dtype, element in ELEMENT_TYPES.items() if element in used), None)


def lowest_precision(engine: Engine) -> str | None:
    """A model's own precision, which sets the output check's tolerance."""
    used = {each.element_type for each in engine.inputs.batch(1).all}
    # This may trace the model. A failure is reported later, when a point runs.
    with contextlib.suppress(Exception), supervisor.survivable():
        used.update(engine.weight_types())
    return lowest_of(used)


def start_engine(load: Load, user: UserModel, gpu: Gpu | None) -> tuple[Engine, batching.Batching]:
    """The engine then has the inputs that the model is timed on."""
    likeliest = user.sample.inputs(batching.first_layout(user.sample))
    framework = user.framework()
    if framework != load.backend.framework:
        raise Unsupported(
            f"{user.reference} gives no {load.backend.framework} model"
            + (f", but one for {framework}" if framework else "")
        )
    engine = engine_class(load)(load, user.model, likeliest, user.cast_to, gpu)
    found = batching.find(engine, user.sample)
    engine.inputs = user.sample.inputs(found.layout)
    if "hub" in load.model:
        engine.inputs.source = "generator"
    if "inputs" in load.model:
        from . import sample_file

        constants = load.model.get("constants", ())
        engine.inputs = sample_file.apply(load.model["inputs"], engine.inputs, constants)
    return engine, found


def warning(user: UserModel, engine: Engine, further: list[str]) -> Json:
    remarks = user.remarks + engine.remarks() + further
    return {"warning": " ".join(remarks)} if remarks else {}


def describe(load: Load, user: UserModel, engine: Engine, remarks: list[str]) -> Json:
    """The reply to `load`."""
    versions = {**load.backend.versions(), **user.versions}
    reply: Json = {"versions": versions, **warning(user, engine, remarks)}
    if own := user.own_dtype or (user.cast_to and lowest_of(engine.own_types)):
        reply["own_dtype"] = own
    if "group" in load.model:
        from . import digest

        reply["inputs_digest"] = digest.of(engine.inputs)
    if engine.gpu and engine.keeps_gpu_memory:
        reply["memory_is_total"] = True
    if dtype := load.dtype or user.dtype or lowest_precision(engine):
        reply["dtype"] = dtype
    return reply


def start_python(load: Load, gpu: Gpu | None) -> tuple[Session, Json]:
    user = UserModel(load)
    engine, found = start_engine(load, user, gpu)
    reply = describe(load, user, engine, found.remarks)
    if found.fixed_batch:
        reply["fixed_batch"] = found.fixed_batch
    return Session(engine, {}, found.outlines), reply


def start_generation(load: Load, lengths: Lengths, gpu: Gpu | None) -> tuple[Session, Json]:
    user = UserModel(load)
    from .generation import model, point

    engine = model.start_engine(engine_class(load), load, lengths, user, gpu)
    reply = describe(load, user, engine, [])
    reply["versions"]["transformers"] = version("transformers")
    return Session(engine, {}, {}, functools.partial(point.Generation, lengths=lengths)), reply


def start_bmm(load: Load, gpu: Gpu | None) -> tuple[Session, Json]:
    element_type = load.element_type() or "float32"
    from .engines import torch_bmm

    m, k, n = (load.model["bmm"][key] for key in "mkn")
    inputs = torch_bmm.inputs(m, k, n)
    engine = engine_class(load)(load, torch_bmm.product, inputs, element_type, gpu)
    reply = {"versions": load.backend.versions(), "dtype": load.dtype or "fp32"}
    outlines = Trial(engine, engine.inputs).outlines
    return Session(engine, torch_bmm.work(m, k, n, element_type), outlines), reply


def start(load: Load) -> tuple[Session, Json]:
    startup.configure(load)
    gpu = Gpu(load.gpu, load.flag("flush_l2")) if load.gpu else None
    with memory.limited_after(load.memory_limit_bytes, "loading the model"):
        if load.generates:
            return start_generation(load, load.generates, gpu)
        return start_bmm(load, gpu) if "bmm" in load.model else start_python(load, gpu)
