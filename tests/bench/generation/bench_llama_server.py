"""TTFT and TPOT of SmolLM2-135M in a sweep through llama-server, against llama-batched-bench's.

The two take turns, so that a change in the machine's speed meets both, and each figure is the
median of the rounds' ratios. llama-batched-bench only runs the model: it samples no token and
serves no request. So the times in llama-server's own log are compared too, which shows whether a
gap arises in the server or in batchsweep.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import h5py  # noqa: E402
import llama_cpp  # noqa: E402
from huggingface_hub import snapshot_download  # noqa: E402
from safetensors.torch import load_file  # noqa: E402
from sweeps import Sweep  # noqa: E402

MODEL = "HuggingFaceTB/SmolLM2-135M"
PROMPT_TOKENS, NEW_TOKENS = 128, 24
BATCHES = (1, 4, 8)
ROUNDS = int(os.environ.get("BATCHSWEEP_BENCH_ROUNDS", 9))
SAMPLES = 2
TOLERANCE = 0.1
SETTINGS = ["--ctx-size", 256 * max(BATCHES), "--kv-unified"]


def convert(path):
    import gguf

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    weights = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:
            # transformers rotates a head's two halves against each other, llama.cpp its neighbours.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.transpose(0, 2, 1, 3).reshape(values.shape)
        weights[names.get_name(name, try_suffixes=[".weight"])] = values

    def add_vocabulary(writer):
        ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
        special = {token["content"] for token in tokenizer["added_tokens"]}
        tokens = sorted(ids, key=ids.get)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_list(tokens)
        writer.add_token_types(
            [gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens]
        )
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
        writer.add_bos_token_id(config["bos_token_id"])
        writer.add_eos_token_id(config["eos_token_id"])

    llama_cpp.write_gguf(path, config, weights, add_vocabulary)


def logged_requests(log):
    """When each timed request began, had its first token and ended, in ms by the server's log."""
    timing = r"(?m)^(\d+)\.(\d+)\.(\d+\.\d+) I slot print_timing.*\n"
    timing += rf"prompt eval time = *(\S+) ms / +{PROMPT_TOKENS} tokens.*\n"
    timing += rf" *eval time = *(\S+) ms / +{NEW_TOKENS} tokens"
    for numbers in re.findall(timing, log):
        minutes, seconds, ms, prefill, decode = map(float, numbers)
        end = (60 * minutes + seconds) * 1000 + ms
        yield end - decode - prefill, end - decode, end


def logged_times(requests, batch):
    """The mean TTFT and TPOT of the next point, whose requests it takes."""
    samples = []
    for _ in range(SAMPLES):
        began, first, ended = zip(*itertools.islice(requests, batch))
        samples.append((max(first) - min(began), (max(ended) - max(first)) / (NEW_TOKENS - 1)))
    return [statistics.mean(each) for each in zip(*samples)]


def sweep(gguf, folder):
    """Each batch's TTFT and TPOT; the same by the server's log; and the device."""
    more = [*SETTINGS, "--parallel", max(BATCHES), "--cache-ram", 0]
    model = {
        "name": "m",
        "server": llama_cpp.server_command(gguf, *more),
        "generate": {"prompt_tokens": PROMPT_TOKENS, "new_tokens": NEW_TOKENS},
    }
    measure = {"strategy": "num_steps", "num_steps": SAMPLES, "warmup_samples": 0}
    run = Sweep(folder, model, batch_sizes=BATCHES, measure=measure, canary=False)
    run.run(timeout=1800)
    with h5py.File(run.output) as results:
        points, (device,) = results["points"][:], results["devices"][:]
    (log,) = folder.glob("results.h5.d/logs/*")
    requests = logged_requests(log.read_text())
    ours, logged = {}, {}
    for point in sorted(points, key=lambda point: point["started"]):
        batch = int(point["batch"])
        ours[batch] = point["ttft_ms"], point["tpot_ms"]
        logged[batch] = logged_times(requests, batch)
    return ours, logged, device


def batched_bench(gguf, device):
    """On the cores and with the threads that the server had."""
    threads = device["threads"]
    pinned = ["env", f"OMP_NUM_THREADS={threads}", "taskset", "--cpu-list", device["cpus"].decode()]
    # The first token comes from the prompt's pass, so there is one step less than there are tokens.
    lengths = ["-npp", PROMPT_TOKENS, "-ntg", NEW_TOKENS - 1]
    batches = ",".join(str(batch) for batch in (1, *sorted(BATCHES * SAMPLES)))
    words = [*pinned, llama_cpp.BIN / "llama-batched-bench", "--model", gguf, "--threads", threads]
    words += [*SETTINGS, *lengths, "-npl", batches, "--output-format", "jsonl"]
    printed = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    _warm_up, *rows = map(json.loads, re.findall(r"(?m)^\{.*\}$", printed.stdout))
    return {
        batch: [
            1000 * statistics.mean(row[key] for row in rows if row["pl"] == batch) / steps
            for key, steps in (("t_pp", 1), ("t_tg", NEW_TOKENS - 1))
        ]
        for batch in BATCHES
    }


def main():
    ratios = defaultdict(list)

    def compare(what, ours, theirs):
        for name, a, b in zip(("TTFT", "TPOT"), ours, theirs):
            print(f"{name} {what}: {a:.1f} ms against {b:.1f} ms", file=sys.stderr)
            ratios[f"{name} {what}"].append(a / b)

    with tempfile.TemporaryDirectory() as scratch:
        convert(gguf := Path(scratch, "model.gguf"))
        for number in range(ROUNDS):
            ours, logged, device = sweep(gguf, Path(scratch, str(number)))
            theirs = batched_bench(gguf, device)
            for batch in BATCHES:
                compare(f"over llama-batched-bench's, batch {batch}", ours[batch], theirs[batch])
            for batch in BATCHES:
                compare(f"over llama-server's own, batch {batch}", ours[batch], logged[batch])
    for what, values in ratios.items():
        ratio = statistics.median(values)
        verdict = "met" if abs(ratio - 1) <= TOLERANCE else "missed"
        measured = f"{ratio:.3f} ({min(values):.2f} to {max(values):.2f})"
        print(f"SmolLM2-135M, {what}\t{measured}\t{1 - TOLERANCE} to {1 + TOLERANCE}\t{verdict}")


if __name__ == "__main__":
    main()
