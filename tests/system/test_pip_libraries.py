"""Finding what pip installed, in environments that hold doubles under the real files' names."""

import json
import os
import shutil
import subprocess
import sys

import gpu_doubles
import pytest
from harness import LIBEXEC, batchsweep, need
from onnx_models import PROBE, linear
from probe_client import Probe, describe

ORT_DOUBLE = gpu_doubles.DOUBLES / "libdouble_onnxruntime.so"
BRIEF = ["--batch-sizes", "1", "--search", "all", "--measure", "num_steps,num_steps=2"]
# Versions too old for this machine to have, so that its own CUDA cannot stand in for pip's.
CUDA = {
    "nvidia/cuda_runtime/lib/libcudart.so.10": "",
    "nvidia/cudnn/lib/libcudnn.so.7": "int cudnnGetProperty(int i, int *v) {*v = 7 - i; return 0;}",
}
TENSORRT = {
    "tensorrt_libs/libnvinfer.so.7": "int getInferLibVersion(void) { return 7203; }",
    "tensorrt_libs/libnvonnxparser.so.7": "",
}


class Environment:
    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.python = folder / "bin/python"
        self.site = folder / "lib/python{}.{}/site-packages".format(*sys.version_info)
        self.capi = self.site / "onnxruntime/capi"

    def add(self, libraries, links=()):
        for name, code in libraries.items():
            path = self.site / name
            path.parent.mkdir(parents=True, exist_ok=True)
            flags = ["-shared", "-fPIC", f"-Wl,--no-as-needed,-soname,{path.name}", "-o", path]
            linked = [self.site / link for link in links]
            subprocess.run(["cc", *flags, *linked, "-xc", "-"], input=code.encode(), check=True)

    def add_onnxruntime_gpu(self):
        self.add({**CUDA, **TENSORRT})
        self.add({"onnxruntime/capi/libonnxruntime_providers_cuda.so": ""}, CUDA)
        self.add({"onnxruntime/capi/libonnxruntime_providers_tensorrt.so": ""}, TENSORRT)
        shutil.copy(ORT_DOUBLE, self.capi / "libonnxruntime.so.1.24.2")
        (self.site / "onnxruntime_gpu-1.24.2.dist-info").mkdir()

    def describe(self, probe=PROBE, **variables):
        return describe(probe, env={"BATCHSWEEP_PYTHON": self.python, **variables})


@pytest.fixture
def pip(tmp_path):
    need(ORT_DOUBLE.exists(), "the ONNX Runtime double was not built")
    return Environment(tmp_path / "my [env] é")


def test_a_gpu_build_and_its_libraries_are_found_and_give_their_versions(pip):
    pip.add_onnxruntime_gpu()
    (pip.capi / "libonnxruntime.so.1.9.0").write_text("the CPU package's, installed beside it")
    (pip.site / "noisy.pth").write_text("import sys; sys.stdout.write('a banner')")
    path = f"{pip.python.parent}:{os.environ['PATH']}"
    for backends in (pip.describe(), pip.describe(BATCHSWEEP_PYTHON="", PATH=path)):
        assert all(entry["available"] for entry in backends.values())
        assert backends["onnx-cuda"]["versions"]["cudnn"] == "7.6.5"
        assert backends["onnx-tensorrt"]["versions"]["tensorrt"] == "7.2.3"
        assert list(backends["onnx-cpu"]["versions"]) == ["onnxruntime"]


def test_the_users_own_choices_come_first(pip):
    pip.add_onnxruntime_gpu()
    named = pip.describe(BATCHSWEEP_ONNXRUNTIME=LIBEXEC / "onnxruntime/libonnxruntime.so")
    assert "BATCHSWEEP_ONNXRUNTIME" in named["onnx-cuda"]["install"]
    pip.add({"own/libcudnn.so.7": "int cudnnGetProperty(int i, int *v) { *v = 7; return 0; }"})
    own = pip.describe(LD_LIBRARY_PATH=pip.site / "own")
    assert own["onnx-cuda"]["versions"]["cudnn"] == "7.7.7"


def test_a_cpu_build_or_a_broken_python_leaves_our_own_runtime(pip):
    pip.add({"onnxruntime/capi/libonnxruntime.so.1.30.0": ""})
    backends = pip.describe()
    assert backends["onnx-cpu"]["available"]
    assert backends["onnx-cuda"]["install"].startswith("pip uninstall onnxruntime")
    for python in ("absent-python", "true", "false"):
        backends = pip.describe(BATCHSWEEP_PYTHON=python)
        assert backends["onnx-cpu"]["available"] and python in backends["onnx-cuda"]["reason"]
        assert backends["onnx-cuda"]["install"] == "pip install 'onnxruntime-gpu[cuda,cudnn]'"


def listed(env):
    done = batchsweep("backends", "--format", "json", env=env)
    return {row["backend"]: row for row in json.loads(done.stdout)["backends"]}


def test_a_mistyped_python_is_not_mended_with_pip(pip):
    rows = listed({"BATCHSWEEP_PYTHON": f"{pip.python}x"})
    for name in ("torch-eager", "onnx-cuda"):
        assert rows[name]["detail"].endswith("correct it or unset it")
        assert "pip install" not in rows[name]["detail"]


def test_without_a_gpu_runtime_tensorrts_advice_names_tensorrt(pip):
    backends = pip.describe()
    assert "and then TensorRT" in backends["onnx-tensorrt"]["install"]
    assert "TensorRT" not in backends["onnx-cuda"]["install"]


