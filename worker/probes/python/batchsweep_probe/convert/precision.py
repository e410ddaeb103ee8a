"""Makes an fp32 ONNX file's fp16 or int8 form, with ONNX Runtime's tools. Its inputs and outputs
keep their types, so every precision takes the same values."""

from __future__ import annotations

import collections
import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..backends import version
from ..errors import Unsupported
from ..request import Json

FILE = "model.onnx"
MAX_INLINE_BYTES = 1 << 30  # of weights; a .onnx file holds 2 GiB at most
CALIBRATION_BATCH = 8
PER_CHANNEL_OPSET = 13
PRODUCTS = ["Conv", "Gemm", "MatMul"]
DYNAMIC_OPERATORS = ["MatMul", "Gather", "LSTM", "Attention"]  # Gemm is made a MatMul first


class Samples:
    """The user's samples, as ONNX Runtime's CalibrationDataReader gives them."""

    def __init__(self, request: Json) -> None:
        size = request["fixed_batch"] or CALIBRATION_BATCH
        starts = range(0, request["items"], size)
        batches: list[Json] = [{} for _ in starts]
        offset = 0
        for each in request["samples"]:
            element = onnx.helper.tensor_dtype_to_np_dtype(each["type"])
            values = np.frombuffer(request["data"], element, math.prod(each["shape"]), offset)
            offset += values.nbytes
            values = values.reshape(each["shape"])
            pieces = np.split(values, starts[1:], each["axis"]) if "axis" in each else None
            for index, batch in enumerate(batches):
                batch[each["name"]] = np.array(pieces[index] if pieces else values, order="C")
        self.batches = iter(batches)

    def get_next(self) -> Json | None:
        return next(self.batches, None)


def to_fp16(model: Any, path: Path, is_large: bool) -> Json:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    # Shape inference returns an empty model for one that protobuf cannot hold.
    half = convert_float_to_float16(model, keep_io_types=True, disable_shape_infer=is_large)
    wrapped = OnnxModel(half)
    wrapped.remove_cascaded_cast_nodes()
    wrapped.save_model_to_file(str(path), use_external_data_format=is_large)  # sorts its nodes
    return {}


def unshare_weights(graph: Any) -> None:
    """Dynamic quantisation transposes a Gemm's weights in place, even if they are shared."""
    weights = {each.name: each for each in graph.initializer}
    uses = collections.Counter(name for node in graph.node for name in node.input)
    for node in graph.node:
        if node.op_type == "Gemm" and (name := node.input[1]) in weights and uses[name] > 1:
            uses[name] -= 1
            graph.initializer.append(weights[name])
            graph.initializer[-1].name = node.input[1] = f"{name}.copy{uses[name]}"


def to_int8(model: Any, path: Path, is_large: bool, request: Json) -> Json:
    from onnxruntime import quantization

    int8, uint8 = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
    operators = {node.op_type for node in model.graph.node}
    is_convolutional = "Conv" in operators and not operators & {"LayerNormalization", "Erf", "Gelu"}
    del model.graph.value_info[:]  # the tools transpose weights, and would find these stale
    if not request["items"]:
        unshare_weights(model.graph)
        # ConvInteger takes only unsigned weights. Seven bits cannot overflow on CPUs without VNNI.
        quantization.quantize_dynamic(
            model,
            path,
            op_types_to_quantize=None if is_convolutional else DYNAMIC_OPERATORS,
            per_channel=not is_convolutional,
            reduce_range=not is_convolutional,
            weight_type=uint8 if is_convolutional else int8,
            use_external_data_format=is_large,
        )
        return {
            "warning": "int8 is quantised dynamically; with samples in `inputs` it is calibrated."
        }
    on_gpu = request["on_gpu"]
    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    # Between convolutions the values can stay in int8. A transformer's do not survive that.
    quantization.quantize_static(
        model,
        path,
        Samples(request),
        op_types_to_quantize=None if is_convolutional else PRODUCTS,
        per_channel=opset >= PER_CHANNEL_OPSET,
        reduce_range=not on_gpu,
        activation_type=int8 if on_gpu else uint8,
        use_external_data_format=is_large,
        # TensorRT takes only symmetric ranges, and biases in floating point.
        extra_options={
            "MatMulConstBOnly": True,
            "ActivationSymmetric": on_gpu,
            "QuantizeBias": not on_gpu,
            "OpTypesToExcludeOutputQuantization": [] if is_convolutional else PRODUCTS,
        },
    )
    return {}


def make(request: Json, folder: Path) -> Json:
    model, path = onnx.load(request["file"]), folder / FILE
    is_large = sum(each.ByteSize() for each in model.graph.initializer) > MAX_INLINE_BYTES
    if request["step"] == "fp16":
        answer = to_fp16(model, path, is_large)
    else:
        answer = to_int8(model, path, is_large, request)
        made = onnx.load(path, load_external_data=False)
        if not any("quantize" in node.op_type.lower() for node in made.graph.node):
            raise Unsupported("the model has no weights that ONNX Runtime can quantise")
    for weights in folder.glob("*.data"):  # onnx makes them private
        shutil.copymode(path, weights)
    return {"file": FILE, "versions": {"onnxruntime_tools": version("onnxruntime")}, **answer}
