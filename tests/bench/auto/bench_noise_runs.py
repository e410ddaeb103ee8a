"""Whether whole runs of one spec agree, through `batchsweep run` and `compare`.

    bench_noise_runs.py [double] [MLP] [MiniLM]

`double` repeats bench_noise_simulated's drifting host with probes that report their times, on one
rank and on three. The other two are real models; MiniLM is downloaded from Hugging Face.
"""

import itertools
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parents[3]
BATCHSWEEP = Path(os.environ.get("BATCHSWEEP_BUILD", ROOT / "build")) / "bin" / "batchsweep"
DOUBLE = [sys.executable, "-S", "-I", str(ROOT / "tests" / "doubles" / "drifting_probe.py")]
MLP = {"name": "MLP", "mlp": {"layers": [256, 1024, 256]}, "backends": ["onednn"]}
MODELS, DOUBLE_RUNS, REAL_RUNS = 20, 3, 8


def batchsweep(*args, ranks=1):
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run([*launcher, BATCHSWEEP, *args], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stdout + done.stderr)
    return done


def sweep(spec, path, ranks=1):
    """Returns the recommended size of each curve, by model and backend."""
    path.with_suffix(".json").write_text(json.dumps(spec))
    batchsweep("run", path.with_suffix(".json"), "-o", path, ranks=ranks)
    curves = json.loads(batchsweep("report", path, "--format", "json").stdout)["curves"]
    return {(curve["model"], curve["backend"]): curve["recommended"] for curve in curves}


def verdicts(base, new):
    changes = json.loads(batchsweep("compare", base, new, "--format", "json").stdout)["changes"]
    return [change["verdict"] for change in changes]


def within_a_doubling(runs):
    pairs = itertools.combinations(runs, 2)
    return statistics.mean(
        abs(math.log2(a[key]["batch"] / b[key]["batch"])) <= 1 for a, b in pairs for key in a
    )


def print_row(what, measured, target, met):
    print(what, measured, target, "met" if met else "missed", sep="\t", flush=True)


def draw_options(draw):
    base, knee, sharpness = 50 ** draw.random(), 2 * 64 ** draw.random(), 8 ** draw.random()
    bend = [(knee**sharpness + 2 ** (i * sharpness)) ** (1 / sharpness) for i in range(21)]
    ms = [base * each / bend[0] for each in bend]
    return {"ms": ms, "noise": draw.uniform(0.005, 0.04), "drift": 0.08}


def on_the_double(folder, ranks):
    draw = random.Random(ranks)
    models = {f"m{i}": draw_options(draw) for i in range(MODELS)}

    def spec(speed):
        # Every other model drifts on its own in each process.
        hosts = [{"host": str(folder / "host")}, {}]
        return {
            "models": [
                {"name": name, "command": DOUBLE}
                | {"options": options | hosts[i % 2] | {"speeds": {"command": speed}}}
                for i, (name, options) in enumerate(models.items())
            ]
        }

    paths = [folder / f"double-{ranks}-{i}.h5" for i in range(DOUBLE_RUNS)]
    runs = [sweep(spec(1), path, ranks) for path in paths]
    sweep(spec(1 / 1.4), folder / f"slowed-{ranks}.h5", ranks)
    covered, losses = [], []
    for (name, _), size in (item for run in runs for item in run.items()):
        rates = {2**i: 1000 * 2**i / ms for i, ms in enumerate(models[name]["ms"])}
        covered.append(size["interval"][0] <= rates[size["batch"]] <= size["interval"][1])
        losses.append(1 - rates[size["batch"]] / max(rates.values()))
    wrong = [v != "same" for pair in itertools.combinations(paths, 2) for v in verdicts(*pair)]
    found = [v == "slower" for path in paths for v in verdicts(path, folder / f"slowed-{ranks}.h5")]
    covered, loss, wrong, found = map(statistics.mean, (covered, losses, wrong, found))
    close = within_a_doubling(runs)
    print_row(
        f"The drifting host through run and compare, on {ranks} rank(s): coverage; within a "
        "doubling; mean loss; false verdicts; slowdowns found",
        f"{covered:.0%}; {close:.0%}; {loss:.1%}; {wrong:.1%}; {found:.0%}",
        "90%; 90%; 3%; 2%; 80%",
        min(covered, close) >= 0.9 and loss <= 0.03 and wrong <= 0.02 and found >= 0.8,
    )


def on_a_real_model(folder, model):
    paths = [folder / f"{model['name']}-{i}.h5" for i in range(REAL_RUNS)]
    started = time.monotonic()
    runs = [sweep({"models": [model]}, path) for path in paths]
    seconds = (time.monotonic() - started) / REAL_RUNS
    for key in runs[0]:
        found = [(run[key]["batch"], round(run[key]["throughput"])) for run in runs]
        print(key, found, f"{seconds:.0f} s a run; load {os.getloadavg()[1]:.1f}", file=sys.stderr)
    alarms = statistics.mean(
        batchsweep("compare", *pair).returncode == 3 for pair in itertools.permutations(paths, 2)
    )
    close = within_a_doubling(runs)
    print_row(
        f"{model['name']}, eight runs: pairs in which compare exits 3; pairs of recommendations "
        "within a doubling",
        f"{alarms:.0%}; {close:.0%}",
        "10%; 90%",
        alarms <= 0.1 and close >= 0.9,
    )


def minilm():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return {"name": "MiniLM", "onnx": path, "dims": {"sequence_length": 8}}


def main():
    parts = sys.argv[1:] or ["double", "MLP", "MiniLM"]
    with tempfile.TemporaryDirectory() as name:
        for ranks in (1, 3) if "double" in parts else ():
            on_the_double(Path(name), ranks)
        if "MLP" in parts:
            on_a_real_model(Path(name), MLP)
        if "MiniLM" in parts:
            on_a_real_model(Path(name), minilm())


if __name__ == "__main__":
    main()
