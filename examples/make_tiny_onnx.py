"""Writes tiny.onnx beside this file. Needs the `onnx` package.

Twelve residual blocks share two random matrices, so a small file does enough arithmetic for a
real curve: overheads dominate small batches, and large ones fall out of the caches.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH, BLOCKS, CLASSES = 128, 12, 10


def main() -> None:
    random = np.random.RandomState(0)
    weights = []
    for name, columns in (("up", WIDTH), ("down", WIDTH), ("head", CLASSES)):
        matrix = random.uniform(-1, 1, (WIDTH, columns)) / np.sqrt(WIDTH)
        weights.append(numpy_helper.from_array(matrix.astype(np.float32), name))

    nodes, x = [], "features"
    for block in range(BLOCKS):
        hidden, active, change, y = (
            f"{part}{block}" for part in ("hidden", "active", "change", "x")
        )
        nodes += [
            helper.make_node("MatMul", [x, "up"], [hidden]),
            helper.make_node("Relu", [hidden], [active]),
            helper.make_node("MatMul", [active, "down"], [change]),
            helper.make_node("Add", [x, change], [y]),
        ]
        x = y
    nodes.append(helper.make_node("MatMul", [x, "head"], ["logits"]))

    features = helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, ["batch", WIDTH])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", CLASSES])
    graph = helper.make_graph(nodes, "tiny", [features], [logits], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("tiny.onnx"))


if __name__ == "__main__":
    main()
