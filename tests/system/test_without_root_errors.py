"""What packaging/install.sh refuses, and what it and the build do when a download fails."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest
from harness import ROOT

RIGHT = b"the release"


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


def get_archive(folder, served):
    """Asks for an archive that holds RIGHT, where the folder has a wrong one of the same name."""
    (folder / "archives").mkdir(exist_ok=True)
    (folder / "archives" / "a-1.tar.gz").write_text("cut short")
    if served:
        (folder / "served").write_bytes(served)
    (folder / "get.cmake").write_text(f"""cmake_minimum_required(VERSION 3.22)
        include("{ROOT}/cmake/SourceLibraries.cmake")
        set(BATCHSWEEP_ARCHIVES "{folder}/archives")
        batchsweep_get_archive(a-1 {(folder / "served").as_uri()} {sha256(RIGHT).hexdigest()})
        message("${{archive}}")""")
    return subprocess.run(["cmake", "-P", folder / "get.cmake"], capture_output=True, text=True)


def test_an_archive_is_downloaded_unless_a_file_has_its_checksum(tmp_path):
    downloaded = Path(get_archive(tmp_path, RIGHT).stderr.strip())
    assert downloaded.read_bytes() == RIGHT
    renamed = downloaded.rename(downloaded.with_name("v1 (2).tgz"))
    assert get_archive(tmp_path, b"not asked for").stderr.strip() == str(renamed)


@pytest.mark.parametrize("served", [None, b"a proxy's login page"])
def test_a_failed_download_names_the_file_to_bring(tmp_path, served):
    done = get_archive(tmp_path, served)
    assert done.returncode == 1
    assert re.search(rf"file://\S+/served\s+SHA-256 {sha256(RIGHT).hexdigest()}", done.stderr)
    assert os.listdir(tmp_path / "archives") == ["a-1.tar.gz"]


def test_the_spack_recipe_offers_the_archives_that_the_build_wants():
    pinned = r'(https://[^\s"]+\.tar\.gz)\W+(?:SHA256 )?(\w{64})'
    wanted = re.findall(pinned, (ROOT / "cmake" / "SourceLibraries.cmake").read_text())
    recipe = ROOT / "packaging" / "spack" / "packages" / "batchsweep" / "package.py"
    assert len(wanted) == 3
    assert re.findall(pinned, recipe.read_text()) == wanted
