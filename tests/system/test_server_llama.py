"""Sweeps of a tiny random model through the real llama-server."""

import h5py
import llama_cpp
import pytest
from harness import need
from python_probe import need_frameworks
from servers import first_failure
from sweeps import Sweep, counted, statuses


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    need_frameworks("httpx", "gguf")
    need((llama_cpp.BIN / "llama-server").exists(), "no llama.cpp; scripts/test.sh installs it")
    path = tmp_path_factory.mktemp("llama") / "tiny.gguf"
    llama_cpp.write_tiny(path)
    return path


def entry(gguf, *more, prompt=24, new=12):
    command = llama_cpp.server_command(gguf, "--threads", 1, *more)
    return {
        "name": "m",
        "server": command,
        "generate": {"prompt_tokens": prompt, "new_tokens": new},
    }


def test_each_prompt_length_gets_a_curve(gguf, tmp_path):
    model = entry(gguf, "--parallel", 4, "--ctx-size", 1024, prompt=[1, 100])
    sweep = Sweep(tmp_path, model, batch_sizes=[1, 4], canary=False)
    sweep.run(env={"LLAMA_API_KEY": "made-up-key,another"})
    curves = sweep.curves()
    assert [statuses(curve) for curve in curves] == [{1: "ok", 4: "ok"}] * 2
    with h5py.File(sweep.output) as results:
        points = results["points"][:]
    assert len(points) == 4
    for point in points:
        assert 0 < point["ttft_ms"] < point["mean_ms"] and point["memory_bytes"] > 1 << 20


def test_too_few_slots_are_named_as_a_queue(gguf, tmp_path):
    model = entry(gguf, "--parallel", 2, "--ctx-size", 512)
    sweep = Sweep(tmp_path, model, batch_sizes=[2, 4], canary=False)
    sweep.run()
    assert statuses(sweep.curve()) == {2: "ok", 4: "failed"}
    message = counted(sweep.curve())[-1]["message"]
    assert "queues: it ran 2 of 4 requests at once" in message and "--parallel" in message


@pytest.mark.parametrize(
    "prompt, words",
    [(250, "tokens where 12 were asked for"), (300, "exceeds the available context")],
)
def test_too_little_context_is_named(gguf, prompt, words):
    message = first_failure(entry(gguf, "--parallel", 2, "--ctx-size", 512, prompt=prompt))[
        "message"
    ]
    assert words in message and "--ctx-size" in message


def test_a_missing_model_is_named_in_the_servers_words(gguf):
    message = first_failure(entry(gguf.with_name("absent.gguf")))["message"]
    assert "exited with status 1" in message and "absent.gguf" in message
