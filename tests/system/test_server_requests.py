"""What the backend `server` sends, what it times, and what it refuses to count as speed."""

import pytest
from servers import Double, first_failure, loaded, measure


def test_requests_are_greedy_exact_and_never_begin_alike(tmp_path):
    options = {"request": {"seed": 5, "min_tokens": None}}
    double = Double(tmp_path, keys={"options": options})
    with loaded(double.model) as probe:
        for batch in (3, 5):
            reply = measure(probe, batch, count=2)
            assert len(reply["latencies_ms"]) == len(reply["first_token_ms"]) == 2
        assert "no logits" in probe.ask("output", "unsupported")["message"]
    requests = double.requests()
    timed = [request for request in requests if request["max_tokens"] == 6]
    assert [len(request.pop("prompt")) for request in map(dict, timed)] == [20] * 16
    assert {**timed[0], "prompt": None} == {
        "model": "org/double",
        "prompt": None,
        "max_tokens": 6,
        "temperature": 0,
        "ignore_eos": True,
        "stream": True,
        "stream_options": {"include_usage": True},
        "seed": 5,
    }
    openings = [request["prompt"][0] for request in requests[1:]]
    assert len(set(openings)) == len(openings)


@pytest.mark.parametrize(
    "settings, units",
    [
        ({"vocabulary": 40, "unknown": ["ignore_eos"]}, len),
        ({"ids": False, "bos": 1}, lambda text: 1 + len(text.split())),
        ({"tokenize": False, "unit": "letter", "bos": 2}, lambda text: 2 + len(text)),
    ],
)
def test_prompts_have_their_length_by_the_servers_count(tmp_path, settings, units):
    double = Double(tmp_path, prompt=37, **settings)
    with loaded(double.model) as probe:
        measure(probe, 2)
    assert [units(request["prompt"]) for request in double.requests()[-2:]] == [37, 37]


@pytest.mark.parametrize("settings", [{"preamble": True}, {"per_chunk": 3}])
def test_the_first_token_is_that_of_the_last_prompt(tmp_path, settings):
    # The double sleeps for these times, so they are bounds however busy the machine is.
    double = Double(tmp_path, prompt=100, new=7, chunk=100, prefill_s=0.0005, **settings)
    with loaded(double.model) as probe:
        reply = measure(probe, 2)
    (first,), (latency,) = reply["first_token_ms"], reply["latencies_ms"]
    assert 100 <= first <= latency and latency >= 100 + 6 * 2
    assert ("several tokens" in reply.get("warning", "")) == ("per_chunk" in settings)


def test_a_size_that_is_known_to_run_together_gets_no_second_trial(tmp_path):
    double = Double(tmp_path)
    with loaded(double.model) as probe:
        measure(probe, 4)
        before = len(double.requests())
        measure(probe, 4)
        measure(probe, 3)
    assert len(double.requests()) == before + 4 + 3


@pytest.mark.parametrize(
    "batch, lengths, settings",
    [
        (8, {"prompt": 64, "new": 2}, {"chunk": 64, "prefill_s": 0.0002}),
        (3, {"prompt": 160, "new": 12}, {"chunk": 10, "step_s": 0.01}),
        (16, {"prompt": 20, "new": 3}, {"step_s": 0}),
        (4, {"prompt": 20, "new": 1}, {"context": 21}),
        (2, {"prompt": 2, "new": 8}, {"context": 10, "prefill_s": 0.05, "unit": "letter"}),
        (4, {"prompt": 20, "new": 6}, {"per_chunk": 10**9, "step_s": 0.01}),
        (8, {"prompt": 2, "new": 9}, {"context": 11, "per_chunk": 3, "step_s": 0.01, "chunk": 4}),
        (64, {"prompt": 20, "new": 6}, {"backlog": 2}),
        (4, {"prompt": 20, "new": 6}, {"textless": 10**9, "slots": 4}),
    ],
)
def test_a_server_that_batches_is_not_said_to_queue(tmp_path, batch, lengths, settings):
    with loaded(Double(tmp_path, **lengths, **settings).model) as probe:
        reply = measure(probe, batch)
    assert 0 < reply["first_token_ms"][0] <= reply["latencies_ms"][0]


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"slots": 3, "new": 1, "context": 64}, "ran 3 of 4 requests at once"),
        ({"slots": 1, "step_s": 0, "context": 300}, "ran 1 of 4 requests at once"),
        ({"cache": 50, "new": 30, "step_s": 0.005}, "ran 2 of 4 requests at once"),
        ({"cache": 50, "new": 100, "per_chunk": 20}, "ran 2 of 4 requests at once"),
        ({"cache": 70, "new": 30, "step_s": 0.005, "preempt": True}, "3 of 4 requests to the end"),
    ],
)
def test_a_queue_is_named(tmp_path, settings, words):
    reply = first_failure(Double(tmp_path, **settings).model, batch=4)
    assert reply["error"] == "failed" and "the server queues" in reply["message"]
    assert words in reply["message"] and "KV cache" in reply["message"]


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"fault": "short"}, "3 tokens where 6 were asked for (finish_reason stop)"),
        ({"unknown": ["ignore_eos", "min_tokens"]}, "must honour ignore_eos or min_tokens"),
        ({"fault": "long"}, "7 tokens where 6 were asked for"),
        ({"fault": "truncated"}, "truncated a prompt of 20 tokens to 19"),
        ({"context": 25}, "the maximum context length is 25; give the server more context"),
        ({"fault": "no_usage"}, "stream_options.include_usage"),
        ({"fault": "cached"}, "took 20 of a prompt's 20 tokens from a cache"),
        ({"fault": "http"}, "HTTP 500 to /v1/completions: the engine is sulking"),
        ({"fault": "error"}, "broke off a reply: the engine gave up"),
        ({"fault": "garbage"}, "no completion: <html>"),
        ({"fault": "cut"}, "cut off a reply after 2 chunks"),
        ({"fault": "boast"}, "cut off a reply after 2 chunks"),
        ({"fault": "dies"}, "it printed: fatal: bad luck"),
        ({"fault": "json"}, "does not stream"),
        ({"fault": "one_chunk"}, "does not stream"),
        ({"fault": "buffered", "fault_from": 0, "context": 64}, "does not stream"),
        ({"fault": "flood", "new": 20000}, "the client was the bottleneck"),
        ({"ids": False, "bos": 2, "prompt": 2}, "prompt_tokens must be at least 3"),
    ],
)
def test_a_fault_is_named_and_not_timed(tmp_path, settings, words):
    reply = first_failure(Double(tmp_path, **settings).model)
    assert reply["error"] == "failed" and words in reply["message"]


def test_a_server_that_runs_out_of_memory_in_a_sample_gives_oom(tmp_path):
    reply = first_failure(Double(tmp_path, fault="oom").model)
    assert reply["error"] == "oom" and "CUDA out of memory" in reply["message"]


@pytest.mark.parametrize(
    "fault, keys",
    [("stall", {"options": {"stall_timeout_s": 1}}), ("idle", {"point_timeout_s": 2})],
)
def test_a_stall_is_named_though_comments_or_empty_chunks_keep_coming(tmp_path, fault, keys):
    message = first_failure(Double(tmp_path, fault=fault, keys=keys).model)["message"]
    assert "the server stalled" in message and "2 of 2 replies had begun" in message


def test_a_reply_that_is_no_text_by_chance_costs_only_its_sample(tmp_path):
    with loaded(Double(tmp_path, fault="undecodable", fault_times=1).model) as probe:
        assert measure(probe, 2)["notes"]["retaken"] == 1
