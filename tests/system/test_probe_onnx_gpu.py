"""onnx-cuda and onnx-tensorrt, against the doubles of CUDA and of ONNX Runtime's providers."""

import sys
from contextlib import contextmanager

import gpu_doubles
import numpy as np
import onnx
import pytest
from harness import need
from numpy.testing import assert_allclose, assert_array_equal
from onnx_models import echo, hungry, linear, linear_output, onnx_probe, value
from probe_client import reals, subsampled

DOUBLE = gpu_doubles.DOUBLES / "libdouble_onnxruntime.so"
both = pytest.mark.parametrize("backend", ["onnx-cuda", "onnx-tensorrt"])


@contextmanager
def loaded(folder, backend, model, error=None, trouble="", device=None, **machine):
    """A probe on the second of two GPUs, with its reply to `load`."""
    need(DOUBLE.exists(), "the ONNX Runtime double was not built")
    env = gpu_doubles.environment(folder, count=2, **machine)
    env.update(BATCHSWEEP_ONNXRUNTIME=str(DOUBLE), ORT_DOUBLE_TROUBLE=trouble)
    env.update(BATCHSWEEP_PYTHON=sys.executable)
    device = {"kind": "gpu", "id": device or gpu_doubles.ids(env)[1]}
    with onnx_probe(env=env) as probe:
        yield probe, probe.load(backend, model, device, error, cache_dir=folder / "cache")


@both
@pytest.mark.parametrize("options", [{}, {"transfers": True, "flush_l2": True}])
def test_tensors_are_bound_on_the_workers_own_gpu(tmp_path, backend, options):
    with loaded(tmp_path, backend, {**linear(tmp_path), "options": options}) as (probe, reply):
        assert "warning" not in reply and "device_id=1" in probe.log()
        for batch in (70, 2):
            first, last = probe.outputs(batch)
            assert_allclose([first, last], [linear_output(0), linear_output(1)], atol=1e-6)
        ran = probe.ask("run", count=3)
        assert len(ran["device_ms"]) == 3 and min(ran["device_ms"]) >= 0 and ran["memory_bytes"] > 0


def test_inputs_larger_than_pinnable_memory_are_built_in_chunks(tmp_path):
    model = echo(tmp_path, value("x", ["n", 2**21 + 1]))  # a little over 8 MiB an item
    with loaded(tmp_path, "onnx-cuda", model, pinned_mb=20) as (probe, _):
        assert_array_equal(probe.outputs(4)[1], subsampled(reals("x", (2**21 + 1,), 1)))
    model["options"] = {"transfers": True}
    with loaded(tmp_path, "onnx-cuda", model, pinned_mb=20) as (probe, _):
        assert "MallocHost" in probe.ask("prepare", "oom", batch=1)["message"]


def test_l2_is_flushed_only_on_request(tmp_path):
    for flush, error in ((False, None), (True, "failed")):
        model = {**linear(tmp_path), "options": {"flush_l2": flush}}
        with loaded(tmp_path, "onnx-cuda", model, fault="l2_flush:fail") as (probe, _):
            probe.ask("prepare", batch=1)
            probe.ask("run", error, count=1)


@both
def test_a_full_gpu_is_oom(tmp_path, backend):
    with loaded(tmp_path, backend, hungry(tmp_path), memory_mb=16) as (probe, _):
        probe.ask("prepare", "oom", batch=20)  # in ONNX Runtime
        probe.ask("prepare", "oom", batch=2**33)  # in the probe
        probe.outputs(2)


def test_tensorrt_builds_an_engine_for_each_batch_and_keeps_it(tmp_path):
    for expected in ("built", "cached"):
        with loaded(tmp_path, "onnx-tensorrt", linear(tmp_path)) as (probe, _):
            for batch in (1, 2):
                prepared = probe.ask("prepare", batch=batch)
                assert prepared["notes"]["engine"] == expected and prepared["compile_ms"] > 0
            probe.ask("run", count=1)
            assert probe.log().count("engine built") == (2 if expected == "built" else 0)
    assert len(list((tmp_path / "cache/tensorrt").iterdir())) == 2
    with loaded(tmp_path, "onnx-tensorrt", {**linear(tmp_path), "dtype": "fp16"}) as (probe, _):
        assert probe.ask("prepare", batch=1)["notes"]["engine"] == "built"


