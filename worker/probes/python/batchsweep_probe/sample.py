"""The user's sample as a model's arguments, before it is known where the batch is."""

from __future__ import annotations

import dataclasses
import inspect
import numbers
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from . import tree
from .errors import Failed
from .inputs import (
    Input,
    Inputs,
    ItemList,
    Placeholder,
    by_position,
    is_slot,
    quoted,
    renamed,
    slots,
)
from .request import Json

# Their items have no axis in common.
UNBATCHABLE = ("PackedSequence", "RaggedTensor", "SparseTensor")
BATCH_SIZE_NAME = re.compile(r"(.*\.)?((n|num)?_?batch|batch_?(size|sz|len)|bsz?)", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Layout:
    """One reading of where the batch is."""

    axes: Mapping[str, int]  # of the tensors that have a batch axis
    lists: Collection[str] = ()  # that have an entry for each item
    is_one_item: bool = False  # then the sample lacks these axes, and they are added


def signature_of(model: Any) -> inspect.Signature | None:
    # A PyTorch module and a Keras layer take any arguments, and pass them on to these methods.
    function = getattr(model, "forward", None) or getattr(model, "call", None) or model
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def parameters_of(model: Any) -> list[inspect.Parameter]:
    """Those that have a name of their own, unlike *args."""
    signature = signature_of(model)
    found = signature.parameters.values() if signature else ()
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def accepts(signature: inspect.Signature, *arguments: Any, **keywords: Any) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def takes_one_argument(model: Any, arguments: Any) -> bool:
    """Whether it takes the whole dict or tuple, as a Keras model with several inputs does."""
    signature = signature_of(model)
    if signature is None or not accepts(signature, arguments):
        return False
    if isinstance(arguments, dict):
        return not accepts(signature, **{str(key): value for key, value in arguments.items()})
    # Keras would take the second input for its `training` flag.
    is_keras = hasattr(model, "compute_dtype") and hasattr(model, "call")
    second = list(signature.parameters)[1:2]
    is_flag = is_keras and second == ["training"] and bool(slots(arguments[1:2]))
    return is_flag or (len(arguments) > 1 and not accepts(signature, *arguments))


def is_tensor_like(_name: str, value: object) -> bool:
    return tree.is_tensor(value) or type(value).__name__ in UNBATCHABLE


def to_input(name: str, tensor: Any) -> Any:
    if type(tensor).__name__ in UNBATCHABLE or tree.is_ragged(tensor):
        raise Failed(
            f'input "{name}" is a {type(tensor).__name__} whose items share no axis, so it cannot '
            "be batched; pass the padded tensor and the lengths, and pack them inside the model"
        )
    # Only TensorFlow has tensors of strings.
    if tree.element_type(tensor) == "string" and "tensorflow" not in sys.modules:
        return tensor.tolist()
    return Input.of(name, tensor)


def is_uniform_list(name: str, value: object) -> bool:
    """Whether it may have an entry for each item. The outermost tuple is the call's arguments."""
    if not name or not isinstance(value, (list, tuple)) or hasattr(value, "_fields") or not value:
        return False
    return tree.holds_only(value, numbers.Real) or (
        value[0] is not None and tree.holds_only(value, type(value[0]))
    )


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_within(name: str, key: str) -> bool:
    return f"{name}.".startswith(f"{key}.")


def with_axis(each: Input, axis: int) -> Input:
    values = each.read(...)[(*[slice(None)] * axis, None)]
    return dataclasses.replace(each.holding(values), axis=axis)


class Sample:
    def __init__(self, model: Callable[..., Any], sample: Any, entry: Json) -> None:
        """`entry` is the model's entry in the spec."""
        arguments = sample if isinstance(sample, (tuple, Mapping)) else (sample,)
        self.template = tree.replace(arguments, to_input, is_tensor_like, objects=True)
        self.is_one_argument = takes_one_argument(model, self.template)
        parameters = parameters_of(model)
        is_spread = isinstance(arguments, tuple) and not self.is_one_argument
        self.aliases = {
            str(position): each.name
            for position, each in enumerate(parameters[: len(arguments) if is_spread else 0])
            if each.kind != each.KEYWORD_ONLY
        }
        self.keywords: Json = {}
        self.constant: set[str] = set()  # inputs in which every item is the first
        if entry.get("constants"):
            from . import constants

            optional = [each.name for each in parameters if each.default is not each.empty]
            self.template, self.keywords = constants.apply(
                entry["constants"], self.template, self.aliases, optional
            )
        fixed = {by_position(name, self.aliases) for name in entry.get("constants") or ()}
        self.size_arguments: dict[str, int] = {
            name: value
            for name, value in self.leaves(lambda n, v: is_slot(n, v) or is_integer(v))
            if is_integer(value)
            and BATCH_SIZE_NAME.fullmatch(renamed(name, self.aliases))
            and name not in fixed
        }
        self.tensors: list[Input] = slots(self.template)
        self.lists: dict[str, Any] = {
            name: value
            for name, value in self.leaves(lambda n, v: is_slot(n, v) or is_uniform_list(n, v))
            if not isinstance(value, Input)
        }
        self.batch_dim: Any = entry.get("batch_dim")
        if isinstance(self.batch_dim, dict):
            self.batch_dim = {by_position(n, self.aliases): a for n, a in self.batch_dim.items()}
        self.given_axes = self.read_batch_dim({name for name, _ in tree.leaves(arguments)})

    def leaves(self, is_leaf: tree.IsLeaf) -> list[tuple[str, Any]]:
        return tree.leaves(self.template, is_leaf, objects=True)

    def quoted(self, names: Iterable[str]) -> str:
        return quoted(names, self.aliases)

    def is_random_key(self, each: Input) -> bool:
        """Whether it looks like a raw key of JAX, or the seed of a stateless op of TensorFlow."""
        is_named = re.search("seed|rng", renamed(each.name, self.aliases).lower())
        is_key = each.element_type == "uint32" or (is_named and "int" in each.element_type)
        return bool(is_key) and each.shape == (2,) and len(self.tensors) > 1

    def following(self, layout: Layout) -> list[str]:
        """The arguments that give the batch size: those named so that equal the sample's."""
        sizes = [len(self.lists[name]) for name in layout.lists] + [
            1 if layout.is_one_item else each.shape[layout.axes[each.name]]
            for each in self.tensors
            if each.name in layout.axes
        ]
        return [name for name, value in self.size_arguments.items() if value in sizes]

    def key_for(self, name: str) -> str | None:
        """An entry of `batch_dim` covers what is nested under its name; the longest wins."""
        keys = self.batch_dim if isinstance(self.batch_dim, dict) else ()
        return max((key for key in keys if is_within(name, key)), key=len, default=None)

    def read_batch_dim(self, outside_objects: set[str]) -> dict[str, int | None]:
        """The axes that the spec decides. In an object, those are only the ones that it names."""
        names = [*self.lists, *(each.name for each in self.tensors)]
        for named in self.batch_dim if isinstance(self.batch_dim, dict) else ():
            if not any(is_within(name, named) for name in names):
                raise Failed(
                    f'"batch_dim" names {self.quoted([named])}, '
                    f"but the inputs are {self.quoted(names)}"
                )
        default = 0 if isinstance(self.batch_dim, dict) else self.batch_dim
        axes: dict[str, int | None] = {}
        for each in self.tensors:
            key = self.key_for(each.name)
            is_guessed = each.name not in outside_objects or self.is_random_key(each)
            if key is None and (default is None or is_guessed):
                continue
            axis = default if key is None else self.batch_dim[key]
            if not each.shape and key != each.name:
                axis = None
            if axis is not None and not 0 <= axis < len(each.shape):
                raise Failed(
                    f'"batch_dim" is {axis} for input {self.quoted([each.name])}, '
                    f"whose shape is {list(each.shape)}"
                )
            axes[each.name] = axis if axis is None else int(axis)
        return axes

    def inputs(self, layout: Layout, template: Any = None) -> Inputs:
        """`template` may stand in for the sample's own."""
        following = self.following(layout)

        def arrange(name: str, value: Any) -> Any:
            if name in following:
                return Placeholder.BATCH_SIZE
            if name in layout.lists:
                return ItemList(name, value, name in self.constant)
            value = dataclasses.replace(
                value, is_constant=value.is_constant or name in self.constant
            )
            if name in layout.axes and layout.is_one_item:
                return with_axis(value, layout.axes[name])
            return dataclasses.replace(value, axis=layout.axes.get(name))

        arranged = tree.replace(
            template or self.template,
            arrange,
            lambda name, value: name in layout.lists or name in following or is_slot(name, value),
            objects=True,
        )
        arguments = (arranged,) if self.is_one_argument else arranged
        return Inputs(arguments, "sample", self.aliases, self.keywords)

    def call(self, model: Callable[..., Any]) -> Any:
        """Calls the model with the sample as the user gave it."""
        batch = self.inputs(Layout({})).batch(1)
        return batch.bind(model, (each.read(...) for each in batch.all))()
