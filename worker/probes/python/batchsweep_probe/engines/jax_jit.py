"""JAX, compiled ahead of time for each batch size."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import jax
import jax.core
import jax.numpy as jnp
import numpy as np

from .. import startup, tree
from ..engine import Bind, Engine, Order
from ..inputs import Batch
from ..tree import Tensor
from . import jax_cast

DRAWING_PRIMITIVES = {"random_bits", "random_gamma", "threefry2x32", "rng_bit_generator"}


def draws(jaxpr: Any) -> bool:
    return any(
        equation.primitive.name in DRAWING_PRIMITIVES
        or any(map(draws, jax_cast.called_by(equation)))
        for equation in jaxpr.eqns
    )


class JaxJit(Engine):
    keeps_gpu_memory = True

    def start(self) -> None:
        if self.load.dtype == "fp64":
            startup.enable_jax_fp64()
        # On a GPU, JAX's default for fp32 is TF32. "tensorfloat32" turns it off in Triton kernels.
        precision = "default" if self.load.dtype == "tf32" else "highest"
        jax.config.update("jax_default_matmul_precision", precision)
        self.device = jax.devices("cuda" if self.load.gpu else "cpu")[0]
        # Its threads start now, before the memory limit holds.
        self.wait(jnp.ones((512, 512)) @ jnp.ones((512, 512)))
        self.memories = {
            kind: jax.sharding.SingleDeviceSharding(self.device, memory_kind=kind)
            for kind in (("pinned_host", "device") if self.load.gpu else ())
        }

    def signature(self, batch: Batch, cast: bool) -> list[Any]:
        return [
            jax.ShapeDtypeStruct(
                each.shape_for(batch.size),
                jax.dtypes.canonicalize_dtype(
                    self.element_type(each) if cast else each.element_type
                ),
            )
            for each in batch.all
        ]

    def trace(self, batch: Batch) -> Any:
        traced = jax.make_jaxpr(self.flat_model(batch))(*self.signature(batch, cast=False))
        if not self.cast_to:
            return traced
        retyped = functools.partial(jax_cast.evaluate, traced, jnp.dtype(self.cast_to))
        return jax.make_jaxpr(retyped)(*self.signature(batch, cast=True))

    def weight_types(self) -> Iterable[str]:
        traced = self.trace(self.inputs.batch(self.inputs.items))
        # JAX narrows a float64 sample to float32, so the traced inputs count too.
        variables = (*traced.jaxpr.constvars, *traced.jaxpr.invars)
        return [tree.element_type(variable.aval) for variable in variables]

    def place(self, value: Tensor, element_type: str) -> Tensor:
        host = np.asarray(value).astype(jax.dtypes.canonicalize_dtype(element_type))
        return jax.device_put(host, self.device)

    def gather(self, items: Tensor, axis: int, order: Order) -> Tensor:
        indices = jax.device_put(order(np.arange), self.device)
        with self.compiling():
            take = jax.jit(functools.partial(jnp.take, axis=axis, mode="clip"))
            compiled = take.lower(items, indices).compile()
        return compiled(items, indices)

    def trial(self, batch: Batch) -> Any:
        return self.nested(self.trace(batch).out_avals)

    def compile(self, batch: Batch) -> Bind:
        # jit would copy the weights that the model closes over into the program of each batch size.
        traced = self.trace(batch)
        self.jaxpr = traced.jaxpr
        weights = jax.device_put(list(traced.consts), self.device)
        with self.compiling():
            program = jax.jit(functools.partial(jax.core.eval_jaxpr, traced.jaxpr))
            compiled = program.lower(weights, *self.signature(batch, cast=True)).compile()
        self.compiled = compiled
        return lambda tensors: functools.partial(compiled, weights, *tensors)

    def draws_from_fixed_key(self) -> bool:
        return draws(self.jaxpr)

    def wait(self, outputs: Any) -> None:
        jax.block_until_ready(outputs)

    def flatten(self, tensor: Tensor) -> Tensor:
        return np.asarray(tensor).reshape(-1)

    def to_host(self, tensor: Tensor) -> Tensor:
        return jax.device_put(tensor, self.memories["pinned_host"])

    def to_device(self, tensor: Tensor) -> Tensor:
        return jax.device_put(tensor, self.memories["device"])

    def release(self) -> None:
        jax.clear_caches()
        super().release()

    def peak_bytes(self) -> int:
        if not self.gpu:
            return super().peak_bytes()
        # JAX's own peak cannot be reset. The weights, inputs and last outputs are in use now.
        held = self.device.memory_stats()["bytes_in_use"]
        temporary = self.compiled.memory_analysis().temp_size_in_bytes
        return self.gpu.context_bytes + int(held + temporary)
