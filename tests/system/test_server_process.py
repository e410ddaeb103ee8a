"""How the backend `server` starts a server, and that it always ends it."""

import os
import signal
import sys

import gpu_doubles
import pytest
from probe_client import Probe, describe
from python_probe import PROBE, need_frameworks
from servers import Double, first_failure, loaded, measure
from sweeps import Sweep, is_running, statuses, wait_until


def gang(index, hosts, ids):
    members = [{"host": host, "id": id} for host, id in zip(hosts, ids)]
    return {"size": len(members), "index": index, "members": members}


def test_it_is_described():
    need_frameworks("httpx")
    assert describe(*PROBE)["server"]["versions"]["httpx"][0].isdigit()


def test_a_server_is_started_waited_for_and_ended(tmp_path):
    words = ["--at=x:{port},{port}", "{threads}/{gpus}", '{"a": {"b": 1}} {other} {}']
    double = Double(tmp_path, words=words, loading_s=0.4, loses_port=1, stubborn=True, hoard_mb=50)
    # httpx fails on this address without using it.
    proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), "none://127.0.0.1")
    env = {**proxies, "no_proxy": "", "NO_PROXY": ""}
    with loaded(double.model, env=env, device={"threads": 3}) as probe:
        assert probe.loaded["versions"].keys() == {"httpx", "python", "server"}
        assert probe.loaded["versions"]["server"] == "double 1.2"
        assert 50 << 20 < measure(probe, 1)["memory_bytes"] < 150 << 20
        assert "the double is starting" in probe.log()
        lost, start = double.starts()
        assert not any(map(is_running, lost["pids"])) and all(map(is_running, start["pids"]))
    assert start["words"] == ["--at=x:{0},{0}".format(start["port"]), "3/1", words[2]]
    assert not any(map(is_running, double.pids()))


@pytest.mark.parametrize(
    "settings, error, words",
    [
        ({"last_words": "error: no such model"}, "failed", "status 1; it printed: error: no such"),
        ({"last_words": "cudaMalloc: out of memory"}, "oom", "cudaMalloc: out of memory"),
        ({"loses_port": 99}, "failed", "ddress already in use"),
        ({"loading_s": 99, "keys": {"load_timeout_s": 1}}, "failed", "not ready on 127.0.0.1:"),
        ({"hoard_mb": 120}, "oom", "memory_limit_mb is 100"),
        ({"keys": {"server": ["/absent", "{port}"]}}, "failed", "/absent: No such file"),
        ({"keys": {"options": {"stall_timeout_s": "1"}}}, "failed", "a positive number"),
        ({"keys": {"options": {"stall_timeout": 1}}}, "failed", 'mean "stall_timeout_s"?'),
        ({"keys": {"options": {"request": {"n": 2}}}}, "failed", 'cannot set "n"'),
        ({"keys": {"options": {"api_key_env": "UNSET"}}}, "failed", "variable that is set"),
        ({"key": "HOME"}, "failed", "HTTP 401 to /v1/models: Unauthorized; name the variable"),
    ],
)
def test_a_server_that_does_not_come_up_is_explained(tmp_path, settings, error, words):
    double = Double(tmp_path, stubborn=True, **settings)
    reply = first_failure(double.model, device={"memory_limit_bytes": 100 << 20})
    assert reply["error"] == error and words in reply["message"]
    assert not any(map(is_running, double.pids()))


@pytest.mark.parametrize("named", [{}, {"model": "ours"}])
def test_a_server_need_not_list_its_models(tmp_path, named):
    keys = {"options": {"request": named}}
    double = Double(tmp_path, models=False, health=False, loading_s=2 * len(named), keys=keys)
    with loaded(double.model) as probe:
        measure(probe, 2)
    assert {request.get("model") for request in double.requests()[1:]} == {named.get("model")}


def test_a_server_that_dies_between_samples_is_noticed(tmp_path):
    double = Double(tmp_path)
    with loaded(double.model) as probe:
        measure(probe, 1)
        os.kill(double.pids()[0], signal.SIGKILL)
        assert "the server died of signal 9" in probe.ask("run", "failed", count=1)["message"]


