"""ONNX models with every kind of signature, and a reader of what `export` makes of them."""

import importlib.util
import json
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from harness import batchsweep, need
from onnx import TensorProto, helper
from onnx_models import PROBE, WEIGHTS, echo, linear, node, save, value
from sweeps import Sweep

ODD_TENSOR = 'a "b"\\\n}#é'
ODD_NAMES = ["org/bert", "org_bert", "org:bert", "../../up", "..", "-rf", 'q"\n} x {', "模型 é"]
NUMPY_TYPES = {"FP16": "float16", "FP32": "float32", "FP64": "float64", "STRING": "object"}


def product(folder, x, y, **options):
    nodes = [node("MatMul", ["x", "w"], ["y"])]
    return save(folder, nodes, [value("x", x)], [value("y", y)], {"w": WEIGHTS}, **options)


def one_node(folder, operator, inputs, output, weights=None, **attributes):
    names = [each.name for each in inputs] + list(weights or ())
    return save(folder, [node(operator, names, ["y"], **attributes)], inputs, [output], weights)


def listed_initializer(folder):
    inputs = [value("x", ["batch", 8]), value("w", [8, 5])]
    nodes = [node("MatMul", ["x", "w"], ["y"])]
    return save(folder, nodes, inputs, [value("y", ["batch", 5])], {"w": WEIGHTS})


def external(folder):
    (folder / "data").mkdir()
    return linear(folder, save_as_external_data=True, location="data/w.bin", size_threshold=0)


def detections(folder):
    """One list for the whole batch, whose length depends on the values."""
    nodes = [
        node("Reshape", ["x", "flat"], ["scores"]),
        node("Greater", ["scores", "least"], ["kept"]),
        node("Compress", ["scores", "kept"], ["y"]),
    ]
    constants = {"flat": np.array([-1]), "least": np.array(0.3, np.float32)}
    return save(folder, nodes, [value("x", ["batch", 64])], [value("y", ["found"])], constants)


def zip_map(folder):
    scores = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, scores))
    output = helper.make_value_info("y", maps)
    inputs = [value("x", ["batch", 2])]
    return one_node(
        folder, "ZipMap", inputs, output, domain="ai.onnx.ml", classlabels_int64s=[0, 1]
    )


ROWS = [value("x", ["batch", 8])]
TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES += ["float32", "float64"]
ZOO = {
    "plain": linear,
    "sequence": lambda f: product(f, ["batch", "length", 8], ["batch", "length", 5]),
    "named_output": lambda f: product(f, ["batch", 8], ["rows", "classes"]),
    "shapeless_output": lambda f: product(f, ["batch", 8], None),
    "one_value": lambda f: echo(f, value("x", ["batch"])),
    "text": lambda f: echo(f, value("x", ["batch", 1], "object")),
    "types": lambda f: echo(f, *(value(name, ["batch", 2], name) for name in TYPES)),
    "half": lambda f: echo(f, value("x", ["batch", 2], "float16")),
    "odd_tensor": lambda f: echo(f, value(ODD_TENSOR, ["batch", 2])),
    "initializer": listed_initializer,
    "external": external,
    "fixed": lambda f: linear(f, batch=4),
    "built_in": lambda f: one_node(
        f, "Reshape", ROWS, value("y", [2, 8]), {"shape": np.array([2, 8])}
    ),
    "time_first": lambda f: product(f, ["length", "batch", 8], ["length", "batch", 5]),
    "scalar_input": lambda f: one_node(
        f, "Mul", [*ROWS, value("scale", [])], value("y", ["batch", 8])
    ),
    "scalar_output": lambda f: one_node(f, "ReduceSum", ROWS, value("y", []), keepdims=0),
    "transposed": lambda f: one_node(f, "Transpose", ROWS, value("y", ["a", "b"])),
    "flattened": lambda f: one_node(
        f, "Reshape", ROWS, value("y", ["rows", 2]), {"shape": np.array([-1, 2])}
    ),
    "detections": detections,
    "unfollowed": lambda f: one_node(
        f, "Einsum", [value("x", ["batch", 3, 4])], value("y", ["a", "b", "c"]), equation="abc->acb"
    ),
    "zip_map": zip_map,
}


def sweep_zoo(folder):
    """Really sweeps the zoo, and the plain model under each odd name."""
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    entries = []
    for name, build in ZOO.items():
        (folder / name).mkdir()
        entries.append({"name": name, **build(folder / name)})
    entries += [{**entries[0], "name": name} for name in ODD_NAMES]
    sweep = Sweep(folder, *entries, backends=["onnx-cpu"], max_batch_size=4)
    sweep.run()
    return sweep


def export(results, repository, *flags, status=0, **how):
    """What it printed as JSON, with its stderr under that key."""
    done = batchsweep(
        "export", results, "--to", repository, "--format=json", *flags, status=status, **how
    )
    return {**json.loads(done.stdout or "{}"), "stderr": done.stderr}


def triton_messages():
    """Triton's model_config_pb2, without its package's __init__, which needs a matching gRPC."""
    package = importlib.util.find_spec("tritonclient")
    need(package, "tritonclient is not installed; scripts/test.sh installs it")
    path = Path(package.submodule_search_locations[0], "grpc", "model_config_pb2.py")
    spec = importlib.util.spec_from_file_location("model_config_pb2", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read_config(model_folder):
    text = (model_folder / "config.pbtxt").read_text(encoding="utf-8")
    config = text_format.Parse(text, triton_messages().ModelConfig())
    assert config.name == model_folder.name
    return config


def numpy_type(tensor):
    name = triton_messages().DataType.Name(tensor.data_type).removeprefix("TYPE_")
    return np.dtype(NUMPY_TYPES.get(name, name.lower()))


def model_shape(config, tensor):
    """The shape that Triton expects the model to have."""
    dims = tensor.reshape.shape if tensor.HasField("reshape") else tensor.dims
    return [-1] * bool(config.max_batch_size) + list(dims)


def run_as_configured(model_folder):
    """Makes the checks of Triton's ONNX Runtime backend, and runs a full batch."""
    import onnxruntime

    config = read_config(model_folder)
    session = onnxruntime.InferenceSession(model_folder / "1" / "model.onnx")
    feed = {}
    for tensor, real in zip(config.input, session.get_inputs(), strict=True):
        shape = model_shape(config, tensor)
        sizes = [3 if size < 0 else size for size in shape] if real.shape else []
        assert real.shape or shape == [1]
        if config.max_batch_size:
            assert not isinstance(real.shape[0], int)
            sizes[0] = config.max_batch_size
        kind = numpy_type(tensor)
        feed[tensor.name] = np.full(sizes, "a" if kind.hasobject else 1, kind)
    outputs = session.run(None, feed)
    for tensor, real, output in zip(config.output, session.get_outputs(), outputs, strict=True):
        inferred = [size if isinstance(size, int) else -1 for size in real.shape]
        assert (tensor.name, model_shape(config, tensor)) == (real.name, inferred or [1])
        assert output.dtype == numpy_type(tensor)
        assert not config.max_batch_size or len(output) == config.max_batch_size
    return config
