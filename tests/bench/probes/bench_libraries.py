"""The openblas and onednn probes against each library called directly, on the reference shapes.

The sides take turns, so that the machine's drift cancels. A shape's figure is the median ratio to
the fastest direct way, and the one printed is the worst shape's.
"""

import os
import sys
import time
from contextlib import ExitStack
from statistics import mean, median

import bare

SHAPES = [
    (192, 128, 64, 128),
    (192, 128, 128, 64),
    (12, 1024, 1024, 64),
    (12, 1024, 64, 1024),
    (12, 512, 64, 512),
    (12, 512, 512, 64),
]
WAYS = {"openblas": ["loop", "split"], "onednn": ["matmul", "sgemm"]}
ROUNDS, CALLS = 11, 3
SPIN_S = 0.06  # a library's threads spin for a while after a call, and would slow the next side


def ratio_for(library, shape, threads):
    with ExitStack() as stack:
        program = bare.harness.LIBEXEC / "probe-cpu"
        probe = stack.enter_context(
            bare.probe_client.Probe(program, env={"OMP_NUM_THREADS": threads})
        )
        probe.load(library, {"bmm": dict(zip("mkn", shape[1:]))}, {"threads": threads})
        probe.ask("prepare", batch=shape[0])
        sides = {"probe": lambda count: mean(probe.ask("run", count=count)["latencies_ms"])}
        for way in WAYS[library]:
            sides[way] = stack.enter_context(bare.loop(library, way, shape, threads))
        times = {name: [] for name in sides}
        for turn in range(ROUNDS):
            for name in sorted(sides, reverse=turn % 2):
                time.sleep(SPIN_S if threads > 1 else 0)
                sides[name](1)
                times[name].append(sides[name](CALLS))
    ratio = max(median(a / b for a, b in zip(times["probe"], times[way])) for way in WAYS[library])
    details = ", ".join(f"{name} {median(ms):.2f} ms" for name, ms in times.items())
    print(f"{library} x{threads} {shape}: {details}: {ratio:.3f}x", file=sys.stderr)
    return ratio


def main():
    cores = sorted(os.sched_getaffinity(0))
    for library in filter(bare.built, WAYS):
        for threads in sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[-threads:])
            worst = max(ratio_for(library, shape, threads) for shape in SHAPES)
            what = f"{library} probe over the library's fastest way, worst shape, threads={threads}"
            bare.report(what, worst, "<= 1.05x", worst <= 1.05)


if __name__ == "__main__":
    main()
