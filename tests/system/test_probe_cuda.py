"""probe-cuda, unchanged, against the GPU doubles. None of this is a run on a GPU."""

import contextlib

import gpu_doubles
import numpy as np
import pytest
from harness import LIBEXEC, need
from probe_client import Probe, describe, product_output, reals, subsampled

PROBE = LIBEXEC / "probe-cuda"
BACKENDS = ["cublas", "cublaslt", "cublas-graph"]
BMM = {"bmm": {"m": 5, "k": 7, "n": 3}}
MLP = {"mlp": {"layers": [9, 37, 21, 6]}}
SUM = {"allreduce": {"bytes_per_item": 4096}}
TOLERANCES = {"fp64": 1e-12, "fp32": 1e-5, "tf32": 5e-3, "fp16": 5e-3, "bf16": 5e-2}


class Gang:
    """Probes that are asked together, as their workers would."""

    def __init__(self, probes, ids):
        self.probes, self.ids = probes, ids

    def load(self, backend, model, error=None):
        size = len(self.probes)
        gang = {"size": size, "id": self.probes[0].ask("gang_id")["id"] if size > 1 else None}
        for index, (probe, gpu) in enumerate(zip(self.probes, self.ids)):
            device, member = {"kind": "gpu", "id": gpu}, {**gang, "index": index}
            probe.send("load", **probe.load_request(backend, model, device, gang=member))
        return [probe.receive(error) for probe in self.probes][0]

    def ask_all(self, op, error=None, **fields):
        for probe in self.probes:
            probe.send(op, **fields)
        return [probe.receive(error) for probe in self.probes]

    def ask(self, op, error=None, **fields):
        return self.ask_all(op, error, **fields)[0]

    def check(self, model, batch):
        """Every member must give what numpy gives for the whole model."""
        prepared = self.ask_all("prepare", batch=batch)
        self.ask("run", count=2)
        tolerance = TOLERANCES[model.get("dtype", "fp32")]
        for reply in self.ask_all("output"):
            for key, item in ("first", 0), ("last", int(batch > 1)):
                expected = product_output(model, item)
                np.testing.assert_allclose(reply[key], expected, rtol=tolerance, atol=tolerance)
        return prepared


@pytest.fixture
def start(tmp_path):
    need(PROBE.exists(), "probe-cuda needs the CUDA Toolkit to build")
    with contextlib.ExitStack() as stack:

        def start_gang(size=1, env=None, **settings):
            env = {**gpu_doubles.environment(tmp_path, size, **settings), **(env or {})}
            probes = [stack.enter_context(Probe(PROBE, env=env)) for _ in range(size)]
            return Gang(probes, gpu_doubles.ids(env))

        yield start_gang


def test_the_real_libraries_describe_themselves_and_load_fails_without_a_gpu():
    need(PROBE.exists(), "probe-cuda needs the CUDA Toolkit to build")
    backends = describe(PROBE)
    assert set(backends) == {*BACKENDS, "nccl", "cuda-copy"}
    assert int(backends["cublas"]["versions"]["cublas"].split(".")[0]) >= 12
    with Probe(PROBE) as probe:
        reply = probe.load("cublas", BMM, {"kind": "gpu", "id": "GPU-1"}, error="failed")
    assert "driver" in reply["message"]


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    "backend, model", [("cublas", BMM), ("cublaslt", BMM), ("cublaslt", MLP), ("cublas-graph", MLP)]
)
def test_products_equal_the_reference(start, backend, model, dtype):
    gpu, model = start(), {**model, "dtype": dtype}
    assert gpu.load(backend, model)["dtype"] == dtype
    for batch in 1, 2, 65, 66, 67, 300:
        gpu.check(model, batch)


def test_fp32_is_never_tf32_and_tf32_is_never_fp32(start):
    errors = {}
    for dtype in "fp32", "tf32":
        gpu = start(env={"NVIDIA_TF32_OVERRIDE": "0"})
        gpu.load("cublas", {**MLP, "dtype": dtype})
        errors[dtype] = abs(gpu.probes[0].outputs(1)[0] - product_output(MLP, 0)).max()
    assert errors["fp32"] < 1e-6 and errors["tf32"] > 1e-5


