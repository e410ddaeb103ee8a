"""Whole sweeps under mpirun, on the GPU doubles. None of this is a run on a GPU."""

import json
import socket
import subprocess
import sys

import gpu_doubles
import h5py
import numpy as np
import pytest
from harness import BATCHSWEEP, LIBEXEC, batchsweep, environment, need

BMM = {"name": "bmm", "bmm": {"m": 5, "k": 7, "n": 3}}
SUM = {"name": "sum", "allreduce": {"bytes_per_item": 4096}, "backends": ["nccl"], "gpus": 2}
DEFAULTS = {
    "canary": False,
    "backends": ["cublas"],
    "search": "all",
    "batch_sizes": [1, 4],
    "measure": {"num_steps": 3, "warmup_samples": 1},
}


class Sweep:
    def __init__(self, folder):
        self.folder = folder
        self.spec, self.output = folder / "spec.json", folder / "results.h5"

    def write(self, *models, **settings):
        spec = {**DEFAULTS, "models": models, **settings}
        self.spec.write_text(json.dumps({k: v for k, v in spec.items() if v is not None}))

    def run(self, gpus=1, ranks=None, status=0, **doubles):
        self.env = gpu_doubles.environment(self.folder, gpus, **doubles)
        ranks = ranks or (gpus if gpus > 1 else None)
        words = "run", self.spec, "-o", self.output
        return batchsweep(*words, ranks=ranks, env=self.env, status=status, timeout=120)

    def curves(self):
        printed = batchsweep("report", self.output, "--format", "json", status=None).stdout
        return json.loads(printed)["curves"]

    def table(self, name):
        with h5py.File(self.output) as file:
            rows = file[name][:]
        return [
            {k: v.decode() if isinstance(v, bytes) else v for k, v in zip(rows.dtype.names, row)}
            for row in rows
        ]

    def workers(self):
        """Each rank's GPU and state."""
        rows = sorted(self.table("devices"), key=lambda row: row["rank"])
        return [(row["device"], row["state"]) for row in rows]


@pytest.fixture
def sweep(tmp_path):
    need((LIBEXEC / "probe-cuda").exists(), "probe-cuda needs the CUDA Toolkit to build")
    return Sweep(tmp_path)


def statuses(curve):
    return {p["batch"]: p["status"] for p in curve["points"] if p["role"] == "search"}


def test_ranks_that_see_all_gpus_take_one_each_and_the_extra_one_idles(sweep):
    sweep.write(BMM, placement="per_device")
    sweep.run(gpus=2, ranks=3)
    first, second = gpu_doubles.ids(sweep.env)
    workers = sweep.workers()
    assert workers[:2] == [(first, "working"), (second, "working")] and workers[2][1] == "spare"
    assert {curve["device"] for curve in sweep.curves()} == {first, second}
    assert all(statuses(curve) == {1: "ok", 4: "ok"} for curve in sweep.curves())


def test_each_device_is_stored_with_its_power_limit(sweep):
    sweep.write(BMM)
    sweep.run(gpus=2, power_limit_mw=262500, on=1)
    limits = {row["device"]: row["power_limit_w"] for row in sweep.table("devices")}
    assert limits == dict(zip(gpu_doubles.ids(sweep.env), [400, 262.5]))


def test_ranks_that_are_bound_to_a_gpu_keep_it(sweep):
    sweep.write(BMM, placement="per_device")
    env = gpu_doubles.environment(sweep.folder, 3)
    bind = 'CUDA_VISIBLE_DEVICES=$((2 - OMPI_COMM_WORLD_RANK)) exec "$@"'
    words = ["sh", "-c", bind, "sh", BATCHSWEEP, "run", sweep.spec, "-o", sweep.output]
    launcher = ["mpirun", "--oversubscribe", "-n", "2"]
    subprocess.run([*launcher, *words], env=environment(env), check=True, timeout=120)
    _, second, third = gpu_doubles.ids(env)
    assert sweep.workers() == [(third, "working"), (second, "working")]
    assert {curve["device"] for curve in sweep.curves()} == {second, third}


def test_a_job_whose_gpus_do_not_work_is_no_cpu_sweep(sweep):
    sweep.write(BMM, backends=None)
    assert "error 803" in sweep.run(status=2, fault="cuInit:fail").stderr
    assert not sweep.output.exists()


