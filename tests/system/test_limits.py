"""Input that exceeds a limit of docs/limits.md is refused clearly, and in little memory.

test_aggregate_input.py covers CSV fields and zip sizes, and test_probe_onnx_samples.py samples.
"""

import json
import zipfile

import h5py
import pytest
from harness import ROOT, in_little_memory
from sweeps import Sweep


def spec(models=1, **keys):
    entries = [{"name": f"m{i}", "command": ["true"]} for i in range(models)]
    return json.dumps({"models": entries, **keys})


def upto(count):
    return list(range(1, count + 1))


SPECS = {
    "limit of 16 MiB": lambda: " " * (16 << 20) + spec(),
    "limit of 64 levels": lambda: "[" * (1 << 20),
    "limit of 2000000 keys and values": lambda: spec(options={"a": [0] * 4_000_000}),
    "the limit is 100000": lambda: spec(100_001),
    "the limit is 4096": lambda: spec(batch_sizes=upto(4097)),
    "the limit is 64": lambda: spec(backends=[f"b{i}" for i in range(65)]),
    "the limit is 1024": lambda: spec(dims={f"axis{i}": upto(1000) for i in range(64)}),
    "limit of 1000000 curves": lambda: spec(5000, gpus=upto(4096)),
    "limit of 10000000 points": lambda: spec(5000, gpus=upto(8), batch_sizes=upto(4096)),
    "limit of 256 MiB": lambda: spec(5000, dims={"a": upto(100)}, options={"a": "x" * (1 << 20)}),
}


@pytest.mark.parametrize("message", SPECS)
def test_a_spec(tmp_path, message):
    (tmp_path / "s.json").write_text(SPECS[message]())
    (line,) = in_little_memory("check", "s.json", mib=256, cwd=tmp_path).stderr.splitlines()
    assert "s.json" in line and message in line


def test_an_endless_reply(tmp_path):
    probe = {"name": "m", "command": ["sh", "-c", "tr '\\0' x </dev/zero >&3"]}
    sweep = Sweep(tmp_path, probe, batch_sizes=[1])
    done = in_little_memory("run", "spec.json", mib=512, cwd=sweep.folder, status=3)
    assert "reply is longer than the limit of 16 MiB" in done.stdout


def test_a_huge_journal_line_is_skipped(tmp_path):
    header, _, entries = (
        (ROOT / "tests/fixtures/v1/killed.h5.d/journal").read_bytes().partition(b"\n")
    )
    (tmp_path / "a.h5.d").mkdir()
    with open(tmp_path / "a.h5.d" / "journal", "wb") as journal:
        journal.write(header + b"\n")
        journal.seek(1 << 30)
        journal.write(b"\n" + entries)
    done = in_little_memory("status", tmp_path / "a.h5", "--format=json", mib=640, status=0)
    assert "journal:2: damaged record skipped" in done.stderr
    assert json.loads(done.stdout)["points_done"] == 15


@pytest.mark.parametrize("rows, width", [(10**7, 8), (1, 17 << 20)])
def test_a_table_that_expands(tmp_path, rows, width):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update(format="batchsweep", format_version=1)
        file.create_dataset("runs", (rows,), [("id", f"S{width}")], compression="gzip")
    assert (
        f"/runs claims {rows} items" in in_little_memory("report", tmp_path / "a.h5", mib=96).stderr
    )


def test_a_csvs_columns(tmp_path):
    (tmp_path / "a.csv").write_text("model,speedup\na,1\n" + "," * (1 << 20))
    assert (
        "limit of 50000 fields" in in_little_memory("aggregate", tmp_path / "a.csv", mib=96).stderr
    )


def test_a_zips_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for i in range(100_001):
            archive.writestr(f"{i}.csv", "")
    assert (
        "limit of 100000 files" in in_little_memory("aggregate", tmp_path / "a.zip", mib=96).stderr
    )
