"""`aggregate` on 200,000 made-up rows of 95 columns, beside a bare pass of Python's csv.reader."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("BATCHSWEEP_BUILD", Path(__file__).resolve().parents[3] / "build"))
ROWS, COLUMNS, ROUNDS = 200_000, 95, 3
MAX_RATIO, MAX_MIB = 1.5, 400
EXPORTERS = ["torch_script", "dynamo", "custom", "inductor", "eager"]
BARE_PASS = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"


def make_row(index, draw):
    model, exporter = index // 20, EXPORTERS[index % 5]
    eager, speedup = draw.uniform(0.001, 0.2), draw.lognormvariate(0, 0.3)
    row = {
        "DATE": "2025-03-14",
        "date_start": "2025-03-14",
        "suite": f"suite{model % 4}",
        "model_name": f"model{model}",
        "exporter": exporter,
        "device": ["cpu", "cuda"][index // 5 % 2],
        "dtype": ["float32", "float16"][index // 10 % 2],
        "device_name": "Made-up GPU 80GB",
        "dynamic": 0,
        "opt_patterns": "",
        "flag_fake_tensor": False,
        "flag_no_grad": True,
        "flag_training": False,
        "machine": "x86_64",
        "processor": "x86_64",
        "version": "3.11.7",
        "version_onnxruntime": "1.22.0",
        "version_torch": "2.7.0",
        "version_transformers": "4.50.0",
        "speedup": speedup,
        "time_latency": eager / speedup,
        "time_latency_eager": eager,
        "time_export_success": draw.uniform(1, 60),
        "discrepancies_abs": draw.expovariate(30),
        "ERR_std": '"warning, ""slow"" path\nsecond line"' if index % 50 == 0 else "",
        "OUTPUT": f"run {index}" + " -- a line of the log" * 10,
        "CMD": f'"[python -m bench --model {model} --exporter {exporter} --tag """", --quiet 1]"',
    }
    for i in range(COLUMNS - len(row)):
        if i % 5:
            row[f"time_step{i}"] = draw.random()
        else:
            row[f"op_onnx_Op{i}"] = draw.randrange(1000)
    return row


def write_report(path):
    draw = random.Random(1)
    with path.open("w") as out:
        for index in range(ROWS):
            row = make_row(index, draw)
            if index == 0:
                print(*row, sep=",", file=out)
            out.write(",".join(map(str, row.values())) + "\n")


def measure(command):
    """The wall seconds, peak MiB and output of a command."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command[0]} failed")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{Path(command[0]).name}: {seconds:.2f} s, {cpu:.2f} s of CPU", file=sys.stderr)
    return seconds, usage.ru_maxrss / 1024, output


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.csv"
        write_report(path)
        what = f"aggregate, {ROWS:,} rows of {COLUMNS} columns, {path.stat().st_size / 1e6:.0f} MB"
        ours, python = [], []
        for _ in range(ROUNDS):
            ours.append(measure([BUILD / "bin/batchsweep", "aggregate", path, "--format", "json"]))
            python.append(measure([sys.executable, "-c", BARE_PASS, path]))
    if sum(group["rows"] for group in json.loads(ours[0][2])["groups"]) != ROWS:
        sys.exit("the groups do not hold every row")
    ratio = min(run[0] for run in ours) / min(run[0] for run in python)
    peak = max(run[1] for run in ours)
    verdict = {True: "met", False: "missed"}
    met = verdict[ratio <= MAX_RATIO]
    print(f"{what}: time over csv.reader's\t{ratio:.2f}\t<= {MAX_RATIO}\t{met}")
    print(f"{what}: peak memory\t{peak:.0f} MiB\t< {MAX_MIB} MiB\t{verdict[peak < MAX_MIB]}")


if __name__ == "__main__":
    main()