def test_the_largest_batch_that_fits_is_found(sweep):
    sweep.write({"bmm": {"m": 512, "k": 1, "n": 512}}, search="till_oom", batch_sizes=None)
    sweep.run(gpus=2, memory_mb=46)
    (curve,) = sweep.curves()
    assert curve["max_batch"] == 11 and statuses(curve)[12] == "oom"


def test_gangs_give_the_result_of_one_gpu(sweep):
    mlp = {"mlp": {"layers": [9, 37, 21, 6]}, "gpus": [1, 3], "parallel": ["data", "tensor"]}
    sweep.write(mlp, batch_sizes=[7])
    sweep.run(gpus=3)
    shapes = {(curve["variant"].get("parallel"), curve["gpus"]) for curve in sweep.curves()}
    assert {("data", 3), ("tensor", 3)} < shapes
    for curve in sweep.curves():
        (point,) = curve["points"]
        assert point["status"] == "ok" and "unchecked" not in point["flags"]
        assert (point["discrepancy"] or 0) < 1e-5
    flops = [point["flops"] for point in sweep.table("points")]
    np.testing.assert_allclose(flops, 2 * 7 * (9 * 37 + 37 * 21 + 21 * 6))


def test_allreduce_gives_its_bandwidths_and_transport(sweep):
    sweep.write({**SUM, "gpus": [2, 3]})
    sweep.run(gpus=3)
    assert [statuses(curve) for curve in sweep.curves()] == [{1: "ok", 4: "ok"}] * 2
    for curve in sweep.curves():
        point, n = curve["points"][-1], curve["gpus"]
        assert point["notes"]["transport"] == "SOCKET/double"
        assert point["algbw_gb_s"] == pytest.approx(4 * 4096 / point["mean_ms"] / 1e6)
        assert point["busbw_gb_s"] == pytest.approx(point["algbw_gb_s"] * 2 * (n - 1) / n)


@pytest.mark.parametrize(
    "fault, gpu, status",
    [
        ("ncclAllReduce:crash", 0, "crashed"),
        ("ncclAllReduce:crash", 1, "crashed"),
        ("ncclAllReduce:hang", 1, "timeout"),
        ("ncclCommInitRank:fail", 1, "oom"),
    ],
)
def test_a_member_that_fails_ends_its_gang_and_the_sweep_goes_on(sweep, fault, gpu, status):
    sweep.write({**SUM, "batch_sizes": [1], "point_timeout_s": 1}, BMM)
    after = 3 if fault.startswith("ncclAllReduce") else 0
    sweep.run(gpus=2, status=3, fault=fault, fault_after=after, on=gpu)
    curves = {curve["model"]: curve for curve in sweep.curves()}
    assert statuses(curves["sum"]) == {1: status}
    assert statuses(curves["bmm"]) == {1: "ok", 4: "ok"}
    message = curves["sum"]["points"][0]["message"]
    assert socket.gethostname() in message
    # In a hang all members wait, so the one at fault cannot be told.
    assert status == "timeout" or gpu_doubles.ids(sweep.env)[gpu] in message


@pytest.mark.parametrize(
    "doubles, flag, column, value",
    [
        ({"throttle": gpu_doubles.SW_THERMAL}, "throttled", "throttle", "sw_thermal"),
        ({"foreign": 2}, "disturbed", "other_processes", 2),
        ({"foreign": 1, "pid_namespace": 1, "mig": 1}, "disturbed", "other_processes", 1),
    ],
)
def test_a_doubtful_point_is_flagged_and_measured_once_more(sweep, doubles, flag, column, value):
    sweep.write(BMM, batch_sizes=[4])
    sweep.run(**doubles)
    points = sweep.table("points")
    assert sorted(point["role"] for point in points) == ["search", "surplus"]
    assert all(flag in point["flags"] and point[column] == value for point in points)


