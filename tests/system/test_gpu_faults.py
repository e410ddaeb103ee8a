"""Sweeps on the GPU doubles, with NCCL's and NVML's less obvious habits. None ran on a GPU."""

import gpu_doubles
import pytest
from test_gpu_sweeps import BMM, SUM, statuses, sweep  # noqa: F401 (a fixture)

# ruff: noqa: F811 (tests name that fixture)

SHARDED = {"name": "ffn", "mlp": {"layers": [8, 16, 1024]}, "gpus": 2, "parallel": "tensor"}
SLOW_MLP = {"mlp": {"layers": [4, 4]}}


@pytest.mark.parametrize(
    "model, variables",
    [
        (SUM, {"NCCL_COMM_BLOCKING": "0"}),
        (SUM, {"NCCL_RUNTIME_CONNECT": "1"}),
        (SHARDED, {"NCCL_RUNTIME_CONNECT": "1"}),
    ],
)
def test_no_sample_holds_a_connection(sweep, monkeypatch, model, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    sweep.write(model, batch_sizes=[1, 16], measure={"num_steps": 1, "warmup_samples": 0})
    sweep.run(gpus=2, connect_us=10**6)
    (curve,) = sweep.curves()
    assert statuses(curve) == {1: "ok", 16: "ok"}
    assert all(point["mean_ms"] < 1000 for point in curve["points"])


def test_nvls_is_among_the_transports_whichever_size_came_first(sweep):
    sweep.write(SUM, batch_sizes=[1, 16])
    sweep.run(gpus=2, nvls=1, transport="P2P/CUMEM")
    (curve,) = sweep.curves()
    for point in curve["points"]:
        assert set(point["notes"]["transport"].split(",")) == {"NVLS", "P2P/CUMEM"}


@pytest.mark.parametrize(
    "model, collectives, gpu, own_log",
    [
        (SUM, 0, 1, False),  # while joining
        (SUM, 4, 0, True),  # in a sample
        ({**SHARDED, "backends": ["cublas-graph"]}, 1, 1, False),  # before the capture
    ],
)
def test_a_broken_link_fails_the_point_before_its_time_out(
    sweep, monkeypatch, model, collectives, gpu, own_log
):
    if own_log:
        monkeypatch.setenv("NCCL_DEBUG_FILE", str(sweep.folder / "nccl.log"))
    sweep.write({**model, "batch_sizes": [1], "point_timeout_s": 20, "load_timeout_s": 20}, BMM)
    link = {"transport": "NET/IB/0", "fault": "link:fail", "fault_after": collectives, "on": gpu}
    sweep.run(gpus=2, status=3, **link)
    curves = {curve["model"]: curve for curve in sweep.curves()}
    (point,) = curves[model["name"]]["points"]
    assert point["status"] == "failed" and "NET/IB: Got completion" in point["message"]
    assert gpu_doubles.ids(sweep.env)[gpu] in point["message"]
    assert statuses(curves["bmm"]) == {1: "ok", 4: "ok"}


def test_a_member_that_dies_is_blamed_and_not_the_one_that_notices(sweep):
    sweep.write(SUM, batch_sizes=[1])
    crash = {"fault": "ncclAllReduce:crash", "fault_after": 4, "on": 1}
    sweep.run(gpus=2, status=3, transport="NET/Socket/0", **crash)
    (point,) = sweep.curves()[0]["points"]
    assert point["status"] == "crashed" and gpu_doubles.ids(sweep.env)[1] in point["message"]


@pytest.mark.parametrize(
    "steps, doubles, throttled",
    [
        (1, {"clock_changes": 0b1}, False),
        (1, {"throttle": gpu_doubles.HW_SLOWDOWN}, True),
        (40, {"clock_changes": 0b1000001}, False),
        (40, {"clock_changes": 0b101}, True),
    ],
)
def test_hw_slowdown_flags_a_point_only_if_it_lasts(sweep, steps, doubles, throttled):
    sweep.write(SLOW_MLP, batch_sizes=[4], measure={"num_steps": steps, "warmup_samples": 0})
    sweep.run(algorithm_delay_us=10000 if steps > 1 else 0, **doubles)
    first, *again = sweep.table("points")
    assert ("throttled" in first["flags"]) == bool(again) == throttled
    assert first["throttle"] == ("hw_slowdown" if throttled else "")
