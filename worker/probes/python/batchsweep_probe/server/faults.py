"""What makes a batch's times something other than the server's speed at that batch size."""

from __future__ import annotations

import bisect
import statistics

from ..errors import Failed
from .client import Batch
from .stream import Stream

MORE_CONTEXT = (
    "give the server more context for each request (llama.cpp: --ctx-size, which the --parallel "
    "slots share; vLLM: --max-model-len)"
)
MORE_CACHE = "its KV cache is full (llama.cpp: --ctx-size; vLLM: --gpu-memory-utilization)"

CHANCE_CACHED_TOKENS, HARMLESS_CACHED_SHARE = 4, 0.05
HICCUP_S = 0.1  # for which any thread of a busy host may be kept waiting
CLEAR_STEPS, CLEAR_READS = 8, 3
IDLE_S = 0.01  # a client that waits this long twice in a row is not late
MIN_STEP_S = 0.0005  # chunks that come faster may have been made beforehand
MAX_LAG_S, MAX_LAG_SHARE = 0.02, 0.1
FULL_READ_BYTES = 48 << 10  # httpx reads 64 KiB at most, with the framing of the chunks
NOTABLE_CPU_SHARE = 0.25


class Doubtful(Failed):
    """A fault that chance can cause too, so that it counts only if it repeats."""


def wrong_length(stream: Stream, asked: int) -> Failed:
    got = stream.count("completion_tokens")
    if got > asked:
        remedy = "the server must honour max_tokens"
    elif stream.finish_reason == "length":
        remedy = f"{MORE_CONTEXT}, and no limit of its own on new tokens"
    else:
        remedy = "the server must honour ignore_eos or min_tokens"
    return Failed(
        f"a reply had {got} tokens where {asked} were asked for "
        f"(finish_reason {stream.finish_reason}); {remedy}"
    )


def check_counts(batch: Batch, prompt_tokens: int, new_tokens: int, added: int) -> None:
    for stream in batch.streams:
        if (counted := stream.count("prompt_tokens")) < prompt_tokens:
            raise Failed(
                f"the server truncated a prompt of {prompt_tokens} tokens to {counted}; "
                + MORE_CONTEXT
            )
        if counted > prompt_tokens:
            raise Failed(f"the server counted {counted} tokens in a prompt of {prompt_tokens}")
        if stream.count("completion_tokens") != new_tokens:
            raise wrong_length(stream, new_tokens)
    cached = max(stream.cached_tokens() for stream in batch.streams)
    if cached - added > max(CHANCE_CACHED_TOKENS, HARMLESS_CACHED_SHARE * prompt_tokens):
        raise Doubtful(
            f"the server took {cached} of a prompt's {prompt_tokens} tokens from a cache, though "
            "the prompts differ; turn its prompt cache off"
        )


def is_streamed(stream: Stream) -> bool:
    """Whether its chunks came over a time that a hiccup does not explain, or at a model's pace."""
    gaps = [later - earlier for earlier, later in zip(stream.times, stream.times[1:])]
    is_paced = len(gaps) >= CLEAR_READS and statistics.median(gaps) > MIN_STEP_S
    return is_paced or stream.ended - stream.first > min(stream.first, HICCUP_S)


def not_streamed() -> Doubtful:
    return Doubtful(
        "the server does not stream: it sends a reply's tokens together at the end, so the first "
        "cannot be timed; turn off its buffering, or lower its --stream-interval"
    )


def queued(at_once: int, size: int) -> Doubtful:
    return Doubtful(
        f"the server queues: it ran {at_once} of {size} requests at once, and the others waited; "
        "raise its limit (llama.cpp: --parallel; vLLM: --max-num-seqs; SGLang: "
        f"--max-running-requests), unless {MORE_CACHE}"
    )


def earliest(batch: Batch) -> Stream:
    return min(batch.streams, key=lambda stream: stream.ended)


def running_together(batch: Batch) -> int:
    """How many had begun clearly before any ended. A client that is late reads the end of one reply
    and the start of the next in either order, so this takes a few reads or some time in between."""
    leader = earliest(batch)
    reads = leader.reads()
    is_idle = len(reads) > 2 and min(reads[-1] - reads[-2], reads[-2] - reads[-3]) > IDLE_S
    reads_between = CLEAR_READS - 1 if is_idle else CLEAR_READS
    mark = max([leader.ended - 2 * HICCUP_S, *reads[:-reads_between]])
    return sum(stream.first <= mark for stream in batch.streams)


def clear_reads(stream: Stream) -> float:
    """How many of its reads show that the server decoded for a while."""
    return max(CLEAR_STEPS / stream.tokens_per_chunk, CLEAR_READS)


def held_back(batch: Batch, at_least_s: float = HICCUP_S) -> int:
    """How many ran while the server only decoded and let the others wait; 0 if it never did.

    With chunked prefill, early requests may end before late ones begin too. But then first tokens
    keep coming at an even pace, which is counted in the steps of the request that ends first.
    """
    leader = earliest(batch)
    steps = leader.reads()
    if not (mark := steps[-2:-1]):
        return 0
    begun = sorted(stream.first for stream in batch.streams if stream.first <= mark[0])
    at_step = [bisect.bisect(steps, first) for first in begun]
    pace = max((b - a for a, b in zip(at_step, at_step[1:])), default=0)
    if len(begun) == 1:  # no pace is known, but the next prefill should take as long as this one
        at_least_s += 2 * leader.first
    waited = len(steps) - at_step[-1] >= clear_reads(leader) + 2 * pace
    clear = waited and steps[-1] - begun[-1] > at_least_s
    return len(begun) if clear and len(begun) < len(batch.streams) else 0


def paused(batch: Batch) -> int:
    """How many stood still while another ran on to its end, as when vLLM preempts them."""
    leader = earliest(batch)
    steps = leader.reads()

    def stood_still(stream: Stream) -> bool:
        before = bisect.bisect(stream.times, steps[-2]) if len(steps) > 1 else 0
        if not 0 < before < len(stream.times):
            return False
        since = stream.times[before - 1]
        missed = len(steps) - bisect.bisect(steps, since)
        return missed >= 2 * clear_reads(leader) and leader.ended - since > HICCUP_S

    return sum(map(stood_still, batch.streams))


def check_client(batch: Batch) -> None:
    """A busy client catches up by reading more at a time, and so is late by one turn at most. Once
    a read leaves data behind, all its work may have added to the time."""
    lag = batch.cpu_s if batch.largest_read >= FULL_READ_BYTES else batch.longest_turn_s
    if lag > max(MAX_LAG_S, MAX_LAG_SHARE * batch.latency_s):
        chunks = sum(len(stream.times) for stream in batch.streams)
        raise Doubtful(
            f"the client was the bottleneck: at {chunks / batch.latency_s:.0f} chunks a second it "
            f"fell up to {1000 * lag:.0f} ms behind; have the server send several tokens in a "
            "chunk (vLLM and SGLang: --stream-interval)"
        )


def check_times(batch: Batch, new_tokens: int) -> None:
    size = len(batch.streams)
    check_client(batch)
    if new_tokens > 1 and all(s.first_text == 0 and len(s.times) == 1 for s in batch.streams):
        raise not_streamed()
    if at_once := held_back(batch):
        raise queued(at_once, size)
    if count := paused(batch):
        raise Doubtful(
            f"the server queues: it ran {size - count} of {size} requests to the end, and paused "
            f"the others meanwhile, as it does when {MORE_CACHE}"
        )
