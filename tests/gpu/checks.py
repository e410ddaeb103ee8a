"""The checks of correctness. probe-cuda compares each of its points with the reference product, so
a good point is a right one. Each check returns a line about what it saw."""

import math

from host import Skip, counted, expect, expect_good, label

CUBLAS = ["cublas", "cublaslt", "cublas-graph"]
BMM = {"name": "bmm", "bmm": {"m": 33, "k": 40, "n": 24}}
MLP = {"name": "mlp", "mlp": {"layers": [24, 67, 48, 10]}}
SIZES = [1, 130]
MAX_MEMBERS = 8


def products(host):
    dtypes = ["fp32", "tf32", "fp16", "bf16"]
    spec = {"models": [BMM, MLP], "backends": CUBLAS, "dtype": dtypes, "batch_sizes": SIZES}
    curves = host.sweep(spec)
    fitting = [curve for curve in curves if "compute capability" not in (curve["message"] or "")]
    lacking = {curve["variant"]["dtype"] for curve in curves if curve not in fitting}
    dtypes = [dtype for dtype in dtypes if dtype not in lacking]
    expect_good(fitting, 2 * len(CUBLAS) * len(dtypes))
    return f"bmm and mlp on {', '.join(CUBLAS)} in {', '.join(dtypes)}"


def options(host):
    spec = {"models": [BMM, MLP], "backends": CUBLAS, "batch_sizes": SIZES}
    expect_good(host.sweep({**spec, "options": {"transfers": True, "flush_l2": True}}), 6)
    return "transfers and flush_l2"


def copies(host):
    models = [
        {"name": direction, "copy": {"bytes_per_item": 1 << 20, "direction": direction}}
        for direction in ("device", "to_device", "to_host")
    ]
    expect_good(host.sweep({"models": models, "backends": ["cuda-copy"], "batch_sizes": [8]}), 3)
    return "on the device, to it and from it"


def many_items(host):
    models = [
        {"name": "bmm", "bmm": {"m": 2, "k": 2, "n": 2}, "batch_sizes": [70001]},
        {"name": "mlp", "mlp": {"layers": [2, 2]}, "batch_sizes": [2**20 + 3]},
    ]
    spec = {"models": models, "backends": CUBLAS[:2], "dtype": "fp16", "max_batch_size": 2**21}
    expect_good(host.sweep(spec), 4)
    return "batches that take several calls"


def huge_tensors(host):
    if host.gpus[0]["memory_bytes"] < 7 << 30:
        raise Skip("it needs a GPU of 7 GiB")
    models = [
        {"name": "input", "bmm": {"m": 1024, "k": 1024, "n": 8}, "options": {"transfers": True}},
        {"name": "output", "bmm": {"m": 1024, "k": 8, "n": 1024}},
        {"name": "hidden", "mlp": {"layers": [8, 2**20, 8]}},
    ]
    spec = {"models": models, "backends": CUBLAS[:2], "dtype": "fp16", "batch_sizes": [2100]}
    expect_good(host.sweep(spec), 6)
    return "inputs, outputs and hidden layers past 2^31 elements"


def narrow_layers(host):
    model = {"name": "narrow", "mlp": {"layers": [1, 7, 1, 4096, 1]}}
    spec = {"models": [model], "backends": CUBLAS[:2], "dtype": ["fp32", "fp16", "fp64"]}
    expect_good(host.sweep({**spec, "batch_sizes": SIZES}), 6)
    return "layers of width 1"


def exact_limit(host, model, backend):
    """The curve of a search for the largest batch."""
    spec = {"models": [model], "backends": [backend], "search": "till_oom"}
    (curve,) = host.sweep({**spec, "measure": {"num_steps": 1, "warmup_samples": 0}})
    largest, statuses = curve["max_batch"], {p["batch"]: p["status"] for p in counted(curve)}
    errors = [p["message"] for p in counted(curve) if p["status"] not in ("ok", "oom")]
    seen = "; ".join(filter(None, dict.fromkeys([str(statuses), curve["message"], *errors])))
    expect(largest and statuses.get(largest + 1) == "oom", f"{backend}: no exact limit: {seen}")
    expect(set(statuses.values()) == {"ok", "oom"}, f"{backend}: not only ok and oom: {seen}")
    return curve


