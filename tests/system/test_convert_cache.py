"""The converter's cache, between real processes that crash, hang and are killed."""

import json
import os
import signal
import subprocess
import sys

import pytest
from harness import LIBEXEC
from sweeps import wait_until

ASK = """
import json, os, sys, time
from pathlib import Path
from batchsweep_probe.convert import cache

cache.BEAT_S, cache.STALE_S = 0.2, 2
behaviour, run, seconds = sys.argv[1:]

def work(folder):
    (folder / "file").write_text("half")
    with open("calls", "a") as calls:
        calls.write(f"{behaviour}\\n")
    time.sleep({"slow": 3, "hang": 600}.get(behaviour, 0.3))
    if behaviour == "crash":
        os.abort()
    if behaviour == "raise":
        raise ValueError("no such operator")
    (folder / "file").write_text(behaviour)
    return {"by": os.getpid()}

print(json.dumps(cache.Entry(Path("deep/key").absolute(), run, float(seconds)).get(work)))
"""


def ask(folder, behaviour, run="first", seconds=60):
    return subprocess.Popen(
        [sys.executable, "-c", ASK, behaviour, run, str(seconds)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(LIBEXEC / "python")},
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def answer(process):
    return json.loads(process.communicate(timeout=120)[0].splitlines()[-1])


def calls(folder):
    return (folder / "calls").read_text().split() if (folder / "calls").exists() else []


def test_many_ask_and_one_works_however_long_it_takes(tmp_path):
    answers = list(map(answer, [ask(tmp_path, "slow") for _ in range(5)]))
    assert calls(tmp_path) == ["slow"] and answers[0]["ok"] and answers == answers[:1] * 5
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["key"]


@pytest.mark.parametrize(
    "behaviour, seconds, said",
    [
        ("raise", 60, "ValueError: no such operator"),
        ("crash", 60, "it died of SIGABRT"),
        ("hang", 2, "it did not end in time; raise load_timeout_s"),
    ],
)
def test_a_failure_holds_for_its_run_only(tmp_path, behaviour, seconds, said):
    assert answer(ask(tmp_path, behaviour, seconds=seconds))["message"] == said
    assert answer(ask(tmp_path, "fine"))["message"] == said and calls(tmp_path) == [behaviour]
    assert answer(ask(tmp_path, "fine", run="second"))["ok"]
    assert (tmp_path / "deep" / "key" / "file").read_text() == "fine"


def test_a_killed_conversion_is_taken_over_and_leaves_nothing(tmp_path):
    first = ask(tmp_path, "hang")
    wait_until(lambda: calls(tmp_path), "the work")
    waiting = ask(tmp_path, "fine")
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()
    assert answer(waiting)["ok"] and (tmp_path / "deep" / "key" / "file").read_text() == "fine"
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["key"]


def test_an_owner_that_was_only_frozen_takes_the_others_result(tmp_path):
    first = ask(tmp_path, "slow")
    wait_until(lambda: calls(tmp_path), "the work")
    os.killpg(first.pid, signal.SIGSTOP)
    second = answer(ask(tmp_path, "fine"))
    os.killpg(first.pid, signal.SIGCONT)
    assert second["ok"] and answer(first) == second
