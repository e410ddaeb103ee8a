"""Shows that the GPU check and its bundle work, on the GPU doubles. It is not a run on a GPU."""

import json
import re
import shutil
import subprocess
import sys
from datetime import datetime, timezone

import gpu_doubles
import pytest
from harness import BUILD, ROOT, batchsweep, environment, need

CHECK = [sys.executable, "-B", ROOT / "tests" / "gpu" / "check.py"]
ONNX_DOUBLE = gpu_doubles.DOUBLES / "libdouble_onnxruntime.so"


@pytest.fixture(autouse=True)
def built():
    need((BUILD / "gpu-check" / "bare-loop").exists(), "the check needs the CUDA Toolkit to build")


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda: json.loads((tmp_path / "gpu-check.json").read_text())


def run(*words, env, status=0):
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def variables(folder, count, **doubles):
    extra = gpu_doubles.environment(folder, count, memory_mb=96, **doubles)
    return environment({**extra, "BATCHSWEEP_BUILD": BUILD, "TMPDIR": folder})


def verdicts(printed):
    return {line.split()[1]: line.split()[0] for line in printed.splitlines()[1:-1]}


def test_the_check_passes_and_says_that_it_was_no_gpu_run(tmp_path, results):
    env, optional = variables(tmp_path, 2), {"against_torch"}
    if ONNX_DOUBLE.exists():
        env["BATCHSWEEP_ONNXRUNTIME"] = str(ONNX_DOUBLE)
    else:
        optional.add("onnx")
    printed = run(*CHECK, "--doubles", env=env)
    skipped = {name for name, verdict in verdicts(printed).items() if verdict != "passed"}
    frameworks = {"pytorch", "torch_module", "generation", "jax", "framework_memory"}
    assert skipped - optional == {"huge_tensors", *frameworks}
    assert {name: part["verdict"] for name, part in results()["parts"].items()} == verdicts(printed)
    assert results()["doubles"]
    assert printed.splitlines()[-1].startswith("Not a GPU run")


def test_a_wrong_product_fails_it(tmp_path):
    env = variables(tmp_path, 1, fault="gemm_result:fail")
    assert "reference product" in run(*CHECK, "--doubles", "options", env=env, status=1)


def test_a_hang_leaves_time_for_later_parts_and_is_no_pass(tmp_path, results):
    env = variables(tmp_path, 1, fault="cublasCreate:hang")
    run(*CHECK, "--doubles", "--seconds", "24", "products", "copies", env=env, status=1)
    for part in results()["parts"].values():
        assert part["verdict"] == "unfinished" and "load_timeout_s" in part["remark"]


def test_a_hang_in_nccl_spares_the_other_parts(tmp_path, results):
    env = variables(tmp_path, 2, fault="ncclAllReduce:hang")
    run(*CHECK, "--doubles", "--seconds", "24", "allreduce", "copies", env=env, status=1)
    allreduce, copies = results()["parts"].values()
    assert allreduce["verdict"] != "passed" and "timeout_s" in allreduce["remark"]
    assert copies["verdict"] == "passed"


def test_a_hang_is_reported_with_its_point(tmp_path, results):
    env = variables(tmp_path, 1, fault="cublasCreate:hang")
    run(*CHECK, "--doubles", "--seconds", "16", "out_of_memory", env=env, status=1)
    part = results()["parts"]["out_of_memory"]
    assert part["verdict"] == "FAILED"
    assert "large fp32 / cublas / batch 1" in part["remark"] and "load_timeout_s" in part["remark"]


@pytest.mark.parametrize(("fault", "cause"), [("hang", "ran out in"), ("fail", "driver fails")])
def test_a_broken_driver_fails_it_and_replaces_older_results(tmp_path, results, fault, cause):
    (tmp_path / "gpu-check.json").write_text('{"parts": {}}')
    env = variables(tmp_path, 1, fault=f"cuInit:{fault}")
    assert cause in run(*CHECK, "--doubles", "--seconds", "6", env=env, status=1)
    assert cause in results()["error"] and "parts" not in results()


def test_parts_are_skipped_where_cudas_libraries_do_not_load(tmp_path, results):
    env = variables(tmp_path, 1)
    for library in gpu_doubles.DOUBLES.glob("libcublas.so.*"):
        (tmp_path / library.name).touch()
    env["LD_LIBRARY_PATH"] = f"{tmp_path}:{env['LD_LIBRARY_PATH']}"
    run(*CHECK, "--doubles", "products", "out_of_memory", "copies", env=env)
    for part in results()["parts"].values():
        assert part["verdict"] == "skipped" and "libcublas" in part["remark"]


def test_the_results_say_when_and_what_and_an_empty_python_is_unset(tmp_path, results):
    env = {**variables(tmp_path, 1), "BATCHSWEEP_PYTHON": ""}
    run(*CHECK, "--doubles", "against_torch", env=env)
    found = results()
    age = datetime.now(timezone.utc) - datetime.strptime(found["date"], "%Y-%m-%dT%H:%M:%S%z")
    assert 0 <= age.total_seconds() < 600
    assert found["batchsweep"] == batchsweep("--version").stdout.strip()
    assert re.search(r"cuda \d", found["backends"]["cublas"])
    assert "torch" in found["backends"]["torch-eager"]


def test_results_that_cannot_be_written_are_a_usage_error(tmp_path):
    run(*CHECK, "--results", tmp_path / "absent" / "x.json", env=variables(tmp_path, 1), status=2)


def test_doubles_are_not_taken_for_gpus_and_no_gpu_is_a_skip(tmp_path):
    assert "test doubles" in run(*CHECK, env=variables(tmp_path, 1), status=1)
    assert "no GPU here" in run(*CHECK, env=variables(tmp_path, 0), status=77)


def test_the_bundle_runs_when_moved_and_loads_its_own_libraries(tmp_path):
    need(shutil.which("patchelf"), "the bundle needs patchelf")
    if not shutil.which("orted"):
        pytest.skip("only Open MPI 4 can be bundled")
    run(ROOT / "scripts" / "bundle.sh", BUILD, tmp_path / "made", env=environment())
    bundle = (tmp_path / "made").rename(tmp_path / "moved")
    assert not [
        path for path in bundle.rglob("lib*") if path.name.startswith(("libcuda", "libnccl"))
    ]
    libraries = run("ldd", bundle / "bin" / "batchsweep", env={"PATH": "/usr/bin:/bin"})
    for line in libraries.splitlines():
        assert str(bundle) in line or not any(name in line for name in ("mpi", "hdf5", "cjson"))
    env = {**gpu_doubles.environment(tmp_path, 2), "PATH": "/usr/bin:/bin"}
    env["BATCHSWEEP_PYTHON"] = sys.executable
    printed = run(bundle / "check", "--doubles", "allreduce", "against_bare_loop", env=env)
    assert verdicts(printed) == {"allreduce": "passed", "against_bare_loop": "passed"}
