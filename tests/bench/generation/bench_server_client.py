"""How many chunks the client of the backend `server` reads in a second of its own CPU time.

The real llama-server runs a tiny random model, and sends a chunk for each token. A server that
comes near this rate is held up by the client, which the probe then says.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import llama_cpp  # noqa: E402
from servers import loaded  # noqa: E402

BATCHES = (16, 64, 256)
NEW_TOKENS = 100
SAMPLES = 3


def chunks_a_second(probe, batch):
    reply = probe.ask("run", count=1)
    cpu_s = reply["notes"]["client_cpu_share"] * reply["latencies_ms"][0] / 1000
    return batch * NEW_TOKENS / cpu_s


def main():
    with tempfile.TemporaryDirectory() as scratch:
        llama_cpp.write_tiny(gguf := Path(scratch, "tiny.gguf"))
        for batch in BATCHES:
            more = ["--parallel", batch, "--ctx-size", 256 * batch]
            lengths = {"prompt_tokens": 8, "new_tokens": NEW_TOKENS}
            model = {"server": llama_cpp.server_command(gguf, *more), "generate": lengths}
            with loaded(model) as probe:
                probe.ask("prepare", batch=batch)
                rate = statistics.median(chunks_a_second(probe, batch) for _ in range(SAMPLES))
            what = f"chunks that the client reads in a second of CPU time, {batch} requests"
            print(f"{what}\t{rate:,.0f}\t\t", flush=True)


if __name__ == "__main__":
    main()
