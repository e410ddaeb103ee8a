"""Calls the function that a spec names, and finds out its model's framework."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from . import startup, tree
from .errors import Failed, Unsupported
from .request import Json, Load
from .sample import Sample

# The packages whose classes identify a framework.
FRAMEWORKS = {"torch": "torch", "tensorflow": "tensorflow", "jax": "jax", "jaxlib": "jax"}
BACKEND_OPTIONS = {"cudnn_benchmark", "flush_l2", "fullgraph", "inductor", "mode", "transfers"}


def import_file(path: Path) -> ModuleType:
    # torch.compile finds a function's globals by importing its module's name.
    name = path.stem.replace(".", "_")
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise Failed(f"there is no file {path}")
    sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def find_function(reference: str) -> tuple[Callable[..., Any], ModuleType]:
    place, _, name = reference.rpartition(":")
    if not place:
        raise Failed(f'"{reference}" must be "file.py:function" or "package.module:function"')
    is_file = place.endswith(".py")
    module = import_file(Path(place).absolute()) if is_file else importlib.import_module(place)
    function = getattr(module, name, None)
    if not callable(function):
        members = inspect.getmembers(module, inspect.isfunction)
        own = ", ".join(key for key, value in members if value.__module__ == module.__name__)
        raise Failed(f'{place} has no function "{name}"; it has {own or "none"}')
    return function, module


def arguments_for(function: Callable[..., Any], load: Load) -> Json:
    """The arguments that the function names: from the spec, else its own defaults, else ours."""
    parameters = inspect.signature(function).parameters
    defaults: Json = {"dtype": "fp32", "dims": {}, "options": {}}
    return {
        name: load.model.get(name, default)
        for name, default in defaults.items()
        if name in parameters
        and (name in load.model or parameters[name].default is inspect.Parameter.empty)
    }


def first_sample(data: Any, unpack: Callable[..., Any] | None) -> Any:
    item = data
    is_sample = tree.is_tensor(data) or isinstance(data, (tuple, list, Mapping, str))
    if isinstance(data, Iterable) and not is_sample:
        item = next(iter(data), None)
        if item is None:
            raise Failed("the dataloader is empty")
    if unpack:
        return unpack(item)
    # PyTorch's DataLoader turns a data set's tuples into lists.
    return tuple(item) if isinstance(item, list) and framework_of([data]) == "torch" else item


def framework_of(values: Iterable[object]) -> str | None:
    for value in values:
        for base in type(value).__mro__:
            if framework := FRAMEWORKS.get(base.__module__.partition(".")[0]):
                return framework
    return None


def source_hash(modules: Iterable[ModuleType | None]) -> dict[str, str]:
    paths = dict.fromkeys(Path(getattr(each, "__file__", None) or "") for each in modules)
    source = b"".join(path.read_bytes() for path in paths if path.is_file())
    return {"source": hashlib.sha256(source).hexdigest()[:16]} if source else {}


def check_varied_options(reference: str, arguments: Json, entry: Json) -> None:
    varied = entry.get("vary", {}).keys() & entry.get("options", {}).keys()
    if (unread := sorted(varied - BACKEND_OPTIONS)) and "options" not in arguments:
        raise Failed(
            f'vary: no backend has the option "{unread[0]}", and {reference} has no "options" '
            "parameter"
        )


def can_generate(model: Any) -> bool:
    """Whether it is a model of transformers with a head for that."""
    return hasattr(model, "can_generate") and bool(model.can_generate())


class UserModel:
    def __init__(self, load: Load) -> None:
        self.reference: str = load.model.get("python") or load.model["hub"]
        self.dtype: str | None = None  # that the function builds its model in
        self.own_dtype: str | None = None  # and would by default
        self.remarks: list[str] = []
        self.versions: dict[str, str] = {}
        self.unpack: Callable[..., Any] | None = None
        made = self.from_function(load) if "python" in load.model else self.from_hub(load)
        self.model: Any = made  # generation takes it as it comes, and makes its own prompts
        if not load.generates:
            self.model, sample = self.model_and_sample(made)
            self.sample = Sample(self.model, sample, load.model)

    def from_hub(self, load: Load) -> Any:
        from .hub.model import HubModel

        self.cast_to = load.element_type()
        hub = HubModel(load.model)
        if load.generates:
            # It comes in its checkpoint's type, since a large one may not fit the host in fp32.
            self.cast_to, self.own_dtype = self.cast_to or "float32", "fp32"
        made = hub.build()
        self.remarks, self.versions = hub.remarks, hub.versions
        return made

    def from_function(self, load: Load) -> Any:
        reference = self.reference
        sys.path.insert(0, os.getcwd())
        function, module = find_function(reference)
        self.unpack = find_function(load.model["unpack"])[0] if "unpack" in load.model else None
        # The hash of a file that the spec names is in the curve's fingerprint already.
        if not reference.rpartition(":")[0].endswith(".py"):
            self.versions = source_hash([module, inspect.getmodule(function)])
        arguments = arguments_for(function, load)
        if load.model.get("dims") and "dims" not in arguments:
            raise Unsupported(
                f'{reference} has no "dims" parameter; add one, or give this model "dims": {{}}'
            )
        check_varied_options(reference, arguments, load.model)
        self.dtype = arguments.get("dtype")
        default = getattr(inspect.signature(function).parameters.get("dtype"), "default", None)
        self.own_dtype = default if isinstance(default, str) else None
        self.cast_to = None if self.dtype else load.element_type()
        if self.dtype == "fp64":
            startup.enable_jax_fp64()
        startup.seed()
        return function(**arguments)

    def model_and_sample(self, made: Any) -> tuple[Any, Any]:
        members = made if isinstance(made, (tuple, list)) else [made]
        has_sample = len(members) == 2 and not any(hasattr(m, "bos_token") for m in members)
        if any(map(can_generate, members)) and not has_sample:
            raise Failed(
                f"{self.reference} gives a language model without a sample; to time how it "
                'generates, set "generate": {"prompt_tokens": 128, "new_tokens": 128}'
            )
        if not (len(members) == 2 and callable(made[0])):
            raise Failed(
                f"{self.reference} must return a callable model and a sample or a dataloader, "
                f"not a {type(made).__name__}"
            )
        return made[0], first_sample(made[1], self.unpack)

    def framework(self) -> str | None:
        """A plain function with a numpy sample may have to be called to find out."""
        tensors = [each.read(...) for each in self.sample.tensors]
        if known := framework_of([self.model, getattr(self.model, "__self__", None), *tensors]):
            return known
        imported = {FRAMEWORKS[name] for name in FRAMEWORKS if name in sys.modules}
        if len(imported) == 1:
            return imported.pop()
        return framework_of(tree.tensors(self.sample.call(self.model)))
