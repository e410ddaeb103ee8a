"""A user without root and with an empty environment, who runs packaging/install.sh."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import openpyxl
from harness import ROOT, need
from sweeps import FEW_SAMPLES

NOBODY = 65534
NETWORK_SETTINGS = re.compile(r"(?i)SSL_CERT_FILE|CURL_CA_BUNDLE|(https?|no)_proxy")
OVERSUBSCRIBE = "--oversubscribe", "-n", 2

# Debian's source packages hold the release archives that cmake/SourceArchives.cmake pins.
ARCHIVES = "cjson/trixie", "libcsv/bookworm", "libxlsxwriter/bookworm"


def output(*words, **how):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def get_archives(folder):
    """Through apt, since CI reaches only package mirrors. The system's lists are not changed."""
    need(shutil.which("apt-get"), "the tests get the libraries' archives from Debian")
    sites = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    need(sites, "the tests get the libraries' archives from Debian")
    with tempfile.TemporaryDirectory() as state:
        lines = [f"deb-src {sites[0]} {suite} main\n" for suite in ("bookworm", "trixie")]
        Path(state, "sources.list").write_text("".join(lines))
        Path(state, "lists").mkdir()
        settings = "Etc::SourceList=/dev/null", f"Etc::SourceParts={state}"
        settings += f"State::Lists={state}/lists", f"Cache={state}"
        apt = ["apt-get", *(f"-oDir::{setting}" for setting in settings)]
        output(*apt, "update")
        folder.mkdir()
        output(*apt, "source", "--download-only", "--tar-only", *ARCHIVES, cwd=folder)


class User:
    def __enter__(self):
        need(os.geteuid() == 0, "becoming another user needs root")
        need(shutil.which("micromamba"), "packaging/install.sh needs micromamba")
        self.folder = Path(tempfile.mkdtemp(prefix="cluster-"))
        self.home, self.shared = self.folder / "builder", self.folder / "shared"
        left_out = shutil.ignore_patterns(".*", "build", "build-*", "tests")
        shutil.copytree(ROOT, self.home / "batchsweep", ignore=left_out)
        for folder in self.home / "bin", self.shared:
            folder.mkdir()
        shutil.copy(shutil.which("micromamba"), self.home / "bin")
        output("chown", "-R", f"{NOBODY}:{NOBODY}", self.folder)
        self.folder.chmod(0o755)
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)

    def command(self, *words, path=(), env=None):
        variables = {
            name: os.environ[name] for name in os.environ if NETWORK_SETTINGS.fullmatch(name)
        }
        variables["PATH"] = ":".join(map(str, [*path, self.home / "bin", "/usr/bin", "/bin"]))
        variables |= {"HOME": self.home, "SLURM_CONF": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
        settings = [f"{name}={value}" for name, value in (variables | (env or {})).items()]
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return [*become, "env", "-i", *settings, *map(str, words)]

    def run(self, *words, cwd=None, status=0, **how):
        done = subprocess.run(
            self.command(*words, **how),
            cwd=cwd or self.shared,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def new_folder(self):
        return Path(self.run("mktemp", "-d", "-p", self.shared).stdout.strip())

    def install(self, *options, **how):
        """Returns the installation, moved away. All else that the build used is deleted."""
        get_archives(self.home / "archives")
        script = self.home / "batchsweep" / "packaging" / "install.sh"
        self.run(script, *options, "--archives", "archives", "opt", cwd=self.home, **how)
        prefix = (self.home / "opt").rename(self.shared / "moved")
        shutil.rmtree(self.home)
        self.run("mkdir", self.home)
        return prefix


def write_spec(prefix, folder, *more):
    """Models for the ONNX probe and for both of the CPU probe's libraries."""
    tiny = {"name": "tiny", "onnx": str(prefix / "share/batchsweep/examples/tiny.onnx")}
    models = [tiny, {"name": "bmm", "bmm": {"m": 8, "k": 8, "n": 8}}, *more]
    spec = {"models": models, "batch_sizes": [1, 2], "search": "all", "measure": FEW_SAMPLES}
    (folder / "spec.json").write_text(json.dumps(spec))


def check_results(user, prefix, folder):
    """Also runs what was built from source: cJSON, libcsv and libxlsxwriter."""

    def batchsweep(*args):
        return user.run(prefix / "bin" / "batchsweep", *args, cwd=folder).stdout

    curves = json.loads(batchsweep("report", "results.h5", "--format", "json"))["curves"]
    usable = {curve["backend"] for curve in curves if curve["recommended_batch"]}
    assert usable >= {"onnx-cpu", "openblas", "onednn"}
    (folder / "a.csv").write_text('model_name,speedup\n"café, crème",1.5\n', encoding="cp1252")
    batchsweep("aggregate", "a.csv", "--models", "--xlsx", "a.xlsx")
    sheets = openpyxl.load_workbook(folder / "a.xlsx")
    assert any("café, crème" in row for sheet in sheets for row in sheet.values)


def binaries(prefix):
    def is_elf(path):
        with open(path, "rb") as file:
            return file.read(4) == b"\x7fELF"

    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    return [path for path in files if is_elf(path)]


def newest_glibc(prefix):
    needs = output("objdump", "--private-headers", *binaries(prefix))
    versions = re.findall(r" GLIBC_([\d.]+)$", needs, re.MULTILINE)
    return max(tuple(map(int, version.split("."))) for version in versions)


def outside_library_folders(prefix):
    headers = output("objdump", "--private-headers", *binaries(prefix))
    paths = re.findall(r"^  R(?:UN)?PATH +(\S.*)", headers, re.MULTILINE)
    assert paths
    return {part for path in paths for part in path.split(":") if not part.startswith("$ORIGIN")}


def traces_of_the_builder(user, prefix):
    """The files that hold its path, and the links that lead out of the installation."""
    grep = subprocess.run(["grep", "-rlF", user.home, prefix], capture_output=True, text=True)
    assert grep.returncode in (0, 1), grep.stderr
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    return grep.stdout.splitlines() + [
        link for link in links if not link.resolve().is_relative_to(prefix)
    ]
