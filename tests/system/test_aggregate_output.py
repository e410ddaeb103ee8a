"""The files that `aggregate` writes, and users' text in all that it puts out."""

import csv
import io
import zipfile

import openpyxl
from harness import batchsweep
from pytest import approx
from reports import EXAMPLE, aggregate, refusal, row, write_report

ODD_NAMES = ["=1+1", "@SUM(A1)", "<r><t>x</t></r>", "<r>&</r>", "a\x1b[31mb", "007", "x\uffff"]


def workbook(tmp_path, *args):
    batchsweep("aggregate", *args, "--xlsx", tmp_path / "out.xlsx")
    return openpyxl.load_workbook(tmp_path / "out.xlsx")


def records(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, values, strict=True)) for values in rows]


def test_workbook_has_numbers_frozen_headers_and_charts(tmp_path):
    book = workbook(tmp_path, EXAMPLE, "--slow", "1", "--baseline", EXAMPLE)
    assert book.sheetnames[:4] == ["Summary", "All suites", "Charts", "Constants"]
    assert {"Models", "Pairs", "Slow", "Changes", "Time", "Errors", "Rows"} <= {*book.sheetnames}
    assert all(sheet.freeze_panes.endswith("2") for sheet in book)
    assert records(book["All suites"])[0]["geomean_speedup"] == approx(1.8 ** (1 / 3))
    assert records(book["Time"])[0]["time_latency (torch_script)"] == 0.1
    assert sorted(r["time_latency_eager"] for r in records(book["Rows"]))[-1] == 0.09
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"Charts!$D$2:$D$3" in archive.read("xl/charts/chart1.xml")
        assert archive.read("xl/charts/chart3.xml").count(b"<c:ser>") == 10
    assert book["Charts"]["D1"].value == "geomean_speedup"


def test_names_stay_text(tmp_path):
    rows = [row(name, name, **{"=note": name}) for name in ODD_NAMES]
    path, clean = write_report(tmp_path / "a.csv", rows), tmp_path / "clean.csv"
    book = workbook(tmp_path, path, "--clean-csv", clean)
    assert all(cell.data_type != "f" for sheet in book for line in sheet for cell in line)
    assert {record["model_name"] for record in records(book["Rows"])} == {
        name.replace("\x1b", "\ufffd").replace("\uffff", "\ufffd") for name in ODD_NAMES
    }
    printed = batchsweep("aggregate", path, "--models", "--format", "csv").stdout
    for text in (printed, clean.read_text()):
        assert not any(
            cell[:1] in "=@" for line in csv.reader(io.StringIO(text)) for cell in line if cell
        )
    assert "\x1b" not in batchsweep("aggregate", path, "--models", "--pairs").stdout
    assert aggregate(clean, "--filter-in", "exporter:=1+1")["constants"]["=note"] == "=1+1"


def test_nothing_is_lost_at_excels_limits(tmp_path):
    log = "".join(f"é{i} " for i in range(9000))[:-1]
    wide = {f"c{i}": i for i in range(16400)}
    path = write_report(tmp_path / "a.csv", [row("a", log=log, **wide), row("b")])
    book = workbook(tmp_path, path)
    assert (book["Rows"].max_column, records(book["Rows 2"])[0]["c16399"]) == (16384, 16399)
    assert records(book["Rows"])[0]["log"].startswith("[cut: see text 1")
    assert "".join(record["piece"] for record in records(book["Long texts"])) == log


def test_bad_outputs_are_refused_before_any_work(tmp_path):
    path = write_report(tmp_path / "a.csv", [row("a")])
    before = path.read_bytes()
    assert "would overwrite" in refusal(path, "--clean-csv", tmp_path / "." / "a.csv")
    assert "would overwrite" in refusal("--xlsx", path, EXAMPLE)
    assert "No such file" in refusal(path, "--xlsx", tmp_path / "absent" / "a.xlsx")
    assert path.read_bytes() == before
    assert "No space" in batchsweep("aggregate", path, "--xlsx", "/dev/full", status=74).stderr
