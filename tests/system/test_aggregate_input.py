"""`aggregate` on files as people save them, and at its limits."""

import gzip
import random
import struct
import subprocess
import zipfile

import pytest
from harness import BATCHSWEEP, batchsweep, in_little_memory
from reports import EXAMPLE, aggregate, refusal, row, write_report

CLEAN = (
    EXAMPLE.read_text().replace('"CUDA out of memory, tried', "CUDA out of memory").replace('"', "")
)
HEADER, BODY = CLEAN.split("\n", 1)

SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32 without a mark": CLEAN.encode("utf-32-be"),
    "cr": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": f'Nightly "run"\nModel,all of them\n\n{CLEAN}',
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "words": f"{HEADER.replace('_', ' ').title()}\n{BODY}",
    "spaces": CLEAN.replace(",", " , "),
    "quoted line break": CLEAN.replace(
        "CUDA out of memory to allocate 2 GiB", '"out of memory\n,"'
    ),
    "us dates": CLEAN.replace("2025-03-14", "3/14/25"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
}


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_give_the_clean_result(tmp_path, name):
    path = save(tmp_path / "a.csv", SAVED[name])
    assert aggregate(path, "--all-figures") == aggregate(EXAMPLE, "--all-figures")


WESTERN = ["café", "5 €", "“CAFÉ”", "„Gruß“", "Ångström", "ñ", "œuvre", "µs", "ššš", "éàèùçô" * 5]


def model_names(*paths):
    return {model["model"] for model in aggregate(*paths, "--models")["models"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_short_files_are_not_taken_for_another_encoding(tmp_path, encoding):
    draw, paths, names = random.Random(1), [], set()
    words = WESTERN if encoding == "cp1252" else [*WESTERN, "通义千问", "модель"]
    for i in range(300):
        own = [f"{draw.choice(words)}{i}.{j}" for j in range(draw.choice([1, 2, 20]))]
        text = "model,speedup\n" + "".join(f"{name},2\n" for name in own)
        paths.append(save(tmp_path / f"{i}.csv", text.encode(encoding)))
        names.update(own)
    assert model_names(*paths) == names


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_only_accent_after_2_mb(tmp_path, encoding):
    rows = "".join(f"m{i},2,{'x' * 1000}\n" for i in range(2200))
    path = save(tmp_path / "a.csv", f"model,speedup,log\n{rows}café,2,\n".encode(encoding))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, "a.csv")
    assert "café" in model_names(path) & model_names(tmp_path / "a.zip")
    assert ("Windows-1252" in batchsweep("aggregate", path).stderr) == (encoding == "cp1252")


def test_joined_files_may_mix_encodings(tmp_path):
    joined = "model,speedup\n通义,2\n".encode() + "model,speedup\n“CAFÉ”,2\n".encode("cp1252")
    assert model_names(save(tmp_path / "a.csv", joined)) == {"通义", "“CAFÉ”"}


def test_a_binary_file_that_looks_like_utf16_is_skipped(tmp_path):
    with gzip.GzipFile(tmp_path / "report.csv.gz", "w", mtime=0x01010101) as packed:
        packed.write(CLEAN.encode())
    other = save(tmp_path / "a.npy", b"\x93NUMPY\1\0v\0\xd8\xd8\xd8\xd8")
    messages = batchsweep("aggregate", tmp_path / "report.csv.gz", other, EXAMPLE).stderr
    assert "compressed with gzip" in messages
    assert "a.npy: skipped: it is not a CSV" in messages


def test_what_is_ambiguous_needs_an_option(tmp_path):
    path = save(tmp_path / "a.csv", "model;date;speedup\nm;01/02/2025;1,250\n")
    assert 'line 2: date: the date "01/02/2025" is ambiguous' in refusal(path)
    assert 'speedup: the number "1,250" is ambiguous' in refusal(path, "--date-order=dmy")
    constants = aggregate(path, "--date-order=mdy", "--decimal=comma")["constants"]
    assert (constants["date"], constants["speedup"]) == ("2025-01-02", 1.25)


def test_a_later_row_settles_an_ambiguous_one(tmp_path):
    rows = "".join(f"m{i};01/02/2025;1,250\n" for i in range(300))
    path = save(tmp_path / "a.csv", f"model;date;speedup\n{rows}last;13/02/2025;0,5\n")
    constants = aggregate(path, "--filter-in=date:2025-02-01")["constants"]
    assert constants["speedup"] == 1.25


def test_odd_rows_are_accounted_for(tmp_path):
    path = save(tmp_path / "a.csv", f"{CLEAN}{HEADER}\n# the end\n2025-03-14,toy-text,cut,dyn")
    assert aggregate(path)["rows_dropped"] == {"repeated_header": 1, "note": 1}
    assert "first on line 12" in batchsweep("aggregate", path).stderr


def test_zips_exclusion_and_skipped_files(tmp_path):
    path = tmp_path / "all.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x/b.CSV", "model,speedup\nm,2\n")
        archive.writestr("y/a.csv", "model,speedup\nm,4\n")
        archive.writestr("help.csv", "usage: bench\n")
        archive.writestr("notes.txt", "hello")
    empty = save(tmp_path / "z.csv", "")
    messages = batchsweep("aggregate", path, empty).stderr
    for name in ("help.csv", "notes.txt", "z.csv"):
        assert f"{name}: skipped" in messages
    assert aggregate(path)["groups"][0]["geomean_speedup"] == 2
    for word in ("1", "b.CSV", "*/x/*"):
        assert aggregate(path, "--exclude", word)["groups"][0]["geomean_speedup"] == 4
    assert "from 0 to 2" in refusal(path, "--exclude", "3")
    assert "it is empty" in refusal(empty)
    assert "as a zip" in refusal(save(tmp_path / "cut.zip", path.read_bytes()[:-30]))
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "foreign.h5" in refusal(save(tmp_path / "foreign.h5", "model\nm\n"))


