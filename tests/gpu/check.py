"""Checks batchsweep on this host's GPUs, which must be otherwise idle.

Exits with 0 if every part passed or was skipped, 77 where there is no GPU, and otherwise with 1.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import benchmarks
import checks
import frameworks
from host import Failure, Host, OutOfTime, Skip, expect

# The most important first, since the time may run out.
PARTS = [
    checks.products,
    checks.telemetry,
    checks.out_of_memory,
    checks.onnx,
    frameworks.torch_module,
    benchmarks.against_bare_loop,
    benchmarks.against_torch,
    frameworks.jax,
    frameworks.framework_memory,
    checks.allreduce,
    checks.sharded_mlp,
    checks.options,
    checks.copies,
    checks.narrow_layers,
    checks.many_items,
    checks.huge_tensors,
    frameworks.pytorch,
    frameworks.generation,
]
ALL = {part.__name__: part for part in PARTS}
VERDICTS = ("passed", "skipped", "FAILED", "unfinished")
NO_GPU = 77


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only these of: {', '.join(ALL)}")
    parser.add_argument("--doubles", action="store_true", help="expect the test doubles, not a GPU")
    parser.add_argument("--results", type=Path, default="gpu-check.json", help="(%(default)s)")
    parser.add_argument("--seconds", type=float, default=470, help="time limit (%(default)s)")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(ALL):
        parser.error(f"there is no check {name!r}; see --help")
    if not arguments.seconds >= 1:
        parser.error("--seconds must be at least 1")
    try:
        save({"error": "the check was ended before its first part"}, arguments.results)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write --results {arguments.results}: {error}")
    return arguments


def run_one(name, host):
    start = time.monotonic()
    host.figures = []
    try:
        verdict, remark = "passed", ALL[name](host)
    except Skip as reason:
        verdict, remark = "skipped", str(reason)
    except OutOfTime as reason:
        verdict, remark = "unfinished", str(reason)
    except Failure as reason:
        verdict, remark = "FAILED", str(reason)
    except Exception:  # the later parts still run
        verdict, remark = "FAILED", traceback.format_exc()
    seconds = round(time.monotonic() - start)
    print(f"{verdict:8} {name} ({seconds} s): {remark}", flush=True)
    return {"verdict": verdict, "remark": remark, "seconds": seconds, "figures": host.figures}


def save(results, path):
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(path)


def survey(results, host, doubles):
    """Records what is under test. Raises Skip if there is no GPU."""
    host.allow(1 / 3)
    results["batchsweep"] = host.batchsweep("--version").strip()
    driver = host.find_gpus()
    names = ", ".join(sorted({gpu["name"] for gpu in host.gpus}))
    results.update(doubles=host.doubles, gpus=f"{len(host.gpus)} x {names}, driver {driver}")
    expect(host.doubles == doubles, f"these GPUs are {'test' if host.doubles else 'not'} doubles")
    results["backends"] = {name: row["detail"] for name, row in host.backends().items()}


def run_all(arguments, host):
    results = {"date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
    try:
        survey(results, host, arguments.doubles)
    except (Skip, Failure, OutOfTime) as reason:
        print(f"No part ran, since {reason}")
        save({**results, "error": str(reason)}, arguments.results)
        return NO_GPU if isinstance(reason, Skip) else 1
    kind = "Not a GPU run: the check on test doubles" if host.doubles else "GPU check"
    print(f"{kind}, {results['gpus']}", flush=True)
    parts = results["parts"] = {name: {"verdict": "unfinished"} for name in arguments.names or ALL}
    save(results, arguments.results)
    for done, name in enumerate(parts):
        host.allow(1 / min(len(parts) - done, 3))  # so that a hang leaves time for the others
        parts[name] = run_one(name, host)
        save(results, arguments.results)
    verdicts = [part["verdict"] for part in parts.values()]
    print(f"{kind}: {', '.join(f'{verdicts.count(word)} {word.lower()}' for word in VERDICTS)}")
    if "FAILED" in verdicts or "unfinished" in verdicts:
        print(f"Specs, results and logs are in {host.folder}")
        return 1
    return 0


def main():
    arguments = read_arguments()
    host = Host(tempfile.mkdtemp(prefix="batchsweep-gpu-check-"), arguments.seconds)
    status = run_all(arguments, host)
    if status != 1 or not host.sweeps:
        shutil.rmtree(host.folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
