"""TensorFlow: a graph for each batch size, run as it is or compiled by XLA."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from .. import tree
from ..engine import Bind, Engine, Order
from ..inputs import Batch
from ..request import Json
from ..tree import Tensor
from . import tensorflow_cast

STATELESS_RANDOM_OP = re.compile("Stateless(?!If|While|Case)")


class TensorFlowGraph(Engine):
    jit_compile = False
    keeps_gpu_memory = True

    def start(self) -> None:
        if self.load.gpu and not tf.config.list_physical_devices("GPU"):
            raise self.gpu_error(tf.__version__)
        self.device = "/GPU:0" if self.load.gpu else "/CPU:0"
        tf.config.experimental.enable_tensor_float_32_execution(self.load.dtype == "tf32")
        # Its threads start now, before the memory limit holds.
        square = tf.function(lambda x: x @ x, jit_compile=self.jit_compile, autograph=False)
        self.wait(square(tf.ones((512, 512))))

    def trace(self, batch: Batch) -> Any:
        def function_of(call: Any, types: Iterable[str], **settings: bool) -> Any:
            shapes = (each.shape_for(batch.size) for each in batch.all)
            signature = map(tf.TensorSpec, shapes, types)
            return tf.function(call, **settings).get_concrete_function(*signature)

        call: Any = self.flat_model(batch)
        if self.cast_to:
            own = function_of(call, (each.element_type for each in batch.all))
            call = tensorflow_cast.retyped(own, tf.as_dtype(self.cast_to))
        types = map(self.element_type, batch.all)
        return function_of(call, types, jit_compile=self.jit_compile)

    def weight_types(self) -> Iterable[str]:
        # Keras's mixed precision keeps the weights in fp32, and computes in this type.
        yield str(getattr(self.model, "compute_dtype", None))
        traced = self.trace(self.inputs.batch(self.inputs.items))
        yield from map(tree.element_type, traced.variables)

    def place(self, value: Tensor, element_type: str) -> Tensor:
        host = np.asarray(value).astype(tf.as_dtype(element_type).as_numpy_dtype)
        return self.to_device(tf.constant(host))

    def gather(self, items: Tensor, axis: int, order: Order) -> Tensor:
        return tf.gather(items, order(np.arange), axis=axis)

    def trial(self, batch: Batch) -> Any:
        # A graph may not know its outputs' shapes before it runs.
        pairs = zip(self.tensors(batch), batch.all)
        return batch.bind(self.model, (tf.cast(t, each.element_type) for t, each in pairs))()

    def compile(self, batch: Batch) -> Bind:
        with self.compiling():
            function = self.trace(batch)
        self.graph = function.graph
        return lambda tensors: functools.partial(function, *tensors)

    def draws_from_fixed_key(self) -> bool:
        graph = self.graph.as_graph_def()
        bodies = [graph.node, *(function.node_def for function in graph.library.function)]
        return any(STATELESS_RANDOM_OP.match(node.op) for nodes in bodies for node in nodes)

    def wait(self, outputs: Any) -> None:
        if self.load.gpu:
            tf.test.experimental.sync_devices()

    def flatten(self, tensor: Tensor) -> Tensor:
        return np.asarray(tensor).reshape(-1)

    def to_host(self, tensor: Tensor) -> Tensor:
        with tf.device("/CPU:0"):
            return tf.identity(tensor)

    def to_device(self, tensor: Tensor) -> Tensor:
        with tf.device(self.device):
            return tf.identity(tensor)

    def release(self) -> None:
        super().release()
        if self.load.gpu:
            tf.config.experimental.reset_memory_stats("GPU:0")

    def peak_bytes(self) -> int:
        if self.gpu:
            return self.gpu.context_bytes + int(
                tf.config.experimental.get_memory_info("GPU:0")["peak"]
            )
        return super().peak_bytes()

    def reply_fields(self) -> Json:
        if self.load.gpu and self.load.flag("transfers"):
            return {"warning": "TensorFlow decides itself whether a transfer uses pinned memory"}
        return {}


class TensorFlowXla(TensorFlowGraph):
    jit_compile = True
