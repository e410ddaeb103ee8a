"""What a `load` request asks of a server."""

from __future__ import annotations

import difflib
import os
import re
from dataclasses import dataclass, field

from ..errors import Failed, Unsupported
from ..request import Json

KEY_VARIABLES = {"vllm": "VLLM_API_KEY", "llama": "LLAMA_API_KEY"}
OPTIONS = ("api_key_env", "request", "stall_timeout_s")
OWN_FIELDS = ("prompt", "max_tokens", "stream", "n")

# Of a watchdog's time. What is left lets the probe name the cause before the worker kills it.
BEFORE_WATCHDOG = 0.9


def check_spelling(options: Json) -> None:
    """Other names may be meant for the other models of a spec."""
    for name in options.keys() - OPTIONS:
        for meant in difflib.get_close_matches(name, OPTIONS, 1, 0.75):
            raise Failed(f'options: unknown key "{name}"; did you mean "{meant}"?')


def api_key(options: Json, program: str) -> str:
    name = options.get("api_key_env")
    if name is None:
        present = [server for server, variable in KEY_VARIABLES.items() if variable in os.environ]
        server = max(present, key=lambda server: server in os.path.basename(program), default=None)
        # llama.cpp takes a list of keys.
        key = os.environ[KEY_VARIABLES[server]].split(",")[0] if server else ""
    elif not isinstance(name, str) or not (key := os.environ.get(name, "")):
        # The value is not shown, since it may be the key itself.
        raise Failed("options.api_key_env must name an environment variable that is set")
    if not re.fullmatch(r"[ -~]*", key.strip()):
        raise Failed("the API key has characters that an HTTP header cannot hold")
    return key.strip()


def stall_timeout(options: Json, watchdog_s: float) -> float:
    seconds = options.get("stall_timeout_s", watchdog_s / 2)
    if type(seconds) not in (int, float) or seconds <= 0:
        raise Failed(f"options.stall_timeout_s must be a positive number, not {seconds!r}")
    return float(min(seconds, BEFORE_WATCHDOG * watchdog_s))


def request_fields(options: Json) -> Json:
    fields = options.get("request", {})
    if not isinstance(fields, dict):
        raise Failed(f"options.request must be an object, not {fields!r}")
    if own := [name for name in OWN_FIELDS if name in fields]:
        raise Failed(f'options.request cannot set "{own[0]}", on which the measurement depends')
    return fields


def device_ids(request: Json) -> list[str]:
    """The devices of the one server that this probe belongs to."""
    gang = request["gang"]
    if request["model"].get("parallel") != "tensor" or gang["size"] == 1:
        return [request["device"]["id"]]
    hosts = sorted({member["host"] for member in gang["members"]})
    if len(hosts) > 1:
        raise Unsupported(
            f"a server runs on one host, but these {gang['size']} devices are on "
            f"{', '.join(hosts)}; ask for no more `gpus` than a host has"
        )
    return [member["id"] for member in gang["members"]]


@dataclass(frozen=True)
class Settings:
    command: list[str]
    prompt_tokens: int
    new_tokens: int
    devices: list[str]
    on_gpu: bool
    idles: bool  # another member of the gang starts the server
    threads: int
    memory_limit_bytes: int
    load_timeout_s: float
    point_timeout_s: float
    stall_timeout_s: float
    fields: Json  # added to every request; None takes one out
    api_key: str = field(repr=False)

    @staticmethod
    def parse(request: Json) -> Settings:
        model, device = request["model"], request["device"]
        if "server" not in model:
            raise Unsupported("server: it does not run this kind of model")
        if not any("{port}" in word for word in model["server"]):
            raise Failed("the server's command must have {port} where it takes its port")
        options, devices = model.get("options", {}), device_ids(request)
        check_spelling(options)
        load_s, point_s = model.get("load_timeout_s", 1800), model.get("point_timeout_s", 600)
        return Settings(
            command=model["server"],
            prompt_tokens=model["generate"]["prompt_tokens"],
            new_tokens=model["generate"]["new_tokens"],
            devices=devices,
            on_gpu=device["kind"] == "gpu",
            idles=len(devices) > 1 and request["gang"]["index"] > 0,
            threads=device.get("threads") or 1,
            memory_limit_bytes=int(device.get("memory_limit_bytes", 0)),
            load_timeout_s=load_s,
            point_timeout_s=point_s,
            stall_timeout_s=stall_timeout(options, min(load_s, point_s)),
            fields=request_fields(options),
            api_key=api_key(options, model["server"][0]),
        )

    def words(self, port: int) -> list[str]:
        values = {"port": port, "gpus": len(self.devices), "threads": self.threads}
        placeholder = re.compile(r"\{(port|gpus|threads)\}")
        return [placeholder.sub(lambda found: str(values[found[1]]), word) for word in self.command]