@pytest.mark.parametrize(
    ("backend", "for_gpus", "command"),
    [
        ("torch-eager", "torch/lib/libtorch_cuda.so", "pip uninstall torch && pip install torch"),
        ("jax", "jax_cuda12_plugin/_versions.so", "pip install 'jax[cuda13]'"),
    ],
)
def test_a_cpu_build_is_not_installed_for_gpus(pip, tmp_path, backend, for_gpus, command):
    pip.add({"torch/lib/libtorch_cpu.so": ""})
    for package in ("torch", "jax", "jaxlib"):
        (pip.site / package).mkdir(exist_ok=True)
        (pip.site / package / "__init__.py").touch()

    def row(gpus):
        env = {**gpu_doubles.environment(tmp_path, gpus), "BATCHSWEEP_PYTHON": pip.python}
        return listed(env)[backend]

    without, with_gpu = row(0), row(1)
    assert (without["devices"], without["status"]) == ("cpu", "available")
    assert with_gpu["status"] == "not installed" and with_gpu["detail"].endswith(command)
    pip.add({for_gpus: ""})
    with_gpu = row(1)
    assert (with_gpu["devices"], with_gpu["status"]) == ("cpu, gpu", "available")


def test_backends_names_every_missing_library_and_the_command(pip):
    pip.add_onnxruntime_gpu()
    shutil.rmtree(pip.site / "tensorrt_libs")
    shutil.rmtree(pip.site / "nvidia")
    rows = listed({"BATCHSWEEP_PYTHON": pip.python})
    assert rows["onnx-cpu"]["status"] == "available"
    assert rows["onnx-cuda"]["status"] == rows["onnx-tensorrt"]["status"] == "not installed"
    detail = rows["onnx-tensorrt"]["detail"]
    assert all(os.path.basename(name) in detail for name in [*CUDA, *TENSORRT])
    assert detail.endswith("pip install 'tensorrt-cu10==7.*' 'onnxruntime-gpu[cuda,cudnn]'")
    assert "libnvinfer" not in rows["onnx-cuda"]["detail"]


@pytest.mark.parametrize("named_by", ["variable", "option"])
def test_a_default_sweep_passes_by_a_backend_that_lacks_libraries(pip, tmp_path, named_by):
    pip.add_onnxruntime_gpu()
    shutil.rmtree(pip.site / "tensorrt_libs")
    env, model = gpu_doubles.environment(tmp_path), {"name": "m", **linear(tmp_path)}
    if named_by == "variable":  # relative to another folder than the spec's
        env["BATCHSWEEP_PYTHON"] = pip.python.relative_to(tmp_path)
    else:
        model["options"] = {"python": str(pip.python)}
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/s.json").write_text(json.dumps({"canary": False, "models": [model]}))
    done = batchsweep("run", "specs/s.json", *BRIEF, "--format", "json", cwd=tmp_path, env=env)
    (curve,) = json.loads(done.stdout)["curves"]
    assert (curve["backend"], curve["status"]) == ("onnx-cuda", "complete")


def test_cublas_runs_on_a_host_whose_only_cuda_is_pips(pip, tmp_path):
    """A copy of the probe asks for sonames that only the environment will have."""
    (real,) = gpu_doubles.DOUBLES.glob("libcudart.so.*")
    suffix = real.name.removeprefix("libcudart")

    def renamed(source, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes().replace(suffix.encode(), b".so.77"))

    folder = tmp_path / "libexec/batchsweep"
    shutil.copytree(LIBEXEC / "pip", folder / "pip")
    probe = shutil.copy(LIBEXEC / "probe-cuda", folder)
    renamed(LIBEXEC / "cuda-backends.so", folder / "cuda-backends.so")
    backends = pip.describe(probe)
    assert set(backends) == set(describe(LIBEXEC / "probe-cuda"))
    for entry in backends.values():
        assert not entry["available"]
        assert all(f"lib{name}.so.77" in entry["reason"] for name in ("cublas", "cudart"))
        assert entry["install"] == "pip install 'nvidia-cublas==77.*' 'nvidia-cuda-runtime==77.*'"

    for name in ("libcudart", "libcublas", "libcublasLt"):
        renamed(real.with_name(name + suffix), pip.site / f"nvidia/cu77/lib/{name}.so.77")
    pip.add({"nvidia/nccl/lib/libnccl.so.2": ""})
    backends = pip.describe(probe)
    assert "too old" in backends["nccl"]["reason"] and "nvidia-nccl" in backends["nccl"]["install"]
    env = {**gpu_doubles.environment(tmp_path), "BATCHSWEEP_PYTHON": str(pip.python)}
    with Probe(probe, env=env) as running:
        device = {"kind": "gpu", "id": gpu_doubles.ids(env)[0]}
        running.load("cublas", {"bmm": {"m": 2, "k": 3, "n": 4}}, device)
        running.outputs(2)


@pytest.mark.parametrize("kind", ["command", "python"])
def test_other_probes_keep_the_users_library_path(pip, tmp_path, kind):
    pip.add_onnxruntime_gpu()
    (pip.site / "torch.py").touch()
    (tmp_path / "m.py").touch()
    (pip.site / "tell.pth").write_text(
        "import os, sys; 'find.py' in sys.orig_argv[1] or "
        f"print(os.environ['LD_LIBRARY_PATH'], file=open({str(tmp_path / 'seen')!r}, 'a'))"
    )
    entry = {"command": [str(pip.python), "m.py"]} if kind == "command" else {"python": "m.py:f"}
    models = [{"name": "onnx", **linear(tmp_path)}, {"name": "own", **entry}]
    (tmp_path / "s.json").write_text(json.dumps({"models": models}))
    env = {"BATCHSWEEP_PYTHON": pip.python, "LD_LIBRARY_PATH": "/mine"}
    batchsweep("run", "s.json", *BRIEF, cwd=tmp_path, env=env, status=3)
    assert set((tmp_path / "seen").read_text().split("\n")) == {"/mine", ""}
