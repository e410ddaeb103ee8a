"""Sends a batch of requests at once, and watches the server while they run.

Each request has a connection and an httpx client of its own, because a pool's cost for each request
grows with its size. All connect and send their headers first, one after another, since a server's
listen queue may be short. Then the clock starts, and the bodies go out together, so that the
client's own preparation is in no sample.
"""

from __future__ import annotations

import asyncio
import collections
import contextlib
import json
import ssl
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any, TypeVar

import httpx

from ..errors import Failed
from ..request import Json
from .process import HOST, Process
from .stream import Refused, Stream, error_text

T = TypeVar("T")
WATCH_PERIOD_S = 0.25  # each look takes a core from a server on a CPU
GET_TIMEOUT_S = 10

NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or each client would load the certificates


def refusal(response: httpx.Response) -> Failed:
    message = f"the server answered HTTP {response.status_code} to {response.url.path}"
    message += f": {error_text(response.content)}" if response.content else ""
    if response.status_code in (401, 403):
        return Failed(f"{message}; name the variable that holds its key in options.api_key_env")
    return Refused(message)


class Batch:
    """The streams of requests that were sent together, and what reading them cost."""

    def __init__(self, bodies: Sequence[Json]) -> None:
        self.streams = [Stream(body["max_tokens"]) for body in bodies]
        self.started = self.advanced = time.perf_counter()
        self.cpu_at_start = self.cpu_s = 0.0
        self.longest_silence_s = 0.0
        self.longest_turn_s = 0.0  # of CPU time, for which chunks were left waiting
        self.turn_began: float | None = None
        self.read_in_turn: collections.Counter[Stream] = collections.Counter()
        self.largest_read = 0  # in bytes

    def start_clock(self) -> None:
        self.started = self.advanced = time.perf_counter()
        self.cpu_at_start = time.thread_time()

    def now(self) -> float:
        """One time for a whole turn of the event loop, whose data had all come before it began."""
        if self.turn_began is None:
            self.turn_began = time.perf_counter()
            asyncio.get_running_loop().call_soon(self.end_turn, time.thread_time())
        return self.turn_began - self.started

    def end_turn(self, cpu_before: float) -> None:
        cpu = time.thread_time()
        self.longest_turn_s = max(self.longest_turn_s, cpu - cpu_before)
        self.cpu_s = cpu - self.cpu_at_start
        self.largest_read = max(self.largest_read, *self.read_in_turn.values())
        self.read_in_turn.clear()
        self.turn_began = None

    def feed(self, stream: Stream, data: bytes) -> None:
        now = self.now()
        self.read_in_turn[stream] += len(data)
        if stream.feed(data, now):
            self.longest_silence_s = max(self.longest_silence_s, self.started + now - self.advanced)
            self.advanced = self.started + now

    @property
    def first_token_s(self) -> float:
        return max(stream.first for stream in self.streams)

    @property
    def latency_s(self) -> float:
        return max(stream.ended for stream in self.streams)


class Client:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.may_open_empty = True

    def connection(self) -> httpx.AsyncClient:
        key = self.process.settings.api_key
        return httpx.AsyncClient(
            base_url=f"http://{HOST}:{self.process.port}",
            headers={
                "Accept-Encoding": "identity",
                "Connection": "close",  # an idle connection would hold one of llama.cpp's threads
                **({"Authorization": f"Bearer {key}"} if key else {}),
            },
            timeout=None,
            trust_env=False,  # no proxy
            verify=NO_TLS,
        )

    def watched(self, work: Coroutine[Any, Any, T], check: Callable[[], object]) -> T:
        """Does the work, unless the server ends or `check` raises."""

        async def watch() -> T:
            task = asyncio.ensure_future(work)
            while not (await asyncio.wait([task], timeout=WATCH_PERIOD_S))[0]:
                self.process.check_alive()
                check()
            return task.result()

        return asyncio.run(watch())

    async def get(self, path: str, body: Json | None = None) -> httpx.Response | None:
        """None if nothing answers. With a body, it is a POST."""
        with contextlib.suppress(httpx.HTTPError):
            async with self.connection() as connection:
                method = "GET" if body is None else "POST"
                return await connection.request(method, path, json=body, timeout=GET_TIMEOUT_S)
        return None

    def look_up(self, path: str, key: str, body: Json | None = None) -> Any:
        """A field of the answer of an endpoint that not every server has, or None."""
        response = self.watched(self.get(path, body), lambda: None)
        with contextlib.suppress(ValueError, AttributeError):
            return response.json().get(key) if response and response.is_success else None
        return None

    async def read(self, batch: Batch, index: int, body: bytes, turns: list[asyncio.Event]) -> None:
        """A request connects at its turn. At the turn after the last, all send their bodies."""

        async def content() -> AsyncIterator[bytes]:
            batch.start_clock()
            turns[index + 1].set()
            await turns[-1].wait()
            yield body

        await turns[index].wait()
        stream = batch.streams[index]
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        try:
            async with self.connection() as connection:
                request = connection.build_request(
                    "POST", "/v1/completions", content=content(), headers=headers
                )
                response = await connection.send(request, stream=True)
                if not response.is_success:
                    await response.aread()
                    raise refusal(response)
                if "json" in (kind := response.headers.get("Content-Type", "")):
                    raise Failed(f"the server does not stream: it answers with {kind}")
                async for data in response.aiter_raw():
                    batch.feed(stream, data)
        except httpx.HTTPError as error:
            raise Failed(
                f"a connection to the server was cut off after {len(stream.times)} chunks: "
                f"{str(error) or type(error).__name__}"
            ) from None
        batch.feed(stream, b"\n")
        self.may_open_empty &= stream.first_text != 0
        stream.finish(self.may_open_empty)

    def send(self, bodies: Sequence[Json], patience_s: Callable[[], float]) -> Batch:
        """`patience_s` gives the silence that would now be a stall."""
        batch = Batch(bodies)

        async def read_all() -> None:
            turns = [asyncio.Event() for _ in range(len(bodies) + 1)]
            turns[0].set()
            encoded = (json.dumps(body).encode() for body in bodies)
            await asyncio.gather(*(self.read(batch, *each, turns) for each in enumerate(encoded)))

        def check_progress() -> None:
            if (silence := time.perf_counter() - batch.advanced) > patience_s():
                begun = sum(bool(stream.times) for stream in batch.streams)
                raise Failed(
                    f"the server stalled: no token for {silence:.3g} s, after {begun} of "
                    f"{len(bodies)} replies had begun; if it is only slow, raise "
                    "options.stall_timeout_s and point_timeout_s"
                )

        self.watched(read_all(), check_progress)
        return batch
