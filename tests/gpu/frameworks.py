"""The checks of the Python probe's frameworks, none of which runs on the doubles."""

import math

from checks import BMM, SIZES, exact_limit, expect_compared
from host import HERE, PYTHON, Skip, counted, expect, expect_good, label


def usable(host, *backends):
    if host.doubles:
        raise Skip("no framework runs on the doubles")
    return host.available(*backends)


def model(function, **keys):
    return {"name": function, "python": f"{HERE / 'models.py'}:{function}", **keys}


def pytorch(host):
    backends = usable(host, "torch-eager", "torch-compile", "torch-compile-triton")
    spec = {"models": [BMM], "backends": ["cublas", *backends], "baseline": "cublas"}
    curves = host.sweep({**spec, "dtype": "fp16", "batch_sizes": SIZES})
    fitting = [curve for curve in curves if " SMs" not in (curve["message"] or "")]
    expect_good(fitting, 1 + len(backends) - (len(curves) - len(fitting)))
    expect_compared(fitting)
    return f"{', '.join(curve['backend'] for curve in fitting)} agree on a bmm"


def torch_module(host):
    backends = usable(host, "torch-eager", "torch-compile")
    options = {"mode": "reduce-overhead", "cudnn_benchmark": True, "flush_l2": True}
    spec = {"models": [model("torch_net", options=options)], "backends": backends}
    curves = host.sweep({**spec, "dtype": "fp16", "batch_sizes": [1, 32]})
    expect_good(curves, len(backends))
    expect_compared(curves)
    return "an nn.Module gives the same outputs eagerly and as a CUDA graph"


def generation(host):
    backends = usable(host, "torch-eager", "torch-compile")
    find = "import importlib.util; print(importlib.util.find_spec('transformers') or '', end='')"
    if not host.output_of(PYTHON, "-c", find):
        raise Skip(f"transformers is not installed for {PYTHON}")
    options = {"mode": "reduce-overhead", "transfers": True}
    lengths = {"prompt_tokens": 32, "new_tokens": 16}
    spec = {"models": [model("llama", options=options, generate=lengths)], "backends": backends}
    curves = host.sweep({**spec, "dtype": "fp16", "batch_sizes": [1, 8]})
    expect_good(curves, len(backends), events=False)
    expect_compared(curves)
    return "a Llama gives the same logits eagerly and as a CUDA graph with a static cache"


def jax(host):
    spec = {"models": [model("jax_layer")], "backends": usable(host, "jax"), "batch_sizes": [4096]}
    curves = host.sweep({**spec, "dtype": ["fp32", "tf32"]})
    expect_good(curves, 2, events=False)
    expect_compared(curves)
    ms = {curve["variant"]["dtype"]: counted(curve)[-1]["mean_ms"] for curve in curves}
    host.figures.append(ms)
    # Before Ampere there is no TF32, and on some later cards it is no faster.
    if any(name in host.gpus[0]["name"] for name in ("A100", "H100", "H200")):
        expect(ms["tf32"] < ms["fp32"] / 2, f"tf32 is not much faster than fp32: {ms}")
    return f"a layer takes {ms['fp32']:.2f} ms in fp32 and {ms['tf32']:.2f} ms in tf32"


def framework_memory(host):
    """A search meets out-of-memory, and then bisects: smaller sizes follow larger ones."""
    memory = host.gpus[0]["memory_bytes"]
    side = math.isqrt(memory // 4 // 14)
    found = []
    for backend in usable(host, "torch-eager", "jax"):
        outer = model(f"{backend.partition('-')[0]}_outer", dims={"side": side})
        curve = exact_limit(host, outer, backend)
        for point in counted(curve):
            if point["status"] == "ok":
                extra = (point["memory_bytes"] - point["batch"] * side * side * 4) / memory
                host.figures.append([backend, point["batch"], point["memory_bytes"]])
                expect(0 < extra < 0.06, f"{label(curve)} / batch {point['batch']}: {extra:+.0%}")
        found.append(f"{backend} fits batch {curve['max_batch']}")
    return f"{', '.join(found)}; each size's memory is its own"