@pytest.mark.parametrize(
    "backend, model, batch",
    [
        ("cublas", {"bmm": {"m": 1, "k": 3, "n": 1}}, 70001),
        ("cublaslt", {"bmm": {"m": 1, "k": 3, "n": 1}}, 70001),
        ("cublas", {"mlp": {"layers": [1, 1]}}, 2**20 + 3),
    ],
)
def test_a_batch_too_large_for_one_call_is_split(start, backend, model, batch):
    gpu = start()
    gpu.load(backend, model)
    gpu.check(model, batch)


def test_replies_hold_flops_device_time_and_memory(start):
    gpu = start()
    gpu.load("cublas", BMM)
    assert gpu.ask("prepare", batch=4)["flops"] == 2 * 4 * 5 * 7 * 3
    reply = gpu.ask("run", count=5)
    assert len(reply["device_ms"]) == 5 and min(reply["device_ms"]) > 0
    assert reply["memory_bytes"] == 2**25 + 2**21 + 4 * 4 * (35 + 21 + 15)


def test_cublaslt_finds_the_fastest_algorithm(start):
    gpu = start(algorithm_delay_us=20000)
    gpu.load("cublaslt", BMM)
    reply = gpu.ask("prepare", batch=2)
    assert reply["notes"]["algorithms"] == "3 of 4" and reply["compile_ms"] > 100


