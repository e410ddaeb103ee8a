"""probe-cpu, and through it the protocol loop that all C probes share."""

import json
import socket
import subprocess

import numpy as np
import pytest
from harness import LIBEXEC, environment, need
from probe_client import Probe, describe, product_output

PROBE = LIBEXEC / "probe-cpu"
BMM = {"bmm": {"m": 33, "k": 70, "n": 24}}
MLP = {"mlp": {"layers": [20, 65, 17, 300]}}
COPY = {"copy": {"bytes_per_item": 1000}}
MIB = 2**20


@pytest.fixture(params=["openblas", "onednn"])
def backend(request):
    need(describe(PROBE)[request.param]["available"], f"{request.param} is not installed")
    return request.param


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("model", [BMM, MLP, {"bmm": {"m": 1, "k": 1, "n": 1}}])
def test_products_match_numpy(backend, model, threads):
    with Probe(PROBE, env={"OMP_WAIT_POLICY": "passive"}) as probe:
        loaded = probe.load(backend, model, {"threads": threads})
        assert loaded["dtype"] == "fp32" and loaded["versions"][backend][0].isdigit()
        for batch in (1, 70, 2):
            first, last = probe.outputs(batch)
            np.testing.assert_allclose(first, product_output(model, 0), atol=1e-5)
            np.testing.assert_allclose(last, product_output(model, min(batch - 1, 1)), atol=1e-5)


@pytest.mark.parametrize("dtype", ["fp64", "bf16", "fp16", "tf32", "int8"])
def test_a_dtype_is_honoured_or_unsupported(backend, dtype):
    with Probe(PROBE) as probe:
        probe.send("load", **probe.load_request(backend, {**MLP, "dtype": dtype}))
        reply = json.loads(probe.stream.readline())
        if not reply["ok"]:
            assert reply["error"] == "unsupported" and (backend, dtype) != ("openblas", "fp64")
            return
        worst = np.abs(probe.outputs(3)[0] - product_output(MLP, 0)).max()
        least, most = {"fp64": (0, 1e-12), "fp16": (1e-5, 1e-2), "bf16": (1e-4, 5e-2)}[dtype]
        assert least <= worst <= most


def test_prepare_counts_the_work_and_run_the_samples(backend):
    with Probe(PROBE) as probe:
        probe.load(backend, BMM)
        prepared = probe.ask("prepare", batch=5)
        assert prepared["flops"] == 2 * 5 * 33 * 70 * 24
        assert prepared["bytes"] == 4 * 5 * (33 * 70 + 70 * 24 + 33 * 24)
        ran = probe.ask("run", count=7)
        assert len(ran["latencies_ms"]) == 7 and min(ran["latencies_ms"]) > 0
        assert ran["memory_bytes"] > prepared["bytes"] and "device_ms" not in ran


@pytest.mark.parametrize("threads", [1, 2])
def test_the_memory_limit_is_oom_and_the_probe_goes_on(backend, threads):
    with Probe(PROBE, env={"OMP_WAIT_POLICY": "passive"}) as probe:
        item = {"bmm": {"m": 128, "k": 128, "n": 128}}  # 192 KiB
        probe.load(backend, item, {"threads": threads, "memory_limit_bytes": 64 * MIB})
        probe.outputs(100)
        for batch in (400, 2**52):
            probe.ask("prepare", "oom", batch=batch)
            probe.ask("run", "failed", count=1)
        probe.outputs(1)


def test_what_does_not_fit_is_unsupported(backend):
    gang = {"size": 2, "index": 0}
    for model in (COPY, {**MLP, "parallel": "tensor"}):
        with Probe(PROBE) as probe:
            probe.load(backend, model, error="unsupported", gang=gang)


def test_memcpy_counts_reads_and_writes():
    with Probe(PROBE) as probe:
        probe.load("memcpy", COPY, {"threads": 2})
        assert probe.ask("prepare", batch=3)["bytes"] == 6000
        probe.ask("run", count=2)
        probe.ask("output", "unsupported")
    with Probe(PROBE) as probe:
        to_host = {"copy": {**COPY["copy"], "direction": "to_host"}}
        probe.load("memcpy", to_host, error="unsupported")


def test_bad_requests_are_answered():
    with Probe(PROBE) as probe:
        probe.ask("gang_id", "unsupported")
        probe.ask("dance", "unsupported")
        probe.ask("prepare", "failed", batch=1)
        probe.load("cublas", COPY, error="unsupported")
        probe.load("memcpy", COPY, error="unsupported", protocol=2)
        probe.stream.write("{oops\n")
        probe.stream.flush()
        probe.receive("failed")
        probe.load("memcpy", COPY, unknown_field=1)
        probe.load("memcpy", COPY, error="failed")
        for batch in (0, -1, 1.5, "2", None):
            probe.ask("prepare", "failed", batch=batch)
        probe.ask("prepare", batch=1)
        probe.ask("output", "failed")
        probe.ask("run", "failed", count=10**9)


def test_the_socket_path_serves_where_descriptor_3_is_closed(tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(60)
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        process = subprocess.Popen([PROBE], env=environment({"BATCHSWEEP_SOCKET": tmp_path / "s"}))
        with listener.accept()[0] as connection, connection.makefile() as replies:
            connection.sendall(b'{"op":"gang_id"}\n')
            assert json.loads(replies.readline())["error"] == "unsupported"
    assert process.wait(60) == 0


def test_started_by_hand_it_explains_itself():
    done = subprocess.run([PROBE], capture_output=True, text=True, env=environment())
    assert done.returncode == 2 and "--describe" in done.stderr
