"""A double of an OpenAI-compatible server: server_double.py PORT SETTINGS-AS-JSON [WORD...].

It batches as vLLM does: each step prefills up to `chunk` tokens, and gives every running request a
token. It writes how it was started, and each request, to the file `events`. DEFAULTS lists the
settings. A `fault` hits only requests with `fault_from` prompt tokens and several new ones.
"""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

DEFAULTS = {
    "events": "events.jsonl",
    "step_s": 0.002,
    "prefill_s": 0,  # for each token
    "chunk": 10**9,
    "slots": 10**9,
    "cache": 10**9,  # tokens of the prompts that run at once
    "preempt": False,  # with a full cache, pause a request after its first token
    "context": 10**9,
    "per_chunk": 1,  # tokens, after the first
    "textless": 0,  # tokens at the start of a reply
    "preamble": False,  # a comment, a role and an empty chunk come at once
    "vocabulary": 1000,
    "ids": True,
    "tokenize": True,
    "unit": "word",  # or "letter"
    "bos": 0,
    "unknown": [],  # fields that it refuses
    "key": None,  # the variable that holds it
    "health": True,
    "models": True,
    "backlog": 4096,
    "loading_s": 0,
    "hoard_mb": 0,
    "stubborn": False,  # ignores SIGTERM; it and a child have their own sessions
    "loses_port": 0,  # on so many starts
    "last_words": None,  # printed in place of starting
    "fault": None,
    "fault_from": 10,
    "fault_times": 10**9,
}
PORT, S = int(sys.argv[1]), {**DEFAULTS, **json.loads(sys.argv[2])}
STARTED = time.monotonic()
waiting, running = [], []


def record(**event):
    with open(S["events"], "a") as events:
        events.write(json.dumps(event) + "\n")


class Refusal(Exception):
    pass


