"""The Python probe's own calls to the driver, on the GPU doubles."""

import json
import subprocess
import sys

import gpu_doubles
import pytest
from harness import LIBEXEC, batchsweep, environment
from probe_client import describe
from python_probe import PROBE, need_frameworks

TRITON = """
from batchsweep_probe.engines.torch_compile import TorchTriton
from batchsweep_probe.request import Load
TorchTriton(Load(None, {}, {}, %r, "GPU-double", 1, 0, ""), None, None, None, Gpu("", False))
"""


def last_line(folder, code, **doubles):
    variables = gpu_doubles.environment(folder, **doubles)
    done = subprocess.run(
        [sys.executable, "-c", f"from batchsweep_probe.gpu import Gpu\n{code}"],
        env=environment({**variables, "PYTHONPATH": LIBEXEC / "python"}),
        capture_output=True,
        text=True,
    )
    return (done.stderr if done.returncode else done.stdout).splitlines()[-1]


def test_l2_is_flushed_only_on_request(tmp_path):
    code = "gpu = Gpu('GPU-1', %s); gpu.warm_clocks(); gpu.flush_l2(); print(gpu.context_bytes)"
    assert last_line(tmp_path, code % False, fault="l2_flush:fail") == str(2**21)
    assert "cannot use GPU-1: cuMemsetD8" in last_line(tmp_path, code % True, fault="l2_flush:fail")


@pytest.mark.parametrize("dtype, sms, words", [("fp16", 58, "has 58"), ("fp64", 68, "fp64")])
def test_triton_is_unsupported_where_inductor_has_no_template(tmp_path, dtype, sms, words):
    need_frameworks("torch")
    line = last_line(tmp_path, TRITON % dtype, sms=sms)
    assert "Unsupported: Inductor" in line and words in line


@pytest.mark.parametrize("own_python", [False, True])
def test_gpu_workers_pass_a_cpu_torch_by_and_cpu_workers_run_it(tmp_path, own_python):
    need_frameworks("torch")
    if "cpu_only" not in describe(*PROBE)["torch-eager"]:
        pytest.skip("this torch is built for GPUs")

    def sweep(gpus, status=0, **keys):
        model = {"bmm": {"m": 2, "k": 3, "n": 4}, **keys}
        if own_python:
            model["options"] = {"python": sys.executable}
        brief = {"canary": False, "search": "all", "batch_sizes": [1], "measure": {"num_steps": 2}}
        spec = tmp_path / f"{gpus}-{status}.json"
        spec.write_text(json.dumps({"models": [model], **brief}))
        env = gpu_doubles.environment(tmp_path, gpus)
        words = "run", spec, "-o", spec.with_suffix(".h5"), "--format", "json"
        printed = batchsweep(*words, env=env, status=status).stdout
        return {curve["backend"]: curve for curve in json.loads(printed)["curves"]}

    ran = {name for name, curve in sweep(1).items() if curve["status"] == "complete"}
    assert ran == {"cublas", "cublaslt", "cublas-graph"}
    assert "CPU build" in sweep(1, 3, backends=["torch-eager"])["torch-eager"]["message"]
    assert sweep(0, backends=["torch-eager"])["torch-eager"]["status"] == "complete"


def test_only_the_built_in_bmm_is_made_to_sum_in_fp32(tmp_path):
    need_frameworks("torch")
    code = """
import torch
from batchsweep_probe.engines.torch_eager import TorchEager
from batchsweep_probe.request import Load
seen = []
for kind in "python", "bmm":
    engine = TorchEager.__new__(TorchEager)
    engine.load, engine.model = Load(None, {kind: {}}, {}, "fp16", None, 1, 0, ""), None
    engine.start()
    matmul = torch.backends.cuda.matmul
    seen += [getattr(matmul, f"allow_{t}_reduced_precision_reduction") for t in ("fp16", "bf16")]
print(seen)"""
    assert last_line(tmp_path, code) == "[True, True, False, False]"
