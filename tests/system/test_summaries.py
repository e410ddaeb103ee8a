"""Readers and resumes use a large night's summaries. Where its samples are damaged, only a command
that reads them can notice, so these tests damage them to see which commands do."""

import re
import shutil
import struct

import h5py
import pytest
from harness import batchsweep
from sweeps import Sweep, model

MANY = {"strategy": "num_steps", "num_steps": 30000, "warmup_samples": 1}
BULK = model(
    "bulk",
    {"batch_sizes": [1, 2, 3, 4, 5], "measure": MANY},
    latency=[1.0625, 0.25],
    outputs=True,
    wrong_from=5,
)
# The `auto` search visits sizes again, and counts their samples against the budget.
SEARCHED = model(
    "searched",
    {"search": "auto", "measure": "auto", "max_batch_size": 64, "latency_budget_ms": 6},
    outputs=True,
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    sweep = Sweep(tmp_path_factory.mktemp("night"), BULK, SEARCHED)
    sweep.run(status=None)
    assert sweep.output.stat().st_size > 2**20  # a smaller file is read whole
    shutil.copytree(sweep.folder, sweep.folder.with_name("pristine"), dirs_exist_ok=True)
    return sweep


@pytest.fixture
def night(finished):
    shutil.rmtree(finished.folder)
    shutil.copytree(finished.folder.with_name("pristine"), finished.folder)
    return finished


def damage_file(sweep):
    with h5py.File(sweep.output) as file:
        samples = file["samples"].id
        chunks = [samples.get_chunk_info(i) for i in range(samples.get_num_chunks())]
    with open(sweep.output, "r+b") as file:
        for chunk in chunks:
            file.seek(chunk.byte_offset)
            file.write(struct.pack("d", 99))


def damage_journal(sweep):
    text, count = re.subn(rb'(?<="samples":\[)\d(?=[\d.,]{9000})', b"9", sweep.journal.read_bytes())
    assert count >= 5
    sweep.journal.write_bytes(text)


def answers(sweep):
    reports = [
        batchsweep(name, sweep.output, "--format", "json", status=None)
        for name in ("report", "status")
    ]
    assert all(done.returncode in (0, 3) for done in reports), reports[0].stderr
    return reports[0].stdout, [done.stderr for done in reports]


def test_report_status_and_an_idle_resume_read_no_samples(night):
    before = answers(night)
    damage_file(night)
    damage_journal(night)
    assert answers(night) == before
    damaged = night.output.read_bytes()
    resume = night.run(status=None).stderr
    assert "Measured 0 points" in resume and "damaged" not in resume
    assert night.output.read_bytes() == damaged
    assert "damaged" in batchsweep("merge", night.output, "-o", night.output, status=2).stderr


@pytest.mark.parametrize("kept", ["file", "journal"])
def test_either_alone_has_the_summaries(night, kept):
    before = answers(night)
    if kept == "file":
        damage_file(night)
        night.journal.unlink()
    else:
        damage_journal(night)
        night.output.unlink()
    assert answers(night) == before


def samples_in(path):
    with h5py.File(path) as file:
        return file["samples"][:].tolist()


@pytest.mark.parametrize("harm", [damage_file, damage_journal, lambda s: s.journal.unlink()])
def test_a_run_mends_one_copy_of_the_samples_from_the_other(night, harm):
    before = samples_in(night.output)
    harm(night)
    night.write(BULK, SEARCHED, model("new", {"batch_sizes": [1]}))
    assert "Measured 1 point" in night.run(status=None).stderr
    assert samples_in(night.output)[: len(before)] == before
    batchsweep("merge", night.output, "-o", night.folder / "checked.h5")
