"""Starts a server, waits until it is ready, and asks what it is."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from http import HTTPStatus

from ..errors import Failed
from ..request import Json
from .client import Client, refusal
from .process import HOST, Process
from .settings import BEFORE_WATCHDOG, Settings
from .stream import error_text

STARTS = 3
POLL_S = 0.05
REFUSED_POLLS = 20  # whatever took the port first may answer, until the server finds that out
NO_SUCH_PAGE = (404, 405, 501)

# Where vLLM, llama.cpp, SGLang and an older SGLang give their versions.
VERSIONS = {
    "/version": "version",
    "/props": "build_info",
    "/server_info": "version",
    "/get_server_info": "version",
}


def is_loading(status: int) -> bool:
    return status >= 500 and status not in NO_SUCH_PAGE


async def served_model(client: Client) -> Json:
    """The first entry of /v1/models, once the server is ready. Empty if it has no such page."""
    refusals = 0
    while True:
        await asyncio.sleep(POLL_S)
        models = await client.get("/v1/models")
        if models is None or is_loading(models.status_code):
            continue
        # Some list their model while they still load it. One without /health answers 404.
        health = await client.get("/health")
        if health is None or is_loading(health.status_code):
            continue
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if not (listed := models.json()["data"]):
                continue
            return {**listed[0], "id": listed[0]["id"]}
        if (refusals := refusals + 1) < REFUSED_POLLS:
            continue
        if models.is_success:
            raise Failed(f"/v1/models gives no list of models: {error_text(models.content)}")
        if models.status_code not in NO_SUCH_PAGE:
            raise refusal(models)
        trial = await client.get("/v1/completions", {"prompt": "a", "max_tokens": 1})
        if trial is not None and trial.status_code != HTTPStatus.SERVICE_UNAVAILABLE:
            return {}


def wait_until_ready(client: Client, deadline: float) -> Json:
    process, ticks = client.process, itertools.count(1)

    def check() -> None:
        if next(ticks) % 2 == 0:  # it reads all of /proc
            process.check_memory()
        if time.monotonic() > deadline:
            raise Failed(
                f"the server was not ready on {HOST}:{process.port} within load_timeout_s; "
                f"raise that, or check where it listens{process.last_words()}"
            )

    return client.watched(served_model(client), check)


def start(settings: Settings) -> tuple[Client, Json]:
    """A client of the running server, and the model that it serves."""
    deadline = time.monotonic() + BEFORE_WATCHDOG * settings.load_timeout_s
    starts = 0
    while True:
        client = Client(process := Process(settings))
        try:
            return client, wait_until_ready(client, deadline)
        except Failed as failure:
            explained = process.explain(failure)
            starts += 1
            again = process.lost_its_port() and starts < STARTS
            process.end()
            if not again:
                raise explained from None


def versions(client: Client, model: Json) -> dict[str, str]:
    answers = (client.look_up(path, key) for path, key in VERSIONS.items())
    version = next((answer for answer in answers if answer and isinstance(answer, str)), None)
    return {"server": f"{model.get('owned_by') or ''} {version}".strip()} if version else {}