def test_a_gangs_leader_starts_one_server_on_all_its_gpus(tmp_path):
    env = gpu_doubles.environment(tmp_path, count=4)
    ids = gpu_doubles.ids(env)
    ours = [ids[3], ids[1]]
    double = Double(tmp_path, words=["{gpus}"], keys={"parallel": "tensor"}, health=False)
    for index, id in enumerate(ours):
        where = {"device": {"kind": "gpu", "id": id}, "gang": gang(index, "aa", ours)}
        with loaded(double.model, env={**env, "CUDA_VISIBLE_DEVICES": id}, **where) as probe:
            reply = measure(probe, 2)
        assert (reply["latencies_ms"][0] < 0.001) == (index == 1)
    assert [(start["gpus"], start["words"]) for start in double.starts()] == [("3,1", ["2"])]


@pytest.mark.parametrize("parallel, servers", [("tensor", ["2"]), ("data", ["1", "1"])])
def test_a_sweep_on_a_gang(tmp_path, parallel, servers):
    need_frameworks("httpx")
    double = Double(tmp_path, words=["{gpus}"], keys={"parallel": parallel, "gpus": 2})
    sweep = Sweep(tmp_path, double.model, batch_sizes=[4], canary=False)
    sweep.run(ranks=2, env=gpu_doubles.environment(tmp_path, count=2))
    assert statuses(sweep.curve()) == {4: "ok"}
    assert [start["words"][0] for start in double.starts()] == servers
    assert sorted(",".join(start["gpus"] for start in double.starts()).split(",")) == ["0", "1"]
    assert sum(request["max_tokens"] == 6 for request in double.requests()) == 4 * 4


def test_a_server_cannot_span_hosts_but_each_may_have_its_own(tmp_path):
    where = {"device": {"kind": "gpu", "id": "GPU-1"}, "gang": gang(1, "ab", ["GPU-0", "GPU-1"])}
    double = Double(tmp_path, words=["{gpus}"])
    reply = first_failure({**double.model, "parallel": "tensor"}, **where)
    assert reply["error"] == "unsupported" and "devices are on a, b" in reply["message"]
    with loaded(double.model, **where):
        assert [(start["gpus"], start["words"]) for start in double.starts()] == [("GPU-1", ["1"])]


@pytest.mark.parametrize(
    "variable, options", [("VLLM_API_KEY", {}), ("OURS", {"api_key_env": "OURS"})]
)
def test_an_api_key_is_used_and_not_stored(tmp_path, variable, options):
    need_frameworks("httpx")
    double = Double(tmp_path, key=variable, keys={"options": options})
    sweep = Sweep(tmp_path, double.model, batch_sizes=[2], canary=False)
    sweep.run(env={variable: "made-up-key"})
    assert statuses(sweep.curve()) == {2: "ok"}
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"starting [key]" in file for file in files)
    assert not any(b"made-up-key" in file for file in files)


@pytest.mark.parametrize("victim", ["probe", "rank"])
def test_a_stubborn_server_ends_when_its_owner_is_killed(tmp_path, victim):
    need_frameworks("httpx")
    double = Double(tmp_path, stubborn=True, fault="stall")
    run = Sweep(tmp_path, double.model, batch_sizes=[1], canary=False).start()
    try:
        wait_until(lambda: any(r["max_tokens"] == 6 for r in double.requests()), "a sample")
        (start,) = double.starts()
        os.kill(start["parent"] if victim == "probe" else run.pid, signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, start["pids"])), "the server's end", 30)
    finally:
        run.kill()
        run.wait()


def test_without_httpx_it_is_unsupported(tmp_path):
    with Probe(sys.executable, "-S", PROBE[1]) as probe:
        reply = probe.load("server", Double(tmp_path).model, error="unsupported")
    assert "httpx is not installed" in reply["message"]