def test_a_product_without_an_algorithm_is_unsupported(start):
    gpu = start(fault="cublasLtMatmulAlgoGetHeuristic:fail")
    gpu.load("cublaslt", BMM)
    assert "k=7 and n=3" in gpu.ask("prepare", "unsupported", batch=2)["message"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_transfers_and_flushing_leave_the_result_right(start, backend):
    gpu = start()
    gpu.load(backend, {**BMM, "options": {"transfers": True, "flush_l2": True}})
    for batch in 1, 2, 200:
        gpu.check(BMM, batch)


@pytest.mark.parametrize(
    "backend, option, call, after",
    [
        ("cublas", "transfers", "cudaMemcpyAsync", 20),
        ("cublas", "flush_l2", "l2_flush", 20),
        ("cublas-graph", "none", "cudaGraphLaunch", 20),
    ],
)
def test_each_sample_makes_the_call_that_it_should(start, backend, option, call, after):
    plain, asked = (start(fault=f"{call}:fail", fault_after=after) for _ in range(2))
    plain.load("cublas", BMM)
    asked.load(backend, {**BMM, "options": {option: True}})
    for gpu, error in (plain, None), (asked, "failed"):
        gpu.ask("prepare", batch=1)
        gpu.ask("run", error, count=after + 1)


def test_memory_runs_out_at_the_exact_batch_and_is_all_given_back(start):
    gpu, model = start(memory_mb=46), {"bmm": {"m": 512, "k": 1, "n": 512}}
    gpu.load("cublas", model)
    for batch in 12, 2**53:
        assert "the GPU's memory" in gpu.ask("prepare", "oom", batch=batch)["message"]
    gpu.check(model, 11)


@pytest.mark.parametrize(
    "settings, model, error, words",
    [
        ({"memory_mb": 16}, BMM, "oom", "out of memory"),
        ({"fault": "cublasCreate:fail"}, BMM, "oom", "starting cuBLAS"),
        ({"fault": "cudaSetDevice:fail"}, BMM, "failed", "selecting the GPU"),
        ({"capability": 7}, {**BMM, "dtype": "tf32"}, "unsupported", "capability 8.0"),
        ({}, {**BMM, "dtype": "int8"}, "unsupported", "int8"),
        ({}, {"bmm": {"m": 2**31, "k": 1, "n": 1}}, "unsupported", "at most"),
        ({}, SUM, "unsupported", "bmm and mlp"),
    ],
)
def test_a_load_that_cannot_work_says_why(start, settings, model, error, words):
    assert words in start(**settings).load("cublas", model, error)["message"]


@pytest.mark.parametrize("model", [BMM, {"bmm": {"m": 512, "k": 512, "n": 512}}])
def test_a_wrong_product_fails(start, model):
    gpu = start(fault="gemm_result:fail", large_us=1)
    gpu.load("cublas", model)
    gpu.ask("prepare", batch=2)
    assert "reference product" in gpu.ask("run", "failed", count=1)["message"]


@pytest.mark.parametrize("mig", [0, 1])
def test_the_gpu_is_selected_by_its_id(start, mig):
    gang = start(3, mig=mig, fault="cudaSetDevice:fail", on=0)
    gang.probes[0].load("cublas", BMM, {"kind": "gpu", "id": gang.ids[2]})
    gang.probes[1].load("cublas", BMM, {"kind": "gpu", "id": gang.ids[0]}, "failed")
    reply = gang.probes[2].load("cublas", BMM, {"kind": "gpu", "id": "GPU-0"}, "failed")
    assert "not among the 3 GPUs" in reply["message"]


@pytest.mark.parametrize("direction, passes", [("device", 2), ("to_device", 1), ("to_host", 1)])
def test_copies(start, direction, passes):
    gpu = start()
    gpu.load("cuda-copy", {"copy": {"bytes_per_item": 1001, "direction": direction}})
    for batch in 1, 100:
        assert gpu.ask("prepare", batch=batch)["bytes"] == passes * batch * 1001
        assert len(gpu.ask("run", count=3)["latencies_ms"]) == 3


@pytest.mark.parametrize(
    "backend, size, layers, dtype",
    [
        ("cublas", 2, [16, 64, 16], "fp32"),
        ("cublas", 3, [7, 5], "fp32"),
        ("cublaslt", 3, [9, 37, 21, 6], "fp32"),
        ("cublaslt", 2, [9, 37, 21, 50, 6], "fp16"),
        ("cublas-graph", 4, [3, 5, 1, 67, 43, 2], "fp64"),
    ],
)
def test_a_sharded_mlp_gives_the_unsharded_result(start, backend, size, layers, dtype):
    gang, model = start(size), {"mlp": {"layers": layers}, "dtype": dtype, "parallel": "tensor"}
    gang.load(backend, model)
    for batch in 1, 70:
        flops = sum(reply["flops"] for reply in gang.check(model, batch))
        assert flops == pytest.approx(2 * batch * np.dot(layers[:-1], layers[1:]))


@pytest.mark.parametrize("model", [BMM, {"mlp": {"layers": [8, 1, 8]}}])
def test_what_cannot_be_sharded_is_refused_by_all_members(start, model):
    reply = start(2).load("cublas", {**model, "parallel": "tensor"}, "unsupported")
    assert "sharded" in reply["message"]


@pytest.mark.parametrize("size, dtype", [(1, "fp64"), (2, "fp32"), (3, "fp16"), (4, "bf16")])
def test_allreduce_gives_every_member_the_sums(start, size, dtype):
    gang = start(size, transport="NET/IB/3(1)/GDRDMA")
    gang.load("nccl", {**SUM, "dtype": dtype})
    assert gang.ask("prepare", batch=300)["bytes"] == 300 * 4096
    notes = gang.ask("run", count=2).get("notes")
    assert notes == ({"transport": "NET/IB/GDRDMA"} if size > 1 else None)
    width = 4096 * 8 // int(dtype[2:])
    expected = subsampled(sum(reals(f"member{i}", [width], item=1) for i in range(size)))
    for reply in gang.ask_all("output"):
        np.testing.assert_allclose(reply["last"], expected, atol=0.02 if dtype == "bf16" else 0)


def test_wrong_sums_fail(start):
    gang = start(2, fault="allreduce_result:fail")
    gang.load("nccl", SUM)
    gang.ask("prepare", batch=9)
    assert "sums are wrong" in gang.ask("run", "failed", count=1)["message"]


def test_nccls_own_reason_is_quoted_and_its_lack_of_memory_is_oom(start):
    reply = start(2, fault="ncclCommInitRank:fail").load("nccl", SUM, "oom")
    assert "Cuda failure 2" in reply["message"]


def test_a_gang_needs_a_good_id(start):
    gang = start()
    device, member = {"kind": "gpu", "id": gang.ids[0]}, {"size": 2, "index": 1, "id": "zz"}
    assert "gang.id" in gang.probes[0].load("nccl", SUM, device, "failed", gang=member)["message"]