@pytest.mark.parametrize("enabled", [None, False])
def test_tensorrt_builds_share_one_timing_cache(tmp_path, enabled):
    own = {} if enabled is None else {"tensorrt": {"trt_timing_cache_enable": enabled}}
    for batches in ([1, 2], [2, 4]):
        with loaded(tmp_path, "onnx-tensorrt", {**linear(tmp_path), "options": own}) as (probe, _):
            for batch in batches:
                probe.ask("prepare", batch=batch)
    shared = [path.read_text().split() for path in tmp_path.glob("cache/tensorrt-timings/*")]
    assert shared == ([["8", "16", "32"]] if enabled is None else [])


def test_an_engine_that_runs_out_of_memory_leaves_no_cache(tmp_path):
    with loaded(tmp_path, "onnx-tensorrt", linear(tmp_path), trouble="engine_oom") as (probe, _):
        probe.ask("prepare", "oom", batch=1)
    assert not list((tmp_path / "cache/tensorrt").iterdir())


@pytest.mark.parametrize(
    ("backend", "dtype", "settings"),
    [
        ("onnx-cuda", "fp32", ["NVIDIA_TF32_OVERRIDE=0"]),
        ("onnx-cuda", "tf32", ["NVIDIA_TF32_OVERRIDE=unset"]),
        ("onnx-tensorrt", "fp32", ["NVIDIA_TF32_OVERRIDE=0", "trt_fp16_enable=0"]),
        ("onnx-tensorrt", "fp16", ["trt_fp16_enable=1"]),
    ],
)
def test_the_dtype_sets_the_providers_precision(tmp_path, backend, dtype, settings):
    with loaded(tmp_path, backend, {**linear(tmp_path), "dtype": dtype}) as (probe, reply):
        assert reply["dtype"] == dtype and all(setting in probe.log() for setting in settings)


@pytest.mark.parametrize(("dtype", "capability"), [("bf16", 9), ("int8", 9), ("tf32", 7)])
def test_a_dtype_out_of_reach_is_unsupported(tmp_path, dtype, capability):
    model = {**linear(tmp_path), "dtype": dtype}
    with loaded(tmp_path, "onnx-cuda", model, "unsupported", capability=capability) as (_, reply):
        assert dtype in reply["message"]


@both
def test_fp16_is_converted_unless_the_provider_makes_it(tmp_path, backend):
    with loaded(tmp_path, backend, {**linear(tmp_path), "dtype": "fp16"}) as (probe, reply):
        assert ("converted_file" in reply) == (backend == "onnx-cuda")
        assert_allclose(probe.outputs(2)[0], linear_output(0), atol=0.01)


def test_int8_for_a_gpu_has_the_symmetric_ranges_that_tensorrt_needs(tmp_path):
    np.save(tmp_path / "x.npy", np.stack([reals("x", (8,), item) + 1 for item in range(9)]))
    model = {**linear(tmp_path), "dtype": "int8", "inputs": str(tmp_path / "x.npy")}
    with loaded(tmp_path, "onnx-tensorrt", model) as (probe, reply):
        probe.outputs(2)
        assert "trt_int8_enable=1" in probe.log()
    weights = onnx.load(reply["converted_file"]).graph.initializer
    zeros = [onnx.numpy_helper.to_array(each) for each in weights if "zero_point" in each.name]
    assert zeros and all(each.dtype == np.int8 and not each.any() for each in zeros)


def test_provider_options_pass_unless_they_are_ours(tmp_path):
    model = {**linear(tmp_path), "options": {"tensorrt": {"trt_max_workspace_size": 2**52}}}
    with loaded(tmp_path, "onnx-tensorrt", model) as (probe, _):
        assert f"trt_max_workspace_size={2**52}" in probe.log()
    model["options"] = {"tensorrt": {"trt_fp16_enable": True}}
    with loaded(tmp_path, "onnx-tensorrt", model, "failed") as (_, reply):
        assert "dtype" in reply["message"]


@both
def test_nodes_that_fall_back_are_reported_with_every_point(tmp_path, backend):
    with loaded(tmp_path, backend, linear(tmp_path), trouble="some_on_cpu") as (probe, _):
        for batch in (1, 2):
            prepared = probe.ask("prepare", batch=batch)
            fallback = {"CPUExecutionProvider": {"Gather": 2, "Concat": 1}}
            assert prepared["notes"]["fallback"] == fallback and "fell back" in prepared["warning"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"trouble": "missing"}, "libcudnn"),
        ({"trouble": "all_on_cpu"}, "took none of the model's nodes"),
        ({"device": "GPU-00000000-0000-0000-0000-000000000000"}, "cannot see"),
    ],
)
def test_it_never_runs_elsewhere_instead(tmp_path, arguments, words):
    with loaded(tmp_path, "onnx-cuda", linear(tmp_path), "failed", **arguments) as (_, reply):
        assert words in reply["message"]
