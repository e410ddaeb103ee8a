"""Wall time and choice of auto + auto against num_steps + saturation, on ONNX models on the CPU.

Two models are downloaded from Hugging Face. The third is a small convolutional network with seeded
weights, built here with the onnx package. Both choices are judged by a long sweep of every size.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

BUILD = Path(os.environ.get("BATCHSWEEP_BUILD", Path(__file__).resolve().parents[3] / "build"))
BATCHSWEEP = BUILD / "bin" / "batchsweep"
REFERENCE = {"measure": {"strategy": "num_steps"}, "search": {"strategy": "saturation"}}
ROUNDS = 6
JUDGE_ROUNDS, JUDGE_SAMPLES = 30, 2
# Every sweep has this limit, which keeps the benchmark within minutes.
MAX_BATCH = 256


def build_convnet(path):
    draw = np.random.default_rng(0)
    channels, nodes, weights, value = [3, 32, 64, 128, 256], [], [], "image"
    for layer, (before, after) in enumerate(zip(channels, channels[1:])):
        weight = draw.normal(0, (2 / (9 * before)) ** 0.5, (after, before, 3, 3))
        weights.append(numpy_helper.from_array(weight.astype(np.float32), f"w{layer}"))
        nodes += [
            helper.make_node(
                "Conv", [value, f"w{layer}"], [f"c{layer}"], strides=[2, 2], pads=[1] * 4
            ),
            helper.make_node("Relu", [f"c{layer}"], [f"r{layer}"]),
        ]
        value = f"r{layer}"
    nodes.append(helper.make_node("GlobalAveragePool", [value], ["features"]))
    graph = helper.make_graph(
        nodes,
        "convnet",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 96, 96])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["batch", 256, 1, 1])],
        weights,
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path
    )
    return str(path)


def list_models(folder):
    def minilm(name, file):
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")
        return {"name": name, "onnx": path, "dims": {"sequence_length": 8}}

    return [
        minilm("all-MiniLM-L6-v2", "model.onnx"),
        # Dynamic quantisation makes outputs depend on the batch, which would rule out large sizes.
        minilm("all-MiniLM-L6-v2 int8", "model_quantized.onnx") | {"tolerance": False},
        {"name": "convnet (built here)", "onnx": build_convnet(folder / "convnet.onnx")},
    ]


def sweep(model, settings):
    """Returns the seconds that the whole command took, and the curve."""
    with tempfile.TemporaryDirectory() as name:
        spec, results = Path(name, "spec.json"), Path(name, "results.h5")
        common = {"models": [model], "backends": ["onnx-cpu"], "max_batch_size": MAX_BATCH}
        spec.write_text(json.dumps({**common, **settings}))
        start = time.perf_counter()
        batchsweep("run", spec, "-o", results)
        seconds = time.perf_counter() - start
        return seconds, json.loads(batchsweep("report", results, "--format", "json"))["curves"][0]


def batchsweep(*args):
    done = subprocess.run([BATCHSWEEP, *args], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def judge(model, largest):
    """Each size's loss in each of many short sweeps. A host's speed drifts over seconds, so a size
    counts by its ratio to the others of its own sweep."""
    settings = {
        "search": {"strategy": "all"},
        "measure": {"strategy": "num_steps", "num_steps": JUDGE_SAMPLES, "warmup_samples": 1},
        "max_batch_size": largest,
    }
    rates = {}
    for _ in range(JUDGE_ROUNDS):
        points = sweep(model, settings)[1]["points"]
        level = statistics.geometric_mean(point["throughput"] for point in points)
        for point in points:
            rates.setdefault(point["batch"], []).append(point["throughput"] / level)
    best = max(map(statistics.mean, rates.values()))
    return {batch: [1 - rate / best for rate in found] for batch, found in rates.items()}


def loss_of(curves, losses):
    """The mean loss of the curves' best_batch, and its standard error."""
    by_choice = [statistics.mean(losses[curve["best_batch"]]) for curve in curves]
    judged = max(statistics.variance(losses[curve["best_batch"]]) for curve in curves)
    variance = statistics.variance(by_choice) / ROUNDS + judged / JUDGE_ROUNDS
    return statistics.mean(by_choice), math.sqrt(variance)


def compare(model):
    """Prints the choices' losses, and returns the mean seconds of auto and of the reference."""
    rounds = [(sweep(model, {}), sweep(model, REFERENCE)) for _ in range(ROUNDS)]
    seconds = [statistics.mean(pair[side][0] for pair in rounds) for side in (0, 1)]
    curves = [[pair[side][1] for pair in rounds] for side in (0, 1)]
    losses = judge(model, max(curve["max_batch"] for side in curves for curve in side))
    (ours, our_error), (theirs, their_error) = (loss_of(side, losses) for side in curves)
    noise = 2 * math.hypot(our_error, their_error)
    for label, time_taken, side in zip(("auto", "reference"), seconds, curves):
        choices = [(curve["best_batch"], curve["max_batch"]) for curve in side]
        print(
            f"{model['name']}: {label}: {time_taken:.1f} s, (best, largest) {choices}",
            file=sys.stderr,
        )
    print(
        f"auto: {model['name']}: loss of best_batch\t"
        f"{ours:.1%} in 1/{seconds[1] / seconds[0]:.1f} of the time\t"
        f"at most the reference's {theirs:.1%} + noise of {noise:.1%}\t"
        f"{'met' if ours <= theirs + noise else 'missed'}",
        flush=True,
    )
    return seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = map(sum, zip(*map(compare, list_models(Path(name)))))
    print(
        f"auto: wall time on three ONNX models against num_steps + saturation\t"
        f"1/{theirs / ours:.1f}\tat most 1/3\t{'met' if 3 * ours <= theirs else 'missed'}"
    )


if __name__ == "__main__":
    main()
