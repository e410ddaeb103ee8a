"""A running server: checks that it streams and batches, and times whole batches.

A sample cannot always show a queue: with few new tokens, or a fast model, early requests end before
late ones begin on any server. So `prepare` makes a trial with very short prompts, and lengthens the
replies until either all run together or some clearly wait. That finds a limit on the number of
requests. A KV cache that is too small shows only at full length, so each sample is checked too.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, TypeVar

from ..backends import BACKENDS
from ..errors import Failed, Unsupported
from ..request import Json
from . import faults, prompts, startup
from .client import Batch
from .prompts import Prompt
from .settings import BEFORE_WATCHDOG, Settings
from .stream import Refused

T = TypeVar("T")

# Against an early end of text. A strict server refuses the fields that it does not know.
LENGTH_FIELDS = (("ignore_eos", "min_tokens"), ("ignore_eos",), ("min_tokens",), ())
TRIAL_LENGTHS = (8, 32, 128, 512, 2048)
MIN_TRIALS_S = 1
CLEAR_WAIT_S = 0.5
WARM_UP_PROMPT_TOKENS = 512
TRIES, RETRY_WITHIN_S = 3, 60
DESCRIPTORS = 1 << 16
NEGLIGIBLE_MS = 1e-6

# llama.cpp's answer when a reply ends inside a character, as one to a random prompt may.
UNDECODABLE = "Failed to parse input"


class Member:
    """A member of a gang. It idles, since the leader runs the server on all their devices."""

    check = None

    def prepare(self, batch: int) -> Json:
        return {}

    def run(self, count: int) -> Json:
        return dict.fromkeys(("latencies_ms", "first_token_ms"), [NEGLIGIBLE_MS] * count)

    def output(self) -> NoReturn:
        raise Unsupported("a server gives text, and no logits that could be compared")

    checked_point = output

    def close(self) -> None:
        pass


class Serving(Member):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.size = self.warmed = self.retaken = 0
        self.most_together = 1
        self.sampling, self.watchdog_at = False, math.inf
        self.longest_silence_s = 0.0
        self.client, model = startup.start(settings)
        self.process, self.model = self.client.process, model.get("id")
        self.process.forget_output()
        with self.explained():
            self.versions = startup.versions(self.client, model)
            self.prompts = self.negotiate()
            if settings.prompt_tokens <= self.prompts.added:
                raise Failed(
                    f"the server adds {self.prompts.added} to each prompt's tokens, "
                    f"so prompt_tokens must be at least {self.prompts.added + 1}"
                )
            self.check_streams()
            self.process.check_memory()

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except Failed as failure:
            explanation = self.process.explain(failure)
            self.close()  # it may still be working on the requests
            raise explanation from None
        self.process.forget_output()

    def close(self) -> None:
        self.process.end()

    def patience_s(self) -> float:
        """The watchdog times all of a point's samples together. When little of that is left, a
        silence is a stall as soon as it is much longer than any before it."""
        limit = self.settings.stall_timeout_s
        if time.monotonic() < self.watchdog_at:
            return limit
        return min(limit, max(3 * self.longest_silence_s, 0.05 * self.settings.point_timeout_s))

    def send(self, texts: Sequence[Prompt], new_tokens: int) -> Batch:
        lengths = {"ignore_eos": True, "min_tokens": new_tokens}
        fields = {
            "model": self.model,
            "max_tokens": new_tokens,
            "temperature": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
            **{name: lengths[name] for name in self.length_fields},
            **self.settings.fields,
        }
        fields = {name: value for name, value in fields.items() if value is not None}
        try:
            return self.client.send([{**fields, "prompt": text} for text in texts], self.patience_s)
        except Refused as refused:
            if UNDECODABLE in str(refused):
                raise faults.Doubtful(f"{refused}; the model wrote invalid UTF-8") from None
            if "context" in str(refused).lower():
                raise Refused(f"{refused}; {faults.MORE_CONTEXT}") from None
            raise

    def generate(self, size: int, prompt_tokens: int, new_tokens: int) -> Batch:
        return self.send([self.prompts.next(prompt_tokens) for _ in range(size)], new_tokens)

    def retrying(self, attempt: Callable[[], T]) -> T:
        give_up_at = time.monotonic() + RETRY_WITHIN_S
        for _ in range(TRIES - 1):
            try:
                return attempt()
            except faults.Doubtful as doubt:
                if time.monotonic() > give_up_at:
                    raise
                print(f"trying again, because {doubt}", flush=True)
                self.retaken += 1
        return attempt()

    def negotiate(self) -> prompts.Prompts:
        refusals: list[Refused] = []

        def count(prompt: Prompt) -> int:
            try:
                return self.send([prompt], 1).streams[0].count("prompt_tokens")
            except faults.Doubtful as doubt:
                raise Refused(str(doubt)) from None

        for self.length_fields in LENGTH_FIELDS:
            try:
                return prompts.find(self.client, self.model, count)
            except Refused as refused:
                refusals.append(refused)
        raise refusals[0]

    def trials(self, size: int) -> Iterator[Batch]:
        """Batches with the shortest prompts, and ever longer replies as far as the server goes."""
        settings, short = self.settings, self.prompts.added + 1
        must_fit, limit = settings.prompt_tokens + settings.new_tokens - short, TRIAL_LENGTHS[-1]

        def attempt(length: int) -> Batch:
            return self.retrying(lambda: self.generate(size, short, length))

        # Replies of a few milliseconds may pass while the client is not running, so try more.
        until = time.monotonic() + MIN_TRIALS_S
        more = itertools.takewhile(lambda _: time.monotonic() < until, itertools.repeat(limit))
        for length in itertools.chain(TRIAL_LENGTHS, more):
            length = min(length, limit)
            try:
                batch = attempt(length)
            except Refused:
                if length <= must_fit:
                    raise
                length = limit = max(must_fit, length // 4)
                batch = attempt(length)
            for stream in batch.streams:
                if stream.count("completion_tokens") < min(length, settings.new_tokens):
                    raise faults.wrong_length(stream, length)
            yield batch

    def check_streams(self) -> None:
        for number, batch in enumerate(self.trials(1)):
            if faults.is_streamed(batch.streams[0]):
                return
            if number and batch.first_token_s > 2 * CLEAR_WAIT_S:  # the first may have been cold
                break
        raise faults.not_streamed()

    def check_batches(self, size: int) -> None:
        for batch in self.trials(size):
            self.most_together = max(self.most_together, faults.running_together(batch))
            if self.most_together == size:
                return
            if at_once := faults.held_back(batch, CLEAR_WAIT_S):
                raise faults.queued(at_once, size)
        faults.check_client(batch)
        raise Failed(
            f"{faults.queued(self.most_together, size)}; "
            "or it allows only replies that are too short to overlap"
        )

    def prepare(self, batch: int) -> Json:
        self.size, self.retaken, self.watchdog_at = 0, 0, math.inf
        tokens = self.settings.prompt_tokens
        with self.explained():
            if batch > self.most_together:
                self.check_batches(batch)
            if (count := min(batch, math.ceil(WARM_UP_PROMPT_TOKENS / tokens))) > self.warmed:
                warm_up = self.retrying(lambda: self.generate(count, tokens, 1))
                self.warmed = count
                self.longest_silence_s = warm_up.longest_silence_s
        self.process.reset_peak_memory()
        self.size, self.sampling = batch, False
        return {}

    def sample(self) -> Batch:
        prompt_tokens, new_tokens = self.settings.prompt_tokens, self.settings.new_tokens
        gc.collect()
        batch = self.generate(self.size, prompt_tokens, new_tokens)
        faults.check_counts(batch, prompt_tokens, new_tokens, self.prompts.added)
        faults.check_times(batch, new_tokens)
        self.longest_silence_s = max(self.longest_silence_s, batch.longest_silence_s)
        return batch

    def run(self, count: int) -> Json:
        if not self.size:
            raise Failed("run before prepare")
        if not self.sampling:
            self.sampling = True
            self.watchdog_at = time.monotonic() + BEFORE_WATCHDOG * self.settings.point_timeout_s
        with self.explained():
            batches = [self.retrying(self.sample) for _ in range(count)]
            peak_bytes = self.process.check_memory()
        share = sum(batch.cpu_s for batch in batches) / sum(batch.latency_s for batch in batches)
        reply: Json = {
            "latencies_ms": [1000 * batch.latency_s for batch in batches],
            "first_token_ms": [1000 * batch.first_token_s for batch in batches],
            "notes": {"client_cpu_share": round(share, 3), "retaken": self.retaken},
        }
        if peak_bytes:
            reply["memory_bytes"] = peak_bytes
        if share > faults.NOTABLE_CPU_SHARE * self.settings.threads:
            reply["warning"] = (
                "The client took over a quarter of the CPU time that it shares with the server, "
                "so the server alone may be faster."
            )
        elif batches[0].streams[0].tokens_per_chunk >= 2:
            reply["warning"] = (
                "The server sends several tokens in a chunk. If its first chunk holds several too, "
                "TTFT includes them, and TPOT is too low."
            )
        return reply


def start(request: Json) -> tuple[Member, Json]:
    settings, versions = Settings.parse(request), BACKENDS["server"].versions()
    if settings.idles:
        return Member(), {"versions": versions}
    # Each request takes a descriptor, here and in the server.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, DESCRIPTORS)), hard))
    session = Serving(settings)
    # A collection in the middle of a sample would delay its chunks, so there is one before each.
    gc.freeze()
    gc.disable()
    return session, {"versions": {**versions, **session.versions}}
