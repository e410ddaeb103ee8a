"""TTFT and TPOT that `batchsweep run` reports for SmolLM2-135M, against a bare loop's.

The loop is written here, on transformers alone. Sweeps and loops take turns on one core, and the
figure is the median of the rounds' ratios. Both sides find their compiled code in a cache after
the first round.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import torch  # noqa: E402
import transformers  # noqa: E402
from harness import batchsweep  # noqa: E402

MODEL = "HuggingFaceTB/SmolLM2-135M"
PROMPT, NEW, SAMPLES = 32, 16, 3
TOLERANCE = 0.1


class BareLoop:
    def __init__(self, model, batch, compiled):
        self.model = self.decode = model
        self.prompts = torch.randint(model.config.vocab_size, (batch, PROMPT))
        self.cache = None
        if compiled:
            self.cache = transformers.StaticCache(config=model.config, max_cache_len=PROMPT + NEW)
            self.decode = torch.compile(model, dynamic=False, fullgraph=True)
        self.generate()

    def generate(self):
        if self.cache is not None:
            self.cache.reset()
        start = time.perf_counter()
        out = self.model(self.prompts, past_key_values=self.cache, logits_to_keep=1)
        token = out.logits.argmax(-1)
        first = time.perf_counter()
        for _ in range(NEW - 1):
            out = self.decode(token, past_key_values=out.past_key_values)
            token = out.logits.argmax(-1)
        return (first - start) * 1e3, (time.perf_counter() - first) * 1e3 / (NEW - 1)

    def times(self):
        """The mean TTFT and TPOT."""
        return list(map(mean, zip(*(self.generate() for _ in range(SAMPLES)))))


def swept(folder, backend, batch):
    entry = {"hub": MODEL, "generate": {"prompt_tokens": PROMPT, "new_tokens": NEW}}
    measure = {"strategy": "num_steps", "num_steps": SAMPLES, "warmup_samples": 0}
    spec = {"models": [entry], "backends": [backend], "batch_sizes": [batch], "measure": measure}
    # The check would compile batch 1 as well.
    Path(folder, "spec.json").write_text(json.dumps({**spec, "search": "all", "tolerance": False}))
    words = "run", "spec.json", "--fresh", "--cache-dir=cache", "--format=json"
    printed = batchsweep(*words, cwd=folder, timeout=1800).stdout
    (decision,) = json.loads(printed)["decisions"]
    return decision["ttft_ms"], decision["tpot_ms"]


def compare(folder, model, backend, batch, rounds):
    loop = BareLoop(model, batch, compiled=backend == "torch-compile")
    ratios, before = [], loop.times()
    for _ in range(rounds):
        ours, after = swept(folder, backend, batch), loop.times()
        bare = list(map(mean, zip(before, after)))
        shown = (f"{a:.1f} ms against {b:.1f} ms" for a, b in zip(ours, bare))
        print("{}, batch {}: TTFT {}, TPOT {}".format(backend, batch, *shown), file=sys.stderr)
        ratios.append([a / b for a, b in zip(ours, bare)])
        before = after
    for name, ratio in zip(("TTFT", "TPOT"), map(median, zip(*ratios))):
        what = f"{name} over a bare loop's: SmolLM2-135M, {backend}, batch {batch}"
        verdict = "met" if abs(ratio - 1) <= TOLERANCE else "missed"
        print(f"{what}\t{ratio:.3f}\t{1 - TOLERANCE} to {1 + TOLERANCE}\t{verdict}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL).float().eval()
    with tempfile.TemporaryDirectory() as folder:
        for backend, batch in ("torch-eager", 1), ("torch-eager", 4), ("torch-compile", 4):
            compare(folder, model, backend, batch, rounds)


if __name__ == "__main__":
    main()
