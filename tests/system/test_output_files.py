"""No flag that names a file to write destroys one of the user's, and reruns replace their own."""

import json
import os
import shutil

import openpyxl
import pytest
from harness import batchsweep
from reports import EXAMPLE, refusal
from sweeps import Sweep, model

TIDY = "model_name,exporter,speedup\n{},x,1.5\n"  # cleaning it changes no byte
COMMANDS = {
    "--clean-csv": ["aggregate", "a.csv", "--baseline", "b.csv"],
    "--simple-csv": ["aggregate", "a.csv", "--baseline", "b.csv"],
    "--xlsx": ["aggregate", "a.csv", "--baseline", "b.csv"],
    "--html": ["report", "results.h5"],
    "--exit-file": ["run", "spec.json"],
}
USERS_FILES = ["spec.json", "results.h5", "killed.h5.d/journal", "killed.h5", "a.csv", "b.csv"]
USERS_FILES += ["link.csv", "hard.csv", "costs.csv", "raw.csv", "costs.xlsx", "index.html"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    sweep = Sweep(tmp_path_factory.mktemp("user"), model(), batch_sizes=[1])
    sweep.run()
    return sweep.folder


@pytest.fixture
def folder(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "user")
    for name in "a", "b":
        (folder / f"{name}.csv").write_text(TIDY.format(name))
    (folder / "link.csv").symlink_to("a.csv")
    os.link(folder / "a.csv", folder / "hard.csv")
    (folder / "costs.csv").write_text("item,euros\nH100,30000\n")
    (folder / "raw.csv").write_text("model_name,exporter,speedup\nc,x,1.50\n")
    (folder / "index.html").write_text("<!doctype html>\n<title>Mine</title>\n")
    openpyxl.Workbook().save(folder / "costs.xlsx")
    (folder / "killed.h5.d").mkdir()
    (folder / "killed.h5.d" / "journal").write_text("a run that never wrote its file\n")
    return folder


@pytest.mark.parametrize("flag", COMMANDS)
def test_no_file_of_the_users_is_overwritten(folder, flag):
    before = contents(folder)
    for name in USERS_FILES:
        done = batchsweep(*COMMANDS[flag], flag, name, cwd=folder, status=2)
        assert f"{flag} {name}: " in done.stderr and not done.stdout
    assert contents(folder) == before


@pytest.mark.parametrize("flag", COMMANDS)
def test_a_rerun_replaces_its_own_output_and_a_copy_of_it(folder, flag):
    (folder / "out").touch()
    for name in "out", "out", "copy":
        os.utime(folder / name, (0, 0))
        batchsweep(*COMMANDS[flag], flag, name, cwd=folder)
        assert (folder / name).stat().st_mtime > 0
        (folder / "copy").write_bytes((folder / "out").read_bytes())


@pytest.mark.parametrize(
    "words",
    [
        ["aggregate", "--clean-csv", "a.csv", "b.csv"],
        ["run", "--exit-file", "spec.json"],
        ["run", "spec.json", "-o", "new.h5", "--exit-file", "./new.h5"],
        ["run", "spec.json", "-o", "new.h5", "--exit-file", "to-new"],
        ["aggregate", "a.csv", "--clean-csv", "new.h5", "--simple-csv", "to-new"],
        ["run", "spec.json", "-o", "link.csv"],
        ["merge", "results.h5", "-o", "costs.csv"],
    ],
)
def test_slips_are_refused(folder, words):
    (folder / "to-new").symlink_to("new.h5")
    before = contents(folder)
    assert "overwrit" in batchsweep(*words, cwd=folder, status=2).stderr
    assert contents(folder) == before


def test_a_clean_csv_is_its_own_until_the_user_changes_it(tmp_path):
    clean = tmp_path / "clean.csv"
    batchsweep("aggregate", "--clean-csv", clean, EXAMPLE)
    if not os.listxattr(clean):
        pytest.skip("this file system has no extended attributes")
    batchsweep("aggregate", "--clean-csv", clean, EXAMPLE)
    with clean.open("a") as file:
        file.write("# checked on Monday\n")
    assert "would overwrite" in refusal(EXAMPLE, "--clean-csv", clean)


def test_the_exit_file_reports_a_bad_spec(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps({"modles": []}))
    batchsweep("run", "spec.json", "--exit-file", "exit", cwd=tmp_path, status=2)
    assert (tmp_path / "exit").read_text() == "2 none 0\n"