def out_of_memory(host):
    memory = host.gpus[0]["memory_bytes"]
    side = math.isqrt(memory // 4 // 20)
    large = {"name": "large", "bmm": {"m": side, "k": 1, "n": side}}
    largest = exact_limit(host, large, "cublas")["max_batch"]
    filled = largest * side * side * 4 / memory
    expect(0.5 < filled < 1, f"batch {largest} fills {filled:.0%} of the memory")
    expect_good(
        host.sweep({"models": [large], "backends": ["cublas"], "batch_sizes": [largest]}), 1
    )
    return f"batch {largest} fits ({filled:.0%} of the memory), {largest + 1} does not"


def members_of(host):
    alike = [gpu for gpu in host.gpus if gpu["name"] == host.gpus[0]["name"]]
    whole = alike == host.gpus and not host.gpus[0]["id"].startswith("MIG-")
    return min(len(alike), MAX_MEMBERS) if whole else 1


def allreduce(host):
    host.available("nccl")
    members = members_of(host)
    model = {"allreduce": {"bytes_per_item": 65536}, "dtype": ["fp32", "bf16"], "gpus": members}
    curves = host.sweep({"models": [model], "batch_sizes": SIZES}, ranks=members)
    expect_good(curves, 2)
    if members == 1:
        return "a gang of one, so no link was tried"
    point = counted(curves[0])[-1]
    expect(point["notes"]["transport"] != "unknown", "NCCL's transport was not recorded")
    return f"{members} members over {point['notes']['transport']}"


def sharded_mlp(host):
    host.available("nccl")
    members = members_of(host)
    if members == 1:
        raise Skip("it needs two whole GPUs of one kind")
    model = {**MLP, "parallel": "tensor", "gpus": [1, members], "dtype": "fp16"}
    spec = {"models": [model], "backends": CUBLAS, "batch_sizes": SIZES}
    expect_good(host.sweep(spec, ranks=members), 6)
    return f"{members} members give the unsharded result"


def telemetry(host):
    """The `auto` search ends with a run that is long enough for the power sensor."""
    spec = {"models": [BMM], "backends": ["cublas"], "search": "auto", "measure": "auto"}
    curves = host.sweep({**spec, "batch_sizes": [64]})
    expect_good(curves, 1)
    points = curves[0]["points"]
    long = [point for point in points if "sustained" in point["flags"]]
    expect(long, "no point was sustained")
    for point in points:
        expect(0 < point["memory_bytes"] <= host.gpus[0]["memory_bytes"], "no plausible memory")
        expect("disturbed" not in point["flags"], "another process was seen on the GPU")
    if host.gpus[0]["id"].startswith("MIG-"):
        return "memory; a MIG instance has no power of its own"
    watts = long[-1]["power_w"]
    expect(watts and 1 < watts < 3000 and long[-1]["joules_per_item"], f"power was {watts} W")
    return f"{watts:.0f} W, flags {', '.join(long[-1]['flags'])}"


def expect_compared(curves):
    for curve in curves:
        checked = all("unchecked" not in point["flags"] for point in counted(curve))
        expect(checked, f"{label(curve)} gave no output to compare")


def onnx_square():
    """An ONNX file for y = x times x, where x is [batch, 16, 16], in protobuf's wire format."""

    def field(number, *parts):
        body = b"".join(parts)
        size = bytes([len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7])
        return bytes([number << 3 | 2]) + size + body

    def tensor(name):
        shape = field(2, field(1, field(2, b"batch")), 2 * field(1, b"\x08\x10"))
        return field(1, name) + field(2, field(1, b"\x08\x01", shape))

    node = field(1, 2 * field(1, b"x"), field(2, b"y"), field(4, b"MatMul"))
    graph = field(7, node, field(2, b"square"), field(11, tensor(b"x")), field(12, tensor(b"y")))
    return b"\x08\x08" + graph + field(8, b"\x10\x0d")


def onnx(host):
    backends = host.available("onnx-cuda", "onnx-tensorrt")
    (host.folder / "square.onnx").write_bytes(onnx_square())
    spec = {"models": [{"onnx": "square.onnx"}], "batch_sizes": SIZES, "baseline": "onnx-cpu"}
    on_cpu = host.run({**spec, "backends": ["onnx-cpu"]}, env={"CUDA_VISIBLE_DEVICES": ""})
    curves = host.report(on_cpu, host.run({**spec, "backends": backends}))
    on_gpu = [curve for curve in curves if curve["backend"] != "onnx-cpu"]
    expect_good(on_gpu, len(backends))
    expect_compared(on_gpu)
    return f"{', '.join(backends)} agree with onnx-cpu"
