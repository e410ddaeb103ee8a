"""The user's sample as a model's arguments, before it is known where the batch is."""

from __future__ import annotations

import dataclasses
import inspect
import numbers
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

from . import tree
from .errors import Failed
from .inputs import Input, Inputs, ItemList, is_slot, quoted, slots
from .request import Json

# Their items have no axis in common.
UNBATCHABLE = ("PackedSequence", "RaggedTensor", "SparseTensor")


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
        signature = None if self.is_one_argument else signature_of(model)
        names = signature.parameters if signature and isinstance(self.template, tuple) else ()
        self.aliases = {str(position): name for position, name in enumerate(names)}
        self.constant: set[str] = set()  # inputs in which every item is the first
        if entry.get("constants"):
            from . import constants

            self.template = constants.apply(entry["constants"], self.template, self.aliases)
        self.tensors: list[Input] = slots(self.template)
        self.lists: dict[str, Any] = {
            name: value
            for name, value in self.leaves(lambda n, v: is_slot(n, v) or is_uniform_list(n, v))
            if not isinstance(value, Input)
        }
        self.batch_dim: Any = entry.get("batch_dim")
        self.given_axes = self.read_batch_dim({name for name, _ in tree.leaves(arguments)})

    def leaves(self, is_leaf: tree.IsLeaf) -> list[tuple[str, Any]]:
        return tree.leaves(self.template, is_leaf, objects=True)

    def key_for(self, name: str) -> str | None:
        """An entry of `batch_dim` covers what is nested under its name; the longest wins."""
        keys = self.batch_dim if isinstance(self.batch_dim, dict) else ()
        return max((key for key in keys if is_within(name, key)), key=len, default=None)

    def read_batch_dim(self, outside_objects: set[str]) -> dict[str, int | None]:
        """The axes that the spec decides. In an object, those are only the ones that it names."""
        names = [*self.lists, *(each.name for each in self.tensors)]
        for named in self.batch_dim if isinstance(self.batch_dim, dict) else ():
            if not any(is_within(name, named) for name in names):
                raise Failed(f'"batch_dim" names "{named}", but the inputs are {quoted(names)}')
        default = 0 if isinstance(self.batch_dim, dict) else self.batch_dim
        axes: dict[str, int | None] = {}
        for each in self.tensors:
            key = self.key_for(each.name)
            if key is None and (default is None or each.name not in outside_objects):
                continue
            axis = default if key is None else self.batch_dim[key]
            if not each.shape and key != each.name:
                axis = None
            if axis is not None and not 0 <= axis < len(each.shape):
                raise Failed(
                    f'"batch_dim" is {axis} for input "{each.name}", '
                    f"whose shape is {list(each.shape)}"
                )
            axes[each.name] = axis if axis is None else int(axis)
        return axes

    def inputs(self, layout: Layout, template: Any = None) -> Inputs:
        """`template` may stand in for the sample's own."""

        def arrange(name: str, value: Any) -> Any:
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
            lambda name, value: name in layout.lists or is_slot(name, value),
            objects=True,
        )
        return Inputs((arranged,) if self.is_one_argument else arranged, "sample", self.aliases)

    def call(self, model: Callable[..., Any]) -> Any:
        """Calls the model with the sample as the user gave it."""
        batch = self.inputs(Layout({})).batch(1)
        return batch.bind(model, (each.read(...) for each in batch.all))()
