"""Makes each conversion once, although many workers on many hosts ask for it at the same time.

The work is done in a child, in a folder of its own, which is renamed when it is whole. So a kill
leaves either a finished conversion or none. Whoever makes the folder KEY.lock does the work, and
the others wait. No file lock is used, since some cluster file systems have none. Instead the owner
writes a counter, and a lock whose counter stands still is taken over. If that takes it from an
owner who was only slow, the work is done twice and the first result stands.

A failure is stored too, but holds only for the run that met it.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .. import errors
from ..errors import Failed
from ..request import Json

Work = Callable[[Path], Json]  # writes its files to the folder, and returns the answer

ANSWER, LOG = "conversion.json", "conversion.log"
POLL_S, BEAT_S, STALE_S = 0.1, 1, 10
TOO_SLOW = "did not end in time; raise load_timeout_s"


def read(path: Path) -> Json:
    """Empty if the file is missing, or is being written."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def work_and_exit(work: Work, folder: Path) -> NoReturn:
    try:
        log = os.open(folder / LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(log, 1)
        os.dup2(log, 2)
        try:
            answer = {"ok": True, **work(folder)}
        except (Exception, SystemExit) as exception:
            traceback.print_exc()
            answer = errors.reply_for(exception)
        sys.stdout.flush()
        (folder / ANSWER).write_text(json.dumps(answer))
        for path in folder.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


class Entry:
    def __init__(self, folder: Path, run: str, seconds: float) -> None:
        self.folder, self.run = folder, run
        self.lock = folder.with_name(f"{folder.name}.lock")
        self.failure = folder.with_name(f"{folder.name}.failed")
        self.deadline = time.monotonic() + seconds

    def known(self) -> Json:
        failure = read(self.failure)
        return read(self.folder / ANSWER) or (failure if failure.get("run") == self.run else {})

    def supervise(self, child: int, part: Path) -> Json:
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            now = time.monotonic()
            if now > self.deadline:
                os.kill(child, signal.SIGKILL)
                return errors.reply_for(Failed(f"it {TOO_SLOW}"))
            beat = {"owner": part.name, "count": int(now / BEAT_S)}
            with contextlib.suppress(OSError):
                if read(self.lock / "beat") != beat:
                    (self.lock / "beat").write_text(json.dumps(beat))
            time.sleep(POLL_S)
        code = os.waitstatus_to_exitcode(ended[1])
        end = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        return (read(part / ANSWER) if code == 0 else {}) or errors.reply_for(Failed(f"it {end}"))

    def make(self, work: Work) -> Json:
        """With the lock. Empty if another has taken that over, and with it the folder inside."""
        part = self.lock / uuid.uuid4().hex
        part.mkdir()
        child = os.fork() or work_and_exit(work, part)
        answer = self.supervise(child, part)
        try:
            print((part / LOG).read_text(errors="replace"))
            if answer["ok"] and not self.known():
                shutil.rmtree(self.folder, ignore_errors=True)  # what a user's clean-up has left
                part.rename(self.folder)
        except FileNotFoundError:
            return {}
        if not answer["ok"]:
            self.failure.write_text(json.dumps({**answer, "run": self.run}))
        shutil.rmtree(self.lock, ignore_errors=True)
        return self.known() or answer

    def try_lock(self) -> bool:
        try:
            self.lock.mkdir(parents=True)
        except FileExistsError:
            return False
        return True

    def get(self, work: Work) -> Json:
        """The answer of `work`, as a probe's reply. Its files are then in `folder`."""
        beat, changed = read(self.lock / "beat"), time.monotonic()
        while not (answer := self.known()):
            now = time.monotonic()
            if now > self.deadline:
                return errors.reply_for(Failed(f"another worker's {TOO_SLOW}"))
            if self.try_lock():
                # The last owner may have ended just before.
                if answer := self.known():
                    shutil.rmtree(self.lock, ignore_errors=True)
                if answer := answer or self.make(work):
                    break
            elif (latest := read(self.lock / "beat")) != beat:
                beat, changed = latest, now
            elif now - changed > STALE_S:
                shutil.rmtree(self.lock, ignore_errors=True)
                changed = now
            time.sleep(POLL_S)
        return answer
