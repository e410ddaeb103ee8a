"""loadgen_client.py ADDRESS RATE BOUND_MS QUERIES FOLDER: MLPerf LoadGen's Server scenario against
the sleeping model. It runs in Triton's environment, and LoadGen writes its logs to the folder."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

import mlperf_loadgen as loadgen
import numpy as np
import tritonclient.grpc as triton


def complete(query: int, result: Any, error: Any) -> None:
    if error:  # LoadGen has no failed query, and would count it as a quick answer
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(query, 0, 0)])


def main(address: str, rate: str, bound_ms: str, queries: str, folder: str) -> None:
    client, x = triton.InferenceServerClient(address), triton.InferInput("x", [1, 4], "FP32")
    x.set_data_from_numpy(np.zeros((1, 4), np.float32))
    client.infer("sleeper", [x])

    def issue(samples: list[Any]) -> None:
        for sample in samples:
            client.async_infer("sleeper", [x], functools.partial(complete, sample.id))

    settings, logs = loadgen.TestSettings(), loadgen.LogSettings()
    settings.scenario, settings.mode = loadgen.TestScenario.Server, loadgen.TestMode.PerformanceOnly
    settings.server_target_qps = float(rate)
    settings.server_target_latency_ns = round(float(bound_ms) * 1e6)
    settings.server_target_latency_percentile = 0.99
    settings.min_query_count, settings.min_duration_ms = int(queries), 10_000
    logs.log_output.outdir, logs.enable_trace = folder, False
    server = loadgen.ConstructSUT(issue, lambda: None)
    library = loadgen.ConstructQSL(1, 1, lambda _: None, lambda _: None)
    loadgen.StartTestWithLogSettings(server, library, settings, logs)
    loadgen.DestroyQSL(library)
    loadgen.DestroySUT(server)


if __name__ == "__main__":
    main(*sys.argv[1:])
