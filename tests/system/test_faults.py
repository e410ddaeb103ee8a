"""Probes and workers that misbehave, and what that may cost."""

import os
import signal
import sys
from pathlib import Path

import h5py
import pytest
from sweeps import Sweep, counted, is_running, model, statuses, wait_until

SIZES = [1, 2, 4, 8]

FAULTS = {
    "crash": ({"do": "crash"}, "crashed", "SIGSEGV"),
    "exit": ({"do": "exit", "text": "last words"}, "crashed", "last words"),
    "abort-for-memory": ({"do": "exit", "text": "std::bad_alloc"}, "oom", "bad_alloc"),
    "hang": ({"do": "hang"}, "timeout", "point_timeout_s"),
    "oom": ({"do": "oom", "op": "prepare"}, "oom", "double says oom"),
    "failed": ({"do": "failed"}, "failed", "double says failed"),
    "no-output": ({"do": "failed", "op": "output"}, "failed", "in output"),
    "text": ({"do": "say", "text": "hello\x1b[31m"}, "failed", "nonsense"),
    "too-few": ({"do": "say", "text": '{"ok":true,"latencies_ms":[]}'}, "failed", "nonsense"),
    "negative": ({"do": "say", "text": '{"ok":true,"latencies_ms":[-1]}'}, "failed", "nonsense"),
    "endless": ({"do": "say", "text": "x", "repeat": 17 << 20}, "failed", "limit"),
}


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_fault_costs_that_point_alone(tmp_path, ranks):
    models = [
        model(
            name, {"point_timeout_s": 3} if name == "hang" else {}, faults=[{**fault, "batch": 4}]
        )
        for name, (fault, _, _) in FAULTS.items()
    ]
    sweep = Sweep(tmp_path, *models, batch_sizes=SIZES)
    assert "\x1b" not in sweep.run(ranks=ranks).stderr
    for name, (_, status, cause) in FAULTS.items():
        curve = sweep.curve(name)
        assert statuses(curve) == {1: "ok", 2: "ok", 4: status}
        assert (curve["status"], curve["max_batch"]) == ("complete", 2)
        point = counted(curve)[-1]
        for part in point["host"], f"{name} / command / batch 4", cause:
            assert part in point["message"]
        assert Path(point["message"].rpartition("log: ")[2]).is_file()


def test_under_auto_a_point_that_is_slow_in_all_times_out(tmp_path):
    slow = model(faults=[{"do": "dawdle", "seconds": 2, "batch": 4}])
    sweep = Sweep(tmp_path, slow, measure=None, search=None, max_batch_size=4, point_timeout_s=3)
    sweep.run()
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok", 4: "timeout"}


def test_remarks_are_stored_as_valid_text(tmp_path):
    reply = b'{"ok":true,"notes":{"n":"a\xff"},"versions":{"v":"b\xfe"},"dtype":"c\xfd"}\n'
    script = f"import os; os.read(3, 65536); os.write(3, {reply}); os.read(3, 65536)"
    sweep = Sweep(tmp_path, {"name": "m", "command": [sys.executable, "-c", script]})
    sweep.run(status=3)
    with h5py.File(sweep.output) as file:
        assert file["points"]["notes"][0].decode() == '{"n":"a\ufffd"}'
        assert file["curves"]["versions"][0].decode() == '{"v":"b\ufffd"}'
        assert file["curves"]["dtype"][0].decode() == "c\ufffd"


def test_a_crash_is_tried_once_more_on_another_device(tmp_path):
    sweep = Sweep(
        tmp_path, model(faults=[{"do": "crash", "batch": 2, "times": 1}]), batch_sizes=SIZES
    )
    sweep.run(ranks=2)
    assert [point["status"] for point in sweep.curve()["points"]] == ["ok"] * 4
    assert sorted(e["rank"] for e in sweep.events("prepare") if e["batch"] == 2) == [0, 1]


def test_only_a_fresh_probes_out_of_memory_counts(tmp_path):
    sweep = Sweep(tmp_path, model(capacity=100, leak=9), search="till_oom")
    sweep.run()
    assert sweep.curve()["max_batch"] == 100
    assert all("fresh" in p["flags"] for p in sweep.curve()["points"] if p["status"] == "oom")


def test_a_model_that_fails_to_load_fails_its_own_curve(tmp_path):
    broken = model("broken", faults=[{"do": "failed", "op": "load"}])
    stuck = model("stuck", {"load_timeout_s": 1}, faults=[{"do": "hang", "op": "load"}])
    sweep = Sweep(tmp_path, broken, stuck, model(), batch_sizes=SIZES)
    sweep.run(ranks=2, status=3)
    assert {c["model"]: (c["status"], c["stop_reason"]) for c in sweep.curves()} == {
        "broken": ("failed", "load_failed"),
        "stuck": ("failed", "load_failed"),
        "m": ("complete", "exhausted"),
    }


