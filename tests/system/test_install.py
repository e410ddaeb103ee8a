"""The installed tree and the packages: each is moved to another folder, and then runs a sweep."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import BATCHSWEEP, BUILD, LIBEXEC, ROOT, batchsweep, environment, need

FLAG = re.compile(r"^  (?:-\w,|   ) (--[a-z-]+)", re.MULTILINE)


def run(*args, cwd=None, env=None):
    done = subprocess.run(
        list(map(str, args)),
        cwd=cwd,
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def moved(prefix):
    return prefix.rename(prefix.with_name("moved here"))


def pack(generator, folder, pattern):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (package,) = folder.glob(pattern)
    return package


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / "prefix"
    run("cmake", "--install", BUILD, "--prefix", prefix)
    return moved(prefix)


@pytest.fixture(scope="module")
def flags_in_help():
    commands = re.findall(r"^  (\w+) ", batchsweep("--help").stdout, re.MULTILINE)
    flags = {name: FLAG.findall(batchsweep(name, "--help").stdout) for name in commands}
    assert {"--output", "--backends", "--help"} <= set(flags["run"])
    return flags


def check_a_sweep(prefix, folder):
    program, examples = prefix / "bin" / "batchsweep", prefix / "share" / "batchsweep" / "examples"
    models = [{"name": "own", "command": ["python3", str(examples / "command" / "probe.py")]}]
    if (LIBEXEC / "probe-onnx").exists():
        models.append({"name": "tiny", "onnx": str(examples / "tiny.onnx")})
    spec = {"models": models, "batch_sizes": [1, 2], "search": "all", "measure": "num_steps"}
    (folder / "spec.json").write_text(json.dumps(spec))
    run("mpirun", "--oversubscribe", "-n", 2, program, "run", "spec.json", cwd=folder)
    report = json.loads(run(program, "report", "results.h5", "--format", "json", cwd=folder).stdout)
    usable = {curve["model"] for curve in report["curves"] if curve["recommended_batch"]}
    assert usable == {model["name"] for model in models}
    assert run(program, "backends").stdout == run(BATCHSWEEP, "backends").stdout


def test_a_moved_installation_runs_a_sweep(installed, tmp_path):
    check_a_sweep(installed, tmp_path)
    spec = installed / "share" / "batchsweep" / "examples" / "command" / "spec.json"
    flags = ["--gpus-per-node", 0, "--dry-run"]
    submit = run(installed / "bin" / "batchsweep", "submit", spec, *flags, cwd=tmp_path)
    assert f"{installed}/share/batchsweep/slurm/batchsweep.sbatch" in submit.stdout


def test_it_holds_what_users_need_and_no_double(installed):
    data = installed / "share" / "batchsweep"
    for name in ("README.md", "LICENSE", "docs/spec.schema.json", "docs/install.md"):
        assert (data / name).read_bytes() == (ROOT / name).read_bytes()
    assert os.access(data / "slurm" / "batchsweep.sbatch", os.X_OK)
    assert sorted(os.listdir(installed / "libexec" / "batchsweep")) == sorted(os.listdir(LIBEXEC))
    assert sorted(os.listdir(installed)) == ["bin", "libexec", "share"]
    doubles = {path.name for path in BUILD.glob("doubles/*")}
    assert not [path for path in installed.rglob("*") if path.name in doubles]
    assert not list(installed.rglob("*double*"))


def test_nothing_is_loaded_from_the_checkout_or_the_build(installed):
    env = {"LD_DEBUG": "libs", "BATCHSWEEP_ONNXRUNTIME": ""}
    programs = [[installed / "bin" / "batchsweep", "--version"]]
    for name in ("probe-cpu", "probe-onnx"):
        if (LIBEXEC / name).exists():
            programs.append([installed / "libexec" / "batchsweep" / name, "--describe"])
    loaded = [
        path
        for program in programs
        for path in re.findall(r"calling init: (.*)", run(*program, env=env).stderr)
    ]
    assert any("libmpi" in path for path in loaded)
    assert not [path for path in loaded if path.startswith((f"{ROOT}/", f"{BUILD}/"))]


def test_only_the_main_program_links_icu(installed):
    """ICU loads the system's libstdc++, which can be too old for a probe's ONNX Runtime."""
    assert "libicu" in run("readelf", "--dynamic", installed / "bin" / "batchsweep").stdout
    for probe in (installed / "libexec" / "batchsweep").glob("probe-*"):
        assert "libicu" not in run("readelf", "--dynamic", probe).stdout


def test_the_archive_runs_a_sweep(tmp_path):
    run("tar", "-xf", pack("TGZ", tmp_path / "made", "*.tar.gz"), "-C", tmp_path)
    (prefix,) = tmp_path.glob("batchsweep-*")
    check_a_sweep(moved(prefix), tmp_path)


def test_the_deb_runs_a_sweep_and_needs_no_optional_runtime(tmp_path):
    need(shutil.which("dpkg-shlibdeps"), "a .deb needs dpkg-dev")
    if re.search(r"=> /(?!lib|usr/lib)", run("ldd", BATCHSWEEP).stdout):
        pytest.skip("a .deb needs a build against the system's libraries")
    package = pack("DEB", tmp_path / "made", "*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    for name in ("libc6", "libhdf5", "libcjson", "libicu", "libhwloc", "mpi"):
        assert name in depends
    assert not re.search("cuda|cublas|nvidia|nccl|onnx", depends)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_a_sweep(moved(tmp_path / "root" / "usr"), tmp_path)


def test_the_bundles_reduced_icu_data_still_converts_text(tmp_path):
    need(shutil.which("patchelf"), "the bundle needs patchelf")
    need((LIBEXEC / "probe-cuda").exists(), "the bundle needs the CUDA probe")
    if not shutil.which("orted"):
        pytest.skip("only Open MPI 4 can be bundled")
    bundle = tmp_path / "bundle"
    run(ROOT / "scripts" / "bundle.sh", BUILD, bundle)
    assert re.search(f"libicudata.* => {bundle}", run("ldd", bundle / "bin" / "batchsweep").stdout)
    (tmp_path / "a.csv").write_text("model_name,speedup\ncafé crème,1.5\n", encoding="cp1252")
    done = run(bundle / "with", "batchsweep", "aggregate", tmp_path / "a.csv", "--models")
    assert "café crème" in done.stdout


def complete(installed, *words):
    """What bash is told to offer for the last word: words, and `-o default` for file names."""
    script = """source "$1"; shift
        compopt() { echo "$*"; }
        COMP_WORDS=(batchsweep "$@") COMP_CWORD=$#
        $(complete -p batchsweep | cut -d ' ' -f 3)
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    file = installed / "share" / "bash-completion" / "completions" / "batchsweep"
    done = run("bash", "-uc", script, "bash", file, *words)
    assert not done.stderr
    return done.stdout.strip().splitlines()


