"""The probe's end of the socket: one JSON object a line, request then reply."""

from __future__ import annotations

import contextlib
import json
import math
import os
import socket
import sys
import traceback
from typing import TYPE_CHECKING, Any, NoReturn

from . import errors, loading
from .backends import BACKENDS
from .request import Json, Load
from .restart import supervisor
from .session import Session

if TYPE_CHECKING:
    from .server.session import Member

DESCRIPTOR = 3
PROTOCOL = 1


def positive(request: Json, key: str) -> int:
    value = request.get(key)
    if type(value) is not int or value < 1:
        raise errors.Failed(f'"{key}" must be a positive integer')
    return value


class Server:
    def __init__(self) -> None:
        self.session: Session | Member | None = None
        self.load_was_asked = False

    def load(self, request: Json) -> Json:
        if request.get("protocol") != PROTOCOL:
            raise errors.Unsupported(f"this probe speaks protocol {PROTOCOL} only")
        if self.load_was_asked:
            raise errors.Failed("a probe serves one load")
        self.load_was_asked = True
        if request["backend"] == "server":
            return self.load_server(request)
        load = Load.parse(request)
        supervisor.fork(load.model.get("point_timeout_s", math.inf))
        self.session, reply = loading.start(load)
        return {**reply, **(self.session.check.reply_fields() if self.session.check else {})}

    def load_server(self, request: Json) -> Json:
        if reason := BACKENDS["server"].missing():
            raise errors.Unsupported(f"server: {reason}")
        from .server import session

        self.session, reply = session.start(request)
        return reply

    def dispatch(self, request: Any) -> Json:
        if not isinstance(request, dict):
            raise errors.Failed("a request must be a JSON object")
        op = request.get("op")
        if op == "load":
            return self.load(request)
        if op not in ("prepare", "run", "output", "infer", "values"):
            raise errors.Unsupported(f"the Python probe has no op {op!r}")
        if self.session is None:
            raise errors.Failed(f"{op} before load")
        if op == "prepare":
            return self.session.prepare(positive(request, "batch"))
        if op == "run":
            return self.session.run(positive(request, "count"))
        if op == "output":
            return self.session.output()
        check, point = self.session.checked_point()
        return check.infer(point, request) if op == "infer" else check.values(point, request)

    def answer(self, line: bytes) -> bytes:
        try:
            reply = {"ok": True, **self.dispatch(json.loads(line))}
        except (Exception, SystemExit) as exception:
            if not isinstance(exception, errors.Failed):
                traceback.print_exc()
            reply = errors.reply_for(exception)
        return json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n"


def connect() -> socket.socket:
    try:
        connection = socket.socket(fileno=DESCRIPTOR)
    except OSError:
        path = os.environ.get("BATCHSWEEP_SOCKET")
        if not path:
            sys.exit("this probe is started by batchsweep; by hand it only answers --describe")
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
    # A compiler that outlived us with the socket open would hide our death from the worker.
    connection.set_inheritable(False)
    connection.setblocking(True)
    return connection


def serve() -> NoReturn:
    connection = connect()
    # Stdout is buffered, so a model's prints would be out of order in the log, or lost in a crash.
    sys.stdout = sys.stderr
    server = Server()
    with contextlib.suppress(ConnectionError):
        for line in connection.makefile("rb"):
            connection.sendall(server.answer(line))
    if close := getattr(server.session, "close", None):
        close()
    sys.stderr.flush()
    # A framework's shutdown takes seconds, and a thread that the model started may never end.
    os._exit(0)