def test_noise_goes_to_a_log_of_bounded_size(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "noise", "bytes": 5 << 20}]), batch_sizes=SIZES)
    sweep.run()
    assert set(statuses(sweep.curve()).values()) == {"ok"}
    (log,) = (tmp_path / "results.h5.d" / "logs").iterdir()
    assert 16 << 20 <= log.stat().st_size < 17 << 20


def test_memory_limit_holds_for_a_command(tmp_path):
    greedy = {"name": "m", "command": [sys.executable, "-c", "bytearray(400 << 20)"]}
    sweep = Sweep(tmp_path, greedy, memory_limit_mb=100)
    sweep.run(status=3)
    assert statuses(sweep.curve()) == {1: "oom"}


def test_a_probe_that_kills_its_process_group_leaves_no_child(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "spawn"}, {"do": "kill_group"}]))
    sweep.run(status=3)
    left = [event["child"] for event in sweep.events("child") if is_running(event["child"])]
    for child in left:
        os.kill(child, signal.SIGKILL)
    assert sweep.events("child") and not left


def test_the_spare_socket_is_gone_once_the_probe_has_spoken(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "hang"}]))
    run = sweep.start()
    try:
        wait_until(lambda: sweep.events("run"), "the hang")
        assert not Path(sweep.events("load")[0]["environment"]["BATCHSWEEP_SOCKET"]).parent.exists()
    finally:
        run.kill()
        run.wait()


@pytest.mark.parametrize("ending", ["finishes", "is killed"])
def test_no_probe_outlives_its_rank_nor_do_its_children(tmp_path, ending):
    faults = [{"do": "spawn", "op": "load"}] + [{"do": "hang"}] * (ending == "is killed")
    sweep = Sweep(tmp_path, model(faults=faults), batch_sizes=[1])
    run = sweep.start()
    (event,) = wait_until(lambda: sweep.events("child"), "the probe's child")
    if ending == "is killed":
        run.kill()
    run.wait()
    wait_until(lambda: not is_running(event["pid"]) and not is_running(event["child"]), "their end")
    socket = Path(sweep.events("load")[0]["environment"]["BATCHSWEEP_SOCKET"])
    wait_until(lambda: not socket.parent.exists(), "the socket's removal")


@pytest.mark.parametrize("waits", [True, False])
def test_a_launcher_may_fork_and_close_descriptors(tmp_path, waits):
    wrapper = tmp_path / "a $wrapper's.py"
    wrapper.write_text(
        "import os, subprocess, sys\n"
        "os.closerange(3, 1024)\n"
        "child = subprocess.Popen(sys.argv[1:])\n" + "sys.exit(child.wait())\n" * waits
    )
    sweep = Sweep(tmp_path, model(), launcher=[sys.executable, wrapper.name], batch_sizes=SIZES)
    sweep.run()
    assert statuses(sweep.curve()) == dict.fromkeys(SIZES, "ok")


@pytest.mark.parametrize(
    "fault",
    [
        {"do": "failed", "op": "load"},
        {"do": "unsupported", "op": "load"},
        {"do": "crash"},
        {"do": "oom"},
    ],
)
def test_a_worker_on_which_everything_fails_is_retired(tmp_path, fault):
    models = [model(name, faults=[{**fault, "rank": 1}], point_s=0.05) for name in "abcd"]
    sweep = Sweep(tmp_path, *models, batch_sizes=SIZES)
    assert "cpu-1 (rank 1) is retired" in sweep.run(ranks=3).stderr
    for curve in sweep.curves():
        assert statuses(curve) == dict.fromkeys(SIZES, "ok")


def test_a_frozen_ranks_work_goes_to_others_and_the_job_ends(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "freeze_rank", "rank": 1}]), batch_sizes=SIZES)
    assert "(rank 1) has been silent" in sweep.run("--rank-timeout", 3, ranks=3).stderr
    assert statuses(sweep.curve()) == dict.fromkeys(SIZES, "ok")
    assert sweep.output.exists()
    wait_until(lambda: not any(is_running(e["pid"]) for e in sweep.events()), "the probes' end")


def test_workers_give_up_on_a_silent_rank_0(tmp_path):
    sweep = Sweep(tmp_path, model(faults=[{"do": "freeze_rank", "rank": 0}]), batch_sizes=SIZES)
    assert "rank 0 has been silent" in sweep.run("--rank-timeout", 2, ranks=2, status=75).stderr


def test_a_suspended_job_is_not_taken_for_a_frozen_one(tmp_path):
    sweep = Sweep(tmp_path, model(point_s=0.3), batch_sizes=SIZES, placement="per_device")
    run = sweep.start("--rank-timeout", 3, ranks=2)
    wait_until(lambda: len(sweep.events("load")) == 2, "both ranks")
    ranks = [event["rank_pid"] for event in sweep.events("load")]
    for pid in ranks:
        os.kill(pid, signal.SIGSTOP)
    with pytest.raises(Exception, match="timed out"):
        run.wait(4)
    for pid in ranks:
        os.kill(pid, signal.SIGCONT)
    assert run.wait(60) == 0 and "silent" not in sweep.log()