def test_a_pipe_is_read():
    done = subprocess.run(
        [BATCHSWEEP, "aggregate", "/dev/stdin"], input=CLEAN, capture_output=True, text=True
    )
    assert "8 rows read, 8 kept" in done.stderr


def refusal_in_little_memory(path):
    return in_little_memory("aggregate", path, mib=96).stderr


def test_a_field_has_a_limit(tmp_path):
    path = save(tmp_path / "a.csv", 'model,log\nm,"' + "x" * (17 << 20))
    assert "line 2: a field is larger than the limit of 16 MiB" in refusal_in_little_memory(path)
    assert aggregate(write_report(path, [row("m", log="x" * (2 << 20))]))["rows_kept"] == 1


def test_a_zips_expansion_has_a_limit(tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"model\n" + b"m\n" * (33 << 20))
    assert "past the limit of 200 times its size" in refusal_in_little_memory(path)
    understated = bytearray(path.read_bytes())
    struct.pack_into("<I", understated, understated.rindex(b"PK\1\2") + 24, 1000)
    assert "the zip is damaged" in refusal_in_little_memory(save(path, bytes(understated)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("blank", ["\t" * 14 + "\r\n", "\t" * 301 + "\r\n", "\r" * 21])
def test_blank_first_rows_do_not_hide_the_encoding(tmp_path, encoding, blank):
    path = tmp_path / "wide.csv"
    path.write_bytes((blank + "model_name\tspeedup\r\nm\t1.5\r\n").encode(encoding))
    assert "1 row read, 1 kept" in batchsweep("aggregate", path).stderr


@pytest.mark.parametrize("prefix, delimiter", [("c", ","), ("a_long_name_of_a_metric_", ";")])
def test_the_limit_on_columns_is_named(tmp_path, prefix, delimiter):
    def write(count):
        names = [f"{prefix}{i}" for i in range(count - 2)] + ["model_name", "speedup"]
        lines = ["A title", delimiter.join(names), delimiter.join(["1"] * count)]
        (tmp_path / "wide.csv").write_text("\n".join(lines))
        return tmp_path / "wide.csv"

    assert aggregate(write(50_000))["rows_kept"] == 1
    assert "line 2: more than the limit of 50000 fields" in refusal(write(50_001))