def test_the_power_cap_and_our_own_probe_raise_no_flag(sweep):
    sweep.write(BMM, batch_sizes=[4])
    sweep.run(throttle=gpu_doubles.SW_POWER_CAP, pid_namespace=1)
    (point,) = sweep.table("points")
    assert "throttled" not in point["flags"] and "disturbed" not in point["flags"]
    assert point["throttle"] == "sw_power_cap" and point["memory_bytes"] > 32 << 20
    sensors = [point[key] for key in ("sm_clock_mhz", "memory_clock_mhz", "temperature_c")]
    assert sensors == [750, 2000, 50] and np.isnan(point["power_w"])


@pytest.mark.parametrize("fault", ["", "nvmlDeviceGetTotalEnergyConsumption:fail"])
def test_a_long_run_has_power_by_the_counter_or_the_gauge(sweep, fault):
    sweep.write({"mlp": {"layers": [4, 4]}}, batch_sizes=[4], measure={"num_steps": 80})
    sweep.run(fault=fault, algorithm_delay_us=10000, rests=1)
    (point,) = sweep.table("points")
    assert point["sm_clock_mhz"] == 1500
    assert point["power_w"] == pytest.approx(250, rel=0.25)
    assert point["joules_per_item"] == pytest.approx(point["power_w"] / point["throughput"])


def test_a_sweep_needs_no_nvml(sweep):
    sweep.write(BMM, batch_sizes=[4])
    sweep.run(fault="nvmlInit_v2:fail")
    assert statuses(sweep.curves()[0]) == {4: "ok"}
    assert all(np.isnan(point["temperature_c"]) for point in sweep.table("points"))


def canary_statuses(sweep):
    canaries = {row["id"] for row in sweep.table("curves") if row["kind"] == "canary"}
    return [row["status"] for row in sweep.table("points") if row["curve"] in canaries]


def test_the_built_in_canary_keeps_a_slow_gpu_out(sweep):
    sweep.write(BMM, canary=None)
    done = sweep.run(gpus=3, status=None, large_us=4000, large_extra_us=16000, on=1)
    slow = gpu_doubles.ids(sweep.env)[1]
    assert sweep.workers()[1] == (slow, "slow") and slow in done.stderr
    assert set(canary_statuses(sweep)) == {"ok"}
    (curve,) = sweep.curves()
    assert statuses(curve) == {1: "ok", 4: "ok"}
    assert slow not in {point["device"] for point in curve["points"]}


@pytest.mark.parametrize(
    "doubles, status", [({"memory_mb": 64}, "oom"), ({"large_us": 10**9}, "timeout")]
)
def test_a_canary_that_works_nowhere_costs_no_answer(sweep, doubles, status):
    sweep.write(BMM, canary=None)
    sweep.run(gpus=2, **doubles)
    assert canary_statuses(sweep) == [status] * 2
    assert [state for _, state in sweep.workers()] == ["working"] * 2
    assert statuses(sweep.curves()[0]) == {1: "ok", 4: "ok"}


def test_run_health_measures_compute_memory_and_links(sweep):
    env = gpu_doubles.environment(sweep.folder, memory_mb=1100, large_us=1)
    batchsweep("run", "--health", "-o", sweep.output, env=env, status=None)
    models = {row["model"] for row in sweep.table("curves")}
    assert models == {"gpu-compute", "gpu-memory", "host-to-gpu", "gpu-to-host"}
    assert canary_statuses(sweep) == ["ok"] * 4


HOLDER = """
import ctypes, json, socket, sys
ctypes.CDLL(sys.argv[1]).cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(8 << 20))
worker = socket.socket(fileno=3).makefile("rw")
for line in worker:
    times = [1] * json.loads(line).get("count", 0)
    reply = {"latencies_ms": times, "memory_bytes": 1000, "memory_is_total": sys.argv[2] == "True"}
    print(json.dumps({"ok": True, **reply}), file=worker, flush=True)
"""


@pytest.mark.parametrize(("is_total", "expected"), [(False, 8 << 20), (True, 1000)])
def test_nvml_does_not_replace_a_total_that_the_probe_gives(sweep, is_total, expected):
    command = [sys.executable, "-c", HOLDER, str(gpu_doubles.DOUBLES / "libcudart.so")]
    model = {"name": "holder", "command": [*command, str(is_total)], "tolerance": False}
    sweep.write(model, backends=None)
    sweep.run()
    assert {point["memory_bytes"] for point in sweep.table("points")} == {expected}
