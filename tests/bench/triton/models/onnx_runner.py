"""A double of Triton's ONNX Runtime backend, which NVIDIA's wheel lacks, for its Python backend.

It runs the model.onnx beside it with the configuration's threads, on all of a batch's requests.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        options = onnxruntime.SessionOptions()
        threads = config["parameters"]["intra_op_thread_count"]["string_value"]
        options.intra_op_num_threads = int(threads)
        path = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(path, options)
        self.outputs = [each["name"] for each in config["output"]]
        self.is_batched = config["max_batch_size"] > 0

    def execute(self, requests: list[Any]) -> list[Any]:
        feed, sizes = {}, []
        for each in self.session.get_inputs():
            parts = [triton.get_input_tensor_by_name(one, each.name).as_numpy() for one in requests]
            whole = np.concatenate(parts) if each.shape else parts[0].reshape(())
            feed[each.name] = whole.astype(str).astype(object) if whole.dtype == object else whole
            sizes = [len(part) for part in parts]
        ends = np.cumsum(sizes[:-1], dtype=int) if self.is_batched else []
        outputs = [np.split(np.atleast_1d(y), ends) for y in self.session.run(self.outputs, feed)]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, self.outputs, parts)))
            for parts in zip(*outputs)
        ]
