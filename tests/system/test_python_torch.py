"""The Python probe on the real PyTorch, and what it does before any framework is imported."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from probe_client import describe, product_output, reals
from python_models.tiny import SAMPLE, expected
from python_probe import MODELS, PROBE, inferred, need_frameworks, python_probe, tiny

IMPORT_LOG = {"PYTHONPROFILEIMPORTTIME": "1"}
BMM = {"bmm": {"m": 40, "k": 900, "n": 13}}


def test_describe_gives_versions_without_importing():
    need_frameworks("torch", "jax", "tensorflow")
    backends = describe(*PROBE)
    for name, package in (("torch-compile", "torch"), ("jax", "jax"), ("tensorflow", "tensorflow")):
        assert backends[name]["available"] and backends[name]["versions"][package][0].isdigit()
    argv = [sys.executable, "-X", "importtime", PROBE[1], "--describe"]
    imports = subprocess.run(argv, capture_output=True, text=True).stderr
    assert "json" in imports
    assert not any(name in imports for name in ("torch", "jax", "tensorflow", "numpy"))


def test_describe_says_what_is_not_installed():
    backends = describe(sys.executable, "-S", PROBE[1])
    assert len(backends) == 7
    assert all(not b["available"] and "not installed" in b["reason"] for b in backends.values())


@pytest.mark.parametrize(
    "backend, model, error, message",
    [
        ("torch-compile-triton", BMM, "unsupported", "needs a GPU"),
        ("torch-eager", {**BMM, "dtype": "tf32"}, "unsupported", "needs a GPU"),
        ("torch-eager", {**BMM, "dtype": "int8"}, "unsupported", "casts to"),
        ("jax", BMM, "unsupported", "kind of model"),
        ("torch-eager", tiny("no_framework"), "unsupported", "no torch model"),
        ("torch-eager", tiny("torch_dense", dims={"n": 1}), "unsupported", 'no "dims" parameter'),
        ("torch-eager", tiny("torch_dnse"), "failed", "torch_dense"),
        ("torch-eager", tiny("no_sample"), "failed", "must return a callable model and a sample"),
        ("torch-eager", tiny("exits"), "failed", "SystemExit: usage: train.py"),
        ("torch-eager", {"python": "absent.py:f"}, "failed", "absent.py"),
        ("torch-eager", tiny("no_framework", batch_dim=2), "failed", "shape is [5, 4]"),
        ("torch-eager", tiny("no_framework", batch_dim={"y": 0}), "failed", "inputs are"),
    ],
)
def test_refusals_import_no_framework(backend, model, error, message):
    with python_probe("torch", "jax", env=IMPORT_LOG) as probe:
        assert message in probe.load(backend, model, error=error)["message"]
        assert "torch._" not in probe.log() and "jaxlib" not in probe.log()


def test_requests_out_of_turn():
    with python_probe() as probe:
        probe.ask("gang_id", "unsupported")
        probe.ask("prepare", "failed", batch=1)
        probe.ask("load", "unsupported", protocol=2)


def test_bmm_uses_the_shared_generator():
    with python_probe("torch") as probe:
        assert probe.load("torch-eager", BMM)["dtype"] == "fp32"
        assert probe.ask("prepare", batch=2)["flops"] == 2 * 2 * 40 * 900 * 13
        for batch in (1, 3, 70):
            first, last = probe.outputs(batch)
            assert_allclose(first, product_output(BMM, 0), atol=1e-4)
            assert_allclose(last, product_output(BMM, int(batch > 1)), atol=1e-4)
        probe.ask("prepare", batch=2)
        products = [reals("a", (40, 900), item) @ reals("b", (900, 13), item) for item in (4, 2)]
        assert_allclose(inferred(probe.ask, [4, 2])[0], products, atol=1e-4)


def test_a_closure_is_cast_and_a_module_is_hashed():
    with python_probe("torch") as probe:
        reply = probe.load("torch-eager", {"python": "tiny:torch_dense", "dtype": "bf16"})
        digest = hashlib.sha256((MODELS / "tiny.py").read_bytes()).hexdigest()
        assert reply["versions"]["source"] == digest[:16]
        first, last = probe.outputs(7)
        assert_allclose([first, last], expected(SAMPLE[:2]), atol=0.03)
        assert not np.allclose([first, last], expected(SAMPLE[:2]), atol=1e-5)
        run = probe.ask("run", count=5)
        assert len(run["latencies_ms"]) == 5 and min(run["latencies_ms"]) > 0
        assert run["memory_bytes"] > 0 and "device_ms" not in run


def test_nested_inputs_with_their_own_axes():
    model = tiny("torch_structured", dtype="fp64", dims={"steps": 2}, options={"scale": 100})
    with python_probe("torch") as probe:
        probe.load("torch-eager", {**model, "batch_dim": {"steps": 1, "table": None}})
        # At 2 the steps, and at 4 the table, have the batch's size by chance.
        for batch in (1, 2, 4):
            probe.ask("prepare", batch=batch)
            probe.ask("run", count=3)
            reply = probe.ask("output")
            assert reply["first"] == [100, 103, 10]
            assert reply["last"] == ([101, 104, 11] if batch > 1 else reply["first"])


def test_undoing_train_is_said():
    with python_probe("torch") as probe:
        assert '"mode"' in probe.load("torch-eager", tiny("torch_in_training"))["warning"]
        assert_allclose(probe.outputs(2), SAMPLE[:2])


def test_an_exception_is_a_line_and_its_traceback_is_logged():
    with python_probe("torch") as probe:
        assert probe.load("torch-eager", tiny("torch_raises_from_4", dims={}))["dtype"] == "fp32"
        probe.ask("prepare", batch=4)
        assert probe.ask("run", "failed", count=1)["message"] == "ValueError: too many items"
        assert "in guarded" in probe.log()
        probe.ask("prepare", batch=1)
        probe.ask("run", count=1)
        assert probe.ask("output")["first"] == [None] * 3


def test_compiled_agrees_with_eager_and_is_cached(tmp_path):
    model = tiny("torch_random", unpack="tiny.py:without_label")
    with python_probe("torch") as probe:
        assert "warning" not in probe.load("torch-eager", model)
        eager = probe.outputs(5)
        checked = inferred(probe.ask, [4, 3, 2, 1, 0])
    assert not np.allclose(*eager)
    cache = tmp_path / "a cache"
    with python_probe("torch") as probe:
        probe.load("torch-compile", model, {"memory_limit_bytes": 500 << 20}, cache_dir=cache)
        for batch in (2, 5):
            reply = probe.ask("prepare", batch=batch)
            assert reply["notes"] == {"graphs": 1, "graph_breaks": 0}
            assert reply["compile_ms"] > 0
            probe.ask("run", count=2)
            reply = probe.ask("output")
            assert_allclose([reply["first"], reply["last"]], eager, atol=1e-5)
        assert_allclose(inferred(probe.ask, [4, 3, 2, 1, 0]), checked, atol=1e-5)
        probe.ask("run", count=1)
        probe.ask("prepare", "oom", batch=1 << 25)
    assert list(cache.glob("python/*/inductor/**/*.so"))

    # Here because the cache now holds Inductor's slow tests of the C++ compiler.
    with python_probe("torch") as probe:
        probe.load("torch-compile", tiny("torch_restless"), cache_dir=cache)
        assert "compiled anew at every call" in probe.ask("prepare", "failed", batch=2)["message"]


def test_compiled_never_means_eager():
    with python_probe("torch", env={"TORCHDYNAMO_DISABLE": "1"}) as probe:
        probe.load("torch-compile", BMM)
        assert "compiled nothing" in probe.ask("prepare", "failed", batch=1)["message"]


@pytest.mark.parametrize(
    ("framework", "backend"), [("torch", "torch-eager"), ("tensorflow", "tensorflow")]
)
def test_a_gpu_that_cannot_be_used_is_refused(framework, backend):
    """A build for GPUs fails and names the GPU. So does one that is not known to be a CPU build."""
    gpu = {"kind": "gpu", "id": "GPU-00000000-0000-0000-0000-000000000000"}
    with python_probe(framework) as probe:
        cpu_only = "cpu_only" in describe(*PROBE)[backend]
        error, words = ("unsupported", "CPU build") if cpu_only else ("failed", gpu["id"])
        reply = probe.load(backend, tiny(f"{framework}_dense"), gpu, error=error)
        assert words in reply["message"]
