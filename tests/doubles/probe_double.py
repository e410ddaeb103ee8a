"""A double of a model's probe: it reports made-up latencies, and misbehaves on request.

The model's `options`:
  latency      [a, b]: a sample takes a + b * batch ms (default [1, 0.25])
  curve        {batch: items per second}, or `trace`: every point's latencies in order
  first_token  [a, b]: of which this much comes before the first token
  sleep        the part of each latency that really passes; `point_s`, `load_s`: fixed waits
  slow         {rank or host: factor}
  capacity     batches above it are out of memory; `leak`: each earlier point takes this much of it
  faults       [{"do", "op" (run), "batch", "rank", "index", "times"}]; see Probe.misbehave
  events       a file to which every request is appended, as a line of JSON
  load         more fields for the reply to `load`; `versions_file` holds its versions
  remarks      for each member of a gang, more fields for its replies to `run`
  outputs      whether it answers `output`; from batch `wrong_from` on they are wrong
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time


def connect():
    try:
        return socket.socket(fileno=3)
    except OSError:
        link = socket.socket(socket.AF_UNIX)
        link.connect(os.environ["BATCHSWEEP_SOCKET"])
        return link


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[1])


def find_rank():
    """The process id and MPI rank of the batchsweep that started this probe."""
    pid = os.getpid()
    while pid > 1 and os.path.basename(os.readlink(f"/proc/{pid}/exe")) != "probe-reaper":
        pid = parent_of(pid)
    pid = parent_of(pid)
    with open(f"/proc/{pid}/environ") as file:
        variables = dict(entry.partition("=")[::2] for entry in file.read().split("\0"))
    return pid, int(variables.get("PMIX_RANK", 0))


class Probe:
    def __init__(self):
        self.options, self.request = {}, {}
        self.batch = self.taken = self.prepared = 0
        self.rank_pid, self.rank = find_rank()

    def record(self, request):
        if "events" not in self.options:
            return
        event = {
            **request,
            "name": self.request["model"]["name"],
            "backend": self.request["backend"],
            "batch": self.batch,
            "rank": self.rank,
            "rank_pid": self.rank_pid,
            "pid": os.getpid(),
            "time": time.time(),
        }
        if request["op"] == "load":
            event["environment"] = dict(os.environ)
            event["cpus"] = sorted(os.sched_getaffinity(0))
        descriptor = os.open(self.options["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, json.dumps(event).encode() + b"\n")
        os.close(descriptor)

    def is_due(self, number, fault, op):
        here = {"batch": self.batch, "rank": self.rank, "index": self.request["gang"]["index"]}
        if fault.get("op", "run") != op or any(fault.get(k, v) != v for k, v in here.items()):
            return False
        for turn in range(fault.get("times", 0)):
            try:
                os.mkdir(f"{self.request['model']['name']}.fault-{number}-{turn}")
                return True
            except FileExistsError:
                pass
        return "times" not in fault

    def misbehave(self, fault):
        """Returns the line to answer with, if the fault has one."""
        action = fault["do"]
        if action == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        elif action == "kill_group":
            os.killpg(0, signal.SIGKILL)
        elif action == "exit":
            sys.exit(fault["text"])
        elif action == "close":
            os.close(3)
        elif action == "dawdle":
            time.sleep(fault["seconds"])
        elif action == "noise":
            print('{"ok":false}\n' * 1000 + "x" * fault.get("bytes", 0), flush=True)
        elif action == "spawn":
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            self.record({"op": "child", "child": child.pid})
        elif action in ("kill_rank", "freeze_rank"):
            os.kill(self.rank_pid, signal.SIGKILL if action == "kill_rank" else signal.SIGSTOP)
        if action in ("hang", "close", "kill_rank", "freeze_rank"):
            time.sleep(600)
        if action in ("oom", "failed", "unsupported"):
            return json.dumps({"ok": False, "error": action, "message": f"double says {action}"})
        return fault["text"] * fault.get("repeat", 1) if action == "say" else None

    def latency(self, sample):
        if "trace" in self.options:
            return self.options["trace"][sample]
        if "curve" in self.options:
            return 1000 * self.batch / self.options["curve"][str(self.batch)]
        fixed, each = self.options.get("latency", [1, 0.25])
        slow = self.options.get("slow", {})
        return (fixed + each * self.batch) * slow.get(str(self.rank), slow.get(os.uname()[1], 1))

    def load(self, _):
        time.sleep(self.options.get("load_s", 0))
        if "versions_file" not in self.options:
            return self.options.get("load", {})
        with open(self.options["versions_file"]) as file:
            return {"versions": json.load(file)}

    def prepare(self, _):
        room = self.options.get("capacity", 2**40) - self.options.get("leak", 0) * self.prepared
        self.taken = 0
        self.prepared += 1
        if self.batch > room:
            return {"ok": False, "error": "oom", "message": "double is out of memory"}
        time.sleep(self.options.get("point_s", 0))
        return {}

    def run(self, request):
        latencies = [self.latency(self.taken + i) for i in range(request["count"])]
        self.taken += len(latencies)
        if "sleep" in self.options:
            time.sleep(self.options["sleep"] * sum(latencies) / 1000)
        remarks = self.options.get("remarks")
        remark = remarks[self.request["gang"]["index"]] if remarks else {}
        if "first_token" in self.options:
            fixed, each = self.options["first_token"]
            remark = {"first_token_ms": [fixed + each * self.batch] * len(latencies), **remark}
        return {"latencies_ms": latencies, **remark}

    def output(self, _):
        if not self.options.get("outputs"):
            return {"ok": False, "error": "unsupported"}
        wrong = self.batch >= self.options.get("wrong_from", 2**40)
        return {"first": [1.0, 2.0 + wrong], "last": [3.0, 4.0]}

    def gang_id(self, _):
        return {"id": f"gang-of-{os.getpid()}"}

    def answer(self, request):
        op = request["op"]
        if op == "load":
            self.request, self.options = request, request["model"].get("options", {})
        self.batch = request.get("batch", self.batch)
        self.record(request)
        for number, fault in enumerate(self.options.get("faults", [])):
            if self.is_due(number, fault, op) and (line := self.misbehave(fault)) is not None:
                return line
        return json.dumps({"ok": True, **getattr(self, op)(request)})


def main():
    probe, link = Probe(), connect()
    for line in link.makefile():
        link.sendall(probe.answer(json.loads(line)).encode() + b"\n")


if __name__ == "__main__":
    main()
