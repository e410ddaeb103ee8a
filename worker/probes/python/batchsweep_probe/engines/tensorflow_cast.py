"""Gives a traced TensorFlow function another precision, whatever kind of object the model is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ..tree import Tensor


def retype(element: int, dtype: Any) -> int:
    return int(dtype.as_datatype_enum) if element and tf.as_dtype(element).is_floating else element


def rename(function: Any, dtype: Any) -> None:
    """The cast copy needs a new name, because the original is still registered."""
    function.name += f"_{dtype.name}"


def retype_attribute(attribute: Any, dtype: Any) -> None:
    if attribute.HasField("type"):
        attribute.type = retype(attribute.type, dtype)
    elif attribute.HasField("func"):
        rename(attribute.func, dtype)
    elif attribute.HasField("tensor") and tf.as_dtype(attribute.tensor.dtype).is_floating:
        values = tf.make_ndarray(attribute.tensor).astype(dtype.as_numpy_dtype)
        attribute.tensor.CopyFrom(tf.make_tensor_proto(values))
    elif attribute.HasField("list"):
        attribute.list.type[:] = [retype(element, dtype) for element in attribute.list.type]
        for function in attribute.list.func:
            rename(function, dtype)


def keep_statistics_in_fp32(node: Any, nodes: Any, dtype: Any, output: str) -> None:
    """Fused batch normalisation takes its statistics only in fp32."""
    node.attr["U"].type = tf.float32.as_datatype_enum
    for index in range(1, 5):
        cast = nodes.add(name=f"{node.name}/fp32_{index}", op="Cast", input=[node.input[index]])
        cast.attr["SrcT"].type = dtype.as_datatype_enum
        cast.attr["DstT"].type = tf.float32.as_datatype_enum
        node.input[index] = cast.name + output


def retype_nodes(nodes: Any, dtype: Any, cast_output: str) -> None:
    """`cast_output` is the suffix that names a Cast node's result."""
    for node in list(nodes):
        node.ClearField("experimental_type")
        for attribute in node.attr.values():
            retype_attribute(attribute, dtype)
        if node.op == "FusedBatchNormV3":
            keep_statistics_in_fp32(node, nodes, dtype, cast_output)


def retype_graph(graph: Any, dtype: Any) -> None:
    retype_nodes(graph.node, dtype, ":0")
    for function in graph.library.function:
        retype_nodes(function.node_def, dtype, ":y:0")
        rename(function.signature, dtype)
        for argument in (*function.signature.input_arg, *function.signature.output_arg):
            argument.type = retype(argument.type, dtype)
            for content in argument.handle_data:
                content.dtype = retype(content.dtype, dtype)


def cast_weights(function: Any, dtype: Any) -> list[Tensor]:
    """Copies of the variables and the constants that the function has captured."""
    variables = {id(variable.handle): variable for variable in function.variables}
    weights = []
    for captured in function.captured_inputs:
        variable = variables.get(id(captured))
        if variable is not None and variable.dtype.is_floating:
            weights.append(tf.Variable(tf.cast(variable, dtype)).handle)
        else:
            weights.append(tf.cast(captured, dtype) if captured.dtype.is_floating else captured)
    return weights


def open_inputs(graph: Any, function: Any) -> list[str]:
    """Turns each placeholder into an Identity of a named input: XLA refuses even unused ones."""
    names = {tensor.op.name: f"given_{index}:0" for index, tensor in enumerate(function.inputs)}
    for node in graph.node:
        if node.name in names:
            element = node.attr["dtype"].type
            node.ClearField("attr")
            node.op, node.attr["T"].type = "Identity", element
            node.input.append(names[node.name])
    return list(names.values())


def retyped(function: Any, dtype: Any) -> Callable[..., Any]:
    """A function to trace, in which every floating-point value is a `dtype`."""
    graph = function.graph.as_graph_def()
    retype_graph(graph, dtype)
    weights = cast_weights(function, dtype)
    inputs = open_inputs(graph, function)
    # Only an import outside a trace makes the library's functions known to the runtime.
    tf.graph_util.import_graph_def(tf.compat.v1.GraphDef(library=graph.library))
    outputs = [tensor.name for tensor in function.outputs]

    def call(*tensors: Tensor) -> Any:
        given = dict(zip(inputs, [*tensors, *map(tf.identity, weights)]))
        return tf.graph_util.import_graph_def(graph, given, outputs)

    return call
