"""What packaging/install.sh refuses, and what it and the build do when a download fails."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest
from harness import ROOT

RIGHT = b"the release"
ARCHIVES = (ROOT / "cmake" / "SourceArchives.cmake").read_text()


def install(folder, *args, micromamba="exit 0"):
    """Runs it with a double of micromamba, and neither mpicc nor nvcc."""
    tools = folder / "tools"
    tools.mkdir()
    for name in "bash", "dirname", "find", "ls", "mkdir", "realpath", "rm", "sed", "tail", "uname":
        (tools / name).symlink_to(f"/usr/bin/{name}")
    if micromamba:
        (tools / "micromamba").write_text(f"#!/bin/sh\n{micromamba}\n")
        (tools / "micromamba").chmod(0o755)
    words = [ROOT / "packaging" / "install.sh", *args]
    return subprocess.run(words, cwd=folder, env={"PATH": tools}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "name the folder to install in"),
        (["opt", "other"], "give one PREFIX"),
        (["--prefix=opt"], "unknown option '--prefix'"),
        (["opt", "--mpi"], "--mpi needs a value"),
        (["--mpi=mpich", "opt"], "--mpi must be conda or site, not 'mpich'"),
        (["--cuda", "11", "opt"], "--cuda must be 12, 13, site or none, not '11'"),
        (["--load", "a} ; exit", "opt"], "--load takes a module's name"),
        (["--mpi", "site", "opt"], "--mpi site needs mpicc"),
        (["--cuda", "site", "opt"], "--cuda site needs nvcc"),
        (["my programs"], "can be moved afterwards"),
        (["tools"], "tools is not an empty folder"),
        (["tools/micromamba"], "micromamba is not an empty folder"),
    ],
)
def test_a_bad_command_line_is_refused_and_changes_nothing(tmp_path, args, message):
    done = install(tmp_path, *args)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert os.listdir(tmp_path) == ["tools"]
    assert (tmp_path / "tools" / "micromamba").exists()


def test_it_says_that_micromamba_is_missing(tmp_path):
    assert "micromamba is not on the PATH" in install(tmp_path, "opt", micromamba=None).stderr


def test_a_failure_is_shown_and_leaves_the_folder_ready_for_another_try(tmp_path):
    done = install(
        tmp_path, "opt", micromamba="mkdir opt/libexec; echo Disk quota exceeded; exit 1"
    )
    assert done.returncode == 1
    assert re.search("Disk quota exceeded\n.*nothing was installed", done.stderr)
    assert os.listdir(tmp_path / "opt") == []


def test_a_missing_archive_is_known_before_the_large_downloads(tmp_path):
    (tmp_path / "cmake").write_text('#!/bin/sh\necho "double of cmake $*"; exit 1\n')
    (tmp_path / "cmake").chmod(0o755)
    micromamba = 'echo "$*" >>asked; mkdir -p "$7/bin"; /bin/cp cmake "$7/bin"'
    done = install(tmp_path, "--archives", "mine", "opt", micromamba=micromamba)
    assert done.returncode == 1
    assert re.search(r"double of cmake \S+/mine -P \S+/SourceArchives.cmake", done.stderr)
    (asked,) = (tmp_path / "asked").read_text().splitlines()
    assert asked.endswith("/tools cmake ninja patchelf")


def get_archives(folder, served):
    """Runs a copy of the script in which each archive holds RIGHT and comes from a local file.
    The folder has a wrong one under cJSON's name."""
    (folder / "archives").mkdir(exist_ok=True)
    (folder / "archives" / "cJSON-1.7.18.tar.gz").write_text("cut short")
    if served:
        (folder / "v1.7.18.tar.gz").write_bytes(served)
    script = re.sub(r"https://\S+/", f"{folder.as_uri()}/", ARCHIVES)
    script = re.sub(r"\w{64}(?=\)?$)", sha256(RIGHT).hexdigest(), script, flags=re.MULTILINE)
    (folder / "get.cmake").write_text(script + 'message("${cJSON-1.7.18_archive}")')
    words = ["cmake", f"-DBATCHSWEEP_ARCHIVES={folder}/archives", "-P", folder / "get.cmake"]
    return subprocess.run(words, capture_output=True, text=True)


def test_an_archive_is_downloaded_unless_a_file_has_its_checksum(tmp_path):
    downloaded = Path(get_archives(tmp_path, RIGHT).stderr.strip())
    assert downloaded.read_bytes() == RIGHT
    renamed = downloaded.rename(downloaded.with_name("v1 (2).tgz"))
    assert get_archives(tmp_path, b"not asked for").stderr.strip() == str(renamed)


@pytest.mark.parametrize("served", [None, b"a proxy's login page"])
def test_failed_downloads_name_every_file_to_bring(tmp_path, served):
    done = get_archives(tmp_path, served)
    assert done.returncode == 1
    named = re.findall(rf"file://\S+/(\S+)\s+SHA-256 {sha256(RIGHT).hexdigest()}", done.stderr)
    assert named == ["v1.7.18.tar.gz", "libcsv-3.0.3.tar.gz", "RELEASE_1.1.4.tar.gz"]
    assert os.listdir(tmp_path / "archives") == ["cJSON-1.7.18.tar.gz"]


def test_the_spack_recipe_offers_the_archives_that_the_build_wants():
    pinned = r'(https://[^\s"]+\.tar\.gz)\W+(\w{64})'
    wanted = re.findall(pinned, ARCHIVES)
    recipe = ROOT / "packaging" / "spack" / "packages" / "batchsweep" / "package.py"
    assert len(wanted) == 3
    assert re.findall(pinned, recipe.read_text()) == wanted
