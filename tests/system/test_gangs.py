"""Gangs of CPU workers on real MPI ranks, and the canary."""

import json

import pytest
from harness import batchsweep
from sweeps import Sweep, counted, model, statuses


def test_a_batch_is_split_and_the_slowest_member_sets_the_time(tmp_path):
    sweep = Sweep(tmp_path, model(latency=[0, 1], slow={"2": 4}), gpus=[3], batch_sizes=[2, 3, 8])
    sweep.run(ranks=3)
    assert [(p["batch"], p["mean_ms"]) for p in sweep.curve()["points"]] == [(3, 4), (8, 8)]
    assert sorted(event["batch"] for event in sweep.events("prepare")) == [1, 1, 1, 2, 3, 3]
    loads = sorted(sweep.events("load"), key=lambda event: event["gang"]["index"])
    gang = {"size": 3, "id": f"gang-of-{loads[0]['pid']}", "members": loads[0]["gang"]["members"]}
    assert [e["gang"] for e in loads] == [{**gang, "index": i} for i in range(3)]
    assert len({member["id"] for member in gang["members"]}) == 3


def test_the_remarks_of_every_member_are_kept(tmp_path):
    remarks = [
        {"notes": {"transport": "P2P", "rings": 2}},
        {"notes": {"transport": "NET/IB,P2P", "rings": 4}, "warning": "a link is slow"},
        {"notes": {"transport": "NET", "nic": "mlx5_0"}},
    ]
    sweep = Sweep(tmp_path, model(remarks=remarks), gpus=[3], batch_sizes=[3])
    assert sweep.run(ranks=3).stderr.count("a link is slow") == 1
    (point,) = sweep.curve()["points"]
    assert point["notes"] == {"transport": "P2P,NET/IB,NET", "rings": 2, "nic": "mlx5_0"}


def test_gangs_of_every_size_share_the_workers_with_single_points(tmp_path):
    models = [model(name, {"gpus": [1, 2, 3, 4]}) for name in "ab"]
    sweep = Sweep(tmp_path, *models, model("big", {"gpus": [8]}), batch_sizes=[12, 24])
    assert "needs 8 devices" in sweep.run(ranks=4, status=3).stdout
    curves = [curve for curve in sweep.curves() if curve["model"] != "big"]
    assert len(curves) == 8
    for curve in curves:
        assert [p["mean_ms"] for p in counted(curve)] == [1 + n / curve["gpus"] for n in (3, 6)]


@pytest.mark.parametrize(
    "action, status", [("crash", "crashed"), ("hang", "timeout"), ("oom", "oom")]
)
def test_a_members_fault_ends_the_gang_and_the_sweep_goes_on(tmp_path, action, status):
    faults = [{"do": action, "index": 1, "batch": 2}]
    if action != "hang":  # as in a collective, the other member waits for the one that failed
        faults.append({"do": "hang", "index": 0, "batch": 2})
    keys = {"gpus": [2], "point_timeout_s": 3 if action == "hang" else 600}
    sweep = Sweep(tmp_path, model("gang", keys, faults=faults), model(), batch_sizes=[2, 4, 8])
    sweep.run(ranks=2, timeout=120)
    assert statuses(sweep.curve("gang")) == {2: "ok", 4: status}
    culprit = [e for e in sweep.events("load") if e["gang"]["index"] == 1][-1]["device"]["id"]
    assert culprit in counted(sweep.curve("gang"))[-1]["message"]
    assert sweep.curve()["status"] == "complete"


def test_a_frozen_member_is_replaced(tmp_path):
    faults = [{"do": "freeze_rank", "index": 1, "times": 1}]
    sweep = Sweep(tmp_path, model(faults=faults), gpus=[2], batch_sizes=[2, 4])
    assert "has been silent" in sweep.run("--rank-timeout", 3, ranks=3).stderr
    assert statuses(sweep.curve()) == {2: "ok", 4: "ok"}


def test_the_canary_names_a_slow_device_and_keeps_it_out(tmp_path):
    canary = model("canary", {"batch_sizes": [4], "measure": "num_steps"}, slow={"2": 1.3})
    sweep = Sweep(tmp_path, model(point_s=0.05), canary=canary, batch_sizes=list(range(1, 13)))
    assert "cpu-2 (rank 2) is 30% slower" in sweep.run(ranks=5, status=None).stderr
    tested = [event["rank"] for event in sweep.events("prepare") if event["name"] == "canary"]
    assert sorted(tested) == [0, 1, 2, 2, 3, 4]
    assert 2 not in {point["rank"] for point in sweep.curve()["points"]}
    health = json.loads(batchsweep("health", sweep.output, "--format", "json", status=3).stdout)
    assert [d["rank"] for d in health["devices"] if d["verdict"] != "ok"] == [2]
    sweep.forget_events()
    sweep.run(ranks=5)
    assert not sweep.events()
