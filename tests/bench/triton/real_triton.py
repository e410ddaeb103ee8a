"""Installs and runs a real Triton server and perf_analyzer, from NVIDIA's wheels.

The wheels have Triton's Python backend only. Everything listens on 127.0.0.1.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ.get("BATCHSWEEP_DEPS", HERE.parents[2] / ".deps")).resolve() / "triton"
PYTHON = PREFIX / "bin" / "python"
PYTHON_VERSION = sysconfig.get_python_version()
PACKAGES = PREFIX / "lib" / f"python{PYTHON_VERSION}" / "site-packages"
TRITON = PACKAGES / "pytriton" / "tritonserver"
LINKS = PREFIX / "links"
HOST = "127.0.0.1"
START_SECONDS = 120


def install() -> None:
    """Once. ONNX Runtime is the tests' release, so that a sweep and the server run the same one."""
    runtime = f"onnxruntime=={version('onnxruntime')}"
    wanted = (HERE / "requirements.txt").read_text() + runtime
    stamp = PREFIX / ".complete"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing Triton in {PREFIX} (about 500 MB, once)", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", PREFIX], check=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "-r", HERE / "requirements.txt", runtime], check=True, stdout=sys.stderr)

    stub = TRITON / "python_backend_stubs" / PYTHON_VERSION / "triton_python_backend_stub"
    Path(shutil.copy(stub, TRITON / "backends" / "python")).chmod(0o755)
    # perf_analyzer needs two libraries that the server's wheel has under other names.
    LINKS.mkdir()
    for name, pattern in (("libb64.so.0d", "libb64-*"), ("libcudart.so.12", "libcudart-*")):
        (LINKS / name).symlink_to(next((PACKAGES / "nvidia_pytriton.libs").glob(pattern)))
    libpython = f"libpython{PYTHON_VERSION}.so.1.0"
    (LINKS / libpython).symlink_to(Path(sysconfig.get_config_var("LIBDIR")) / libpython)
    stamp.write_text(wanted)


def environment() -> dict[str, str]:
    return {
        **os.environ,
        "PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": str(LINKS),
        "ORT_DISABLE_TELEMETRY": "1",
        "no_proxy": HOST,
    }


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


@dataclass
class Server:
    http_port: int
    grpc_port: int

    @property
    def grpc_address(self) -> str:
        return f"{HOST}:{self.grpc_port}"

    def ask(self, path: str, body: Any = None) -> Any:
        """The JSON at a path of the HTTP API. An error's text is raised."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.http_port)) as link:
            link.request("GET" if body is None else "POST", path, body and json.dumps(body))
            reply = link.getresponse()
            text = reply.read()
        if reply.status != http.HTTPStatus.OK:
            raise ConnectionError(f"{path}: {reply.status} {text.decode()}")
        return json.loads(text or "null")

    def is_ready(self) -> bool:
        try:
            self.ask("/v2/health/ready")
        except ConnectionError:
            return False
        return True


@contextlib.contextmanager
def serve(repository: Path) -> Iterator[Server]:
    """Triton, once it has loaded every model of the repository."""
    server = Server(*free_ports(2))
    command = [
        str(TRITON / "bin" / "tritonserver"),
        f"--model-repository={repository}",
        f"--backend-directory={TRITON / 'backends'}",
        "--disable-auto-complete-config",
        "--allow-metrics=false",
        f"--http-address={HOST}",
        f"--http-port={server.http_port}",
        f"--grpc-address={HOST}",
        f"--grpc-port={server.grpc_port}",
    ]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not server.is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"Triton did not start:\n{log.read()}")
                time.sleep(0.2)
            yield server
        finally:
            process.terminate()
            process.wait()


def perf_analyzer(server: Server, model: str, rate: float, requests: int, *flags: str) -> None:
    """Open-loop Poisson load. Several threads would each send a share of the requests and end at
    different times, which thins out the end of the run."""
    command = [
        *(str(PREFIX / "bin" / "perf_analyzer"), "-m", model, "-i", "grpc"),
        *("-u", server.grpc_address, "--async", "--request-distribution", "poisson"),
        *("--request-rate-range", f"{rate:g}", "--request-count", str(requests)),
        *("--max-threads", "1", *flags),
    ]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"perf_analyzer failed:\n{done.stdout}{done.stderr}")
