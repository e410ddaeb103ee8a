"""The openblas and onednn probes against each library called directly, on the reference shapes.

The sides take turns in random order, so that the machine's drift cancels, and in several processes,
since where the operands lie in the caches moves a latency by some percent. A shape's figure is the
median ratio to the fastest direct way, and the one printed is the worst shape's.
"""

import json
import os
import random
import sys
from contextlib import ExitStack
from statistics import mean, median

import bare

REFERENCE = json.loads((bare.harness.ROOT / "examples" / "bmm.json").read_text())["models"]
SHAPES = [(*model["batch_sizes"], *map(model["bmm"].get, "mkn")) for model in REFERENCE]
WAYS = {"openblas": ["loop", "split"], "onednn": ["matmul", "loop", "split"]}
PROCESSES, ROUNDS = 10, 10


def take_turns(library, shape, threads):
    """Yields each side's ms, round by round, from one new process for each."""
    with ExitStack() as stack:
        program = bare.harness.LIBEXEC / "probe-cpu"
        probe = stack.enter_context(
            bare.probe_client.Probe(program, env={"OMP_NUM_THREADS": threads})
        )
        probe.load(library, {"bmm": dict(zip("mkn", shape[1:]))}, {"threads": threads})
        probe.ask("prepare", batch=shape[0])
        processes = {"probe": probe.process}
        sides = {"probe": lambda count: mean(probe.ask("run", count=count)["latencies_ms"])}
        for way in WAYS[library]:
            processes[way] = stack.enter_context(bare.Loop(library, way, shape, threads))
            sides[way] = processes[way].mean_ms
        for _ in range(ROUNDS):
            times = {}
            for name in random.sample(list(sides), len(sides)):
                with bare.awake(processes[name], processes.values()):
                    sides[name](1)
                    times[name] = sides[name](1)
            yield times


def ratio_for(library, shape, threads):
    rounds = [times for _ in range(PROCESSES) for times in take_turns(library, shape, threads)]
    ratio = max(median(times["probe"] / times[way] for times in rounds) for way in WAYS[library])
    details = ", ".join(
        f"{name} {median(times[name] for times in rounds):.2f} ms" for name in sorted(rounds[0])
    )
    print(f"{library} x{threads} {shape}: {details}: {ratio:.3f}x", file=sys.stderr)
    return ratio


def main():
    cores = sorted(os.sched_getaffinity(0))
    for library in filter(bare.built, WAYS):
        for threads in sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[-threads:])
            worst = max(ratio_for(library, shape, threads) for shape in SHAPES)
            what = f"{library} probe over the library's fastest way, worst shape, threads={threads}"
            bare.report(what, f"{worst:.3f}x", "at most 1.05x", worst <= 1.05)


if __name__ == "__main__":
    main()