class Job:
    def __init__(self, request, writer):
        prompt = request["prompt"]
        if isinstance(prompt, str):
            self.length = S["bos"] + len(prompt.split() if S["unit"] == "word" else prompt)
        elif S["ids"] and max(prompt) < S["vocabulary"]:
            self.length = len(prompt)
        else:
            raise Refusal(400, "bad prompt")
        self.wanted = request["max_tokens"]
        if unknown := set(S["unknown"]) & set(request):
            raise Refusal(422, f"unknown fields {unknown}")
        if self.length + self.wanted > S["context"]:
            raise Refusal(400, f"the maximum context length is {S['context']}")
        is_hit = self.length >= S["fault_from"] and self.wanted > 1 and S["fault_times"] > 0
        self.fault = S["fault"] if is_hit else None
        S["fault_times"] -= is_hit
        if self.fault == "http":
            raise Refusal(500, "the engine is sulking")
        if self.fault == "undecodable":
            raise Refusal(500, "Failed to parse input at pos 0")
        self.reason = "length"
        if self.fault == "short" or not {"ignore_eos", "min_tokens"} & set(request):
            self.wanted, self.reason = min(self.wanted, 3), "stop"
        self.wanted += self.fault == "long"
        self.unread, self.made, self.unsent, self.held = self.length, 0, "", b""
        self.writer, self.done = writer, asyncio.Event()

    def write(self, text):
        self.held += text.encode()
        if self.fault != "buffered":
            self.flush()

    def flush(self):
        if not self.writer.is_closing():
            self.writer.write(self.held)
        self.held = b""

    def send(self, **event):
        self.write(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n")

    def break_off(self):
        if self.fault == "error":
            self.send(error={"message": "the engine gave up"})
        elif self.fault == "garbage":
            self.write("data: <html>\n\n")
        elif self.fault in ("dies", "oom"):
            print("CUDA out of memory" if self.fault == "oom" else "fatal: bad luck", flush=True)
            os._exit(7)
        self.done.set()

    def step(self):
        if self.made == 2 and self.fault == "stall":
            return self.write(": still here\n\n")
        if self.made == 2 and self.fault == "idle":
            return self.send(choices=[{"text": ""}])
        if self.made == 2 and self.fault == "boast":
            self.send(usage={"prompt_tokens": self.length, "completion_tokens": self.wanted})
            self.write("data: [DONE]\n\n")
            return self.done.set()
        if self.made == 2 and self.fault in ("error", "garbage", "dies", "oom", "cut"):
            return self.break_off()
        self.made += 1
        self.unsent += "" if self.made <= S["textless"] else "é\u2028"
        last = self.made == self.wanted
        if last or (self.fault != "one_chunk" and (self.made - 1) % S["per_chunk"] == 0):
            choice = {"text": self.unsent, "finish_reason": self.reason if last else None}
            self.send(choices=[choice], usage=None)
            self.unsent = ""
        if last:
            usage = {
                "prompt_tokens": self.length - (self.fault == "truncated"),
                "completion_tokens": self.made,
                "prompt_tokens_details": {"cached_tokens": self.length * (self.fault == "cached")},
            }
            self.send(choices=[], usage=None if self.fault == "no_usage" else usage)
            self.write("data: [DONE]\n\n")
            self.flush()
            self.done.set()

    def flood(self):
        chunk = {"choices": [{"text": "a", "finish_reason": None}]}
        self.write(f"data: {json.dumps(chunk)}\n\n" * (self.wanted - 1))
        self.made = self.wanted - 1


def fits(jobs):
    return sum(job.length for job in jobs) <= S["cache"]


async def engine(work):
    while await work.wait():
        while waiting and len(running) < S["slots"]:
            if not (S["preempt"] or fits([*running, waiting[0]])):
                break
            running.append(waiting.pop(0))
        budget = S["chunk"]
        for job in running:
            taken = min(job.unread, budget)
            job.unread, budget = job.unread - taken, budget - taken
        await asyncio.sleep(S["step_s"] + S["prefill_s"] * (S["chunk"] - budget))
        for index, job in enumerate(running):
            if job.fault == "flood":
                job.flood()
            if not job.unread and (not job.made or fits(running[: index + 1])):
                job.step()
        running[:] = [job for job in running if not job.done.is_set()]
        if not running and not waiting:
            work.clear()


def head(status, kind):
    return f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n".encode()


def look_up(path):
    if path == "/v1/models" and S["models"]:
        return {"data": [{"id": "org/double", "owned_by": "double", "created": time.time()}]}
    if path in ("/v1/models", "/health") and not S[path.rpartition("/")[2]]:
        raise Refusal(404, "no such page")
    if time.monotonic() < STARTED + S["loading_s"]:
        raise Refusal(503, "loading")
    if path == "/health":
        return {}
    if path == "/version":
        return {"version": "1.2"}
    if path == "/tokenize" and S["tokenize"]:
        return {"tokens": list(range(S["vocabulary"] // 2, S["vocabulary"]))}
    raise Refusal(404, "no such page")


async def answer(reader, writer, work):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    if S["key"] and headers.get("authorization") != f"Bearer {os.environ[S['key']]}":
        raise Refusal(401, "Unauthorized")
    if (path := first.split()[1]) != "/v1/completions":
        return writer.write(head(200, "application/json") + json.dumps(look_up(path)).encode())
    look_up("/version")  # refuses while loading
    record(request=json.loads(body))
    job = Job(json.loads(body), writer)
    writer.write(head(200, "application/json" if job.fault == "json" else "text/event-stream"))
    if S["preamble"]:
        job.write(": hello\n\n")
        job.send(choices=[{"delta": {"role": "assistant"}}])
        job.send(choices=[{"text": ""}])
    waiting.append(job)
    work.set()
    await job.done.wait()


async def serve():
    work = asyncio.Event()

    async def connected(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            try:
                await answer(reader, writer, work)
            except Refusal as refusal:
                status, message = refusal.args
                body = json.dumps({"error": {"message": message}})
                writer.write(head(status, "application/json") + body.encode())

    await asyncio.start_server(connected, "127.0.0.1", PORT, backlog=S["backlog"])
    await engine(work)


def main():
    pids = [os.getpid()]
    if S["stubborn"]:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.setsid()
        orphan = "sleep 600 >/dev/null 2>&1 & echo $!"
        pids.append(int(subprocess.check_output(orphan, shell=True, start_new_session=True)))
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
    record(pids=pids, parent=os.getppid(), port=PORT, words=sys.argv[3:], gpus=gpus)
    print("the double is starting", os.environ.get(S["key"] or "", ""))
    if S["last_words"]:
        sys.exit(f"{S['last_words']}\ncleaning up")
    hoard = b"x" * (S["hoard_mb"] << 20)
    with socket.socket() as rival:
        if Path(S["events"]).read_text().count('"pids"') <= S["loses_port"]:
            rival.bind(("127.0.0.1", PORT))
        asyncio.run(serve())
    del hoard


main()
