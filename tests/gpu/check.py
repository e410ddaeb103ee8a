"""Checks batchsweep on this host's GPUs, which must be otherwise idle.

Exits with 0 if nothing failed, 1 if something did, and 77 where there is no GPU.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time

from benchmarks import BENCHMARKS
from checks import CHECKS
from host import Failure, Host, Skip

ALL = {check.__name__: check for check in CHECKS + BENCHMARKS}
NO_GPU = 77


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only these of: {', '.join(ALL)}")
    parser.add_argument("--doubles", action="store_true", help="expect the test doubles, not a GPU")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(ALL):
        parser.error(f"there is no check {name!r}; see --help")
    return arguments


def run_one(name, host):
    start = time.monotonic()
    try:
        verdict, remark = "passed", ALL[name](host)
    except Skip as reason:
        verdict, remark = "skipped", reason
    except (Failure, OSError, subprocess.TimeoutExpired) as reason:
        verdict, remark = "FAILED", reason
    print(f"{verdict:8} {name} ({time.monotonic() - start:.0f} s): {remark}", flush=True)
    return verdict


def run_all(arguments, host):
    if not host.gpus:
        print(f"Skipped, since there is no GPU here: {host.listing['reason']}")
        return NO_GPU
    if host.doubles != arguments.doubles:
        print("These GPUs are test doubles." if host.doubles else "These GPUs are not doubles.")
        return 1
    names = ", ".join(sorted({gpu["name"] for gpu in host.gpus}))
    where = f"{len(host.gpus)} x {names}, driver {host.listing['driver']}"
    kind = "Not a GPU run: the check on test doubles" if host.doubles else "GPU check"
    print(f"{kind}, {where}", flush=True)
    verdicts = [run_one(name, host) for name in arguments.names or ALL]
    counts = (f"{verdicts.count(word)} {word.lower()}" for word in ("passed", "skipped", "FAILED"))
    print(f"{kind}: {', '.join(counts)}")
    if "FAILED" in verdicts:
        print(f"Specs, results and logs are in {host.folder}")
    return int("FAILED" in verdicts)


def main():
    arguments = read_arguments()
    host = Host(tempfile.mkdtemp(prefix="batchsweep-gpu-check-"))
    status = run_all(arguments, host)
    if status != 1 or not host.sweeps:
        shutil.rmtree(host.folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