def test_completion_offers_every_command_and_flag(installed, flags_in_help):
    assert complete(installed, "") == list(flags_in_help)
    for name, flags in flags_in_help.items():
        assert complete(installed, name, "--") == flags


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["re"], ["report"]),
        (["--v"], ["--version"]),
        (["run", "sp"], ["-o default"]),
        (["run", "spec.json", "--fre"], ["--fresh", "--fresh-since"]),
        (["run", "-o", ""], ["-o default"]),
        (["run", "--cache-dir", ""], ["-o dirnames"]),
        (["run", "--time-limit", ""], []),
        (["submit", "--launcher", "m"], ["mpirun"]),
        (["submit", "--launcher", "="], ["srun", "mpirun"]),
        (["submit", "--launcher", "=", "s"], ["srun"]),
    ],
)
def test_completion_knows_what_comes_next(installed, words, offered):
    assert complete(installed, *words) == offered


def test_the_man_page_has_every_command_and_flag(installed, flags_in_help):
    need(shutil.which("man"), "the man page needs man")
    env = {"MANPATH": installed / "share" / "man", "MANWIDTH": 80, "LC_ALL": "C.UTF-8"}
    page = run("man", "--warnings=w", "batchsweep", env=env)
    assert not page.stderr
    parts = re.split(r"^   batchsweep (\w+) .*", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    assert list(sections) == list(flags_in_help)
    for name, flags in flags_in_help.items():
        listed = re.findall(r"^       (?:-\w, )?(--[a-z-]+)", sections[name], re.MULTILINE)
        assert [*listed, "--help"] == flags
    assert "--price '*A100*=1.8'" in sections["report"]


@pytest.mark.parametrize("flags", [[], ["--man", "--completion"]])
def test_manual_prints_one_thing(flags):
    assert "either --man or --completion" in batchsweep("manual", *flags, status=2).stderr
