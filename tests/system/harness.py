"""Where the built programs are, and how the system tests call them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BATCHSWEEP_BUILD", ROOT / "build"))
BATCHSWEEP = BUILD / "bin" / "batchsweep"
LIBEXEC = BUILD / "libexec" / "batchsweep"

MPI_ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def need(condition, reason):
    """Skips the test for want of something optional; in CI, fails it."""
    if condition:
        return
    if os.environ.get("BATCHSWEEP_REQUIRE_ALL") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def command(*args, ranks=None):
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
    return [*launcher, str(BATCHSWEEP), *map(str, args)]


def environment(extra=None):
    """A machine without GPUs, whose Python is the tests' own."""
    return {
        **os.environ,
        **MPI_ENVIRONMENT,
        "CUDA_VISIBLE_DEVICES": "",
        "SLURM_CONF": os.devnull,  # or Slurm's commands would look for a real cluster
        "BATCHSWEEP_PYTHON": sys.executable,
        **{key: str(value) for key, value in (extra or {}).items()},
    }


def batchsweep(*args, ranks=None, cwd=None, env=None, status=0, timeout=300, prefix=()):
    """Runs batchsweep, under mpirun when ranks is given, and checks its exit status."""
    done = subprocess.run(
        [*prefix, *command(*args, ranks=ranks)],
        cwd=cwd,
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def in_little_memory(*args, mib, cwd=None, status=2):
    """A sanitized program reserves too much to start under a cap, and is run without one."""
    cap = [] if b"__asan_init" in BATCHSWEEP.read_bytes() else ["prlimit", f"--data={mib << 20}:"]
    return batchsweep(*args, cwd=cwd, status=status, timeout=60, prefix=cap)
