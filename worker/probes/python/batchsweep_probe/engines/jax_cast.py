"""Casts a JAX model through its trace, since the weights in its closure cannot be reached."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import Unsupported
from ..tree import Tensor

# Primitives that only call another traced function, when nothing is differentiated.
CALLS = {"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2"}


def cast(value: Any, dtype: Any) -> Tensor:
    if not jnp.issubdtype(getattr(value, "dtype", type(value)), jnp.floating):
        return value
    if isinstance(value, jax.core.Tracer):
        return value.astype(dtype)
    # Through numpy, or a weight's cast would become part of every inference.
    return np.asarray(value).astype(dtype)


def called_by(equation: Any) -> list[Any]:
    """The traced functions among its parameters, such as a loop's body."""
    groups = (value if type(value) is tuple else [value] for value in equation.params.values())
    return [each for group in groups for each in group if hasattr(each, "eqns")]


def apply(equation: Any, operands: list[Tensor], dtype: Any) -> list[Tensor]:
    primitive, parameters = equation.primitive, dict(equation.params)
    if inner := called_by(equation):
        if primitive.name in CALLS:
            return evaluate(inner[0], dtype, *operands)
        raise Unsupported(
            f'the probe cannot cast "{primitive.name}" in a JAX model; '
            'give the model\'s function a "dtype" parameter'
        )
    for name, value in parameters.items():
        if isinstance(value, np.dtype) and jnp.issubdtype(value, jnp.floating):
            parameters[name] = dtype
    results = primitive.bind(*operands, **parameters)
    return list(results) if primitive.multiple_results else [results]


def evaluate(traced: Any, dtype: Any, *arguments: Tensor) -> list[Tensor]:
    """`traced` is a jaxpr, closed or not. Every floating-point value in it becomes a `dtype`."""
    jaxpr = getattr(traced, "jaxpr", traced)
    values = dict(zip(jaxpr.invars, arguments))
    for variable, weight in zip(jaxpr.constvars, getattr(traced, "consts", ())):
        values[variable] = cast(weight, dtype)

    def read(variable: Any) -> Tensor:
        return cast(variable.val, dtype) if hasattr(variable, "val") else values[variable]

    for equation in jaxpr.eqns:
        results = apply(equation, [read(operand) for operand in equation.invars], dtype)
        values.update(zip(equation.outvars, results))
    return [read(variable) for variable in jaxpr.outvars]
