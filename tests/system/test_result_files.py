"""`merge`, and what the readers make of files that are damaged, foreign or from other releases."""

import json
import shutil
import subprocess

import h5py
import pandas
import pytest
from harness import batchsweep, command, need
from result_files import sweep, write

CURVE = {1: 100, 2: 200, 4: "oom"}


def merge(*inputs, output, status=0):
    return batchsweep("merge", *inputs, "-o", output, status=status)


@pytest.fixture
def pair(tmp_path):
    return (
        sweep(tmp_path / "late.h5", {"m": {1: 50}, "only-late": CURVE}, started=200.0),
        sweep(tmp_path / "early.h5", {"m": CURVE}, started=100.0),
    )


def test_merging_keeps_everything_and_pandas_reads_it(tmp_path, pair):
    assert "a newer one replaces: 1" in merge(*pair, output=tmp_path / "all.h5").stderr
    assert not (tmp_path / "all.h5.d").exists()
    with h5py.File(tmp_path / "all.h5") as file:
        assert dict(file.attrs) == {"format": "batchsweep", "format_version": 1}
        for name in ("runs", "devices", "curves", "points"):
            assert set(pandas.DataFrame(file[name][:])) == set(file[name].attrs)
        assert list(file["runs"]["id"]) == [b"early", b"late"]
        assert list(file["curves"]["recommended_batch"]) == [2, 1, 2]
        points = pandas.DataFrame(file["points"][:])
        assert list(points.model) == [b"m"] * 4 + [b"only-late"] * 3
        usable = points[points.status == b"ok"]
        assert list(file["samples"][:][usable.samples_offset]) == list(usable.mean_ms)


def test_neither_order_nor_repetition_changes_a_byte(tmp_path, pair):
    late, early = pair
    once, other = tmp_path / "once.h5", tmp_path / "other.h5"
    merge(late, early, output=once)
    for inputs in ((early, late), (late, once, late), (other, early)):
        merge(*inputs, output=other)
        assert other.read_bytes() == once.read_bytes()


def test_merge_overwrites_nothing_that_would_be_lost(tmp_path, pair):
    late, early = pair
    (tmp_path / "notes.txt").write_text("mine")
    h5py.File(tmp_path / "weights.h5", "w").close()
    for output, reason in (
        (early, "holds other results"),
        (tmp_path / "notes.txt", "not a batchsweep result file"),
        (tmp_path / "weights.h5", "not a batchsweep result file"),
    ):
        before = output.read_bytes()
        assert reason in merge(late, output=output, status=2).stderr
        assert output.read_bytes() == before
    assert list(tmp_path.glob("*.d")) == []
    assert "-o" in batchsweep("merge", late, status=2).stderr


def test_a_full_disk_is_reported_in_one_line(tmp_path, pair):
    late, early = pair
    before = early.read_bytes()
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh"]
    done = subprocess.run(
        limited + command("merge", late, early, "-o", early), capture_output=True, text=True
    )
    assert done.returncode == 74
    assert len(done.stderr.splitlines()) == 1
    assert early.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [early, late]


def test_columns_of_other_releases_are_no_obstacle(tmp_path):
    file = write(tmp_path / "a.h5", runs=[{"id": "r", "outcome": "done", "from_the_future": 1}])
    assert json.loads(batchsweep("status", file, "--format=json").stdout)["state"] == "done"


def test_hdf5s_own_tools_read_it_and_it_reads_their_copy(tmp_path, pair):
    need(shutil.which("h5repack") and shutil.which("h5dump"), "HDF5's tools are not installed")
    merged, packed = tmp_path / "all.h5", tmp_path / "packed.h5"
    merge(*pair, output=merged)
    assert b"only-late" in subprocess.check_output(["h5dump", merged])
    subprocess.check_call(["h5repack", "-f", "GZIP=6", merged, packed])
    merge(packed, output=packed)
    assert packed.read_bytes() == merged.read_bytes()


EDITS = {
    "a note": lambda file: file.attrs.create("note", "mine"),
    "a dataset": lambda file: file.create_dataset("mine", data=range(1000)),
    "in place": lambda file: file["samples"].__setitem__(0, 7.0),
    "nothing": lambda file: None,
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_damaged_file_is_refused_and_an_edited_one_is_not(tmp_path, pair, edit):
    merged, damaged = tmp_path / "all.h5", tmp_path / "damaged.h5"
    merge(*pair, output=merged)
    damaged.write_bytes(merged.read_bytes().replace(b"batch size", b"botch size"))
    assert "checksum does not match" in batchsweep("report", damaged, status=2).stderr
    with h5py.File(merged, "r+") as file:
        EDITS[edit](file)
    assert "only-late" in batchsweep("report", merged).stdout


def edited(change):
    def make(path):
        with h5py.File(sweep(path, {"m": CURVE}), "r+") as file:
            change(file)

    return make


def replaced(name, **dataset):
    def change(file):
        del file[name]
        file.create_dataset(name, **dataset)

    return edited(change)


def with_points(*rows):
    return lambda path: write(path, points=rows, samples=[1, 2])


def spanning(offset, count, name="p"):
    return {"id": name, "samples_offset": offset, "samples_count": count}


BAD_FILES = {
    "no such file": lambda path: None,
    "is empty": lambda path: path.touch(),
    "is a folder": lambda path: path.mkdir(),
    "it is not HDF5": lambda path: path.write_text("model,batch\n"),
    "truncated": lambda path: path.write_bytes(sweep(path, {"m": CURVE}).read_bytes()[:3000]),
    "but not a batchsweep": edited(lambda file: file.attrs.create("format", ["a", "b"])),
    "install a newer": edited(lambda file: file.attrs.create("format_version", 2)),
    "no valid format version": edited(lambda file: file.attrs.create("format_version", "one")),
    "/curves is missing": edited(lambda file: file.pop("curves")),
    "it is not a table": replaced("points", data=[1, 2]),
    "/samples is not a list": replaced("samples", data=[[1.0], [2.0]]),
    "/samples claims": replaced("samples", shape=(2**40,), dtype="f8", chunks=(8,)),
    "/runs claims": replaced("runs", shape=(2**40,), dtype=[("id", "S8")], chunks=(8,)),
    'no column "id"': replaced("runs", shape=(1,), dtype=[("host", "S8")]),
    "offset 1 and count 2": with_points(spanning(1, 2)),
    "offset -1 and count 1": with_points(spanning(-1, 1)),
    "offset 0 and count -1": with_points(spanning(0, -1)),
    "row 1: the offset": with_points(spanning(0, 2), spanning(0, 2, "q")),
    "only one of": with_points({"id": "p", "samples_count": 1}),
    "not unique": with_points({"id": "p"}, {"id": "p"}),
    '"batch" must hold numbers': with_points({"id": "p", "batch": "eight"}),
    'unknown status "fine"': with_points({"id": "p", "status": "fine"}),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_a_bad_file_gets_one_clear_line(tmp_path, reason):
    path = tmp_path / "bad.h5"
    BAD_FILES[reason](path)
    (line,) = batchsweep("status", path, status=2).stderr.splitlines()
    assert line.startswith(f"batchsweep: {path}: ")
    assert reason in line
