"""torch_loop.py DEVICE WARMUP COUNT SHAPES: torch.bmm's mean ms in fp16 for each shape, as JSON.

A sample is the call and the wait for it, as in batchsweep.
"""

import json
import sys
import time

import torch


def mean_ms(device, warmup, count, batch, m, k, n):
    a, b = (
        (torch.randint(-128, 128, shape, device=device) / 128).half()
        for shape in ((batch, m, k), (batch, k, n))
    )
    c = torch.empty((batch, m, n), dtype=torch.float16, device=device)
    wait = torch.cuda.current_stream().synchronize if device == "cuda" else lambda: None
    for repeats in warmup, count:
        start = time.perf_counter()
        for _ in range(repeats):
            torch.bmm(a, b, out=c)
            wait()
    return (time.perf_counter() - start) * 1e3 / count


def main(device, warmup, count, shapes):
    # The cuBLAS backends sum in fp32 throughout.
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    times = [mean_ms(device, int(warmup), int(count), *shape) for shape in json.loads(shapes)]
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
